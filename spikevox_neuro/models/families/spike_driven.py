"""The spike-driven language model. The lowering follows `modules/spike_driven.py`."""

from typing import TYPE_CHECKING, Self

from pydantic import Field

from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.config import register_family
from spikevox_neuro.models.families.stack import LanguageConfig, StackConfig
from spikevox_neuro.models.modules import MAX_COUNT

if TYPE_CHECKING:
    from spikevox_neuro.models.modules.layers import BlockStack


@register_family
class SpikeDrivenConfig(LanguageConfig):
    """Spiking RWKV in which every projection reads spike counts."""

    family = architecture = "spike-driven"

    experts: int = Field(default=1, ge=1, le=64)
    """Sets of weights in a channel mix, of which each token is routed to one."""

    @classmethod
    def sized(cls, vocabulary: int, width: int, layers: int, experts: int = 1) -> Self:
        hidden = max(1, 9 * width // (2 * experts))
        return cls(
            vocabulary=vocabulary, width=width, layers=layers, hidden=hidden, experts=experts
        )

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.spike_driven import SpikeDrivenLM

        return SpikeDrivenLM(**dict(self))

    def build(self, b: LayerBuilder) -> None:
        b.block = "embedding"
        x = b.embedding("emb", b.weights["emb.weight"])
        for index in range(self.layers if self.experts > 1 else 0):
            b.router(f"blocks.{index}.ffn.bank", self.experts)
        b.output("logits", b.projection("head", build_blocks(b, x, self)))


def build_blocks(b: LayerBuilder, x: str, config: StackConfig) -> str:
    """From the embedding to the spikes that the head reads."""
    for index in range(config.layers):
        b.block = f"blocks.{index}"
        x = _block(b, b.block, x, config)
    b.block = "head"
    return _neuron(b, "head_in", {b.norm("ln_out", x): "gain"})


def _block(b: LayerBuilder, block: str, x: str, config: StackConfig) -> str:
    att, ffn = f"{block}.att", f"{block}.ffn"
    k, v, r = _mix_neurons(b, att, b.norm(f"{block}.ln1", x), "kvr")
    out = b.ranged(f"{att}.gated", config.width)
    gated = b.product(f"{att}.gated", b.wkv(att, k, v), b.gate(att, r), out)
    spikes = _neuron(b, f"{att}.output_in", {gated: "gain"})
    x = b.projection(f"{att}.output", spikes, gives=f"{block}.sum1", onto=x)

    def steered(projection: str, spikes: str) -> str:
        if f"{ffn}.bank" not in b.ops:
            return spikes
        return b.steer(f"{ffn}.{projection}.steer", spikes, f"{ffn}.bank")

    (k,) = _mix_neurons(b, ffn, b.norm(f"{block}.ln2", x), "k")
    counts = Signal(config.hidden, "count", 0, MAX_COUNT)
    spikes = b.projection(f"{ffn}.key", steered("key", k), counts, gives=f"{ffn}.value_in")
    return b.projection(f"{ffn}.value", steered("value", spikes), gives=f"{block}.sum2", onto=x)


def _mix_neurons(b: LayerBuilder, half: str, h: str, letters: str) -> list[str]:
    before = b.delay(f"{half}.shift", h)
    return [_neuron(b, f"{half}.mix_{x}", {h: "now", before: "before"}) for x in letters]


def _neuron(b: LayerBuilder, name: str, gains: dict[str, str]) -> str:
    """A signed count of the inputs, each weighed by the parameter that `gains` names for it."""
    bias = b.weights[f"{name}.bias"]
    terms = {x: b.weights[f"{name}.{parameter}"] for x, parameter in gains.items()}
    return b.affine(name, terms, Signal(len(bias), "count", -MAX_COUNT, MAX_COUNT), "neuron", bias)
