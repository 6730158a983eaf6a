"""Training the phone heads, and their statistics of correct phones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikevox_neuro.apps.speech.alignment import align, alternatives
from spikevox_neuro.apps.speech.phones import BLANK, INDEX, bare
from spikevox_neuro.apps.speech.training.recording import Recording, Report
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads
from spikevox_neuro.training.optimiser import has_bf16

EPOCHS = 6
_BATCH_FRAMES = 1536
_RATE = 3e-3
_GOOD, _RIDGE = 1.8, 0.1


def fit_heads(recordings: Sequence[Recording], work: Path, report: Report) -> PhoneHeads:
    torch.manual_seed(0)
    heads = PhoneHeads()
    clear = [one for one in recordings if _is_clear(one)]
    samples, lengths = list[Tensor](), []
    for recording in clear:
        layers = recording.load(work).layers
        samples.append(torch.tensor(layers[len(samples) % 50 :: 50]))
        lengths.append(len(layers))
    sample = torch.cat(samples).float()
    heads.mean.copy_(sample.mean(0))
    heads.spread.copy_(sample.std(0) + 1e-3)
    _train(heads, clear, lengths, work, report)
    heads.eval().requires_grad_(False)
    real = [one for one in recordings if one.source in ("learner", "native")]
    _fit_statistics(heads, real, work)
    return heads


def _is_clear(recording: Recording) -> bool:
    scores = np.concatenate(recording.scores)
    return recording.source != "learner" or bool(scores.min() >= 1.2 and scores.mean() >= 1.85)


def _train(
    heads: PhoneHeads, clear: Sequence[Recording], lengths: list[int], work: Path, report: Report
) -> None:
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(clear)) for _ in range(EPOCHS)])
    ends = np.cumsum(np.take(lengths, order)) // _BATCH_FRAMES
    batches = np.split(order, np.flatnonzero(np.diff(ends)) + 1)
    optimiser = torch.optim.AdamW(heads.parameters(), _RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, len(batches), pct_start=0.05, anneal_strategy="linear"
    )
    recent = []
    for done, batch in enumerate(batches, 1):
        recent.append(_backward(heads, [clear[at] for at in batch], work))
        torch.nn.utils.clip_grad_norm_(heads.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if done % -(-len(batches) // EPOCHS) == 0:
            report(f"Phone heads, update {done} of {len(batches)}: loss {np.mean(recent):.3f}.")
            recent.clear()


def _backward(heads: PhoneHeads, batch: Sequence[Recording], work: Path) -> float:
    """All heads learn the joint head's CTC alignment, so that they peak in the same frames."""
    bf16 = has_bf16(torch.device("cpu"))
    kind = torch.bfloat16 if bf16 else torch.float32
    layers = [torch.from_numpy(recording.load(work).layers) for recording in batch]
    lengths = [*map(len, layers)]
    # Padded to a few sizes, because each new size makes oneDNN compile its kernels again.
    x = torch.zeros(-(-sum(lengths) // 256) * 256, *heads.mean.shape, dtype=kind)
    x[: sum(lengths)] = heads.standardised(torch.cat(layers))
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        log_p = heads(x)[: sum(lengths)].float().log_softmax(2)
    targets, loss, phones = [], 0.0, 0
    for own, recording in zip(log_p[:, 0].detach().split(lengths), batch, strict=True):
        labels = torch.tensor([INDEX[bare(phone)] for word in recording.said for phone in word])
        own = own.clone().requires_grad_()
        frames, size = torch.tensor(len(own)), torch.tensor(len(labels))
        cost = functional.ctc_loss(own, labels, frames, size, BLANK, "sum", True)
        # torch's gradient is the probability less the share of alignments that use it.
        targets.append(own.detach().exp() - torch.autograd.grad(cost, own)[0])
        loss, phones = loss + cost.item(), phones + len(labels)
    weights = torch.tensor([1.0] + [0.2] * (log_p.shape[1] - 1))[:, None]
    (-(torch.cat(targets)[:, None] * log_p * weights).sum() / phones).backward()
    return loss / phones


def _fit_statistics(heads: PhoneHeads, real: Sequence[Recording], work: Path) -> None:
    pieces: list[tuple[Tensor, ...]] = []
    for recording in real:
        encoding = recording.load(work)
        log_p = heads.acoustics(encoding).log_p[:, 0]
        alignment = align(log_p, [[tuple(word)] for word in recording.phones])
        arrays = alignment.phones, alternatives(log_p, alignment), np.concatenate(recording.scores)
        embeddings = heads.embeddings(encoding, alignment).half()
        pieces.append((embeddings, *map(torch.from_numpy, arrays)))
    vectors, phones, posteriors, scores = map(torch.cat, zip(*pieces, strict=True))
    for phone in range(BLANK):
        good = (phones == phone) & (scores >= _GOOD)
        heads.good[phone] = vectors[good].float().sum(0) / (good.sum() + 1)
        heads.confusion[phone] = ((posteriors[good].exp().sum(0) + 0.05) / (good.sum() + 2)).log()
    for layer in range(vectors.shape[1]):
        x = vectors[:, layer].float() - heads.good[phones, layer]
        gram = x.T @ x / len(x) + _RIDGE * torch.eye(x.shape[1])
        heads.ridge[layer] = torch.linalg.solve(gram, x.T @ (2 - scores.float()) / len(x))
