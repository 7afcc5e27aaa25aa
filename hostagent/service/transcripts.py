"""Keeping a session's conversation safe from the agent's own sweep of old transcripts."""

from hostagent.model.record import Record
from hostagent.service.context import Context


def keep(context: Context, record: Record) -> None:
    """Keep the session's conversation in its state folder. It never raises."""


def put_back(context: Context, record: Record, home: str) -> None:
    """Put back into the agent's folder `home` what a sweep has deleted of the session's conversation."""
