"""Graphs and arrays in HDF5. A file holds only numbers and JSON, so opening it runs nothing."""

import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.op import OP_TYPES
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.outputs import FileKind, replacing

_ENOUGH = ("v110", "v110")  # the oldest HDF5 format that stores small checksummed arrays compactly
_MAX_REREADS = 8
"""Names can share one array, and so a small file could ask for any amount of memory."""
_MAX_FOREIGN_BYTES = 1 << 30
_GZIP_RATIO = 1100
"""Just above the most that gzip, which other tools write with, can shrink anything."""


class OpRecord(BaseModel):
    """An op without its arrays, which lie in `graph/<index>/<name>`."""

    type: str
    name: str
    inputs: tuple[str, ...]
    out: Signal
    block: str
    role: str
    scalars: dict[str, int]
    arrays: list[str]


def hdf5_kind(name: str, recognises: Callable[[h5py.File], object]) -> FileKind:
    def opened(path: Path) -> object:
        with suppress(OSError, ValueError), path.open("rb") as stream, h5py.File(stream) as file:
            return recognises(file)
        return False

    return FileKind(name, opened)


def format_kind(name: str, tag: str) -> FileKind:
    """The files that `creating` wrote with this `tag`, in any version."""
    return hdf5_kind(name, lambda file: file.attrs.get("format") == tag)


@contextmanager
def creating(path: Path, kind: FileKind | None, tag: str, version: int) -> Iterator[h5py.File]:
    """A new versioned file that appears at `path` only when it is whole."""
    with (
        replacing(path, kind) as scratch,
        h5py.File(scratch, "w", libver=_ENOUGH, locking=False) as file,  # `replacing` locks it
    ):
        file.attrs["format"], file.attrs["version"] = tag, version
        yield file


class Writer:
    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._written: dict[int, tuple[NDArray[Any], h5py.Dataset]] = {}

    def array(self, name: str, values: NDArray[Any]) -> None:
        """Store an array with a checksum; one that was stored already is only linked."""
        if id(values) in self._written:
            self._file[name] = self._written[id(values)][1]
        else:
            stored = self._file.create_dataset(
                name, data=values, chunks=values.shape, fletcher32=True
            )
            self._written[id(values)] = values, stored

    def text(self, name: str, text: str) -> None:
        self.array(name, np.frombuffer(text.encode(), np.uint8))

    def graph(self, graph: Graph) -> list[OpRecord]:
        records = []
        for index, op in enumerate(graph.ops.values()):
            arrays = dict(op.constants("channels", "table", "matrix"))
            for name, values in arrays.items():
                self.array(f"graph/{index}/{name}", values)
            records.append(
                OpRecord(
                    type=op.type_name,
                    name=op.name,
                    inputs=op.inputs,
                    out=op.out,
                    block=op.block,
                    role=op.role,
                    scalars=dict(op.constants("scalar")),
                    arrays=list(arrays),
                )
            )
        return records


def refuse_links(file: h5py.File) -> None:
    link = file.visititems_links(lambda name, own: None if isinstance(own, h5py.HardLink) else name)
    if link is not None:
        raise InputError(f"{link} links to somewhere else")


def claimed_bytes(stored: h5py.Dataset, compression: int = 1) -> int:
    """The memory that reading takes, if the file holds it at no more than that `compression`."""
    claimed: int = max(stored.nbytes, math.prod(stored.chunks or ()) * stored.dtype.itemsize)
    if stored.external or stored.is_virtual or claimed > compression * stored.id.get_storage_size():
        raise InputError(f"{stored.name.lstrip('/')} claims data that the file does not hold")
    return claimed


def refuse_outside_data(file: h5py.File) -> None:
    """Check another tool's file before any of it is read: it must hold all that it claims."""
    refuse_links(file)
    items: list[Any] = []
    names: list[str] = []
    file.visititems(lambda _, item: items.append(item))
    file.visit_links(names.append)
    if len(names) > len(items):  # a group is read anew for each way that leads to it
        raise InputError("it links to its own parts")
    arrays = [item for item in items if isinstance(item, h5py.Dataset)]
    if sum(claimed_bytes(array, _GZIP_RATIO) for array in arrays) > _MAX_FOREIGN_BYTES:
        raise InputError(f"its arrays pass {_MAX_FOREIGN_BYTES >> 30} GB")


class Reader:
    """An open file, which may come from anyone."""

    def __init__(self, path: Path, kind: str, newest: int) -> None:
        self._path, self._kind = path, kind
        self._read: set[str] = set()
        self._claimed = 0
        self._matrices = weakref.WeakValueDictionary[int, NDArray[Any]]()
        with self.blaming_file():
            # Held open, so that weights read later are this file's even if it is replaced. As a
            # plain stream it takes no HDF5 lock, which would shut out the user's other tools.
            stream = path.open("rb")
            weakref.finalize(self, stream.close)
            self._file = h5py.File(stream, "r")
            self._size = path.stat().st_size
            if self._file.attrs.get("format") != kind:
                raise InputError("it is an HDF5 file of another kind")
            self.version = int(self._file.attrs["version"])
            if self.version > newest:
                raise InputError(
                    f"its format version is {self.version}, and this release reads {newest}"
                )
            refuse_links(self._file)

    @contextmanager
    def blaming_file(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split()[:40]).rstrip(".")
            raise InputError(
                f"{self._path} is not a readable {self._kind} file: {cause}."
            ) from None

    def has(self, name: str) -> bool:
        return name in self._file

    def array(self, name: str) -> NDArray[Any]:
        stored = self._file[name]
        if not isinstance(stored, h5py.Dataset) or stored.dtype.kind not in "iuf":
            raise InputError(f"{name} is not an array of numbers")
        claimed = claimed_bytes(stored)
        self._claimed += 0 if name in self._read else claimed
        self._read.add(name)
        if claimed > self._size or self._claimed > _MAX_REREADS * self._size:
            raise InputError(f"{name} claims data that the file does not hold")
        if stored.dtype != np.int8:
            return np.asarray(stored[...])
        # A matrix with two names stays one array, so that saving again stores it once.
        address = h5py.h5o.get_info(stored.id).addr
        if (matrix := self._matrices.get(address)) is None:
            matrix = self._matrices[address] = stored[...]
        return matrix

    def text(self, name: str) -> str:
        return self.array(name).tobytes().decode()

    def graph(self, records: list[OpRecord]) -> Graph:
        if sum(record.out.width for record in records) > self._size:
            raise InputError("its graph claims more channels than the file has bytes")
        ops = []
        for index, record in enumerate(records):
            given: dict[str, Any] = dict(record)
            kind, scalars, names = given.pop("type"), given.pop("scalars"), given.pop("arrays")
            arrays: dict[str, Any] = {name: self.array(f"graph/{index}/{name}") for name in names}
            ops.append(OP_TYPES[kind](**given, **scalars, **arrays))
        return Graph(ops)
