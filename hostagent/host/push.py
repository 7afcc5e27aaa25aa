"""A program that checks an Apprise URL, or sends its standard input there: push.py check|send

It runs as a child, by its path, because Apprise would double the watchdog's memory. The URL is in HOSTAGENT_NOTIFY_URL.
A failure is one line on standard error, which holds no part of the URL.
"""

import json
import logging
import os
import re
import sys
from typing import Any
from urllib.parse import unquote

import apprise

FAILED, REFUSED = 1, 3


class _Complaints(logging.Handler):
    """Collects the reasons for a failure, which Apprise only logs."""

    def __init__(self) -> None:
        super().__init__()
        self.warning = self.network = ""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno in (logging.WARNING, logging.ERROR):
            self.warning = self.warning or text
        elif "Exception" in text and (cause := re.search(r"\[Errno -?\d+\] [\w ]+|timed out|\[SSL[\w: ]*\]", text)):
            self.network = cause[0]


def _masked(text: str, url: str) -> str:
    """Return the text without the words that share anything with the URL. Even a host or a topic can be a secret."""
    scheme, _, rest = url.lower().partition("://")
    rest = re.sub(r"[?&][\w-]+=", " ", rest)
    parts = set(re.findall(r"[^\W_]+", f"{rest} {unquote(rest)}")) - {scheme.removesuffix("s")}

    def is_secret(word: str) -> bool:
        return any(x in word if len(x) > 5 else x in re.findall(r"[^\W_]+", word) for x in parts)

    return " ".join("***" if is_secret(word.lower()) else word for word in text.split())


def _refusal(url: str, service: Any) -> str | None:
    """Return why the URL must not be used."""
    if re.search(r"[\s,]\w+://", url):
        return "this is more than one URL; give each as an item of a list"
    if service is None:
        return f"Apprise {apprise.__version__} cannot parse this URL; see its service's page in Apprise's manual"
    if not service.enabled:
        return "Apprise lacks a library that this service needs; see which with: apprise --details"
    return _ntfy_refusal(url, service) if service.protocol == "ntfy" else None


def _ntfy_refusal(url: str, service: Any) -> str | None:
    # Apprise takes a host for a topic on the public service if the URL has no path, or if it dislikes the host's name.
    if service.mode == "cloud" and not re.search(r"(?i)^\w+://ntfy\.sh/|[?&]mode=cloud(&|$)", url):
        return (
            "Apprise would send this to the public ntfy.sh; write ntfys://HOST/TOPIC for your own server, "
            "or ntfys://ntfy.sh/TOPIC for the public one"
        )
    if not service.topics:
        return "this ntfy URL has no valid topic; a topic is 1 to 64 letters, digits, _ and -"
    if "token" not in service.template_args and re.search(r"://tk_\w+@|[?&](token|auth)=", url):
        return f"Apprise {apprise.__version__} cannot log in to ntfy with a token; use USER:PASSWORD@HOST"
    if "actions" not in service.template_args and re.search(r"[?&]actions=", url):
        return f"Apprise {apprise.__version__} would ignore actions=; remove it"
    return None


def main(verb: str) -> tuple[int, str]:
    url, complaints = os.environ["HOSTAGENT_NOTIFY_URL"], _Complaints()
    logging.getLogger().addHandler(complaints)
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    library: Any = apprise  # its annotations differ from version to version
    # Without these addresses, a phone fetches no picture from Apprise's site.
    asset = library.AppriseAsset(app_id="hostagent", image_url_mask="", image_url_logo="", async_mode=False)
    try:
        service = library.Apprise.instantiate(url, asset=asset)
    except Exception:  # a traceback could show the URL
        service = None
    if refusal := _refusal(url, service):
        return REFUSED, refusal
    if verb == "check":
        return 0, ""
    if library.Apprise(service, asset=asset).notify(**json.load(sys.stdin), body_format="text", notify_type="warning"):
        return 0, ""
    said = _masked(complaints.warning, url) or "Apprise gave no reason"
    return FAILED, f"{said} ({complaints.network})" if complaints.network else said


if __name__ == "__main__":
    status, reason = main(*sys.argv[1:])
    print(reason, file=sys.stderr)
    sys.exit(status)
