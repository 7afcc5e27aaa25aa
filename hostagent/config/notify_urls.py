"""Checking the Apprise URLs of the setting notify_urls. Apprise itself runs only in a child, host/push.py."""

import functools
import os
import sys
import threading

from hostagent.host import programs

PUSH = (sys.executable, "-E", "-P", os.path.normpath(f"{__file__}/../../host/push.py"))
VARIABLE = "HOSTAGENT_NOTIFY_URL"
_REFUSED = 3
_TIMEOUT = 20.0

_one_at_a_time = threading.Lock()  # every thread of the watchdog may notice the same change of the settings


def parse(text: str) -> str:
    """Return the URL. Raises ValueError, without the URL in it, if Apprise cannot parse it or would misread it."""
    url = text.strip()
    if "://" not in url or len(url) > 4096 or not url.isprintable():
        raise ValueError("expected an Apprise URL on one line, such as ntfys://HOST/TOPIC")
    with _one_at_a_time:
        if refusal := _refusal(url):
            raise ValueError(refusal)
    return url


@functools.cache
def _refusal(url: str) -> str | None:
    """Ask Apprise. A child that fails otherwise, as on an overloaded box, is no mistake in the settings.

    The same check comes before each send, where any failure is reported.
    """
    result = programs.run([*PUSH, "check"], _TIMEOUT, env={**os.environ, VARIABLE: url})
    return result.errors.strip().rpartition("\n")[2] if result.status == _REFUSED else None
