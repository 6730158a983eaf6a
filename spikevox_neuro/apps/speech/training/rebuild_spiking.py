"""From the corpora to the spiking front end, its scorer and their baselines. It resumes."""

from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.speech import companions
from spikevox_neuro.apps.speech.alignment import align
from spikevox_neuro.apps.speech.embeddings import PhoneStatistics
from spikevox_neuro.apps.speech.evidence import evidence_for
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import BLANK, SCORERS
from spikevox_neuro.apps.speech.spiking.filter_bank import FilterBank
from spikevox_neuro.apps.speech.spiking.front_end import SpikingFrontEnd
from spikevox_neuro.apps.speech.training import corpus, fit_scorer, products, synthetic_corpus
from spikevox_neuro.apps.speech.training.distillation import Distilled, distilled
from spikevox_neuro.apps.speech.training.examples import Example, examples_of
from spikevox_neuro.apps.speech.training.fit_acoustic import (
    TEACHER_HEAD,
    Stage,
    Weights,
    fit_acoustic,
    rescaled,
)
from spikevox_neuro.apps.speech.training.fit_statistics import (
    Summary,
    fit_statistics,
)
from spikevox_neuro.apps.speech.training.rebuild import built_corpus
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.training.splits import fold_of
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads
from spikevox_neuro.data.sequences import Steps
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.models.families.acoustic import (
    FRAMES_A_STEP,
    LABELS,
    AcousticConfig,
    DenseAcousticConfig,
    SpikingAcousticConfig,
)
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.storage import MODEL_FILE
from spikevox_neuro.outputs import check_output
from spikevox_neuro.pipeline.convert import convert
from spikevox_neuro.simulators.registry import default_backend

SIZES = {"width": 192, "layers": 6, "hidden": 384, "taps": 5}
FOLD_STAGES = Stage(30, 0.025, 0), Stage(1.5, 0.002, 1)
STAGES = Stage(170, 0.016, 2), Stage(6, 0.002, 3)
"""The first has no spikes. From its result the spiking and the dense model each get the second."""

_FOLDS, _CALIBRATION_RECORDINGS, _SAMPLED_EVERY = 2, 60, 3
_SHARPNESS, _BLANK_PENALTY = np.float32(1.35), np.float32(1)
"""A small model hedges, above all towards the blank. The searches expect one that does not."""
_ACOUSTIC_FILES = {True: companions.ACOUSTIC_FILE, False: companions.DENSE_ACOUSTIC_FILE}
_SCORER_FILES = {True: f"{SCORERS['spiking']}.h5", False: "dense-acoustic-scorer.h5"}
"""By whether the model spikes."""
_FLUENCY_FILE = companions.FLUENCY_FILES["spiking"]


def rebuild_spiking(data: Path, work: Path, out: Path, report: Report) -> None:
    for name in (*_ACOUSTIC_FILES.values(), *_SCORER_FILES.values()):
        check_output(out / name, MODEL_FILE)
    check_output(out / _FLUENCY_FILE, products.FLUENCY_KIND)
    models = AcousticModels(data, work, report)
    for spiking in (False, True):
        write_pair(models, models.examples(spiking), out, report, spiking=spiking)
    report("Splicing dysfluencies.")
    products.write_fluency(
        out / _FLUENCY_FILE, data, lambda speaker, sound: models.stranger(speaker, True)(sound)
    )


def write_pair(
    models: AcousticModels, examples: Sequence[Example], out: Path, report: Report, *, spiking: bool
) -> None:
    """An acoustic model and its scorer."""
    acoustic, scorer = (out / files[spiking] for files in (_ACOUSTIC_FILES, _SCORER_FILES))
    dense = [out / files[False] if spiking else None for files in (_ACOUSTIC_FILES, _SCORER_FILES)]
    products.write_model(models.model(None, spiking), acoustic, dense[0])
    trained = products.trained_scorer(
        scorer.stem, examples, ("spiking", acoustic), report, spiking=spiking
    )
    products.write_model(fit_scorer.moved(trained, *models.features(spiking)), scorer, dense[1])


class AcousticModels:
    """Each is trained when it is first asked for, on all speakers or without one fold of them."""

    def __init__(self, data: Path, work: Path, report: Report) -> None:
        self._work, self._report = work, report
        self._taught = built_corpus(data, work, report)
        plain = corpus.synthetic_takes(data, work, synthetic_corpus.PLAIN_PARTS)
        self._others = corpus.synthetic_takes(data, work, synthetic_corpus.SENTENCE_PARTS) + plain
        self.recordings, self.model = self._taught + plain, cache(self._model)
        self._front_end = cache(lambda *which: _front_end(self.model(*which)))

    def stranger(self, speaker: str, spiking: bool) -> SpikingFrontEnd:
        """A front end that never met this speaker, as is so for a user."""
        return self._front_end(fold_of(speaker, _FOLDS), spiking)

    def examples(self, spiking: bool) -> list[Example]:
        """What a scorer learns from."""
        return examples_of(
            self.recordings,
            lambda one: self.stranger(one.speaker, spiking)(corpus.samples_of(self._work, one)),
        )

    def features(self, spiking: bool) -> list[Floats]:
        """Of some recordings, from the fold's model that heard each, and from the model of all.

        Their difference is owed to the model alone: an embedding's cosines, for one, change with
        the length of training.
        """
        sample = [one for one in self.recordings if one.source == "learner"][::_SAMPLED_EVERY]
        found: list[list[Floats]] = [[], []]
        for one in sample:
            sound, words = corpus.samples_of(self._work, one), [[tuple(w)] for w in one.phones]
            other = (fold_of(one.speaker, _FOLDS) + 1) % _FOLDS
            for rows, without in zip(found, (other, None), strict=True):
                acoustics = self._front_end(without, spiking)(sound)
                alignment = align(acoustics.log_p[:, 0], words)
                rows.append(evidence_for(acoustics, alignment, "rhotic").continuous)
        return [*map(np.concatenate, found)]

    def weights(self, without: int | None, spiking: bool | None) -> Weights:
        """After the first stage if `spiking` is None, and else after the second."""
        first, second = STAGES if without is None else FOLD_STAGES
        own, start = [one for one in self._distilled if _is_heard(one.recording, without)], None
        if spiking is not None:
            start = rescaled(_config(False), self.weights(without, None), own)
        elif without is None:  # the model of all goes on from a fold's
            start = self.weights(0, None)
        kind = "start" if spiking is None else "spiking" if spiking else "dense"
        path = (
            self._work
            / f"acoustic-{kind}-{'of-all' if without is None else f'without-{without}'}.pt"
        )
        stage = first if spiking is None else second
        return fit_acoustic(_config(bool(spiking)), start, own, stage, path, self._report)

    @cached_property
    def _distilled(self) -> list[Distilled]:
        heads = PhoneHeads.load(BUNDLED / companions.HEADS_FILE)
        return distilled(self._work, heads, self._taught, self._others)

    def _model(self, without: int | None, spiking: bool) -> Model:
        trained = self.weights(without, spiking).items()
        weights = {name: w.numpy() for name, w in trained if not name.startswith(TEACHER_HEAD)}
        blanks = np.tile(np.arange(LABELS) == BLANK, FRAMES_A_STEP)
        weights["head.weight"] = _SHARPNESS * weights["head.weight"]
        weights["head.bias"] = _SHARPNESS * (weights["head.bias"] - blanks * _BLANK_PENALTY)
        heard = [one for one in self.recordings if _is_heard(one, without)]
        sample = heard[:: -(-len(heard) // _CALIBRATION_RECORDINGS)]
        steps = [Steps(FilterBank()(corpus.samples_of(self._work, one))) for one in sample]
        name, stages = Path(_ACOUSTIC_FILES[spiking]).stem, [*map(asdict, STAGES)]
        model = Model(name, _config(spiking), lambda: weights, history={"training": [*stages]})
        model = convert(model, steps, compact=True)
        listen = _front_end(model)
        taught = [one for one in self._taught if _is_heard(one, without)]
        fitted = fit_statistics(
            [Summary.of(r, listen(corpus.samples_of(self._work, r))) for r in taught]
        )
        lists = {name: own.astype(float).round(5).tolist() for name, own in vars(fitted).items()}
        return replace(model, config=model.config.model_copy(update={"statistics": lists}))


def _is_heard(recording: Recording, without: int | None) -> bool:
    return fold_of(recording.speaker, _FOLDS) != without


def _config(spiking: bool) -> AcousticConfig:
    unfitted = {field.name: list[float]() for field in fields(PhoneStatistics)}
    family = SpikingAcousticConfig if spiking else DenseAcousticConfig
    return family.model_validate({**SIZES, "statistics": unfitted})


def _front_end(model: Model) -> SpikingFrontEnd:
    return SpikingFrontEnd(model, default_backend(model))
