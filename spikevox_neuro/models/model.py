"""A model as users hold it: float weights, and once converted the integer graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from spikevox_neuro.converters.lowering.quantise import Floats, Quantised
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.models.config import ModelConfig
from spikevox_neuro.models.tokenizer import Tokenizer


@dataclass(frozen=True)
class LayerError:
    """How one integer layer differs from the float one, given the float model's own inputs."""

    name: str
    error: float
    """RMS difference as a share of the layer's RMS output, or of one spike if that is more."""
    saturation: float
    """Share of the float values that lie outside the integer range."""


@dataclass(frozen=True)
class SourceAgreement:
    """How one layer of an imported module agrees with the module itself, on the example."""

    name: str
    cpu: float
    """The share of its outputs that are equal; for real values, 1 − the relative RMS error."""
    sim: float
    module_spikes: int | None = None
    cpu_spikes: int | None = None
    sim_spikes: int | None = None


@dataclass(frozen=True)
class Model:
    name: str
    config: ModelConfig
    stored: Callable[[], Mapping[str, Floats | Quantised]] = field(repr=False)
    """Reads the weights, which the integer backends never need."""
    tokenizer: Tokenizer | None = field(default=None, repr=False)
    graph: Graph | None = field(default=None, repr=False)
    baseline: str | Path | None = None
    """The dense model to compare with: a bundled name, or the Path of a file."""
    layers: tuple[LayerError, ...] = field(default=(), repr=False)
    history: Mapping[str, JsonValue] = field(default_factory=dict, repr=False)
    """How the model was trained and converted."""
    path: Path | None = None
    notes: tuple[str, ...] = ()
    """What the import assumed, for the user to see."""
    dt: float | None = None
    """The seconds in a time step, if the source is in continuous time."""
    refusal: str = ""
    """Why the integer graph must not be run, though the float model can be."""
    source_agreement: tuple[SourceAgreement, ...] = field(default=(), repr=False)
    static_steps: int | None = None
    """For how many steps it is shown a sample that has only one, if its source did that."""

    @property
    def reads_tokens(self) -> bool:
        return self.config.task == "next token"

    @property
    def is_spike_coded(self) -> bool:
        """Whether conversion turned graded values into spikes, which the float model lacks."""
        signals = self.graph.signals.values() if self.graph and self.config.spike_codable else ()
        return any(signal.kind == "bitwise" for signal in signals)

    @property
    def vocabulary(self) -> int:
        if not self.reads_tokens:
            raise InputError(f"{self.name} reads numbers, not tokens. Give them with --inputs.")
        return self.config.input.high + 1

    def require_graph(self) -> Graph:
        if self.refusal:
            raise InputError(self.refusal)
        if self.graph is None:
            cause = (
                "a dense transformer, which has" if self.config.dense else "unconverted, and has"
            )
            raise InputError(f"{self.name} is {cause} no integer graph.")
        return self.graph

    def weights(self) -> dict[str, Floats]:
        """The float weights, under the names of the PyTorch model."""
        weights = {}
        for name, value in self.stored().items():
            weights[name] = value.floats() if isinstance(value, Quantised) else value
            if not np.isfinite(weights[name]).all():
                raise InputError(f"{self.name}: {name} holds NaN or infinite values.")
        return weights


Network = Model
"""What the API calls a model that was imported from NIR."""
