"""The built-in families, which register themselves when they are imported."""

from spikevox_neuro.models.families import acoustic, scorer, spike_driven, spikegpt, transformer

__all__ = ["acoustic", "scorer", "spike_driven", "spikegpt", "transformer"]
