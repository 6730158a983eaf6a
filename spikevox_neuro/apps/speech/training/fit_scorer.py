"""Training the spiking scorer or its dense baseline. Both get the same examples and settings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from spikevox_neuro.apps.speech.equations import NEURONS_EACH
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import BLANK, CATEGORIES, VOWELS, FrontEndName
from spikevox_neuro.apps.speech.scoring import (
    ADDITION,
    ERROR,
    FLAG_BELOW,
    SENTENCE_SCORES,
    TrainedScorer,
    category_flags,
    chunk_lengths,
    spike_counts,
)
from spikevox_neuro.apps.speech.training.examples import Example
from spikevox_neuro.apps.speech.training.recording import Report, Source
from spikevox_neuro.converters.lowering.taps import tapping
from spikevox_neuro.data.sequences import Steps
from spikevox_neuro.models.families.scorer import READOUT_NEURONS, ScorerConfig, ScorerParameters
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.modules.layers import BlockStack
from spikevox_neuro.models.modules.weights import weights_of
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.convert import convert
from spikevox_neuro.training.update import Updater

WRONG_BELOW = 2 * FLAG_BELOW
_COUNTS_PER_SD, _NOISE = 2, 0.2
_MAX_ODDS = np.array([0.2, 0.35])
"""Of wrong to correct, by weight, for the score and for the flag."""

_VOWEL_WEIGHT = 2.0
"""On the flag of a synthetic vowel error, because experts pass so many learners' vowels."""

_STARTS = 0.92, 0.08, 0.02, *[0.8] * len(SENTENCE_SCORES)
"""Each output before training."""
_SENTENCE_WEIGHT = 3.0

_FALSE_ALARMS: dict[FrontEndName, dict[Source, float]] = {
    "wav2vec": {"native": 0.004, "synthetic": 0.03},
    "spiking": {"native": 0.03, "synthetic": 0.05},
}
"""The share of held-out correct phones of each source that the error output may flag."""
_ADDITION_FROM = 0.35

_CALIBRATION_ROWS = 300
_Row = tuple[Tensor, ...]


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
    """Weight of the consistency loss, which keeps a change of precision from turning a flag."""


def scaling_for(
    examples: Sequence[Example], front_end: FrontEndName, sha256: str
) -> ScorerParameters:
    values = np.concatenate([example.evidence.continuous for example in examples])
    centre, size = np.median(values, axis=0), values.std(axis=0).clip(1e-3) / _COUNTS_PER_SD
    return ScorerParameters(
        heads_sha256=sha256, front_end=front_end, centre=centre.tolist(), scale=size.tolist()
    )


def fit_scorer(
    name: str,
    family: type[ScorerConfig],
    examples: Sequence[Example],
    parameters: ScorerParameters,
    report: Report,
) -> Model:
    """A compact model, not yet calibrated."""
    settings, factors = Settings(), _error_weights(examples)
    rows = [row for example in examples for row in _rows(example, parameters, factors)]
    config = family(
        width=settings.width,
        layers=settings.layers,
        hidden=9 * settings.width // 2,
        features=rows[0][0].shape[1] + rows[0][1].shape[1],
        outputs=7,
        parameters=parameters,
    )
    torch.manual_seed(0)
    module = config.module()
    _train(module, rows, settings, report)
    weights = weights_of(module)
    model = Model(name, config, lambda: weights, history={"training": vars(settings)})
    spread = rows[:: max(1, len(rows) // _CALIBRATION_ROWS)]
    return convert(model, [Steps(_features(*row[:2]).numpy()) for row in spread], compact=True)


def _error_weights(examples: Sequence[Example]) -> Floats:
    """[phone, output]: synthetic errors are down-weighted for a phone with few correct examples."""
    totals = np.full((2, BLANK, 2), 1e-9)
    for one in examples:
        if one.recording.source != "learner":
            np.add.at(
                totals, (1 * (one.scores == 0), one.evidence.alignment.phones), one.weights[:, :2]
            )
    limit = np.ones((BLANK, 2))
    limit[: len(VOWELS), 1] = _VOWEL_WEIGHT
    return np.asarray(np.minimum(limit, _MAX_ODDS * totals[0] / totals[1]), np.float32)


def _rows(example: Example, parameters: ScorerParameters, factors: Floats) -> list[_Row]:
    """Scaled and binary features, targets, categories and weights, cut as an analysis cuts them."""
    evidence, weights = example.evidence, example.weights
    if example.swapped or example.recording.source != "learner":
        wrong = example.scores == 0
        weights[wrong, :2] *= factors[evidence.alignment.phones[wrong]]
    scaled = ((evidence.continuous - parameters.centre) / parameters.scale).astype(np.float32)
    lengths = chunk_lengths(evidence.alignment.words)
    sentence = np.tile(example.sentence_scores, (len(scaled), 1))
    targets = np.column_stack([example.scores, example.added, sentence]).astype(np.float32)
    columns = scaled, evidence.binary, targets, evidence.members, weights
    return list(zip(*(torch.from_numpy(c).split(lengths) for c in columns), strict=True))


def _train(module: BlockStack, rows: list[_Row], settings: Settings, report: Report) -> None:
    random, lengths = np.random.default_rng(0), np.array([len(row[0]) for row in rows])
    updater = Updater(module, settings.learning_rate, settings.rate)
    with torch.no_grad():
        module.get_parameter("head.bias").copy_(torch.tensor(logit(_STARTS)))
    for epoch in range(settings.epochs):
        alike = np.argsort(lengths * random.uniform(0.7, 1.3, len(rows)))
        batches, losses = np.array_split(alike, -(-len(rows) // settings.batch)), []
        for done, index in enumerate(random.permutation(len(batches))):
            progress = (epoch + (done + 0.5) / len(batches)) / settings.epochs
            columns = zip(*(rows[row] for row in batches[index]), strict=True)
            batch = [pad_sequence(list(column), batch_first=True) for column in columns]
            usual = settings.batch * lengths.mean()
            with updater.updating(2 * batch[2][..., 0].numel(), progress):
                loss = _loss(module, batch, settings)
                ((loss + 0.025 * updater.control.penalty()) / usual).backward()
            losses.append(loss.item() / usual)
        report(f"Scorer, epoch {epoch + 1} of {settings.epochs}: loss {np.mean(losses):.4f}.")


def _features(scaled: Tensor, binary: Tensor) -> Tensor:
    return torch.cat([spike_counts(scaled), binary], -1)


def _loss(module: BlockStack, batch: Sequence[Tensor], settings: Settings) -> Tensor:
    """Each sequence is run twice, with different noise on its features."""
    scaled, binary, targets, members, weights = (torch.cat([column, column]) for column in batch)
    features = _features(scaled + _NOISE * torch.randn_like(scaled), binary)
    kept = functional.dropout(torch.ones_like(features[: len(batch[0])]), settings.dropout)
    seen: dict[str, Tensor] = {}
    with tapping(module, ["readout"], seen.__setitem__):
        logits = module(features * torch.cat([kept, kept]))
    scores, added, sentence = targets[..., 0], targets[..., 1], targets[..., 2:]
    wrong = (scores < WRONG_BELOW).float()
    density = seen["readout"].unflatten(2, (len(CATEGORIES), NEURONS_EACH)).mean(3)
    cross_entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    score, error, addition = logits[..., : ADDITION + 1].unbind(2)
    scoring = (2 * score.sigmoid() - scores).square() + 0.3 * cross_entropy(score, scores / 2)
    flagging = cross_entropy(error, wrong) + (density - members * wrong[..., None]).square().sum(2)
    outputs = logits.sigmoid()
    consistency: Tensor = settings.steadiness * (outputs - outputs.roll(len(batch[0]), 0)).square()
    own = torch.stack([scoring, 0.3 * flagging, 0.3 * cross_entropy(addition, added)], 2)
    own = own + consistency[..., : ADDITION + 1] * torch.tensor([1, 1, 0.3])
    # A sentence's score is the mean of its phones' outputs, which are also kept near it.
    misses, present = outputs[..., ADDITION + 1 :] - sentence, weights[..., -1:] > 0
    missed = (misses * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
    whole = _SENTENCE_WEIGHT * (missed.square() + 0.1 * misses.square()).mean(2, keepdim=True)
    return (torch.cat([own, whole], 2) * weights).sum() / 2


def calibrated(model: Model, examples: Sequence[Example]) -> Model:
    """With reference membranes, a threshold and a calibration, from held-out examples."""
    scorer = TrainedScorer(model)
    with open_backend(model) as backend:
        outputs = [scorer.outputs(example.evidence, backend) for example in examples]
    sums, counts = np.zeros((BLANK, READOUT_NEURONS)), np.zeros(BLANK)
    for example, (_, _, membranes) in zip(examples, outputs, strict=True):
        correct = example.scores == 2
        np.add.at(sums, example.evidence.alignment.phones[correct], membranes[correct])
        np.add.at(counts, example.evidence.alignment.phones[correct], 1)
    # A rare phone leans on the mean of all phones.
    reference = (sums + sums.sum(axis=0) / counts.sum()) / (counts[:, None] + 1)
    allowed = _FALSE_ALARMS[scorer.parameters.front_end]
    flag_from = _error_threshold(examples, [own[0] for own in outputs], allowed), _ADDITION_FROM
    changes = {"reference": reference.round(2).tolist(), "flag_from": flag_from}
    model = _with_parameters(model, scorer.parameters, **changes)

    scorer, inputs, truths = TrainedScorer(model), [], []
    for example, own in zip(examples, outputs, strict=True):
        if not example.swapped:
            found, truth = scorer.flags(example.evidence, own[0]), example.scores < WRONG_BELOW
            for name, mask in example.evidence.by_category().items():
                flags = category_flags(name, *found)
                inputs.append(scorer.category(name, mask, example.evidence, own, flags)[1])
                truths.append(category_flags(name, truth, example.added)[mask].any())
    fitted = LogisticRegression(fit_intercept=False, alpha=0.1).fit(inputs, truths)
    return _with_parameters(model, scorer.parameters, calibration=fitted.coef_[0].tolist())


def _error_threshold(
    examples: Sequence[Example], logits: Sequence[Floats], allowed: Mapping[Source, float]
) -> float:
    """The lowest that keeps each source within its share of false alarms."""
    correct = defaultdict[Source, list[float]](list)
    for example, own in zip(examples, logits, strict=True):
        if not example.swapped and example.recording.condition != "talk":
            mask = example.evidence.assessed & (example.scores == 2)
            correct[example.recording.source] += own[mask, ERROR].tolist()
    limits = [np.quantile(correct[n], 1 - share) for n, share in allowed.items() if correct[n]]
    return round(float(expit(max(limits, default=0))), 3)


def moved(model: Model, learned: Floats, met: Floats) -> Model:
    """The scorer for another front end, which gives the features `met` in place of `learned`."""
    own = TrainedScorer(model).parameters
    stretch = met.std(axis=0).clip(1e-3) / learned.std(axis=0).clip(1e-3)
    centre = met.mean(axis=0) + (own.centre - learned.mean(axis=0)) * stretch
    return _with_parameters(
        model, own, centre=centre.tolist(), scale=(own.scale * stretch).tolist()
    )


def _with_parameters(model: Model, parameters: ScorerParameters, **changes: object) -> Model:
    changed = {"parameters": parameters.model_copy(update=changes)}
    return replace(model, config=model.config.model_copy(update=changed))
