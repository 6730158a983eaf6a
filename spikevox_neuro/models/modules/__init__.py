"""The PyTorch modules of the built-in families."""

MAX_COUNT = 4
"""The most spikes that a neuron of a spike-driven model sends in one step."""
