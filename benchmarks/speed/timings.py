"""Times each feature through Python, the command line and REST, for docs/performance.md.

Usage: python -m benchmarks.speed.timings DATA [FEATURE…]
With features named it times only those, and writes nothing.
"""

import compileall
import csv
import json
import lzma
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from timeit import timeit

import httpx
import numpy as np
import torch

from benchmarks.common import random_checkpoint
from benchmarks.speed.jobs import JOBS, warm_seconds
from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, as_wav, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.reporting.document import Heading, Table, show, write_markdown

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGE = ROOT / "docs" / "performance.md"
SPIKEVOX = [sys.executable, "-m", "spikevox_neuro"]


def write_inputs(data, n, practice):
    text = lzma.decompress((data / "wikitext2" / "test.txt.xz").read_bytes()).decode()
    Path("text.txt").write_text(text[: 20_000 * n], encoding="utf-8")
    # Of the same lines, or a difference in their length or their tokens would pass for growth.
    Path("short.txt").write_text((text[:2000] + "\n") * n, encoding="utf-8")
    Path("grid.toml").write_text(
        'text = "text.txt"\nweight_bits = [8, 4]\nhardware = ["loihi2", "cmos7"]'
    )
    torch.save(random_checkpoint(FAMILIES["spikegpt"].sized(997, 203, n)), "odd.pth")
    shutil.copy(data / "nir" / "braille_noDelay_bias_zero.nir", "network.nir")
    np.savetxt("steps.csv", np.random.default_rng(0).random((5000 * n, 12)) < 0.1, "%d", ",")
    first, *rows = good_rows(data / "librispeech" / "manifest.jsonl")
    Path("speech.wav").write_bytes(as_wav(np.tile(decode(first.audio), n)))
    Path("prompt.txt").write_text(prompt := ". ".join([first.text] * n))
    Path("analysis.txt").write_text(practice.analyze("speech.wav", prompt).analysis_id)
    Path("folder").mkdir(exist_ok=True)
    for at, row in enumerate([row for row in rows if len(decode(row.audio)) > 4 * RATE][: 2 * n]):
        Path(f"folder/{at}.wav").write_bytes(as_wav(decode(row.audio)[: 4 * RATE]))
    digits = [
        (at % 10, data / "fsdd" / "theo" / f"{at % 10}_theo_{at // 10}.flac")
        for at in range(25 * n)
    ]
    listed = [json.dumps({"audio": str(file), "text": str(digit)}) for digit, file in digits]
    Path("digits.jsonl").write_text("\n".join(listed))
    spoken = decode(ROOT / "tests" / "spoken" / "two-plus-three-equals.opus")
    Path("sum.wav").write_bytes(as_wav(np.tile(spoken, n)))
    with (data / "als" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels = sorted({row["label"] for row in rows})
    chosen = [row for label in labels for row in [r for r in rows if r["label"] == label][: 6 * n]]
    lines = [f"{data / 'als' / row['file']},{at},{row['label']}" for at, row in enumerate(chosen)]
    Path("voices.csv").write_text("\n".join(["file,speaker,label", *lines]))


def child(command):
    """What a process printed, its seconds, and its peak megabytes."""
    # Through a small parent, because a child's peak starts from that of whoever forked it.
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True); "
        "print(time.perf_counter() - began, resource.getrusage(-1).ru_maxrss / 1024)"
    )
    done = subprocess.run([sys.executable, "-c", measure, *map(str, command)], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    *printed, seconds, peak = done.stdout.split()
    return printed, float(seconds), float(peak)


def requested(client, job, n):
    path, options = job.request(n)

    def call():
        client.post(f"/api/{path}", **options).raise_for_status()

    return timeit(call, number=1), warm_seconds(call)


def measure(names, n):
    """For each feature: Python cold, warm and MB; the command and MB; REST first, warm and MB."""
    found = {}
    for name in names:
        printed, _, peak = child([sys.executable, HERE / "jobs.py", name, n])
        command = child([*SPIKEVOX, *JOBS[name].command(n)])[1:]
        found[name] = [*map(float, printed), peak, *command]
        print(name, f"{n}×", *(f"{value:.3g}" for value in found[name]), file=sys.stderr)
    serve = [*SPIKEVOX, "serve", "--port", "0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if "Serving on" in line).split()[-1]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                for name in filter(lambda name: JOBS[name].request, names):
                    seconds = requested(client, JOBS[name], n)
                    status = Path(f"/proc/{server.pid}/status").read_text()
                    found[name] += [*seconds, int(status.split("VmHWM:")[1].split()[0]) / 1024]
        finally:
            server.terminate()
    return found


def main():
    data, names, found = Path(sys.argv[1]).resolve(), sys.argv[2:] or list(JOBS), {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["SPIKEVOX_HOME"] = folder
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for source in (sysconfig.get_path("purelib"), ROOT):
            compileall.compile_dir(source, quiet=2, workers=0)  # as pip does when it installs
        with api.Practice() as practice:
            for n in (1, 10):
                write_inputs(data, n, practice)
                found[n] = measure(names, n)
        helping = min(child([*SPIKEVOX, "--help"])[1] for _ in range(3))
    rows = []
    for name in names:
        for n, own in ((1, found[1][name]), (10, found[10][name])):
            cells = [f"{v:,.0f}" if at in (2, 4, 7) else f"{v:.3g}" for at, v in enumerate(own)]
            growth = f"{own[1] / found[1][name][1]:.1f}×" * (n > 1)
            first = [name, JOBS[name].size] if n == 1 else ["", "10×"]
            rows.append([*first, *cells, *[""] * (8 - len(cells)), growth])
    header = ["Feature", "Input", "Python, cold", "warm", "MB", "Command", "MB"]
    parts = [
        Heading("The table", 3),
        "Seconds and peak megabytes. A warm time is the median of up to five calls, and the "
        "others are taken once. A cold call and a command include imports and loading, with "
        "Python's and numba's caches filled. One server answers all requests of a size, so its "
        "peak is the highest so far. Growth is of the warm Python call. Lava's worker processes "
        "are not in the memory figures.",
        Table([*header, "REST, first", "warm", "MB", "Growth"], rows, 2),
        f"spikevox --help takes {helping:.2f} s.",
    ]
    show(parts)
    if not sys.argv[2:]:
        before = PAGE.read_text(encoding="utf-8").partition("### The table")[0]
        write_markdown(parts, PAGE)
        PAGE.write_text(before + PAGE.read_text(encoding="utf-8"), encoding="utf-8")


if __name__ == "__main__":
    main()
