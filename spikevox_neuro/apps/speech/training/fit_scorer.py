"""Training the spiking scorer or its dense twin. Both get the same examples and settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spikevox_neuro.apps.speech.alignment import Floats
from spikevox_neuro.apps.speech.equations import NEURONS_EACH
from spikevox_neuro.apps.speech.phones import BLANK, CATEGORIES, VOWELS
from spikevox_neuro.apps.speech.scoring import FLAG_BELOW, TrainedScorer, pieces
from spikevox_neuro.apps.speech.training.examples import Example
from spikevox_neuro.converters.lowering.taps import tapping
from spikevox_neuro.data.sequences import Steps
from spikevox_neuro.models.families.scorer import (
    MAX_FEATURE,
    READOUT_NEURONS,
    ScorerConfig,
    ScorerParameters,
)
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.modules.layers import BlockStack
from spikevox_neuro.models.modules.weights import weights_of
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.convert import convert
from spikevox_neuro.training.update import Updater

WRONG_BELOW = 2 * FLAG_BELOW
_STEPS_IN_A_SPREAD, _BLUR = 2, 0.2
_MAX_ODDS = np.array([0.2, 1.0])
"""Of wrong to right, by weight, for the score and for the flag."""

_VOWEL_WEIGHT = 2.0
"""On a made error's flag. Experts forgive learners so many vowels that the rest would go unseen."""

_CALIBRATION_PIECES = 300


@dataclass(frozen=True)
class Settings:
    width: int = 128
    layers: int = 1
    epochs: int = 8
    batch: int = 48
    learning_rate: float = 0.008
    rate: float = 0.22
    dropout: float = 0.07
    steadiness: float = 15.0
    """The price of answering differently when the measures move as a precision would move them."""


def reading_for(examples: Sequence[Example], heads_sha256: str) -> ScorerParameters:
    measures = np.concatenate([example.evidence.measures for example in examples])
    centre, size = np.median(measures, axis=0), measures.std(axis=0) / _STEPS_IN_A_SPREAD
    return ScorerParameters(heads_sha256=heads_sha256, centre=centre.tolist(), scale=size.tolist())


def fit_scorer(
    name: str,
    family: type[ScorerConfig],
    examples: Sequence[Example],
    reading: ScorerParameters,
    report: Callable[[str], None],
    settings: Settings = Settings(),
) -> Model:
    """A compact model, not yet calibrated."""
    damping = _damping(examples)
    rows = [row for example in examples for row in _rows(example, reading, damping)]
    config = family(
        width=settings.width,
        layers=settings.layers,
        hidden=9 * settings.width // 2,
        features=rows[0][0].shape[1] + rows[0][1].shape[1],
        parameters=reading,
    )
    torch.manual_seed(0)
    module = config.module()
    _train(module, rows, settings, report)
    weights = weights_of(module)
    model = Model(name, config, lambda: weights, history={"training": vars(settings)})
    spread = rows[:: max(1, len(rows) // _CALIBRATION_PIECES)]
    return convert(model, [Steps(_features(*row[:2]).numpy()) for row in spread], compact=True)


def _damping(examples: Sequence[Example]) -> Floats:
    """[phone, output]: the factor on made errors that keeps a phone from being suspect as such."""
    totals = np.full((2, BLANK, 2), 1e-9)
    for one in examples:
        if one.recording.source != "learner":
            np.add.at(totals, (1 * (one.scores == 0), one.evidence.alignment.phones), one.weights)
    most = np.ones((BLANK, 2))
    most[: len(VOWELS), 1] = _VOWEL_WEIGHT
    return np.asarray(np.minimum(most, _MAX_ODDS * totals[0] / totals[1]), np.float32)


def _rows(example: Example, reading: ScorerParameters, damping: Floats) -> list[tuple[Tensor, ...]]:
    """Unrounded counts, marks, scores, categories and weights, cut as an analysis will cut them."""
    evidence, weights = example.evidence, example.weights
    if example.swapped or example.recording.source != "learner":
        wrong = example.scores == 0
        weights[wrong] *= damping[evidence.alignment.phones[wrong]]
    steps = ((evidence.measures - reading.centre) / reading.scale).astype(np.float32)
    lengths = pieces(evidence.alignment.words)
    columns = steps, evidence.marks, example.scores, evidence.members, weights
    return list(zip(*(torch.from_numpy(c).split(lengths) for c in columns), strict=True))


def _train(
    module: BlockStack,
    rows: list[tuple[Tensor, ...]],
    settings: Settings,
    report: Callable[[str], None],
) -> None:
    random, lengths = np.random.default_rng(0), np.array([len(row[0]) for row in rows])
    updater = Updater(module, settings.learning_rate, settings.rate)
    with torch.no_grad():
        module.get_parameter("head.bias").copy_(torch.tensor([1, -1]) * logit(0.92))
    for epoch in range(settings.epochs):
        alike = np.argsort(lengths * random.uniform(0.7, 1.3, len(rows)))
        batches, losses = np.array_split(alike, -(-len(rows) // settings.batch)), []
        for done, index in enumerate(random.permutation(len(batches))):
            progress = (epoch + (done + 0.5) / len(batches)) / settings.epochs
            columns = zip(*(rows[row] for row in batches[index]), strict=True)
            batch = [pad_sequence(list(column), batch_first=True) for column in columns]
            usual = settings.batch * lengths.mean()
            with updater.updating(2 * batch[2].numel(), progress):
                loss = _loss(module, batch, settings)
                ((loss + 0.025 * updater.control.penalty()) / usual).backward()
            losses.append(loss.item() / usual)
        report(f"Scorer, pass {epoch + 1} of {settings.epochs}: loss {np.mean(losses):.4f}.")


def _features(steps: Tensor, marks: Tensor) -> Tensor:
    return torch.cat([steps.round().clamp(-MAX_FEATURE, MAX_FEATURE), marks], -1)


def _loss(module: BlockStack, batch: Sequence[Tensor], settings: Settings) -> Tensor:
    """Each sequence is run twice, with its measures blurred in two ways."""
    steps, marks, scores, members, weights = (torch.cat([column, column]) for column in batch)
    features = _features(steps + _BLUR * torch.randn_like(steps), marks)
    kept = functional.dropout(torch.ones_like(features[: len(batch[0])]), settings.dropout)
    seen: dict[str, Tensor] = {}
    with tapping(module, ["readout"], seen.__setitem__):
        logits = module(features * torch.cat([kept, kept]))
    wrong = (scores < WRONG_BELOW).float()
    density = seen["readout"].unflatten(2, (len(CATEGORIES), NEURONS_EACH)).mean(3)
    cross_entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    mark, error = logits.unbind(2)
    scoring = (2 * mark.sigmoid() - scores).square() + 0.3 * cross_entropy(mark, scores / 2)
    flagging = cross_entropy(error, wrong) + (density - members * wrong[..., None]).square().sum(2)
    answers = logits.sigmoid()
    wavering: Tensor = settings.steadiness * (answers - answers.roll(len(batch[0]), 0)).square()
    return ((torch.stack([scoring, 0.3 * flagging], 2) + wavering) * weights).sum() / 2


def calibrated(model: Model, examples: Sequence[Example]) -> Model:
    """With reference membranes and a calibration, from examples that it was not trained on."""
    scorer = TrainedScorer(model)
    with open_backend(model) as backend:
        outputs = [scorer.outputs(example.evidence, backend) for example in examples]
    sums, counts = np.zeros((BLANK, READOUT_NEURONS)), np.zeros(BLANK)
    for example, (_, _, membranes) in zip(examples, outputs, strict=True):
        right = example.scores == 2
        np.add.at(sums, example.evidence.alignment.phones[right], membranes[right])
        np.add.at(counts, example.evidence.alignment.phones[right], 1)
    # A rare phone leans on the mean of all phones.
    reference = (sums + sums.sum(axis=0) / counts.sum()) / (counts[:, None] + 1)
    model = _with_reading(model, scorer.parameters, reference=reference.round(2).tolist())

    scorer, inputs, truths = TrainedScorer(model), [], []
    for example, own in zip(examples, outputs, strict=True):
        if example.swapped:
            continue
        everything = np.ones(len(example.scores), bool)
        for name, (_, values) in scorer.by_category(example.evidence, own, everything).items():
            members = example.evidence.members[:, CATEGORIES.index(name)]
            inputs.append(values)
            truths.append(example.scores[members].min() < WRONG_BELOW)
    fitted = LogisticRegression(fit_intercept=False, C=10).fit(inputs, truths)
    return _with_reading(model, scorer.parameters, calibration=fitted.coef_[0].tolist())


def _with_reading(model: Model, reading: ScorerParameters, **changes: object) -> Model:
    changed = {"parameters": reading.model_copy(update=changes)}
    return replace(model, config=model.config.model_copy(update=changed))
