"""Integer against float firing rates on a stress checkpoint of the published size."""

import runpy
import tempfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.common import PUBLISHED, random_checkpoint, record
from spikevox_neuro import api
from spikevox_neuro.pipeline.agreement import spiking_signals

SEQUENCES, LENGTH = 16, 96

# The tests run the same checkpoint at a small size, and their folder is not a package.
stressed = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "support.py"))["stressed"]


def firing_rates(model: api.Model, backend: str, ids: NDArray[np.int64]) -> NDArray[np.float64]:
    running = api.open_backend(model, backend)
    spikes = (
        running.feed({"ids": row}, running.new_state(), read=spiking_signals(model)) for row in ids
    )
    return np.mean(
        [[values.mean() for values in run.values()] for run in spikes], axis=0, dtype=float
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.save(stressed(random_checkpoint()), Path(folder) / "stress.pth")
        model = api.convert(api.load_model(Path(folder) / "stress.pth"))
    ids = np.random.default_rng(1).integers(0, PUBLISHED.vocabulary, (SEQUENCES, LENGTH))
    on_cpu, on_sim = (firing_rates(model, backend, ids) for backend in ("cpu", "sim"))
    results = {
        "tokens": ids.size,
        "float_rate_range": [on_cpu.min(), on_cpu.max()],
        "largest_rate_difference": np.abs(on_sim - on_cpu).max(),
        "largest_layer_error": max(layer.error for layer in model.layers),
    }
    record("stress", results)


if __name__ == "__main__":
    main()
