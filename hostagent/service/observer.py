"""How a service tells a front end what is going on while it works."""


class Observer:
    """This one ignores everything, and agrees to everything. The command line has its own."""

    def waiting(self, what: str, seconds: float) -> None:
        """Hear what has been waited for, and for how long. An empty `what` ends the wait."""

    def note(self, text: str) -> None:
        """Hear of a step that is done."""

    def progress(self, text: str) -> None:
        """Hear how far an action on many sessions has come."""

    def warn(self, text: str) -> None:
        """Hear of trouble that does not fail the request."""

    def confirm(self, question: str) -> None:
        """Raise an error to call off an action on sessions that the user has not named."""
