"""Each feature as a Python call, a command and a request, on inputs of any size.

A job's files lie in the working folder. `ready` loads what a program would keep, and returns the
call to repeat. Nothing heavy is imported here, because imports are part of a cold call.
"""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from statistics import median
from timeit import timeit

_OPEN = ExitStack()


@dataclass(frozen=True)
class Job:
    size: str
    """What the small input is; the large one is ten times that."""
    ready: Callable
    command: Callable
    request: Callable | None = None


def _run(api, n, name="sim", file="text.txt"):
    model = api.load_model("spikevox-lm")
    backend = _OPEN.enter_context(api.open_backend(model, name))
    return lambda: api.score(model, backend, api.from_text(model, Path(file)))


def _compare(api, n):
    model = api.load_model("spikevox-lm")
    return lambda: api.compare(model, ["cpu", "sim"], api.from_text(model, Path("short.txt")))


def _train(api, n):
    recipe, tokenizer = api.Recipe(width=72, layers=1), api.load_tokenizer("dense-lm")
    return lambda: api.train(Path("text.txt"), Path("new.h5"), recipe, tokenizer=tokenizer)


def _batch(api, n):
    analyser = api.Analyser()
    return lambda: api.compare_manifest(analyser, "folder", ["sim", "cpu", "dense"])


def _enroll(api, n):
    """A new user each time, whose models are then fitted."""

    def call():
        calculator = api.Calculator(token_hex())
        calculator.enroll("digits.jsonl")
        calculator.recogniser()

    return call


def _generate(api, n):
    model = api.load_model("spikevox-lm")
    backend = api.open_backend(model)
    return lambda: api.generate(model, backend, count=20 * n)


def _profile(api, n):
    model = api.load_model("spikevox-lm")
    return lambda: api.profile(model, api.from_text(model, Path("text.txt")))


def _network(api, n):
    network = api.load_network("network.nir", dt=1e-4)
    backend = api.open_backend(network)
    return lambda: api.score(network, backend, api.from_inputs(network, Path("steps.csv")))


def _map(api, n):
    model = api.load_model("odd.h5")
    return lambda: api.map_model(model, placement="cores")


def _analyze(api, n):
    practice = api.Practice()
    return lambda: practice.analyze("speech.wav", Path("prompt.txt").read_text())


def _therapy(api, n):
    practice = api.Practice()
    return lambda: practice.therapy(None, api.ExerciseOptions(**_exercise_options(n)))


def _feedback(api, n):
    practice = api.Practice()
    return lambda: practice.feedback(_stored())


def _calculate(api, n):
    calculator = api.Calculator()
    return lambda: calculator.recognize("sum.wav")


def _exercise_options(n):
    return {"category": "s", "level": "hard", "count": 5 * n}


def _stored():
    return Path("analysis.txt").read_text()


def _upload(file, **fields):
    return {"files": {"audio": Path(file).read_bytes()}, "data": fields}


JOBS = {
    "run": Job("20 kB of WikiText-2", _run, lambda n: ["run", "--text", "text.txt"]),
    "run, Lava": Job(
        "2 kB of it",
        lambda api, n: _run(api, n, "lava", "short.txt"),
        lambda n: ["run", "--text", "short.txt", "--backend", "lava"],
    ),
    "generate": Job("20 sentences", _generate, lambda n: ["generate", "--count", 20 * n]),
    "profile": Job("20 kB of WikiText-2", _profile, lambda n: ["profile", "--text", "text.txt"]),
    "compare": Job(
        "2 kB, on cpu and sim",
        _compare,
        lambda n: ["compare", "--text", "short.txt", "--backends", "cpu,sim"],
    ),
    "sweep": Job(
        "4 points on 20 kB",
        lambda api, n: lambda: api.sweep(api.load_grid("grid.toml"), token_hex()),
        lambda n: ["sweep", "grid.toml", "--out", token_hex()],
    ),
    "train": Job(
        "20 kB, one block of width 72",
        _train,
        lambda n: [
            "train",
            "text.txt",
            "-o",
            "new.h5",
            "--width=72",
            "--layers=1",
            "--tokenizer=dense-lm",
        ],
    ),
    "convert": Job(
        "1 block of width 203, 997 tokens",
        lambda api, n: lambda: api.save_model(api.convert(api.load_model("odd.pth")), "odd.h5"),
        lambda n: ["convert", "odd.pth", "-o", "odd.h5"],
    ),
    "map": Job("that model", _map, lambda n: ["map", "odd.h5", "--placement", "cores"]),
    "export": Job(
        "that model, in part",
        lambda api, n: (
            lambda: api.export_nir(api.load_model("odd.h5").graph, "odd.nir", 1e-3, True)
        ),
        lambda n: ["export", "odd.h5", "-o", "odd.nir", "--dt", "1e-3", "--partial"],
    ),
    "run, NIR": Job(
        "5,000 steps of the Braille graph",
        _network,
        lambda n: ["run", "network.nir", "--dt", "1e-4", "--inputs", "steps.csv"],
    ),
    "analyze": Job(
        "about 15 s of LibriSpeech",
        _analyze,
        lambda n: ["analyze", "speech.wav", "--text", Path("prompt.txt").read_text(), "--save"],
        lambda n: ("speech-analyze", _upload("speech.wav", text=Path("prompt.txt").read_text())),
    ),
    "compare, a folder": Job(
        "2 recordings of 4 s, on 3 backends",
        _batch,
        lambda n: ["compare", "--manifest", "folder", "--backends", "sim,cpu,dense"],
    ),
    "therapy": Job(
        "5 hard sentences",
        _therapy,
        lambda n: ["therapy", *(f"--{key}={value}" for key, value in _exercise_options(n).items())],
        lambda n: (
            "generate-therapy",
            {"json": {"analysis_id": _stored(), **_exercise_options(n)}},
        ),
    ),
    "feedback": Job(
        "on that analysis",
        _feedback,
        lambda n: ["feedback", _stored()],
        lambda n: ("feedback", {"json": {"analysis_id": _stored()}}),
    ),
    "calc recognize": Job(
        "a sum of 2 s",
        _calculate,
        lambda n: ["calc", "recognize", "sum.wav"],
        lambda n: ("calculator/recognize", _upload("sum.wav")),
    ),
    "calc enroll": Job(
        "25 spoken digits",
        _enroll,
        lambda n: ["calc", "enroll", "--user", token_hex(), "--manifest", "digits.jsonl"],
    ),
    "screen evaluate": Job(
        "12 recordings",
        lambda api, n: lambda: api.evaluate_cohort(api.load_cohort("voices.csv")),
        lambda n: ["screen", "evaluate", "voices.csv"],
    ),
    "screen train": Job(
        "12 recordings",
        lambda api, n: lambda: api.train_classifiers(api.load_cohort("voices.csv")),
        lambda n: ["screen", "train", "voices.csv", "-o", "voices.json"],
    ),
}


def warm_seconds(call):
    """The median of five calls, or of as many as begin within a second."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 1:
        seconds.append(timeit(call, "gc.enable()", number=1, globals={"gc": gc}))
    return median(seconds)


if __name__ == "__main__":
    began = time.perf_counter()
    from spikevox_neuro import api

    with _OPEN:
        call = JOBS[sys.argv[1]].ready(api, int(sys.argv[2]))
        call()
        print(time.perf_counter() - began, warm_seconds(call))
