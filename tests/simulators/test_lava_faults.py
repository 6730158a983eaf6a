"""Whatever stops a Lava run, it ends at once, says why, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from spikevox_neuro import api
from spikevox_neuro.simulators.lava.install import INSTALL_LAVA

PROMISED_S = 2

FAULTY_MODEL = """
import os, sys
if "spikevox_neuro.simulators.lava.worker" in sys.orig_argv:
    from spikevox_neuro.simulators.lava.part import Part
    step = Part.step
    def faulty(self, *ports):
        if os.path.exists({trigger!r}) and self.program.tiles[0].op.startswith("blocks.1"):
            raise ZeroDivisionError("a broken model")
        step(self, *ports)
    Part.step = faulty
"""


def segments(processes):
    paths = {Path(area.path) for process in processes for area in process.memory_maps()}
    return [path for path in paths if path.parent == Path("/dev/shm")]


def still_running(processes):
    alive = []
    for process in processes:
        try:
            alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return alive


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ("exception", 1, "Error: Lava stopped: blocks.1 raised ZeroDivisionError: a broken model."),
        ("killed child", 1, "was killed by SIGKILL."),
        ("killed worker", 1, "Error: Lava stopped: its worker was killed by SIGKILL."),
        ("killed parent", -signal.SIGKILL, ""),
        ("ctrl-c", 130, "Error: Interrupted."),
    ],
)
def test_a_fault_ends_everything(tiny_file, tmp_path, fault, code, message):
    trigger = tmp_path / "trigger"
    (tmp_path / "sitecustomize.py").write_text(FAULTY_MODEL.format(trigger=str(trigger)))
    (tmp_path / "ids").write_text("1 2 3 " * 100_000)
    command = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "spikevox_neuro",
            "run",
            tiny_file,
            "--ids",
            tmp_path / "ids",
            "--backend",
            "lava",
        ],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        # The worker, a Process for each of four blocks, and Lava's service.
        while len(family := psutil.Process(command.pid).children(recursive=True)) < 6:
            assert command.poll() is None, command.stderr.read()
            time.sleep(0.05)
        time.sleep(0.5)
        used = segments(family)
        {
            "exception": trigger.touch,
            "killed child": family[2].kill,
            "killed worker": family[0].kill,
            "killed parent": command.kill,
            "ctrl-c": lambda: command.send_signal(signal.SIGINT),
        }[fault]()
        deadline = time.monotonic() + PROMISED_S
        said = command.communicate(timeout=PROMISED_S)[1]
        while still_running(family) and time.monotonic() < deadline:
            time.sleep(0.02)
    finally:
        command.kill()
    assert command.returncode == code
    assert said.strip().endswith(message)
    assert len(said.splitlines()) <= 1
    assert not still_running(family)
    assert used
    assert not any(path.exists() for path in used)


def test_a_closed_backend_keeps_no_descriptor_and_refuses_work(tiny):
    before = psutil.Process().num_fds()
    with api.open_backend(tiny, "lava") as backend:
        state = backend.new_state()
    assert psutil.Process().num_fds() <= before
    with pytest.raises(api.BackendError, match="closed"):
        backend.feed({"ids": [1]}, state)


def run_with_file_limit(tiny_file, tmp_path, soft, hard):
    (tmp_path / "ids").write_text("1 2 3")
    options = ["--ids", tmp_path / "ids", "--backend", "lava", "--granularity", "op"]
    return subprocess.run(
        [sys.executable, "-m", "spikevox_neuro", "run", tiny_file, *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard)),
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_descriptor_limit_is_raised(tiny_file, tmp_path):
    result = run_with_file_limit(tiny_file, tmp_path, 64, 1024)
    assert (result.returncode, result.stderr) == (0, "")


def test_too_low_a_hard_limit_is_refused(tiny_file, tmp_path):
    result = run_with_file_limit(tiny_file, tmp_path, 64, 128)
    assert result.returncode == 2
    assert "open files; this system allows 128" in result.stderr


def test_without_lava_profile_runs_and_the_backend_fails(spikevox, tiny_file, monkeypatch):
    monkeypatch.setattr("spikevox_neuro.simulators.lava.install._DISTRIBUTION", "no-such-package")
    check = spikevox.json("profile", tiny_file)["lava_check"]
    assert (check["tokens"], check["identical"]) == (0, None)
    assert INSTALL_LAVA in check["skipped"]
    assert INSTALL_LAVA in spikevox.refusal("generate", tiny_file, "--backend", "lava")
