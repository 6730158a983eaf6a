"""From the corpora to the phone heads, both scorers and the fluency model. A second run resumes."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.speech.analyser import FLUENCY_FILE, HEADS_FILE, sha256
from spikevox_neuro.apps.speech.phones import SCORER
from spikevox_neuro.apps.speech.scoring import TrainedScorer
from spikevox_neuro.apps.speech.training import corpus, fit_fluency, fit_scorer
from spikevox_neuro.apps.speech.training.examples import Example, examples_of
from spikevox_neuro.apps.speech.training.fit_heads import fit_heads
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.training.synthetic_corpus import VOICES
from spikevox_neuro.apps.speech.wav2vec.heads import HEADS_KIND, PhoneHeads
from spikevox_neuro.apps.speech.wav2vec.model import Wav2Vec
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.models.families.scorer import DenseScorerConfig, SpikingScorerConfig
from spikevox_neuro.models.storage import MODEL_FILE, save_model
from spikevox_neuro.outputs import FileKind, check_output, replacing, write_file

_BASELINE, _FEATURES_FILE, _SAMPLE_PHONES = "dense-scorer", "features.csv", 200
_FOLDS = len(VOICES)
_VALIDATION_EVERY = 6
"""One speaker in this many calibrates the scorers instead of training them."""

_OUTPUTS = {
    HEADS_FILE: HEADS_KIND,
    f"{SCORER}.h5": MODEL_FILE,
    f"{_BASELINE}.h5": MODEL_FILE,
    FLUENCY_FILE: FileKind.holding("a fluency model", rb'"spikevox-fluency"'),
    _FEATURES_FILE: FileKind.holding("a scorer's features", rb"\A(-?\d,){200,}-?\d\s"),
}


def rebuild(data: Path, work: Path, out: Path, report: Report) -> None:
    for name, kind in _OUTPUTS.items():
        check_output(out / name, kind)
    model = Wav2Vec()
    recordings = corpus.encode_all(data, work, model, report)
    _heads(work / "heads-of-all.safetensors", recordings, report).save(out / HEADS_FILE)
    heads_for = out_of_fold_heads(recordings, work, report)
    _write_scorers(examples_of(recordings, work, heads_for), out, report)
    report("Splicing dysfluencies.")
    fluency = fit_fluency.fit_fluency(list(fit_fluency.labelled_gaps(data, model, heads_for)))
    write_file(out / FLUENCY_FILE, fluency.model_dump_json() + "\n", _OUTPUTS[FLUENCY_FILE])


def out_of_fold_heads(
    recordings: Sequence[Recording], work: Path, report: Report
) -> Callable[[str], PhoneHeads]:
    """For a speaker, heads that were not trained on them, as is the case for a user."""
    heads = []
    for fold in range(_FOLDS):
        others = [one for one in recordings if _fold(one.speaker) != fold]
        heads.append(_heads(work / f"heads-without-{fold}.safetensors", others, report))
    return lambda speaker: heads[_fold(speaker)]


def _write_scorers(examples: Sequence[Example], out: Path, report: Report) -> None:
    training = [one for one in examples if not is_validation(one.recording)]
    validation = [one for one in examples if is_validation(one.recording)]
    scaling = fit_scorer.scaling_for(training, sha256(out / HEADS_FILE))
    dense = fit_scorer.fit_scorer(_BASELINE, DenseScorerConfig, training, scaling, report)
    save_model(fit_scorer.calibrated(dense, validation), out / f"{_BASELINE}.h5")
    scorer = fit_scorer.fit_scorer(SCORER, SpikingScorerConfig, training, scaling, report)
    named = _BASELINE if out.resolve() == BUNDLED.resolve() else (out / f"{_BASELINE}.h5").resolve()
    scorer = replace(fit_scorer.calibrated(scorer, validation), baseline=named)
    save_model(scorer, out / f"{SCORER}.h5")
    # What `profile` feeds a scorer when it is given no input.
    synthetic = [one.evidence for one in validation if one.recording.source == "synthetic"]
    rows = np.concatenate([*map(TrainedScorer(scorer).features, synthetic)])[:_SAMPLE_PHONES]
    with replacing(out / _FEATURES_FILE, _OUTPUTS[_FEATURES_FILE]) as scratch:
        np.savetxt(scratch, rows, "%d", ",")


def is_validation(recording: Recording) -> bool:
    key = recording.name if recording.source == "synthetic" else recording.speaker
    return zlib.crc32(key.encode()) // _FOLDS % _VALIDATION_EVERY == 0


def _fold(speaker: str) -> int:
    """By a hash, so that a speaker's fold does not depend on who else is in the corpus."""
    return VOICES.index(speaker) if speaker in VOICES else zlib.crc32(speaker.encode()) % _FOLDS


def _heads(path: Path, recordings: Sequence[Recording], report: Report) -> PhoneHeads:
    if not path.exists():
        fit_heads(recordings, path.parent, report).save(path)
    return PhoneHeads.load(path)
