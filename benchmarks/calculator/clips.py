"""Rewrites the clips in tests/spoken, with a voice of Flite that the bundled models never heard."""

from pathlib import Path

import av

from benchmarks.calculator.data import RATE, say

FOLDER = Path(__file__).parents[2] / "tests" / "spoken"
TEXTS = (
    "two plus three equals",
    "answer times four equals",
    "one over zero equals",
    "cube root of two seven equals",
    "log base two of eight equals",
    "six point five ten minus seven equals",
    "transpose open one comma two semicolon three comma four close equals",
    "two times dozen equals",
    "the weather was lovely all through the week",
    *("yes", "no", "cancel", "practice"),
)


def write(name: str, text: str, slowness: float = 1.1) -> None:
    frame = av.AudioFrame.from_ndarray(say("awb", text, slowness)[None], "flt", "mono")
    frame.sample_rate = RATE
    with av.open(FOLDER / f"{name.replace(' ', '-')}.opus", "w") as file:
        stream = file.add_stream("libopus", RATE, layout="mono", bit_rate=16_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])


if __name__ == "__main__":
    for text in TEXTS:
        write(text, text)
    for take, slowness in enumerate((0.9, 1.05, 1.25), 1):
        write(f"dozen {take}", "dozen", slowness)
