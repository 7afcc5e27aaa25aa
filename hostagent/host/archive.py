"""The file that `backup` writes: a gzipped tar archive of regular files, whose first member is a manifest."""

import contextlib
import gzip
import io
import json
import os
import shutil
import stat
import tarfile
import time
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

from hostagent.host import files
from hostagent.model.errors import BadInputError

FORMAT = 1
_MANIFEST = "hostagent-backup.json"
_END = "end"  # tar itself does not tell an archive that was cut between two members from a whole one
_LARGEST_MANIFEST = 2**20
_DAMAGE = (EOFError, tarfile.TarError, gzip.BadGzipFile, zlib.error)


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add(self, name: str, path: str) -> None:
        """Add a file as far as it has been written by now, unless it has just gone."""
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            found = os.fstat(file.fileno())
            self._add(name, file, found.st_size, found.st_mtime)

    def add_bytes(self, name: str, content: bytes) -> None:
        self._add(name, io.BytesIO(content), len(content), time.time())

    def _add(self, name: str, content: IO[bytes], size: int, wall: float) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mtime, member.mode = size, int(wall), 0o600
        self._tar.addfile(member, content)


@contextlib.contextmanager
def writing(path: str, manifest: Mapping[str, object]) -> Iterator[Writer]:
    """Write an archive that only its owner can read. It appears whole, and replaces only an earlier backup."""
    if os.path.lexists(path) and not _is_replaceable(path):
        raise BadInputError(f"{path} exists, and is not a hostagent backup", "name a new file")
    draft = f"{path}.{os.urandom(4).hex()}.new"
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise BadInputError(f"cannot write {path}: {error.strerror}", "check the path") from None
    try:
        with open(descriptor, "wb") as file:
            if (mode := stat.S_IMODE(os.fstat(descriptor).st_mode)) & 0o077:
                raise BadInputError(
                    f"the file system of {path} would give the backup the mode {mode:o}, and a backup holds keys",
                    "write it to another one",
                )
            with gzip.GzipFile("", "wb", 3, file) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
                writer = Writer(tar)
                writer.add_bytes(_MANIFEST, json.dumps({"format": FORMAT, **manifest}).encode())
                yield writer
                writer.add_bytes(_END, b"")
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        files.remove(draft)


def unpack(path: str, folder: str) -> tuple[dict[str, Any], list[str]]:
    """Check a whole archive while its files are written into an empty folder. Return its manifest and their names."""
    names = []
    with _reading(path) as (tar, manifest):
        if manifest["format"] > FORMAT:
            raise BadInputError(
                f"{path} was written by the newer hostagent {manifest.get('version')}", "install that version first"
            )
        while member := tar.next():
            if not member.isreg() or {"", ".", ".."} & set(member.name.split("/")):
                raise unexpected(path, member.name)
            try:
                os.makedirs(os.path.dirname(target := f"{folder}/{member.name}"), 0o700, exist_ok=True)
                descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            except (FileExistsError, NotADirectoryError):
                raise unexpected(path, member.name) from None
            with open(descriptor, "wb") as file:
                shutil.copyfileobj(tar.extractfile(member) or io.BytesIO(), file)
                file.flush()
                os.fsync(descriptor)
            os.utime(target, (member.mtime, member.mtime))
            names.append(member.name)
        while tar.fileobj and tar.fileobj.read(2**20):  # gzip checks its length and its checksum at the very end
            pass
        if _END not in names:
            raise EOFError
    return manifest, [name for name in names if name != _END]


def unexpected(path: str, name: str) -> BadInputError:
    return BadInputError(
        f"{path} holds {name!r}, which is not a file that hostagent backup writes", "restore another backup"
    )


def _is_replaceable(path: str) -> bool:
    if not stat.S_ISREG((found := os.lstat(path)).st_mode):
        return False
    with contextlib.suppress(BadInputError), _reading(path):
        return True
    return found.st_size == 0


@contextlib.contextmanager
def _reading(path: str) -> Iterator[tuple[tarfile.TarFile, dict[str, Any]]]:
    foreign = BadInputError(f"{path} is not a hostagent backup", "name a file that hostagent backup has written")
    with contextlib.ExitStack() as stack:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                raise foreign
            file = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise BadInputError(f"cannot read {path}: {error.strerror}", "check the path") from None
        if file.peek(2)[:2] != b"\x1f\x8b":
            raise foreign
        manifest = None
        try:
            tar = stack.enter_context(tarfile.open(fileobj=stack.enter_context(gzip.open(file)), mode="r:"))
            first = tar.next()
            if first and first.name == _MANIFEST and first.isreg() and (content := tar.extractfile(first)):
                with contextlib.suppress(ValueError):
                    manifest = json.loads(content.read(_LARGEST_MANIFEST))
            if not (isinstance(manifest, dict) and isinstance(manifest.get("format"), int)):
                raise foreign
            yield tar, manifest
        except _DAMAGE as error:
            if manifest is None and isinstance(error, tarfile.TarError):
                raise foreign from None
            cause = "is truncated" if isinstance(error, EOFError) else f"is damaged: {error}"
            raise BadInputError(f"{path} {cause}", "restore another backup") from None
