"""What drives a node of a float network: a bias, and weighted sums of other signals."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.windows import Window

Reals = NDArray[np.float64]
Source = tuple[str, int]
"""An input or a node, and how many steps ago."""


def signal_of(source: Source) -> str:
    name, ago = source
    return f"{name}.before{ago}" if ago else name


def by_place(size: int, channels: int) -> NDArray[np.intp]:
    """For each value of a map [place, channel], its index in [channel, place]."""
    return np.arange(size).reshape(channels, -1).T.ravel()


@dataclass(frozen=True)
class Diagonal:
    """Each channel of the source, times its own gain."""

    source: Source
    gains: Reals

    def __call__(self, x: Reals) -> Reals:
        return x * self.gains

    @property
    def columns(self) -> Any:
        return sparse.diags_array(self.gains, format="csr")

    def scaled(self, gains: Reals) -> Term:
        return Diagonal(self.source, self.gains * gains)


@dataclass(frozen=True)
class Matrix:
    source: Source
    columns: Any
    """A sparse array [input, output]."""

    def __call__(self, x: Reals) -> Reals:
        return np.asarray(x @ self._applied)

    @cached_property
    def _applied(self) -> Any:
        full = 4 * self.columns.nnz > math.prod(self.columns.shape)
        return self.columns.toarray() if full else self.columns

    def scaled(self, gains: Reals) -> Term:
        return Matrix(self.source, self.columns @ sparse.diags_array(gains))


@dataclass(frozen=True)
class Convolution:
    source: Source
    window: Window
    kernel: Reals
    """[channel of a group × tap, filter]."""
    groups: int = 1

    def __call__(self, x: Reals) -> Reals:
        window, groups = self.window, self.groups
        patches = window.patches(x).reshape(-1, window.taps, groups, window.channels // groups)
        kernel = self.kernel.reshape(-1, window.taps, groups, self.kernel.shape[1] // groups)
        sums = np.einsum("ptgc,ctgf->pgf", patches, kernel, optimize=True)
        return np.asarray(sums.reshape(len(x), -1))

    @property
    def columns(self) -> Any:
        """Those of one place, which every other repeats."""
        return sparse.csr_array(self.kernel)

    def scaled(self, gains: Reals) -> Term:
        filters = self.kernel.shape[1]
        if repeats(gains, filters):
            return replace(self, kernel=self.kernel * gains[:filters])
        if self.kernel.size * self.window.places > MAX_CONNECTIONS:
            raise InputError("scales a convolution differently at each place, and is too large")
        return Matrix(self.source, self.window.unrolled(self.kernel, self.groups)).scaled(gains)


Term = Diagonal | Matrix | Convolution

MAX_CONNECTIONS = 1 << 26


@dataclass(frozen=True)
class Drive:
    """bias + Σ term(source)."""

    terms: tuple[Term, ...]
    bias: Reals
    channels: int = 1
    """It is laid out [place, channel] with so many channels; with 1, in its source's own order."""

    def __call__(self, signals: Mapping[str, Reals]) -> Reals:
        return sum((term(signals[signal_of(term.source)]) for term in self.terms), self.bias)

    def arranged(self, values: ArrayLike) -> Reals:
        """A value, or one for each channel in the source's order, in this drive's layout."""
        each = np.broadcast_to(np.asarray(values, float).ravel(), self.bias.shape)
        return each[by_place(len(each), self.channels)]

    def scaled(self, gains: ArrayLike, bias: ArrayLike = 0) -> Drive:
        """gains · drive + bias, with both in the source's order."""
        own = self.arranged(gains)
        terms = tuple(term.scaled(own) for term in self.terms)
        return Drive(terms, self.bias * own + self.arranged(bias), self.channels)

    def later(self, steps: int) -> Drive:
        """With its sources delayed. Its bias is not."""
        terms = (replace(t, source=(t.source[0], t.source[1] + steps)) for t in self.terms)
        return replace(self, terms=tuple(terms))


def repeats(values: NDArray[Any], period: int) -> bool:
    return bool((values.reshape(-1, period) == values[:period]).all())


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """With one term for each source, apart from convolutions."""
    found: dict[object, Term] = {}
    for index, term in enumerate(terms):
        key = index if isinstance(term, Convolution) else term.source
        if isinstance(other := found.get(key), Diagonal) and isinstance(term, Diagonal):
            term = Diagonal(term.source, other.gains + term.gains)
        elif other:
            term = Matrix(term.source, other.columns + term.columns)
        found[key] = term
    return tuple(found.values())
