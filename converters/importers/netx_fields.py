"""The fields of a NetX file's groups, checked as they are read."""

from typing import Any

import h5py
import numpy as np

from spikevox_neuro.converters.drives import MAX_CONNECTIONS, Reals
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import INT32_MAX


class Fields:
    """Refusals continue a sentence that begins with the layer."""

    def __init__(self, group: Any, label: str = "") -> None:
        if not isinstance(group, h5py.Group):
            raise InputError(f"has a field {label}, not a group" if label else "is not a group")
        self._group, self._read = group, set[str]()

    def __contains__(self, name: str) -> bool:
        return name in self._group

    def group(self, name: str) -> Fields:
        return Fields(self._item(name), name)

    def text(self, name: str) -> str:
        stored = self._dataset(name)
        if stored.size != 1 or not h5py.check_string_dtype(stored.dtype):
            raise InputError(f"has a {name} that is not a word")
        return repr(bytes(np.ravel(stored[()])[0])[:20])[2:-1]

    def integers(
        self, name: str, low: int = -INT32_MAX, high: int = INT32_MAX, default: int | None = None
    ) -> Reals:
        """Whole numbers, which lava-dl often stores as floats."""
        if default is not None and name not in self:
            return np.array(default, float)
        stored = self._dataset(name)
        if stored.dtype.kind not in "biuf" or not stored.size:
            raise InputError(f"has a {name} that is not an array of numbers")
        if stored.size > MAX_CONNECTIONS:
            raise InputError(
                f"has {stored.size:,} values of {name}; the limit is {MAX_CONNECTIONS:,}"
            )
        values = np.asarray(stored[()], float)
        if (
            wrong := values[~((values >= low) & (values <= high) & (values == values.round()))]
        ).size:
            allowed = f"a whole number from {low:,} to {high:,}" if low < high else low
            raise InputError(f"has {name} {wrong[0]:.7g}, which must be {allowed}")
        return values

    def integer(self, name: str, low: int, high: int, default: int | None = None) -> int:
        if (values := self.integers(name, low, high, default)).size != 1:
            raise InputError(f"has {values.size:,} values of {name}, not one")
        return int(values.item())

    def ignore(self, *names: str) -> None:
        self._read.update(names)

    def unread(self) -> list[str]:
        return [repr(name[:20]) for name in self._group if name not in self._read]

    def _item(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"has no {name}")
        self._read.add(name)
        return self._group[name]

    def _dataset(self, name: str) -> h5py.Dataset:
        if not isinstance(stored := self._item(name), h5py.Dataset):
            raise InputError(f"has a {name} in several parts, as complex neurons do")
        return stored
