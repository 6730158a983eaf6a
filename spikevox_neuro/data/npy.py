"""NumPy's `.npy` and `.npz` files, read a block at a time. Nothing in them is ever unpickled."""

import io
import math
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.files import reading

MAX_BYTES = 1 << 36
"""Of one array, uncompressed."""

MAX_EXPANSION, _ANY_EXPANSION_BYTES = 500, 1 << 28
"""Zeros alone shrink a thousandfold, and float64 spikes at a rate of 1% about two hundredfold."""

_HEADER_BYTES = 1 << 14
_BLOCK_BYTES = 1 << 20
_SCATTERED_BYTES = 1 << 24
"""A block whose values lie all over the file costs a pass through it, and so is larger."""


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


class StoredArray:
    """An array whose header has been checked against the `size` that is really there."""

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], size: int) -> None:
        self.name, self._open = name, opener
        with _undamaged(name), opener() as file:
            head = io.BytesIO(file.read(_HEADER_BYTES))
        try:
            first = npy.read_magic(head) == (1, 0)
            with warnings.catch_warnings(action="ignore"):  # of files from Python 2
                header = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(head)
        except Exception:  # the header is a Python literal, which fails in a dozen ways
            raise InputError(f"{name} is damaged, or is not an array that NumPy saved.") from None
        self.shape: tuple[int, ...] = header[0]
        self._fortran, self._dtype, self._start = header[1], header[2], head.tell()
        check_numbers(self._dtype, name)
        if min(self.shape, default=1) < 1:
            raise InputError(f"{name} holds no numbers: its shape is {list(self.shape)}.")
        self._bytes, held = math.prod(self.shape) * self._dtype.itemsize, size - self._start
        if self._bytes > MAX_BYTES:
            raise InputError(f"{name} claims more than the limit of {MAX_BYTES >> 30} GiB.")
        if self._bytes != held:
            cause = "is truncated" if held < self._bytes else "is damaged, or holds several arrays"
            raise InputError(f"{name} {cause}: it claims {self._bytes:,} bytes and has {held:,}.")

    def values(self, count: int | None = None) -> Iterator[NDArray[Any]]:
        """Every value in the file's own order, `count` at a time."""
        size = count * self._dtype.itemsize if count else _BLOCK_BYTES
        with _undamaged(self.name), self._open() as file:
            file.read(self._start)
            for start in range(0, self._bytes, size):
                wanted = min(size, self._bytes - start)
                if len(data := file.read(wanted)) < wanted:
                    raise EOFError
                yield np.frombuffer(data, self._dtype)

    def blocks(self, axis: int = 0, multiple: int = 1) -> Iterator[NDArray[Any]]:
        """Consecutive slices along `axis`, which comes first in them, in lengths of `multiple`."""
        shape = list(self.shape or (1,))
        stored, at = (shape[::-1], len(shape) - 1 - axis) if self._fortran else (shape, axis)
        outer, length, inner = math.prod(stored[:at]), stored[at], math.prod(stored[at + 1 :])
        room = _BLOCK_BYTES if outer == 1 else _SCATTERED_BYTES
        count = multiple * max(1, room // (self._bytes // length * multiple))
        parts = self.values(count * inner) if outer == 1 else self._gathered(outer, length, count)
        for part in parts:
            block = part.reshape(*stored[:at], -1, *stored[at + 1 :])
            yield np.moveaxis(block.T if self._fortran else block, axis, 0)

    def _gathered(self, outer: int, length: int, count: int) -> Iterator[NDArray[Any]]:
        """Slices of the middle axis of [outer, length, …], through a window that moves."""
        row_bytes = self._bytes // outer
        inner = row_bytes // length // self._dtype.itemsize
        rows = max(1, _SCATTERED_BYTES // row_bytes)
        with _undamaged(self.name), ExitStack() as opened:
            file: Any = opened.enter_context(self._open())
            if isinstance(file, zipfile.ZipExtFile):  # it can be read only from its start
                packed, file = file, opened.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(packed, file)
                file.flush()
            for start in range(0, length, count):
                part = np.empty((outer, min(count, length - start), inner), self._dtype)
                for row in range(0, outer, rows):
                    shape = min(rows, outer - row), length, inner
                    window = np.memmap(file, self._dtype, "r", self._start + row * row_bytes, shape)
                    part[row : row + rows] = window[:, start : start + count]
                yield part


@contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, Callable[[], StoredArray]]]:
    """What opens each array of the file, by name. That of an `.npy` is called `inputs`."""
    with _undamaged(str(path)), path.open("rb") as file:
        zipped = file.read(2) == b"PK"
        archive = zipfile.ZipFile(path) if zipped else None
    if archive is None:
        size = path.stat().st_size
        yield {"inputs": lambda: StoredArray(str(path), lambda: path.open("rb"), size)}
        return
    with archive:
        yield {
            member.filename.removesuffix(".npy"): partial(_member, path, archive, member)
            for member in archive.infolist()
        }


def check_numbers(dtype: np.dtype[Any], name: str) -> None:
    if dtype.hasobject:
        raise InputError(
            f"{name} holds Python objects, which are never loaded. Make it one array of numbers, "
            "with shorter samples padded."
        )
    if dtype.names:
        raise InputError(
            f"{name} holds records ({', '.join(dtype.names[:6])}), not numbers. Bin events into "
            "time steps first, as Tonic's ToFrame does."
        )
    if dtype.kind not in "biuf":
        held = "text" if dtype.kind in "SU" else dtype.name
        raise InputError(f"{name} holds {held}, not real numbers.")


def _member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> StoredArray:
    name = f"{path} ({member.filename.removesuffix('.npy')[:40]})"
    # Python unpacks the other methods with no bound on the memory that one read takes.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} is not compressed as np.savez_compressed does it.")
    packed = min(member.compress_size, path.stat().st_size)
    if member.file_size > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} would expand from {packed:,} bytes to {member.file_size:,}; the limit is "
            f"{MAX_EXPANSION} times. If it is real data, save it as uint8 or with np.savez."
        )
    return StoredArray(name, partial(archive.open, member), member.file_size)


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    with reading(Path(name)):
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            cause = str(error).rstrip(".")[:80] or "it ends early"
            raise InputError(f"{name} is damaged: {cause}.") from None
