"""From the corpora to the phone heads, both scorers and the fluency model. A second run resumes."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.speech.analyser import FLUENCY_FILE, HEADS_FILE, sha256
from spikevox_neuro.apps.speech.frames import Frames, frames_of
from spikevox_neuro.apps.speech.heads import HEADS_KIND, PhoneHeads
from spikevox_neuro.apps.speech.listening import Listening, Prompt, listen
from spikevox_neuro.apps.speech.phones import SCORER
from spikevox_neuro.apps.speech.scoring import TrainedScorer
from spikevox_neuro.apps.speech.training import corpus, fit_fluency, fit_scorer
from spikevox_neuro.apps.speech.training.examples import Example, examples_of
from spikevox_neuro.apps.speech.training.fit_heads import fit_heads
from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.training.scripts import VOICES
from spikevox_neuro.apps.speech.wav2vec import Wav2Vec
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import DenseScorerConfig, SpikingScorerConfig
from spikevox_neuro.models.storage import MODEL_FILE, save_model
from spikevox_neuro.outputs import FileKind, check_output, replacing, write_file

TWIN = "dense-scorer"
_FOLDS = len(VOICES)
_SAMPLE_PHONES = 200
_SET_ASIDE = 6
"""One speaker in this many calibrates the scorers instead of training them."""

_FEATURES_FILE = "features.csv"
_OUTPUTS = {
    HEADS_FILE: HEADS_KIND,
    f"{SCORER}.h5": MODEL_FILE,
    f"{TWIN}.h5": MODEL_FILE,
    FLUENCY_FILE: FileKind.holding("a fluency model", rb'"spikevox-fluency"'),
    _FEATURES_FILE: FileKind.holding("a scorer's features", rb"\A(-?\d,){200,}-?\d\s"),
}

Report = Callable[[str], None]


def rebuild(data: Path, work: Path, out: Path, report: Report) -> None:
    for name, kind in _OUTPUTS.items():
        check_output(out / name, kind)
    model = Wav2Vec()
    heard = corpus.hear_all(data, work, model, report)
    _heads(work / "heads-of-all.safetensors", heard, report).save(out / HEADS_FILE)
    strangers = Strangers(heard, work, model.letters, report)
    write_scorers(strangers.examples(), out, report)
    report("Splicing dysfluencies.")
    takes = fit_fluency.takes(data, partial(frames_of, model), strangers.listen)
    gaps = [one for take in takes for one in fit_fluency.labelled(take, strangers.listen)]
    fluency = fit_fluency.fit_fluency(gaps).model_dump_json()
    write_file(out / FLUENCY_FILE, fluency + "\n", _OUTPUTS[FLUENCY_FILE])


class Strangers:
    """Hears each recording with heads that never met its speaker, as a user's will be heard."""

    def __init__(
        self, heard: Sequence[Recording], work: Path, letters: Sequence[str], report: Report
    ) -> None:
        self._heard, self._work, self._letters = heard, work, letters
        self._heads = [_fold_heads(fold, heard, work, report) for fold in range(_FOLDS)]

    def examples(self) -> list[Example]:
        examples, random = list[Example](), np.random.default_rng(0)
        for one in self._heard:
            if one.source != "drill":
                heads, frames = self._heads[_fold(one.speaker)], one.frames(self._work)
                examples += examples_of(heads, one, frames, self._letters, random)
        return examples

    def listen(self, frames: Frames, speaker: str, words: Sequence[str]) -> Listening | None:
        with suppress(InputError):
            prompt = Prompt.of(" ".join(words), "rhotic")
            return listen(self._heads[_fold(speaker)], frames, self._letters, prompt, "rhotic")
        return None


def _fold_heads(fold: int, heard: Sequence[Recording], work: Path, report: Report) -> PhoneHeads:
    others = [one for one in heard if _fold(one.speaker) != fold]
    return _heads(work / f"heads-without-{fold}.safetensors", others, report)


def write_scorers(examples: Sequence[Example], out: Path, report: Report) -> None:
    training = [example for example in examples if not is_set_aside(example.recording)]
    aside = [example for example in examples if is_set_aside(example.recording)]
    reading = fit_scorer.reading_for(training, sha256(out / HEADS_FILE))
    twin = fit_scorer.fit_scorer(TWIN, DenseScorerConfig, training, reading, report)
    save_model(fit_scorer.calibrated(twin, aside), out / f"{TWIN}.h5")
    scorer = fit_scorer.fit_scorer(SCORER, SpikingScorerConfig, training, reading, report)
    named = TWIN if out.resolve() == BUNDLED.resolve() else (out / f"{TWIN}.h5").resolve()
    save_model(replace(fit_scorer.calibrated(scorer, aside), baseline=named), out / f"{SCORER}.h5")
    # What `profile` feeds a scorer when it is given no input.
    spoken = [one.evidence for one in aside if one.recording.source == "synthetic"]
    rows = np.concatenate([*map(TrainedScorer(scorer).features, spoken)])[:_SAMPLE_PHONES]
    with replacing(out / _FEATURES_FILE, _OUTPUTS[_FEATURES_FILE]) as scratch:
        np.savetxt(scratch, rows, "%d", ",")


def is_set_aside(recording: Recording) -> bool:
    key = recording.name if recording.source == "synthetic" else recording.speaker
    return zlib.crc32(key.encode()) // _FOLDS % _SET_ASIDE == 0


def _fold(speaker: str) -> int:
    return VOICES.index(speaker) if speaker in VOICES else zlib.crc32(speaker.encode()) % _FOLDS


def _heads(path: Path, heard: Sequence[Recording], report: Report) -> PhoneHeads:
    if not path.exists():
        fit_heads(heard, path.parent, report).save(path)
    return PhoneHeads.load(path)
