"""A whole analysis of 5 s of speech, beside the plain wav2vec 2.0 pass of `transformers`.

Usage: python -m benchmarks.speech.speed DATA
"""

import sys
import tempfile
from pathlib import Path

import torch
from transformers import Wav2Vec2ForCTC

from benchmarks.common import record, side_by_side
from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.speech.wav2vec.model import NAME, best_precision


def main():
    rows = good_rows(Path(sys.argv[1]) / "librispeech" / "manifest.jsonl")
    row = min(rows, key=lambda row: abs(len(decode(row.audio)) - 5 * RATE))
    samples = torch.from_numpy(decode(row.audio))[None]
    peer, int8 = Wav2Vec2ForCTC.from_pretrained(NAME).eval(), api.Analyser(precision="int8")
    with tempfile.TemporaryDirectory() as home, api.Practice(home) as practice:
        key = practice.analyze(row.audio, row.text).analysis_id
        seconds = side_by_side(
            {
                "transformers fp32, the forward pass alone": torch.inference_mode()(
                    lambda: peer(samples)
                ),
                f"analysis in {best_precision()}, decoded and stored": (
                    lambda: practice.analyze(row.audio, row.text)
                ),
                "analysis in int8": lambda: int8.analyze(row.audio, row.text),
                "five hard exercises": lambda: practice.therapy(
                    key, api.ExerciseOptions(level="hard")
                ),
            },
            rounds=11,
        )
    record("speech_speed", {"audio_s": samples.shape[1] / RATE, "seconds": seconds})


if __name__ == "__main__":
    main()
