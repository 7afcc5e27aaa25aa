"""Writing files so that nobody else reads them and nobody sees half of one."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from hostagent.model.errors import BadInputError


def write(path: str, content: str | bytes, mode: int = 0o600, sync: bool = False) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(os.fsencode(content))
        if sync:
            file.flush()
            os.fsync(file.fileno())


def replace(path: str, content: str | bytes, mode: int = 0o600, sync: bool = True) -> None:
    draft = f"{path}.{os.urandom(4).hex()}.new"
    try:
        write(draft, content, mode, sync)
        os.chmod(draft, mode)
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Remove a folder, which somebody else may be removing too. shutil is too slow to import for a relaunch."""
    for folder, folders, names in os.walk(path, topdown=False):
        for name in names + [x for x in folders if os.path.islink(f"{folder}/{x}")]:
            remove(f"{folder}/{name}")
        with contextlib.suppress(OSError):
            os.rmdir(folder)


@contextlib.contextmanager
def locked(folder: str, patience: float = 2) -> Iterator[None]:
    """Lock a folder. The holder may have been paused, so this gives up after `patience` seconds."""
    descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + patience
    try:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() >= deadline:
                raise BlockingIOError(f"another process keeps {folder} locked")
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def stamp(path: str) -> str:
    """Return a text that changes whenever the file does, or comes or goes."""
    try:
        found = os.stat(path)
    except OSError as error:
        return f" {error.errno}"
    return f" {found.st_ino}:{found.st_size}:{found.st_ctime_ns}"


def changed_wall(path: str) -> float:
    """Return when a file was last written, or 0 if the file cannot be seen."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def read_given(path: str, largest: int) -> bytes:
    """Read a file that the user has named. One byte past the limit is enough to refuse it."""
    try:
        with open(path, "rb") as file:
            return file.read(largest + 1)
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}", "check the path") from None
