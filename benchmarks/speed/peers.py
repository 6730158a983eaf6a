"""Measured speed of sim and lava beside their peers, in one run. See docs/performance.md.

Models are timed by this process's CPU time on one thread, which other work on the machine hardly
moves. Lava and whole commands have processes of their own, and so are timed by the wall clock.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

from benchmarks.common import PUBLISHED, random_checkpoint, record, side_by_side
from spikevox_neuro import api
from spikevox_neuro.converters.lowering.spike_coding import spike_coded
from spikevox_neuro.defaults import BUNDLED, LEVELS
from spikevox_neuro.simulators.sim import SimBackend

STEPS, SEQUENCE = 12, 192

STOCK_PROGRAM = """
import os, sys, time
import numpy as np
from spikevox_neuro import api
from spikevox_neuro.simulators.lava.runner import Piped
piped = Piped(api.stock_processes(api.load_model(sys.argv[1]).graph))
for steps in (piped.graph.delay, 40):
    began = time.perf_counter()
    for token in range(steps):
        piped.step({"ids": np.array([token], np.int32)})
print([len(piped.graph.processes), piped.graph.delay, steps / (time.perf_counter() - began)])
piped.graph.processes[0].stop()
"""

MEASURED_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments: object) -> dict[str, float]:
    """Seconds and peak memory of a whole `spikevox` command (on Linux, which reports KB)."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "spikevox_neuro", *map(str, arguments)]
    peak = subprocess.check_output([sys.executable, "-c", MEASURED_COMMAND, *line])
    return {"s": time.perf_counter() - began, "peak_gb": int(peak) * 1024 / 1e9}


def stepping(backend: api.Backend, ids: list[int]) -> Callable[[], object]:
    def job() -> None:
        state = backend.new_state()
        for token in ids:
            backend.feed({"ids": [token]}, state)

    return job


def peer_stepping(peer: Any, ids: list[int]) -> Callable[[], object]:
    def job() -> None:
        state = None
        for token in ids:
            _, state = peer.forward([token], state)

    return job


@numba.njit
def _read(words: Any) -> int:
    total = 0
    for i in range(len(words)):
        total += words[i]
    return total


def in_8_bits(model: api.Model) -> api.Model:
    """What `convert --coding spikes` gives: every synapse reads values within ±127."""
    return replace(model, graph=spike_coded(model.graph, LEVELS))


def published_shape(folder: Path) -> dict[str, Any]:
    os.environ["RWKV_JIT_ON"] = "0"  # torch no longer has the TorchScript that it asks for
    from rwkv.model import RWKV

    checkpoint, converted = folder / "216m.pth", folder / "216m.h5"
    torch.save(random_checkpoint(), checkpoint)
    conversion = command("convert", checkpoint, "-o", converted)
    model = api.load_model(converted)
    ids = np.random.default_rng(0).integers(0, PUBLISHED.vocabulary, SEQUENCE).tolist()
    peers = {
        f"rwkv {kind}": RWKV(str(checkpoint), f"cpu {kind}", verbose=False)
        for kind in ("fp32", "bf16")
    }
    sims = {"sim": SimBackend(model.graph, 1), "sim, 8-bit": SimBackend(in_8_bits(model).graph, 1)}
    counted = api.profile(model, [api.Line(ids[:STEPS])], "cmos7", lava_tokens=0).per_token
    words = np.ones(int(counted.weight_bytes) // 8, np.int64)
    jobs = {name: peer_stepping(peer, ids[:STEPS]) for name, peer in peers.items()}
    jobs |= {name: stepping(sim, ids[:STEPS]) for name, sim in sims.items()}
    jobs["reading sim's weights"] = lambda: [_read(words) for _ in range(STEPS)]
    stepped = side_by_side(jobs, 9, time.process_time)
    jobs = {name: partial(peer.forward, ids, None, True) for name, peer in peers.items()}
    jobs |= {name: lambda s=s: s.feed({"ids": ids}, s.new_state()) for name, s in sims.items()}
    whole = side_by_side(jobs, 7, time.process_time)
    with api.open_backend(model, "lava") as lava:
        jobs = {"sim": stepping(sims["sim"], ids[:STEPS]), "lava": stepping(lava, ids[:STEPS])}
        wall = side_by_side(jobs, 3)
    return {
        "convert": conversion,
        "generation_tokens_per_s": {name: STEPS / s for name, s in stepped.items()},
        "sequence_tokens_per_s": {name: SEQUENCE / s for name, s in whole.items()},
        "lava_tokens_per_s": STEPS / wall["lava"],
        "lava_extra_ms_per_block": 1e3 * (wall["lava"] - wall["sim"]) / STEPS / PUBLISHED.layers,
    }


def bundled_models() -> dict[str, Any]:
    """Token by token on the bundled sentences, each from a fresh state."""
    ours, dense = api.load_model("spikevox-lm"), api.load_model("dense-lm")
    lines = list(api.from_text(ours, BUNDLED / "sentences.txt"))
    tokens = sum(len(line.ids) for line in lines)
    mini = api.load_model("spikegpt-mini")
    running = [(model, SimBackend(model.graph, 1)) for model in (ours, mini)]
    running.append((dense, api.open_backend(dense)))
    results = {}
    for stepwise in (True, False):
        jobs = {
            f"{model.name} on {backend.name}": partial(api.score, model, backend, lines, stepwise)
            for model, backend in running
        }
        key = "generation_tokens_per_s" if stepwise else "sequence_tokens_per_s"
        results[key] = {n: tokens / s for n, s in side_by_side(jobs, 5, time.process_time).items()}
    forms = {"cpu": (mini, "cpu"), "sim": (mini, "sim"), "sim, 8-bit": (in_8_bits(mini), "sim")}
    results["spikegpt-mini_perplexity"] = {
        name: api.score(model, api.open_backend(model, backend), lines).perplexity
        for name, (model, backend) in forms.items()
    }
    return results


def lava_forms() -> dict[str, Any]:
    """`spikegpt-mini` as each kind of Lava graph."""
    model, results = api.load_model("spikegpt-mini"), {}
    for granularity in ("block", "core", "op"):
        with api.open_backend(model, "lava", granularity=granularity) as lava:
            (seconds,) = side_by_side({"": stepping(lava, list(range(20)))}, 3).values()
            results[granularity] = {
                "processes": lava.processes,
                "generation_tokens_per_s": 20 / seconds,
            }
    printed = subprocess.check_output(
        [sys.executable, "-c", STOCK_PROGRAM, model.name], timeout=300
    )
    processes, delay, speed = json.loads(printed)
    results["stock"] = {
        "processes": processes,
        "pipelined_tokens_per_s": speed,
        "steps_from_token_to_logits": delay + 1,
    }
    return results


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        results = {
            "bundled": bundled_models(),
            "lava_forms": lava_forms(),
            "216m": published_shape(Path(name)),
        }
    record("speed", results)


if __name__ == "__main__":
    main()
