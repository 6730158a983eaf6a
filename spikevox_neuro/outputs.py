"""Writing files so that nothing is lost.

An output replaces only a file of its own kind, and never an input. It keeps that file's mode and
any link to it, and appears only when it is whole.
"""

import errno
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from spikevox_neuro.errors import InputError

_SCRATCH = re.compile(r"\..+\.[0-9a-f]{8}\.part")
_HEAD_BYTES = 1 << 16
_TIME_TO_LOCK_S = 60


@dataclass(frozen=True)
class FileKind:
    name: str
    """With its article, for messages."""
    recognises: Callable[[Path], object]

    @classmethod
    def holding(cls, name: str, pattern: bytes) -> Self:
        """The files whose first bytes hold this regular expression."""

        def recognises(path: Path) -> object:
            with path.open("rb") as file:
                return re.search(pattern, file.read(_HEAD_BYTES), re.DOTALL)

        return cls(name, recognises)


def check_output(path: Path, kind: FileKind, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a path at which writing would destroy something. Long jobs call it first."""
    if not path.exists():
        if path.resolve().is_symlink():
            raise InputError(f"Cannot write {path}: its links form a loop.")
        if not (above := next(filter(Path.exists, path.absolute().parents))).is_dir():
            raise InputError(f"Cannot write {path}: {above} is not a folder.")
        return
    if any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is also an input. Write to another file.")
    if not os.access(path, os.R_OK | os.W_OK):
        raise InputError(f"Cannot write {path}: it is protected.")
    if not path.is_file():  # a folder or a device, which nobody should be told to delete
        raise InputError(f"{path} is not {kind.name}, nor a regular file. Write elsewhere.")
    if path.stat().st_size and not kind.recognises(path):
        raise InputError(f"{path} exists and is not {kind.name}. Write elsewhere, or delete it.")


@contextmanager
def replacing(path: Path, kind: FileKind | None) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only once the block has succeeded.

    `kind` is None in a cache folder, whose owner calls `remove_stale_scratch` once.
    """
    target = path.resolve()
    scratch = target.with_name(f".{target.name[:48]}.{secrets.token_hex(4)}.part")
    if kind:
        check_output(path, kind)
        remove_stale_scratch(target.parent)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with scratch.open("rb+") as held:
            with suppress(OSError):  # some network file systems have no locks
                _lock(held)
            yield scratch
            os.fsync(held.fileno())
            if target.exists():
                with suppress(PermissionError, AttributeError):  # not our group, or Windows
                    os.chown(scratch, -1, target.stat().st_gid)
                    os.chown(scratch, target.stat().st_uid, -1)
                shutil.copymode(target, scratch)
            if sys.platform == "win32":
                held.close()
            scratch.replace(target)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise OSError(f"Cannot write {path}: the disk is full.") from None
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes, kind: FileKind | None) -> None:
    with replacing(path, kind) as scratch:
        scratch.write_bytes(
            content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
        )


def remove_stale_scratch(folder: Path) -> None:
    """Delete what killed writers left. A live writer holds a lock on its scratch file."""
    for path in folder.glob(".*.part"):
        with suppress(OSError):
            found = path.stat()
            just_made = not found.st_size and time.time() - found.st_mtime < _TIME_TO_LOCK_S
            if _SCRATCH.fullmatch(path.name) and path.is_file() and not just_made:
                with path.open("rb+") as file:
                    _lock(file)
                path.unlink()


def _lock(file: BinaryIO) -> None:
    if sys.platform != "win32":  # there an open file cannot be deleted anyway
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
