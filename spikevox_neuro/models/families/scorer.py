"""Pronunciation scorers: the language models' blocks, with one step for each phone."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.config import register_family
from spikevox_neuro.models.families.spike_driven import build_blocks
from spikevox_neuro.models.families.stack import StackConfig
from spikevox_neuro.models.shape import Shape

if TYPE_CHECKING:
    from spikevox_neuro.models.modules.layers import BlockStack

MAX_FEATURE = 7
"""The most spikes that stand for one feature of a phone."""

READOUT_NEURONS = 384
"""A scorer's last neurons: 64 for each category of error."""


class ScorerParameters(BaseModel):
    """How a scorer's inputs are scaled and its outputs calibrated."""

    heads_sha256: str
    """Of the phone heads, or the acoustic model, that its features come from."""
    front_end: Literal["wav2vec", "spiking"] = "wav2vec"
    centre: list[float]
    scale: list[float]
    """A feature is sent as (value − centre) / scale spikes."""
    reference: list[list[float]] = []
    """[phone, neuron]: the mean membrane potential for a correctly pronounced phone."""
    calibration: list[float] = [1, 0, 0]
    """Weights of the logistic regression that gives a category's probability."""
    flag_from: tuple[float, float] = 0.5, 0.5
    """The probability of an error, and of an added sound, from which a phone is flagged."""


class ScorerConfig(StackConfig):
    """It reads `features`, and gives `logits` and a `readout` layer with its membrane."""

    example = BUNDLED / "features.csv", 20

    features: int = Field(ge=1, le=1 << 14)
    outputs: Literal[2, 7] = 2
    """A phone's score and error; then an added sound, and the four scores of its sentence."""
    parameters: ScorerParameters = Field(repr=False)

    @property
    def inputs(self) -> dict[str, Signal]:
        return {"features": Signal(self.features, "count", -MAX_FEATURE, MAX_FEATURE)}

    @property
    def logits(self) -> int:
        return self.outputs

    def dense_shape(self) -> Shape:
        shape, d = super().dense_shape(), self.width
        return replace(
            shape,
            head={**shape.head, "drive": (d, READOUT_NEURONS)},
            embedding_weights=0,
            embedding={"emb": (self.features, d)},
            readout=READOUT_NEURONS,
        )


@register_family
class SpikingScorerConfig(ScorerConfig):
    family, architecture = "spike-driven-scorer", "spike-driven"

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.scorer import SpikingScorer

        sizes = self.logits, self.width, self.layers, self.hidden
        return SpikingScorer(self.features, READOUT_NEURONS, *sizes)

    def build(self, b: LayerBuilder) -> None:
        b.block = "embedding"
        spikes = build_blocks(b, b.projection("emb", b.input("features", self.input)), self)
        b.lif("readout", b.projection("drive", spikes, b.lif_input("drive", READOUT_NEURONS)))
        b.output("logits", b.projection("head", spikes))


@register_family
class DenseScorerConfig(ScorerConfig):
    family, architecture = "dense-scorer", "dense"
    dense = True

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.scorer import DenseScorer

        sizes = self.logits, self.width, self.layers, self.hidden
        return DenseScorer(self.features, READOUT_NEURONS, *sizes, self.heads)
