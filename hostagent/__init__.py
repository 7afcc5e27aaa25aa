"""Keeps sessions running, and working, on a headless Linux box."""

__version__ = "0.2.0"

TYPE_CHECKING = False  # the real one would import `typing`
if TYPE_CHECKING:
    from hostagent.client import Client
    from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError

__all__ = ["BadInputError", "Client", "HostagentError", "NoSuchSessionError", "NotYetError", "__version__"]


def __getattr__(name: str) -> object:
    """Import the Python API on first use. Every verb and unit step imports this package, and needs none of it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module("hostagent.client" if name == "Client" else "hostagent.model.errors"), name)
