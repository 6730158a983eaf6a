"""The PyTorch modules of the built-in families."""

MAX_COUNT = 4
"""The most spikes that a neuron of a spike-driven model sends in one step."""

GRADED_SCALE = 1 / 8
"""The unit of a graded spike's payload, which also reaches to MAX_COUNT."""

GRADED_THRESHOLD = 0.5
"""The least size of a signed graded spike. Without it, such a neuron would seldom be silent."""

BITWISE_SCALE, BITWISE_PEAK = 0.5, 63
"""The unit and the largest size of a value that an acoustic model sends as its set bits."""
