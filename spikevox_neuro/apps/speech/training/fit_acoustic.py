"""Training an acoustic model, with or without spikes, for one stage of its recipe."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.apps.speech.spiking.filter_bank import Coder
from spikevox_neuro.apps.speech.training import spectra
from spikevox_neuro.apps.speech.training.distillation import COMPONENTS, TARGETS, Distilled
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.training.voices import PIPER_VOICES
from spikevox_neuro.converters.lowering.taps import tapping
from spikevox_neuro.models.families.acoustic import (
    EMBEDDING,
    FRAMES_A_STEP,
    LABELS,
    SPECTRA_A_STEP,
    AcousticConfig,
)
from spikevox_neuro.models.modules import BITWISE_SCALE
from spikevox_neuro.models.modules.layers import BlockStack
from spikevox_neuro.outputs import replacing
from spikevox_neuro.training.optimiser import optimisers, step

Weights = dict[str, Tensor]

TEACHER_HEAD = "teacher"
"""It predicts the teacher's targets from the embedding, and is dropped after training."""
_UNITS = 2.5
"""The root mean square of what a layer sends. More is more exact, and sets more bits."""

_SPECTRA_AN_HOUR = 360_000
_PIECE_SPECTRA, _PIECES = 4000, 2
"""An update is so many pieces, each small enough for the cache."""
_TARGET_WEIGHTS = torch.tensor(
    [2 / COMPONENTS] * COMPONENTS + [1.5 / COMPONENTS] * COMPONENTS + [0.3]
)
_POSTERIOR_WEIGHT = 0.6
_SAVE_EVERY_S = 120


@dataclass(frozen=True)
class Stage:
    hours: float
    """Of speech that it is shown."""
    learning_rate: float
    seed: int


_SAMPLE = Stage(0.2, 0, 0)


def fit_acoustic(
    config: AcousticConfig,
    start: Weights | None,
    examples: Sequence[Distilled],
    stage: Stage,
    path: Path,
    report: Report,
) -> Weights:
    """`path` keeps the progress, and at last the result."""
    torch.manual_seed(stage.seed)
    module = _with_teacher_head(config)
    steppers = optimisers(module, stage.learning_rate)
    pieces = _pieces(examples, stage)
    updates = max(1, len(pieces) // _PIECES)
    kept: dict[str, Any] = {"done": 0, "weights": start or module.state_dict(), "optimisers": []}
    kept = torch.load(path, weights_only=True) if path.exists() else kept
    module.load_state_dict(kept["weights"])
    for optimiser, state in zip(steppers, kept["optimisers"], strict=False):
        optimiser.load_state_dict(state)
    saved, losses = time.monotonic(), list[Tensor]()
    for update in range(kept["done"], updates):
        random = np.random.default_rng([stage.seed, update])
        own = pieces[update * _PIECES :][:_PIECES]
        batches = [_batch(piece, config.layers, random) for piece in own]
        steps = sum(inputs.shape[:2].numel() for inputs, _ in batches)
        for batch, piece in zip(batches, own, strict=True):
            loss = _losses(module, *batch, piece) / (FRAMES_A_STEP * steps)
            loss.sum().backward()
            losses.append(loss.detach() * len(own))
        step(module, steppers, (update + 0.5) / updates)
        if update + 1 == updates or time.monotonic() - saved > _SAVE_EVERY_S:
            states = [optimiser.state_dict() for optimiser in steppers]
            kept = {"done": update + 1, "weights": module.state_dict(), "optimisers": states}
            with replacing(path, None) as scratch:
                torch.save(kept, scratch)
            means = ", ".join(f"{one:.3f}" for one in torch.stack(losses).mean(0))
            report(f"{path.stem}, update {update + 1:,} of {updates:,}: losses {means}.")
            saved, losses = time.monotonic(), []
    return module.state_dict()


def rescaled(config: AcousticConfig, weights: Weights, examples: Sequence[Distilled]) -> Weights:
    """The same dense network, with each layer's values at the size at which they are to spike."""
    module, squares = _with_teacher_head(config), defaultdict[str, list[float]](list)
    module.load_state_dict(weights)
    layers = {"head_in": ("head_gain.gains", "head_gain.bias", "head.weight")}
    for at in (f"blocks.{index}" for index in range(config.layers)):
        layers[f"{at}.up_in"] = f"{at}.filter.gains", f"{at}.filter.bias", f"{at}.up.weight"
        layers[f"{at}.down_in"] = f"{at}.up.weight", f"{at}.up.bias", f"{at}.down.weight"

    def note(name: str, value: Tensor) -> None:
        squares[name].append(float(value.square().mean()))

    with torch.no_grad(), tapping(module, layers, note):
        for piece in _pieces(examples, _SAMPLE):
            module(_batch(piece, 0, np.random.default_rng(0))[0])
    weights = dict(weights)
    for name, (gain, bias, reader) in layers.items():
        factor = _UNITS * BITWISE_SCALE / fmean(squares[name]) ** 0.5
        for key, power in ((gain, 1), (bias, 1), (reader, -1)):
            weights[key] = weights[key] * factor**power
    return weights


def _with_teacher_head(config: AcousticConfig) -> BlockStack:
    module = config.module()
    module.add_module(TEACHER_HEAD, nn.Linear(config.width, FRAMES_A_STEP * TARGETS))
    return module


def _share(recording: Recording) -> float:
    """How often it is shown in an epoch. Piper has three voices, and most of the hours."""
    if recording.speaker in PIPER_VOICES:
        return 0.4
    return 1 if recording.source == "learner" else 1.5


def _pieces(examples: Sequence[Distilled], stage: Stage) -> list[list[Distilled]]:
    """Groups of recordings of like length, in the order in which they are shown."""
    random, pieces = np.random.default_rng(stage.seed), list[list[Distilled]]()
    shares = np.array([_share(one.recording) for one in examples])
    lengths = np.array([len(one.spectra) for one in examples])
    wanted = max(1, round(stage.hours * _SPECTRA_AN_HOUR / _PIECE_SPECTRA))
    while len(pieces) < wanted:
        times = (shares + random.random(len(shares))).astype(int)
        shown = np.repeat(np.arange(len(examples)), times)
        shown = shown[np.argsort(lengths[shown] * random.uniform(0.93, 1.07, len(shown)))]
        ends = np.flatnonzero(np.diff(np.cumsum(lengths[shown]) // _PIECE_SPECTRA)) + 1
        groups = [[examples[at] for at in own] for own in np.split(shown, ends) if len(own)]
        pieces += [groups[at] for at in random.permutation(len(groups))]
    return pieces[:wanted]


def _batch(
    piece: Sequence[Distilled], late: int, random: Generator
) -> tuple[Tensor, list[tuple[int, Floats]]]:
    """Inputs [recording, step, feature]; and each one's number of frames and teacher's frames."""
    tempo, heard, frames = random.uniform(0.88, 1.18), [], []
    for one in piece:
        # Synthetic speech is brisk, and so is stretched to a learner's pace.
        own = tempo * random.uniform(0.96, 1.04) * (1 if one.recording.source == "learner" else 0.9)
        places = np.arange(random.random() * SPECTRA_A_STEP, len(one.spectra), own).astype(int)
        powers = spectra.powers_of(one.spectra[places], _warp(one.recording, random))
        heard.append(spectra.disturbed(powers, random))
        at = places[: len(places) // 2 * 2 : 2] // 2
        teacher = one.teacher[at] if len(one.teacher) else one.teacher
        frames.append((len(at), teacher.astype(np.float32)))
    length = (-(-max(map(len, heard)) // SPECTRA_A_STEP) + late) * SPECTRA_A_STEP
    inputs = [Coder()(np.pad(own, ((0, length - len(own)), (0, 0)))) for own in heard]
    return torch.from_numpy(np.stack(inputs)), frames


def _warp(recording: Recording, random: Generator) -> float:
    """Half of the learners are children, and any other voice may be made one."""
    is_adult = recording.source != "learner" and recording.condition != "child"
    return float(np.exp(random.uniform(-0.14, 0.26 if is_adult else 0.14)))


def _losses(
    module: BlockStack, inputs: Tensor, frames: list[tuple[int, Floats]], piece: Sequence[Distilled]
) -> Tensor:
    """Sums: of CTC on the phones, and of the misses of the teacher's posteriors and targets."""
    seen, late = dict[str, Tensor](), len(module.blocks)
    with tapping(module, [EMBEDDING], seen.__setitem__):
        log_p = module(inputs)[:, late:].reshape(len(inputs), -1, LABELS).log_softmax(2)
    labels = [torch.tensor(one.labels, dtype=torch.long) for one in piece]
    lengths, sizes = torch.tensor([count for count, _ in frames]), torch.tensor([*map(len, labels)])
    ctc = functional.ctc_loss(
        log_p.transpose(0, 1), torch.cat(labels), lengths, sizes, BLANK, "sum", True
    )
    teacher = torch.from_numpy(np.concatenate([own for _, own in frames]))
    taught = torch.arange(log_p.shape[1]) < torch.tensor([len(own) for _, own in frames])[:, None]
    predicted = module.get_submodule(TEACHER_HEAD)(seen[EMBEDDING][:, late:])
    misses = predicted.reshape(len(inputs), -1, TARGETS)[taught] - teacher[:, LABELS:]
    surprise = -(teacher[:, :LABELS] * log_p[taught]).sum()
    return torch.stack(
        [ctc, _POSTERIOR_WEIGHT * surprise, (misses.square() @ _TARGET_WEIGHTS).sum()]
    )
