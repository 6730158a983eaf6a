"""The CNN-BiLSTM that the small networks are compared with."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.screening.dnn import loss
from spikevox_neuro.apps.screening.folds import Flags

NAME = "CNN-BiLSTM"
CHUNK = 200
"""Frames that it reads at once."""

_FILTERS, _KERNEL, _POOL, _UNITS, _LAYERS = 30, 20, 18, 150, 3
_EPOCHS, _RATE, _BATCH, _MAX_CHUNKS = 20, 1e-3, 48, 8


class CnnBiLstm(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(inputs, _FILTERS, _KERNEL)
        self.lstm = nn.LSTM(_FILTERS, _UNITS, _LAYERS, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * _UNITS, 2)
        # PyTorch gives each gate two biases where the equations have one.
        for name, values in self.lstm.named_parameters():
            if name.startswith("bias_hh"):
                values.requires_grad_(False).zero_()

    @property
    def size(self) -> int:
        return sum(values.numel() for values in self.parameters() if values.requires_grad)

    @property
    def macs(self) -> int:
        """Of one chunk."""
        positions = CHUNK - _KERNEL + 1
        recurrent = sum(values.numel() for values in self.lstm.parameters() if values.ndim == 2)
        filters = self.convolution.weight.numel()
        return positions * filters + positions // _POOL * recurrent + self.head.weight.numel()

    def forward(self, chunks: Tensor) -> Tensor:
        pooled = nn.functional.max_pool1d(self.convolution(chunks.mT).relu(), _POOL)
        _, (last, _) = self.lstm(pooled.mT)
        logits: Tensor = self.head(torch.cat([last[-2], last[-1]], dim=1))
        return logits


def train_and_predict(
    frames: Sequence[Frames], y: Flags, training: Flags, validation: Flags, seed: int
) -> Flags:
    """Train on one random chunk per speaker and epoch, and predict the test speakers."""
    seen = np.concatenate([frames[row] for row in np.flatnonzero(training).tolist()])
    mean, spread = seen.mean(axis=0), seen.std(axis=0) + 1e-6
    x = [
        torch.tensor((np.resize(f, (max(len(f), CHUNK), len(mean))) - mean) / spread)
        for f in frames
    ]
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = CnnBiLstm(len(mean))
    random = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(
        [p for p in model.parameters() if p.requires_grad], _RATE, fused=True
    )
    lowest, test, predicted = np.inf, ~(training | validation), np.zeros(len(y), bool)
    for epoch in range(1, _EPOCHS + 1):
        rows = random.permutation(np.flatnonzero(training))
        rows = rows[np.argsort(y[rows], kind="stable")]  # so that every batch has both labels
        batches = min(-(-len(rows) // _BATCH), y[rows].sum(), (~y[rows]).sum())
        for batch in (np.sort(rows[first::batches]) for first in range(batches)):
            starts = [random.integers(len(x[row]) - CHUNK + 1) for row in batch]
            chunks = [x[row][at : at + CHUNK] for row, at in zip(batch, starts, strict=True)]
            optimiser.zero_grad()
            loss(model(torch.stack(chunks)), y, np.isin(np.arange(len(y)), batch)).backward()
            optimiser.step()
        if (
            epoch % 2 == 0
            and (now := loss(_mean_logits(model, x, validation), y, validation)) < lowest
        ):
            lowest, predicted[test] = float(now), _mean_logits(model, x, test).argmax(dim=1).numpy()
    return predicted


@torch.no_grad()
def _mean_logits(model: CnnBiLstm, x: Sequence[Tensor], rows: Flags) -> Tensor:
    """Each speaker's logits, averaged over chunks spread through their speech."""
    chunks = []
    for row in np.flatnonzero(rows).tolist():
        count = min(_MAX_CHUNKS, len(x[row]) // CHUNK)
        starts = np.linspace(0, len(x[row]) - CHUNK, count).astype(int)
        chunks.append(torch.stack([x[row][at : at + CHUNK] for at in starts]))
    logits = model(torch.cat(chunks)).split([len(own) for own in chunks])
    return torch.stack([own.mean(dim=0) for own in logits])
