"""RWKV-4 and SpikeGPT as released. The lowering follows `modules/spikegpt.py` line by line."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from spikevox_neuro.converters.lowering.builder import Lowered
from spikevox_neuro.converters.lowering.equalise import equalised
from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.config import Weights, register_family
from spikevox_neuro.models.families.stack import LanguageConfig

if TYPE_CHECKING:
    from spikevox_neuro.models.modules.layers import BlockStack

_NORM_EPS = 1e-5
"""PyTorch's default, which the lowering of a norm takes."""


@register_family
class RWKVConfig(LanguageConfig):
    family = architecture = "rwkv"
    spike_codable = True
    spiking: ClassVar[bool] = False

    binary_embedding: bool = False
    halve_every: int | None = Field(default=None, ge=1)
    """The residual stream is halved after so many blocks."""
    ffn_pre: bool = False
    """Whether the first block has a second channel mix in place of its time mix."""
    attention_width: int | None = Field(
        default=None, ge=1, le=1 << 14, exclude_if=lambda width: width is None
    )
    """Of a time mix's keys and values, if that is not `width`."""
    norm_eps: float = Field(default=_NORM_EPS, gt=0, le=1, exclude_if=lambda eps: eps == _NORM_EPS)
    """Of the blocks' norms. As in transformers, the last norm keeps the default."""

    @classmethod
    def sized(cls, vocabulary: int, width: int, layers: int, experts: int = 1) -> Self:
        return cls(vocabulary=vocabulary, width=width, layers=layers, hidden=4 * width)

    def module(self) -> BlockStack:
        from spikevox_neuro.models.modules.spikegpt import SpikeGPT

        return SpikeGPT(spiking=self.spiking, **dict(self))

    def lower(self, weights: Weights, sequences: Sequence[NDArray[Any]]) -> Lowered:
        return super().lower(equalised(weights), sequences)

    def build(self, b: LayerBuilder) -> None:
        _build(b, self)


@register_family
class SpikeGPTConfig(RWKVConfig):
    """RWKV-4 with a layer of LIF neurons after each half of a block."""

    family = architecture = "spikegpt"
    spiking = True

    @property
    def traced(self) -> list[str]:
        return [f"blocks.{block}.lif{half}" for block in range(self.layers) for half in (1, 2)]


def _build(b: LayerBuilder, config: RWKVConfig) -> None:
    b.block = "embedding"
    table = b.weights["emb.weight"]
    if config.binary_embedding:
        x = b.embedding("emb.signs", (table >= 0).astype(np.float32))
    else:
        x = b.embedding("emb", table)
    for_eps = math.sqrt(_NORM_EPS / config.norm_eps)  # scaling a norm's input changes only its eps
    x = b.norm("blocks.0.ln0", x, for_eps)
    factor = 1.0  # halving the residual costs nothing: its next readers take it in
    for index in range(config.layers):
        block = b.block = f"blocks.{index}"
        first = "ffnPre" if config.ffn_pre and index == 0 else "att"
        for number, half in enumerate([first, "ffn"], 1):
            h = b.norm(f"{block}.ln{number}", x, factor * for_eps)
            y = (_time_mix if half == "att" else _channel_mix)(b, f"{block}.{half}", h, config)
            if config.spiking:
                y = b.lif(f"{block}.lif{number}", y)
            name = f"{block}.sum{number}"
            x = b.affine(name, {x: factor, y: 1}, b.ranged(name, config.width), "residual")
            factor = 1.0
        if config.halve_every and (index + 1) % config.halve_every == 0:
            factor = 0.5
    b.block = "head"
    h = b.norm("ln_out", x, factor, b.graded_for("ln_out", "head"))
    b.output("logits", b.projection("head", h))


def _time_mix(b: LayerBuilder, half: str, h: str, config: RWKVConfig) -> str:
    k, v, r = _mixes(b, half, h, k="key", v="value", r="receptance")
    name, output = f"{half}.gated", f"{half}.output"
    gated = b.product(name, b.wkv(half, k, v), b.gate(half, r), b.graded_for(name, output))
    return b.projection(output, gated, _result(b, output, config))


def _channel_mix(b: LayerBuilder, half: str, h: str, config: RWKVConfig) -> str:
    k, r = _mixes(b, half, h, k="key", r="receptance")
    relu, square, value, gated = (f"{half}.{part}" for part in ("relu", "square", "value", "gated"))
    k = b.projection(f"{half}.key", k, replace(b.ranged(relu, config.hidden), low=0), gives=relu)
    k = b.product(square, k, k, replace(b.graded_for(square, value), low=0), "activation")
    return b.projection(value, k, _result(b, gated, config), gated, gate=b.gate(half, r))


def _mixes(b: LayerBuilder, half: str, h: str, **projections: str) -> list[str]:
    """The token-shifted input of each projection."""
    before, mixed = b.delay(f"{half}.shift", h), []
    for letter, projection in projections.items():
        name, mix = f"{half}.mix_{letter}", b.weights[f"{half}.time_mix_{letter}"]
        out = b.graded_for(name, f"{half}.{projection}")
        mixed.append(b.affine(name, {h: mix, before: 1 - mix}, out, "token shift"))
    return mixed


def _result(b: LayerBuilder, name: str, config: RWKVConfig) -> Signal:
    return b.lif_input(name, config.width) if config.spiking else b.ranged(name, config.width)
