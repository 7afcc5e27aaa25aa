"""A pull request's address, and what one look at a pull request or at a watch command has shown."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

# GitHub's addresses end in /pull/N. Those of Gitea and Forgejo end in /pulls/N, and the server may live under a path.
_NAME = r"(?!\.\.?/)[A-Za-z0-9_.-]{1,100}"
ADDRESS = (
    rf"(?P<base>https?://[A-Za-z0-9.-]{{1,253}}(?::[0-9]{{1,5}})?(?:/{_NAME}){{0,3}}?)(?<!/repos)"
    rf"/(?P<repository>{_NAME}/{_NAME})/pull(?P<plural>s?)/(?P<number>[1-9][0-9]{{0,8}})\b"
)

# Who has spoken. "own" is the account that hostagent looks with. The forge does not say whether "unproven" may write.
Standing = Literal["writer", "bot", "own", "stranger", "unproven"]


class Address(NamedTuple):
    forge: Literal["github", "gitea"]
    base: str  # such as https://github.com
    repository: str  # OWNER/NAME
    number: int

    @property
    def url(self) -> str:
        return f"{self.base}/{self.repository}/{'pull' if self.forge == 'github' else 'pulls'}/{self.number}"

    @property
    def host(self) -> str:
        return self.base.split("/")[2]

    @property
    def key(self) -> str:
        return f"{self.repository}#{self.number}"


def server(text: str) -> str:
    """Return a server's address in the one spelling by which it is compared."""
    scheme, _, rest = text.strip().rstrip("/").rpartition("://")
    scheme, (host, slash, path) = scheme.lower() or "https", rest.partition("/")
    host = host.lower().removesuffix(":443" if scheme == "https" else ":80")
    return "https://github.com" if host in ("github.com", "www.github.com") else f"{scheme}://{host}{slash}{path}"


def address(text: str) -> Address:
    """Parse the address of a pull request, or of one of its pages."""
    match = re.fullmatch(ADDRESS + r"(?:[/#?]\S*)?", text.strip())
    if match is None or (not match["plural"] and match["base"].count("/") > 2):
        raise ValueError(
            "a pull request's address looks like https://github.com/OWNER/REPO/pull/12, or ends in /pulls/12 on Gitea "
            "and Forgejo; --watch serves any other forge"
        )
    base = server(match["base"])
    forge: Literal["github", "gitea"] = "gitea" if match["plural"] and base != "https://github.com" else "github"
    return Address(forge, base, match["repository"], int(match["number"]))


def pull_request(text: str) -> str:
    """Check a pull request's address, and return its plain form."""
    return address(text).url


class Ask(NamedTuple):
    """One thing to look at."""

    url: str = ""
    command: str = ""
    key: str = ""  # of the lease; empty if the only question is who has made the pull request
    vouched: bool = False
    seen: str = ""
    is_first: bool = False  # its reviews and comments have never been read
    since_wall: float = 0


class Item(NamedTuple):
    """A failed check, a review, a comment, or a watch command's output. It holds none of a third party's prose."""

    digest: str
    kind: Literal["check", "changes", "review", "comment", "output"]
    name: str  # of the check or the author; for a command, its output
    url: str = ""
    wall: float = 0  # on this machine's clock
    by: Standing = "writer"
    stands: bool = False  # it asks for changes to the current head, and its author has not taken that back


class Look(NamedTuple):
    """What could be seen. A part that could not is None, and `trouble` then says why."""

    trouble: str = ""
    cause: Literal["no-account", "logged-out", "not-found"] | None = None
    retry_after: float = 0
    cost: float = 0  # its share of the query's points

    state: Literal["open", "merged", "closed"] | None = None
    head: str = ""
    checks: Literal["none", "pending", "failed", "passed"] | None = None
    conflict: Literal["no", "maybe", "yes"] | None = None
    approved: bool | None = None
    items: Sequence[Item] = ()  # those that had not been seen
    known: str = ""  # the digests of all else that the forge shows, whether seen before or of no interest

    own: bool = False  # the account that hostagent looks with has opened it
    created_wall: float = 0
    made_in: Sequence[str] = ()  # the checkouts in which its head was committed
