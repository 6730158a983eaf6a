"""What every op of the graph has in common.

An op is data: it states an equation and holds its constants, and executes nothing. In the
equations `>>` rounds down, `round(x >> s)` adds half first, and `clip` saturates at the bounds of
the op's own signal. Products are formed in 64 bits; whatever is stored fits in 32.
"""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import INT16_MAX, INT32_MAX, Signal

Int8s = NDArray[np.int8]
Int32s = NDArray[np.int32]
Form = Literal["scalar", "channels", "table", "matrix"]

OP_TYPES: dict[str, type[Op]] = {}
"""Every op by its name in files and hardware profiles."""


def constant(
    form: Form, low: int = -INT32_MAX, high: int = INT32_MAX, default: Any = MISSING
) -> Any:
    """Declare a constant of an op. Checking, saving, slicing and packing follow from this.

    A `scalar` is an int. `channels` is int32 with the op's channels on its last axis, a `table`
    is int32 of any length, and a `matrix` is int8 with the op's channels as its columns.
    """
    return field(default=default, metadata={"form": form, "low": low, "high": high}, repr=False)


@dataclass(frozen=True)
class Work:
    """Element-wise operations for one channel in one step. Shifts and compares are `adds`."""

    adds: float = 0
    multiplies: float = 0
    lookups: float = 0
    divides: float = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Op:
    """Computes the signal `name` from the signals `inputs`.

    `block` groups ops into Lava Processes and report rows; `role` says what the op is for.
    """

    name: str
    inputs: tuple[str, ...] = ()
    out: Signal
    block: str = "main"
    role: str = "other"

    type_name: ClassVar[str]
    arity: ClassVar[tuple[int, ...]] = (1,)
    state_words: ClassVar[int] = 0
    """32-bit words that each channel keeps between steps; all are 0 in a fresh state."""
    reads_whole: ClassVar[bool] = False
    """Whether a channel depends on every input channel rather than on its own."""
    passes_on: ClassVar[bool] = False
    """Whether its values are another's, so that its spikes were fired somewhere else."""
    stand_in: ClassVar[str | None] = None
    """Another op's name: a core that has that one can run this one too."""

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.type_name = cls.__name__.lower()
        if not abstract:
            OP_TYPES[cls.type_name] = cls

    def __post_init__(self) -> None:
        self.require(len(self.inputs) in self.arity, f"takes {self.arity} inputs")
        for declared in fields(self):
            if rule := declared.metadata:
                self._check_constant(declared.name, rule["form"], rule["low"], rule["high"])

    def constants(self, *forms: Form) -> Iterator[tuple[str, Any]]:
        """Names and values of the constants of these forms, in the order declared."""
        for declared in fields(self):
            if declared.metadata.get("form") in forms:
                yield declared.name, getattr(self, declared.name)

    @cached_property
    def varying_constants(self) -> int:
        """How many constants a channel has of its own, rather than shared with all the others."""
        rows = [row for _, value in self.constants("channels") for row in np.atleast_2d(value)]
        return sum(bool((row != row[0]).any()) for row in rows)

    @property
    def state_bytes(self) -> int:
        """Bytes that a channel keeps between steps."""
        return 4 * self.state_words

    @property
    def state_bits(self) -> int:
        """Of the widest word that a channel keeps between steps."""
        return 32 if self.state_words else 0

    @cached_property
    def channel_bytes(self) -> int:
        """Bytes that a channel takes on a core: its value, its state and its constants."""
        return -(-self.out.bits // 8) + self.state_bytes + 4 * self.varying_constants

    @cached_property
    def table_bytes(self) -> int:
        tables = [table for _, table in self.constants("table")]
        return sum(len(t) * (2 if np.abs(t).max() <= INT16_MAX else 4) for t in tables)

    @cached_property
    def table_key(self) -> bytes:
        """Equal for ops whose tables are, and which can therefore share them on a core."""
        return b"".join(t.tobytes() for _, t in self.constants("table") if self.table_bytes)

    def input_range(self, channels: range, width: int) -> range:
        """What these of its channels read of an input that is `width` wide."""
        return range(width) if self.reads_whole or width == 1 else channels

    def work(self, inputs: Sequence[Signal]) -> Work:
        """There is no default, since an op that was forgotten would be priced as free."""
        raise InputError(f"Op {self.name} ({self.type_name}) declares no count of its work.")

    def check(self, inputs: Sequence[Signal]) -> None:
        """Raise unless the op is safe for every value that `inputs` can take."""
        for signal in inputs:
            self.require(signal.width == self.out.width, "needs inputs as wide as its output")

    def require(self, condition: object, rule: str) -> None:
        if not condition:
            raise InputError(f"Op {self.name} ({self.type_name}) {rule}.")

    def require_narrow(self, inputs: Sequence[Signal]) -> None:
        self.require(all(s.peak <= INT16_MAX for s in inputs), "reads at most 16 bits")

    def _check_constant(self, name: str, form: Form, low: int, high: int) -> None:
        value = getattr(self, name)
        if form == "scalar":
            self.require(isinstance(value, int), f"needs an integer for {name}")
        else:
            dtype = np.int8 if form == "matrix" else np.int32
            dimensions = {"matrix": (2,), "table": (1,), "channels": (1, 2)}[form]
            fits = (
                isinstance(value, np.ndarray)
                and value.dtype == dtype
                and value.ndim in dimensions
                and value.size > 0
                and (form == "table" or value.shape[-1] == self.out.width)
            )
            self.require(fits, f"has the wrong type or shape for {name}")
        if form != "matrix":
            within = low <= np.min(value) and np.max(value) <= high
            self.require(within, f"needs {name} from {low} to {high}")
