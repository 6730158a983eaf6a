"""The training recordings, encoded once by wav2vec 2.0 and kept in a work folder."""

import json
import lzma
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.audio.decoding import Samples, decode
from spikevox_neuro.apps.audio.manifest import Row, good_rows
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.training import synthesis, synthetic_corpus
from spikevox_neuro.apps.speech.training.recording import Planned, Recording, Report, words_of
from spikevox_neuro.apps.speech.wav2vec.encoding import encode
from spikevox_neuro.apps.speech.wav2vec.model import Wav2Vec
from spikevox_neuro.outputs import remove_stale_scratch, write_file

_DRY_SIZES, _ROOM_SIZES = (1.0, 0.85, 1.12), (0.9, 0.94, 0.98, 1.03, 1.08)


def planned(data: Path) -> Iterator[Planned]:
    for row in good_rows(data / "speechocean762" / "train.jsonl"):
        yield _learner(row), partial(decode, row.audio)
    for row in native_rows(data):
        yield from (_native(row, size) for size in _DRY_SIZES + _ROOM_SIZES)
    yield from synthetic_corpus.planned(sentences(data)[::4])


def sentences(data: Path, split: str = "train") -> list[str]:
    packed = (data / "sentences" / f"{split}.txt.xz").read_bytes()
    return lzma.decompress(packed).decode().splitlines()


def encode_all(data: Path, work: Path, model: Wav2Vec, report: Report) -> list[Recording]:
    """Every recording, with its encoding saved under `work`. Those already there are kept."""
    index = work / "corpus.json"
    if not index.exists():
        remove_stale_scratch(work / "frames")
        recordings = []
        for recording, sound in planned(data):
            if not recording.path(work).exists():
                recording.save(work, encode(model, sound()))
            recordings.append(asdict(recording))
            if len(recordings) % 200 == 0:
                report(f"Encoded {len(recordings):,} recordings.")
        write_file(index, json.dumps(recordings), None)
    return [Recording(**fields) for fields in json.loads(index.read_text())]


def native_rows(data: Path) -> list[Row]:
    rows = good_rows(data / "librispeech" / "manifest.jsonl")
    return [row for row in rows if row.fields["use"] == "train"]


def _learner(row: Row) -> Recording:
    words, speaker = row.fields["words"], row.fields["speaker"]
    texts, phones, scores = ([w[key] for w in words] for key in ("text", "phones", "phone_scores"))
    return Recording(row.audio.stem, "learner", speaker, texts, phones, phones, scores)


def _native(row: Row, size: float) -> Planned:
    words = words_of(row.text or "")
    phones = [list(lexicon.pronunciations(word)[0]) for word in words]
    scores = [[2.0] * len(word) for word in phones]
    name, speaker = f"{row.audio.stem}-{size}", row.fields["speaker"]

    def sound() -> Samples:
        samples = synthesis.as_another_speaker(decode(row.audio), size)
        random = np.random.default_rng(len(samples))
        return samples if size in _DRY_SIZES else synthesis.in_a_room(samples, random)

    return Recording(name, "native", speaker, words, phones, phones, scores), sound
