"""What the benchmarks share: checkpoints of the published size, timing, and result files."""

import json
import os
import platform
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.models.families.stack import LanguageConfig

PUBLISHED = FAMILIES["spikegpt"].sized(vocabulary=50_277, width=768, layers=18)
RESULTS = Path(__file__).parent.parent / "reports"


def random_checkpoint(config: LanguageConfig = PUBLISHED) -> dict[str, torch.Tensor]:
    """Random weights in the authors' format, strong enough that the neurons fire."""
    torch.manual_seed(0)
    return config.module().state_dict()


def side_by_side(
    jobs: dict[str, Callable[[], object]],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median seconds of each job. They take turns, so a slow spell hits them all."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            began = clock()
            job()
            times[name].append(clock() - began)
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def cpu_seconds(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def record(name: str, results: dict[str, Any]) -> None:
    """Print the results, and keep them in `reports/` with the machine that gave them."""
    machine = {
        "processor": f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        **{package: version(package) for package in ("torch", "numba", "lava-nc")},
    }
    text = json.dumps({"machine": machine, **results}, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
