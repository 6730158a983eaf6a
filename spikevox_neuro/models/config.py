"""What a float model is, apart from its weights. Importing this does not import torch."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from spikevox_neuro.ir.signals import Signal

Architecture = Literal["spikegpt", "spike-driven", "rwkv", "dense"]
Dialect = Literal["run", "train"]

MAX_COUNT = 4
"""The most spikes that a neuron of the spike-driven model sends in one step."""

MAX_FEATURE = 7
"""The most spikes that stand for one feature of a phone."""

READOUT_NEURONS = 384
"""A scorer's last neurons: 64 for each category of error."""

HEAD_WIDTH = 64
"""Channels per attention head of the dense transformer."""


class ModelConfig(BaseModel):
    """Sizes and dialect of a language model.

    `spikegpt` is the released architecture, `rwkv` the same without its neurons, `spike-driven`
    the variant whose projections all read spikes, and `dense` a transformer.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    architecture: Architecture
    vocabulary: int = Field(ge=2, le=1 << 20)
    width: int = Field(ge=2, le=1 << 14)
    layers: int = Field(ge=1, le=256)
    hidden: int = Field(ge=1, le=1 << 16)
    binary_embedding: bool = False
    halve_every: int | None = Field(default=None, ge=1)
    ffn_pre: bool = False
    banks: int = Field(default=1, ge=1, le=64)
    """Sets of weights in a spike-driven channel mix, of which each token uses one."""
    features: int | None = Field(default=None, ge=1, le=1 << 14)
    """A scorer reads this many spike counts in place of a token, and has `vocabulary` logits."""

    @classmethod
    def sized(
        cls, architecture: Architecture, vocabulary: int, width: int, layers: int, banks: int = 1
    ) -> ModelConfig:
        """A model with 13 × width² projection weights a block, whatever its architecture."""
        gated = architecture in ("spikegpt", "rwkv")
        banks = banks if architecture == "spike-driven" else 1
        return cls(
            architecture=architecture,
            vocabulary=vocabulary,
            width=width,
            layers=layers,
            hidden=4 * width if gated else max(1, 9 * width // (2 * banks)),
            banks=banks,
        )

    @property
    def input_name(self) -> str:
        return "features" if self.features else "ids"

    @property
    def input(self) -> Signal:
        if self.features:
            return Signal(self.features, "count", -MAX_FEATURE, MAX_FEATURE)
        return Signal(1, "dense", 0, self.vocabulary - 1)

    @property
    def heads(self) -> int:
        """Attention heads, if this is a transformer."""
        return self.width // HEAD_WIDTH if self.width % HEAD_WIDTH == 0 else 1
