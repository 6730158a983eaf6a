"""Sweeps and large corpora: the same figures after a crash, and on a failing cluster."""

import csv
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from labelled import classifier, samples

from spikevox_neuro import api
from spikevox_neuro.pipeline import counting

GRID = """
models = "tiny.h5"
ids = "ids.txt"
weight_bits = [8, 3]
coding = ["graded", "spikes"]
placement = ["Order", "random"]
hardware = ["small.toml", "cmos7"]
"""


def sequences(count, length=30):
    random = np.random.default_rng(0)
    return (api.Line(random.integers(0, 40, length).tolist()) for _ in range(count))


@pytest.fixture(scope="module")
def folder(tiny_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    (folder / "tiny.h5").write_bytes(tiny_file.read_bytes())
    (folder / "ids.txt").write_text("\n".join(" ".join(map(str, s.ids)) for s in sequences(3)))
    (folder / "small.toml").write_text('extends = "loihi2"\n[cores]\nsynapse_bytes = 2048')
    (folder / "grid.toml").write_text(GRID)
    return folder


@pytest.fixture(scope="module")
def grid(folder):
    return api.load_grid(folder / "grid.toml")


@pytest.fixture(scope="module")
def swept(grid, folder):
    return api.sweep(grid, folder / "out")


def test_each_design_runs_once_and_gives_its_own_profile(swept, tiny, folder):
    assert (swept.counted, swept.priced, len(swept.points)) == (4, 12, 12)
    point = swept.points[7]
    assert (point.weight_bits, point.coding, point.placement) == (3, "graded", "random")
    report = api.profile(
        api.with_weight_bits(tiny, 3), sequences(3), folder / "small.toml", None, 0, "random"
    )
    assert (point.perplexity, point.cores, point.energy_pj, point.hops) == (
        report.perplexity,
        report.on_chip.cores,
        report.on_chip.energy_pj_per_token,
        report.on_chip.hops_per_token,
    )
    assert point.cores < swept.points[1].cores / 2
    assert swept.points[3].macs == 0 < swept.points[0].macs


def test_the_front_is_the_points_that_nothing_beats(swept):
    costs = [(p.energy_pj, p.latency_ns, p.perplexity) for p in swept.points]
    for point, own in zip(swept.points, costs, strict=True):
        beaten = any(other != own and all(np.less_equal(other, own)) for other in costs)
        assert point.pareto != beaten
    assert 1 < sum(point.pareto for point in swept.points) < len(costs)


def test_a_sweep_resumes_after_an_interrupt_and_past_a_damaged_file(swept, grid, tmp_path):
    def interrupt(done, total):
        if done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.sweep(grid, tmp_path, report=interrupt)
    next((tmp_path / "progress").glob("*.json")).write_text("{")
    resumed = api.sweep(grid, tmp_path)
    assert (resumed.counted, resumed.priced, resumed.points) == (0, 8, swept.points)


def test_new_prices_reuse_the_counts_and_new_input_does_not(swept, grid, folder, tmp_path):
    (tmp_path / "full.toml").write_text('extends = "loihi2"\n[cores]\nneurons = 5')
    few = {"weight_bits": (8,), "coding": ("graded",), "placement": ("order",)}
    grid = grid.model_copy(update=few | {"hardware": ("cmos45", str(tmp_path / "full.toml"))})
    again = api.sweep(grid, folder / "out")
    assert (again.counted, again.priced) == (0, 2)
    assert again.points[0].energy_pj > swept.points[2].energy_pj
    assert "full allows 5" in again.points[1].note
    (tmp_path / "ids.txt").write_text("1 2 3")
    assert api.sweep(grid.model_copy(update={"ids": tmp_path / "ids.txt"}), folder / "out").counted


def test_the_command_writes_a_table_and_a_plot(spikevox, swept, folder):
    assert "Pareto front" in spikevox("sweep", folder / "grid.toml", "--out", folder / "out")
    with (folder / "out" / "sweep.csv").open() as file:
        energies = [float(row["energy_pj"]) for row in csv.DictReader(file)]
    assert energies == [point.energy_pj for point in swept.points]
    assert (folder / "out" / "pareto.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weight_bits = [9]", "weight_bits.0"),
        ("hardwear = 'loihi2'", "hardwear: Extra inputs"),
        ("hardware = ['loihi2', 'nothing']", "neither a file nor one of"),
        ("models = []", "models"),
        ("text = 'missing.txt'", "Cannot read"),
        (f"weight_bits = {[8] * 101}\ncoding = {['graded'] * 100}", "the limit is 10,000"),
        ("", "sets nothing"),
        ("models = [", "not valid TOML"),
    ],
    ids=range(8),
)
def test_a_bad_grid_is_refused_before_any_work(spikevox, tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(text)
    assert message in spikevox.refusal("sweep", "grid.toml")
    assert not (tmp_path / "spikevox-sweep").exists()


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address on loopback, and its two worker processes."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            with distributed.Client(local) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_same_figures_though_a_worker_is_killed(
    cluster, swept, grid, tiny, tmp_path, monkeypatch
):
    address, workers = cluster
    monkeypatch.setattr(counting, "SHARD_STEPS", 500)
    here, there = (
        api.profile(tiny, sequences(100), lava_tokens=0, scheduler=own) for own in (None, address)
    )
    assert replace(there, tokens_per_s=0) == replace(here, tokens_per_s=0)

    network, data = api.load_network(classifier(), 1), samples(90)
    here, there = (api.profile(network, data, lava_tokens=0, scheduler=s) for s in (None, address))
    assert replace(there, tokens_per_s=0) == replace(here, tokens_per_s=0)
    assert 0.5 < there.accuracy < 1

    def kill_midway(done, total):
        if done == total // 2:
            workers[0].kill()

    assert api.sweep(grid, tmp_path, address, kill_midway) == swept
    assert [worker.poll() is None for worker in workers] == [False, True]


def test_ten_times_the_corpus_takes_no_more_memory(tiny):
    peaks = []
    for count in (1, 30, 300):
        tracemalloc.start()
        api.profile(tiny, sequences(count, 120), lava_tokens=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 50_000  # the longer corpus's ids alone take 260,000 bytes more
