"""A model as users hold it: float weights, and once converted the integer graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.op import Int8s
from spikevox_neuro.models.config import ModelConfig
from spikevox_neuro.models.tokenizer import Tokenizer

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Quantised:
    """A matrix as int8 codes, each row with its own step. A synapse keeps them `transposed`."""

    codes: Int8s
    steps: Floats
    transposed: bool
    columns: Floats | None = None
    """A further factor for each column."""

    @classmethod
    def of(cls, matrix: Floats, transposed: bool, powers_of_two: bool = False) -> Quantised:
        steps = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-12)) / np.float32(127)
        if powers_of_two:
            steps = np.exp2(np.ceil(np.log2(steps)))
        codes = np.rint(matrix / steps[:, None]).astype(np.int8)
        return cls(np.ascontiguousarray(codes.T) if transposed else codes, steps, transposed)

    def floats(self) -> Floats:
        rows = self.codes.T if self.transposed else self.codes
        matrix = np.ascontiguousarray(rows * self.steps[:, None], dtype=np.float32)
        return matrix if self.columns is None else matrix * self.columns


@dataclass(frozen=True)
class LayerError:
    """How one integer layer differs from the float one, given the float model's own inputs."""

    name: str
    error: float
    """RMS difference as a share of the layer's RMS output, or of one spike if that is more."""
    saturation: float
    """Share of the float values that lie outside the integer range."""


@dataclass(frozen=True)
class Model:
    name: str
    config: ModelConfig
    stored: Callable[[], Mapping[str, Floats | Quantised]] = field(repr=False)
    """Reads the weights, which the integer backends never need."""
    tokenizer: Tokenizer | None = field(default=None, repr=False)
    graph: Graph | None = field(default=None, repr=False)
    twin: str | Path | None = None
    """The dense model to compare with: a bundled name, or the Path of a file."""
    layers: tuple[LayerError, ...] = field(default=(), repr=False)
    history: Mapping[str, JsonValue] = field(default_factory=dict, repr=False)
    """How the model was trained and converted."""
    path: Path | None = None
    notes: tuple[str, ...] = ()
    """What the import assumed, for the user to see."""

    def weights(self) -> dict[str, Floats]:
        """The float weights, under the names of the PyTorch model."""
        weights = {}
        for name, value in self.stored().items():
            weights[name] = value.floats() if isinstance(value, Quantised) else value
            if not np.isfinite(weights[name]).all():
                raise InputError(f"{self.name}: {name} holds NaN or infinite values.")
        return weights
