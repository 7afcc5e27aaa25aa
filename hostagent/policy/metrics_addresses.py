"""Where a user's watchdog serves its metrics, on a box that may have many users."""

from collections.abc import Mapping

from hostagent.model.settings import AUTO

FIRST_ADDRESS = "127.0.0.1:19747"
FIRST_UID = 1000
_OWN_PORT = 20747
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def own(uid: int) -> str:
    """Return the loopback address that belongs to this uid alone.

    A uid has 32 bits. The low 22 choose an address in 127.64.0.0/10, and the high 10 are added to the port.
    """
    return f"127.{64 + (uid >> 16 & 63)}.{uid >> 8 & 255}.{uid & 255}:{_OWN_PORT + (uid >> 22)}"


def target(address: str) -> str:
    """Return the address at which a Prometheus on the same box reaches a listener."""
    host, _, port = address.rpartition(":")
    return f"{_WILDCARDS.get(host, host)}:{port}"


def candidates(listen: str, uid: int, listed: Mapping[int, str] | None) -> list[str]:
    """Return the addresses to try, in order. `listed` has each user's target, or is None on a box with no such list.

    A user keeps the address under which they are listed. Without a list nothing remembers who came first, so the
    uid decides. Root's setup makes the list, so root and uid 1000 do not meet without one.
    """
    if listen != AUTO:
        return [listen]
    if listed is None:
        return [FIRST_ADDRESS if uid in (0, FIRST_UID) else own(uid)]
    if listed.get(uid) in (FIRST_ADDRESS, own(uid)):
        return [listed[uid]]
    return [own(uid)] if FIRST_ADDRESS in listed.values() else [FIRST_ADDRESS, own(uid)]


def holder(address: str, uid: int, listed: Mapping[int, str] | None) -> int | None:
    """Return the uid of another user who is listed at this address."""
    return next((other for other, held in (listed or {}).items() if other != uid and held == target(address)), None)
