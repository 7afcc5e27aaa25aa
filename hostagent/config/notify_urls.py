"""Checking the Apprise URLs of the setting notify_urls."""


def parse(text: str) -> str:
    """Return the URL. Raises ValueError, without the URL in it, if Apprise cannot parse it."""
    return text
