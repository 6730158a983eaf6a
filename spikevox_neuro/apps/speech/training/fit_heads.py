"""Training the phone heads."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikevox_neuro.apps.speech.frames import frames_near_sound
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.apps.speech.training.encodings import Encodings
from spikevox_neuro.apps.speech.training.fit_statistics import (
    Summary,
    fit_statistics,
)
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads
from spikevox_neuro.training.optimiser import has_bf16

EPOCHS = 6
_LEARNER_SHARE = 0.5
"""Of the learners' recordings in each epoch: they have as many frames as all the others."""
_BATCH_FRAMES = 1536
_RATE, _BLANK_AT_FIRST = 3e-3, 4.0
_HELD_DB, _HELD_WEIGHT = 10, 0.25


class HeadTrainer:
    """Fits heads to parts of one corpus. They share its scaling, and the first fit's alignments."""

    def __init__(
        self, recordings: Sequence[Recording], encodings: Encodings, report: Report
    ) -> None:
        self._recordings, self._encodings, self._report = recordings, encodings, report
        self._summaries, self._lengths = dict[str, Summary](), dict[str, int]()

    def fit(self, chosen: Callable[[Recording], bool]) -> PhoneHeads:
        torch.manual_seed(0)
        heads, own = PhoneHeads(), [*filter(chosen, self._recordings)]
        heads.mean, heads.spread = self._scaling
        for head in (heads.joint, *heads.single):
            head.get_parameter("bias").data[BLANK] = _BLANK_AT_FIRST
        clear = [one for one in own if one.is_clear]
        lengths = [self._lengths[one.name] for one in clear]
        _train(heads, clear, lengths, self._encodings, self._report)
        heads.eval().requires_grad_(False)
        summaries = [self._summary(heads, one) for one in own]
        for name, values in vars(fit_statistics(summaries)).items():
            heads.get_buffer(name).copy_(torch.from_numpy(values))
        return heads

    @cached_property
    def _scaling(self) -> tuple[Tensor, Tensor]:
        samples = list[Tensor]()
        for recording in self._recordings:
            layers = _sounding(self._encodings, recording)
            samples.append(layers[len(samples) % 50 :: 50].clone())
            self._lengths[recording.name] = len(layers)
            if len(samples) % 1000 == 0:
                self._report(f"Encoded {len(samples):,} of {len(self._recordings):,} recordings.")
        sample = torch.cat(samples).float()
        return sample.mean(0), sample.std(0) + 1e-3

    def _summary(self, heads: PhoneHeads, recording: Recording) -> Summary:
        if recording.name not in self._summaries:
            acoustics = heads.acoustics(self._encodings[recording])
            self._summaries[recording.name] = Summary.of(recording, acoustics)
        return self._summaries[recording.name]


def _sounding(encodings: Encodings, recording: Recording) -> Tensor:
    encoding = encodings[recording]
    return torch.from_numpy(encoding.layers[frames_near_sound(encoding.level)])


def _train(
    heads: PhoneHeads,
    clear: Sequence[Recording],
    lengths: list[int],
    encodings: Encodings,
    report: Report,
) -> None:
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(clear)) for _ in range(EPOCHS)])
    shares = np.array([_LEARNER_SHARE if one.source == "learner" else 1 for one in clear])
    order = order[random.random(len(order)) < shares[order]]
    ends = np.cumsum(np.take(lengths, order)) // _BATCH_FRAMES
    batches = np.split(order, np.flatnonzero(np.diff(ends)) + 1)
    optimiser = torch.optim.AdamW(heads.parameters(), _RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, len(batches), pct_start=0.05, anneal_strategy="linear"
    )
    recent = []
    for done, batch in enumerate(batches, 1):
        recent.append(_backward(heads, [clear[at] for at in batch], encodings))
        torch.nn.utils.clip_grad_norm_(heads.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if done % -(-len(batches) // EPOCHS) == 0:
            report(f"Phone heads, update {done} of {len(batches)}: loss {np.mean(recent):.3f}.")
            recent.clear()


def _backward(heads: PhoneHeads, batch: Sequence[Recording], encodings: Encodings) -> float:
    """All heads learn the joint head's CTC alignment, so that they peak in the same frames."""
    bf16 = has_bf16(torch.device("cpu"))
    kind, padding = (torch.bfloat16, 256) if bf16 else (torch.float32, 1)
    layers = [_sounding(encodings, recording) for recording in batch]
    lengths = [*map(len, layers)]
    # Padded to a few sizes, because each new size makes oneDNN compile its kernels again.
    x = torch.empty(-(-sum(lengths) // padding) * padding, *heads.mean.shape, dtype=kind)
    x[sum(lengths) :] = 0
    for place, own in zip(x[: sum(lengths)].split(lengths), layers, strict=True):
        place.copy_(own).sub_(heads.mean).div_(heads.spread)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        log_p = heads(x)[: sum(lengths)].float().log_softmax(2)
    targets, loss, phones = [], 0.0, 0
    for own, recording in zip(log_p[:, 0].detach().split(lengths), batch, strict=True):
        labels = torch.tensor(recording.labels).long()
        own = own.clone().requires_grad_()
        frames, size = torch.tensor(len(own)), torch.tensor(len(labels))
        cost = functional.ctc_loss(own, labels, frames, size, BLANK, "sum", True)
        # torch's gradient is the probability less the share of alignments that use it.
        target = own.detach().exp() - torch.autograd.grad(cost, own)[0]
        targets.append(_held(encodings, recording) if recording.is_held else target)
        loss, phones = loss + cost.item(), phones + len(labels)
    weights = torch.tensor([1.0] + [0.2] * (log_p.shape[1] - 1))[:, None]
    (-(torch.cat(targets)[:, None] * log_p * weights).sum() / phones).backward()
    return loss / phones


def _held(encodings: Encodings, recording: Recording) -> Tensor:
    """Its phone in every loud frame. CTC would pick one frame of many alike, and so learn none."""
    level = encodings[recording].level
    loud = torch.from_numpy(level[frames_near_sound(level)] > level.max() - _HELD_DB)
    labels = torch.where(loud, recording.labels[0], BLANK)
    return _HELD_WEIGHT * functional.one_hot(labels, BLANK + 1)
