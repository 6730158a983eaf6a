"""How large each synapse's sums get in a run, to hold against a chip's accumulator."""

from collections.abc import Iterable

import numpy as np

from spikevox_neuro.data.sequences import InputSequence, first_tokens
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Projection
from spikevox_neuro.pipeline.run import chunks
from spikevox_neuro.simulators.backend import Backend

WATCHED_STEPS = 200

_VALUES_AT_ONCE = 1 << 22


def sum_peaks(graph: Graph, backend: Backend, lines: Iterable[InputSequence]) -> dict[str, int]:
    """Over the first steps, on an integer backend."""
    sums = {name: op.out for name, op in graph.ops.items() if isinstance(op, Projection)}
    peaks = dict.fromkeys(sums, 0)
    steps = 1 + _VALUES_AT_ONCE // (1 + sum(signal.width for signal in sums.values()))
    for chunk in chunks(backend, first_tokens(lines, WATCHED_STEPS), list(sums), steps):
        for name, values in chunk.values.items():
            peaks[name] = max(peaks[name], round(float(np.abs(values).max()) / sums[name].scale))
    return peaks
