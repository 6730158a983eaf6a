"""Runs each graph in `jobs.pickle` on `stock_processes`, and saves what it saw."""

import pickle
from pathlib import Path

import numpy as np

from spikevox_neuro import api
from spikevox_neuro.simulators.lava.runner import Piped

results = {}
for name, (graph, x) in pickle.loads(Path("jobs.pickle").read_bytes()).items():
    network = api.stock_processes(graph)
    piped, rows = Piped(network), np.pad(x, ((0, network.delay), (0, 0))).astype(np.int32)
    outputs = [piped.step({graph.inputs[0]: row})[graph.outputs[0]].copy() for row in rows]
    network.processes[0].stop()
    ours = [process.part for process in network.processes if hasattr(process, "part")]
    results[name] = {
        "outputs": np.array(outputs[network.delay :]),
        "models": {model.__module__ for model in network.models.values()},
        "ours": {graph.ops[tile.op].type_name for part in ours for tile in part.program.tiles},
        "custom": network.custom,
    }
Path("results.pickle").write_bytes(pickle.dumps(results))
