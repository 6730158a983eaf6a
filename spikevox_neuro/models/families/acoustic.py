"""Acoustic models, with one step for each 40 ms. The lowering follows `modules/acoustic.py`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, JsonValue

from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.ir.signals import INT16_MAX, Signal
from spikevox_neuro.models.config import register_family
from spikevox_neuro.models.families.stack import StackConfig
from spikevox_neuro.models.modules import BITWISE_PEAK, BITWISE_SCALE
from spikevox_neuro.models.shape import Layer, Shape

if TYPE_CHECKING:
    from spikevox_neuro.models.modules.layers import BlockStack

BANDS, SPECTRA_A_STEP = 48, 4
SPECTRUM = Signal(SPECTRA_A_STEP * (BANDS + 1), "bitwise", -31, 31, 1 / 8)
"""The input: for each spectrum of a step, its bands and the rise of its level."""

LABELS, FRAMES_A_STEP = 40, 2
"""A step's logits are the phones and a blank, for each of two frames."""

EMBEDDING = "ln_out"
"""The signal from which a phone's embedding is taken."""


class AcousticConfig(StackConfig):
    """Its outputs are for the step that was `layers` steps ago."""

    taps: int = Field(ge=2, le=32)
    statistics: dict[str, JsonValue] = Field(default={}, repr=False)
    """Of its embeddings and posteriors for correct phones."""

    @property
    def inputs(self) -> dict[str, Signal]:
        return {"spectra": SPECTRUM}

    @property
    def logits(self) -> int:
        return FRAMES_A_STEP * LABELS

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.acoustic import AcousticNetwork

        sizes = self.width, self.layers, self.hidden, self.taps
        return AcousticNetwork(SPECTRUM.width, self.logits, *sizes, spiking=not self.dense)

    def dense_shape(self) -> Shape:
        d = self.width
        block = Layer({"up": (d, self.hidden), "down": (self.hidden, d)}, taps=self.taps)
        head, embedding = {"head": (d, self.logits)}, {"emb": (SPECTRUM.width, d)}
        return Shape(d, 0, 0, 0, [block] * self.layers, head, embedding=embedding)


@register_family
class SpikingAcousticConfig(AcousticConfig):
    family, architecture = "spike-driven-acoustic", "spike-driven"

    def build(self, b: LayerBuilder) -> None:
        b.block = "embedding"
        x = b.projection("emb", b.input("spectra", self.input))
        rectified = replace(_spikes(self.hidden), low=0)
        for index in range(self.layers):
            b.block = at = f"blocks.{index}"
            spikes = _filtered(b, f"{at}.up_in", f"{at}.filter", b.norm(f"{at}.ln", x))
            spikes = b.projection(f"{at}.up", spikes, rectified, gives=f"{at}.down_in")
            x = b.projection(f"{at}.down", spikes, gives=f"{at}.sum", onto=b.delay(f"{at}.late", x))
        b.block = "head"
        spikes = _filtered(b, "head_in", "head_gain", b.norm(EMBEDDING, x))
        b.output("logits", b.projection("head", spikes))


@register_family
class DenseAcousticConfig(AcousticConfig):
    family, architecture = "dense-acoustic", "dense"
    dense = True


def _filtered(b: LayerBuilder, name: str, time_filter: str, x: str) -> str:
    """Signed spikes for x through a filter. One op adds each tap to the sum of the newer ones."""
    gains, bias = b.weights[f"{time_filter}.gains"][0, ::-1], b.weights[f"{time_filter}.bias"]
    signal = b.signal(x)
    peak = float(np.abs(gains).sum(axis=0).max()) * signal.width**0.5  # of any normalised input
    sums = replace(signal, scale=2.0 ** np.ceil(np.log2(max(1.0, peak) / INT16_MAX)).item())
    terms = {x: gains[0]}
    for lag in range(1, len(gains)):
        if len(terms) == 2:
            terms = {b.affine(f"{time_filter}.sum{lag}", terms, sums, "filter"): np.ones(1, "f4")}
        x = b.delay(f"{time_filter}.lag{lag}", x)
        terms[x] = gains[lag]
    return b.affine(name, terms, _spikes(len(bias)), "neuron", bias)


def _spikes(width: int) -> Signal:
    return Signal(width, "bitwise", -BITWISE_PEAK, BITWISE_PEAK, BITWISE_SCALE)
