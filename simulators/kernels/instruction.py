"""One instruction of a program: a tile of an op, with the places of its data."""

import numpy as np

(
    EMBED,
    SYNAPSE,
    SPARSE,
    NORM,
    THRESHOLD,
    AFFINE,
    PRODUCT,
    LOOKUP,
    ENCODE,
    STEER,
    OUTPUT,
    CONV,
    SUMPOOL,
    MAXPOOL,
    TRANSPOSE,
    # From here on a step depends on the one before, so steps cannot be shared among threads.
    DELAY,
    LIF,
    NEURON,
    SIGMADELTA,
    WKV,
    RECALL,
    LATCH,
    TALLY,
) = range(23)

TALLY_EVENTS, TALLY_COUNTS, TALLY_BITS = range(3)

MAX_SOURCES = MAX_SCALARS = 2
"""An instruction has room for the signals `a` and `b`, and for the scalars `p` and `q`."""

_PLACE = np.dtype(
    [("slot", np.int64), ("width", np.int64), ("start", np.int64), ("size", np.int64)]
)
"""`size` channels from `start` of a signal that is `width` wide and begins at `slot` × steps."""

INSTRUCTION = np.dtype(
    [
        ("code", np.int64),
        ("y", _PLACE),
        ("a", _PLACE),
        ("b", _PLACE),
        ("low", np.int64),
        ("high", np.int64),
        ("channels", np.int64),  # offset among the constants of the per-channel ones
        ("table", np.int64),  # and of the tables, which follow one another
        ("matrix", np.int64),  # offset among the weights
        ("state", np.int64),  # offset in a state, or among the tallies
        ("p", np.int64),  # the op's scalars, in the order declared
        ("q", np.int64),
    ],
    align=True,
)
