"""Errors that a user can act on: one line with the cause, one with the fix."""


class HostagentError(Exception):
    """Something failed."""

    exit_code = 1

    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.output = ""  # the last lines of a program that has failed
        self.result: object = None  # what there is to report all the same, such as the receipt of a prompt

    def about(self, what: str) -> "HostagentError":
        """Return the same error, opening with what could not be done."""
        self.cause = f"{what}: {self.cause}"
        return self

    @staticmethod
    def of(error: "HostagentError | OSError") -> "HostagentError":
        if isinstance(error, HostagentError):
            return error
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return HostagentError(cause, "check the path, its permissions and the free space")


class BadInputError(HostagentError):
    """The request was wrong, and nothing was changed."""

    exit_code = 2


class NotYetError(HostagentError):
    """The session is not in the state that was asked for: it is down or blocked, or time has run out."""

    exit_code = 3


class NoSuchSessionError(HostagentError):
    exit_code = 4

    def __init__(self, name: str | None = None) -> None:
        cause = "the session has just been removed" if name is None else f"there is no session named {name}"
        super().__init__(cause, "list the sessions with: hostagent ls")


class FileProblemsError(BadInputError):
    """Every mistake in a file, each as a line that names the file and the place."""

    def __init__(self, problems: list[str], hint: str) -> None:
        super().__init__("; ".join(problems), hint)
        self.problems = problems


class StoreReplacedError(HostagentError):
    def __init__(self, path: str) -> None:
        super().__init__(f"the store {path} has been deleted or replaced while it was in use", "try again")
