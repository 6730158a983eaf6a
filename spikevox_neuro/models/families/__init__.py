"""The built-in families, which register themselves when they are imported."""

from spikevox_neuro.models.families import scorer, spike_driven, spikegpt, transformer

__all__ = ["scorer", "spike_driven", "spikegpt", "transformer"]
