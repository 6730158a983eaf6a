"""A run's counts as NeuroBench's metrics, under its names."""

from typing import Any

import numpy as np

from spikevox_neuro.ir.activity import SPIKES, Activity
from spikevox_neuro.ir.counts import Workload
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Sparse, Synapse


def neurobench_metrics(
    graph: Graph, activity: Activity, workload: Workload, samples: int
) -> dict[str, Any]:
    """Operations are for one sample, which is a sequence, and leave out weights that are 0."""
    effective = {"Effective_MACs": 0, "Effective_ACs": 0}
    weights = non_zero = 0
    for op in graph.ops.values():
        if isinstance(op, Synapse | Sparse):
            if isinstance(op, Sparse):
                each = np.bincount(op.sources[op.weights != 0], minlength=op.fan_in)
            else:
                each = np.count_nonzero(op.weights, axis=1)
            kind = "Effective_ACs" if graph.inputs_of(op)[0].is_spikes else "Effective_MACs"
            effective[kind] += activity.total(SPIKES, op.inputs[0], range(op.fan_in), each)
            weights, non_zero = weights + op.weights.size, non_zero + int(each.sum())
    neurons = [op for op in graph.ops.values() if op.role == "neuron"]
    fired = sum(activity.events(op.name, range(op.out.width)) for op in neurons)
    values = activity.steps * sum(op.out.width for op in neurons)
    totals = effective | {"Dense": weights * activity.steps}
    return {
        "Footprint": int(workload.weight_footprint + workload.state_footprint),
        "ConnectionSparsity": 1 - non_zero / weights,
        "ActivationSparsity": 1 - fired / values if values else 0.0,
        "SynapticOperations": {name: total / samples for name, total in totals.items()},
    }
