"""From the corpora to the phone heads, both scorers and the fluency model. A second run resumes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.speech.companions import FLUENCY_FILES, HEADS_FILE
from spikevox_neuro.apps.speech.phones import SCORER
from spikevox_neuro.apps.speech.scoring import TrainedScorer
from spikevox_neuro.apps.speech.training import corpus, products, synthetic_corpus
from spikevox_neuro.apps.speech.training.encodings import Encodings
from spikevox_neuro.apps.speech.training.examples import Example, examples_of
from spikevox_neuro.apps.speech.training.fit_heads import HeadTrainer
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.training.splits import fold_of, is_validation
from spikevox_neuro.apps.speech.wav2vec.encoding import encode
from spikevox_neuro.apps.speech.wav2vec.heads import HEADS_KIND, PhoneHeads
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.models.storage import MODEL_FILE
from spikevox_neuro.outputs import FileKind, check_output, replacing

_SCORER_FILE, _BASELINE_FILE, _EXAMPLE_FILE = f"{SCORER}.h5", "dense-scorer.h5", "features.csv"
_FOLDS, _EXAMPLE_PHONES = 3, 200
_OUTPUTS = {
    HEADS_FILE: HEADS_KIND,
    _SCORER_FILE: MODEL_FILE,
    _BASELINE_FILE: MODEL_FILE,
    FLUENCY_FILES["wav2vec"]: products.FLUENCY_KIND,
    _EXAMPLE_FILE: FileKind.holding("a scorer's features", rb"\A(-?\d,){200,}-?\d\s"),
}


def rebuild(data: Path, work: Path, out: Path, report: Report) -> None:
    for name, kind in _OUTPUTS.items():
        check_output(out / name, kind)
    encodings, recordings = Encodings(work), built_corpus(data, work, report)
    recordings += corpus.synthetic_takes(data, work, synthetic_corpus.PLAIN_PARTS)
    everyone, heads_for = fitted_heads(recordings, work, report)
    everyone.save(out / HEADS_FILE)
    examples = examples_of(recordings, lambda one: heads_for(one.speaker).acoustics(encodings[one]))
    write_scorers(examples, out, report)
    report("Splicing dysfluencies.")
    products.write_fluency(
        out / FLUENCY_FILES["wav2vec"],
        data,
        lambda speaker, sound: heads_for(speaker).acoustics(encode(encodings.model, sound)),
    )


def built_corpus(data: Path, work: Path, report: Report) -> list[Recording]:
    encodings, bundled = Encodings(work), PhoneHeads.load(BUNDLED / HEADS_FILE)
    return corpus.build(data, work, lambda one: bundled.acoustics(encodings[one]), report)


def fitted_heads(
    recordings: Sequence[Recording], work: Path, report: Report
) -> tuple[PhoneHeads, Callable[[str], PhoneHeads]]:
    """The heads of all; and for a speaker, heads that never met them, as is so for a user."""
    trainer = HeadTrainer(recordings, Encodings(work), report)

    def without(fold: int | None) -> PhoneHeads:
        path = work / f"heads-{'of-all' if fold is None else f'without-{fold}'}.safetensors"
        if not path.exists():
            trainer.fit(lambda one: fold_of(one.speaker, _FOLDS) != fold).save(path)
        return PhoneHeads.load(path)

    everyone, folds = without(None), [*map(without, range(_FOLDS))]
    return everyone, lambda speaker: folds[fold_of(speaker, _FOLDS)]


def write_scorers(examples: Sequence[Example], out: Path, report: Report) -> None:
    heads, baseline = out / HEADS_FILE, out / _BASELINE_FILE
    for path, named in ((baseline, None), (out / _SCORER_FILE, baseline)):
        scorer = products.trained_scorer(
            path.stem, examples, ("wav2vec", heads), report, spiking=bool(named)
        )
        products.write_model(scorer, path, named)
    held_out = [one for one in examples if is_validation(one.recording)]
    synthetic = [one.evidence for one in held_out if one.recording.source == "synthetic"]
    rows = np.concatenate([*map(TrainedScorer(scorer).features, synthetic)])
    # What `profile` feeds a scorer when it is given no input.
    with replacing(out / _EXAMPLE_FILE, _OUTPUTS[_EXAMPLE_FILE]) as scratch:
        np.savetxt(scratch, rows[:_EXAMPLE_PHONES], "%d", ",")
