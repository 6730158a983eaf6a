"""The feed-forward networks DNN-0L, 1L and 2L. Many of one shape train as one batch."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from spikevox_neuro.apps.screening.folds import Flags, class_weights
from spikevox_neuro.apps.screening.model import LayerWeights
from spikevox_neuro.apps.screening.pitch import Floats

DEPTHS = {"DNN-0L": 0, "DNN-1L": 1, "DNN-2L": 2}

_UNITS, _EPOCHS = 128, 50
_LEARNING_RATES = 0.05, 0.005, 0.002


class DnnBatch(nn.Module):
    """`count` independent networks. With two hidden layers, each has batch normalisation."""

    def __init__(self, depth: int, inputs: int, count: int = 1, seed: int = 0) -> None:
        super().__init__()
        random, widths = torch.Generator().manual_seed(seed), [inputs, *[_UNITS] * depth, 2]
        self.weights = nn.ParameterList(
            (2 * torch.rand(count, a, b, generator=random) - 1) * (a**-0.5 if b > 2 else 0.01)
            for a, b in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.zeros(count, 1, width) for width in widths[1:])
        normed = range(depth if depth == 2 else 0)
        self.gains = nn.ParameterList(torch.ones(count, 1, _UNITS) for _ in normed)
        self.shifts = nn.ParameterList(torch.zeros(count, 1, _UNITS) for _ in normed)

    @property
    def size(self) -> int:
        """One network's trainable parameters."""
        return sum(values[0].numel() for values in self.parameters())

    @property
    def macs(self) -> int:
        """Of one decision. Batch normalisation folds into the weights."""
        return sum(matrix[0].numel() for matrix in self.weights)

    def forward(self, x: Tensor) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """Logits of the training batch, and the layers with batch normalisation folded in."""
        layers = []
        for index, (matrix, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, x.relu() if index else x, matrix)
            if index < len(self.gains):
                mean = x.mean(dim=1, keepdim=True)
                x = x - mean
                gain = self.gains[index] * (x.square().mean(dim=1, keepdim=True) + 1e-5).rsqrt()
                x = torch.addcmul(self.shifts[index], x, gain)
                with torch.no_grad():
                    matrix, bias = matrix * gain, (bias - mean) * gain + self.shifts[index]
            layers.append((matrix.detach(), bias.detach()))
        return x, layers


def train(
    depth: int, z: Floats, y: Flags, training: Flags, validation: Flags, seed: int
) -> list[list[LayerWeights]]:
    """A network for each of `z` [network, speaker, input], at its lowest validation loss."""
    networks, x = DnnBatch(depth, z.shape[2], len(z), seed), torch.tensor(z, dtype=torch.float32)
    optimiser = torch.optim.Adam(networks.parameters(), _LEARNING_RATES[depth], fused=True)
    x_train, x_valid = x[:, torch.tensor(training)], x[:, torch.tensor(validation)]
    lowest, kept = torch.full([len(z)], torch.inf), list[tuple[Tensor, Tensor]]()
    for _ in range(_EPOCHS):
        logits, layers = networks(x_train)
        kept = kept or [(matrix.clone(), bias.clone()) for matrix, bias in layers]
        checked = x_valid
        for index, (matrix, bias) in enumerate(layers):
            checked = torch.baddbmm(bias, checked.relu() if index else checked, matrix)
        losses = loss(checked, y, validation)
        better, lowest = losses < lowest, torch.minimum(losses, lowest)
        for (matrix, bias), (new_matrix, new_bias) in zip(kept, layers, strict=True):
            matrix[better], bias[better] = new_matrix[better], new_bias[better]
        optimiser.zero_grad()
        loss(logits, y, training).sum().backward()
        optimiser.step()
    return [[(m[i].numpy().T, b[i, 0].numpy()) for m, b in kept] for i in range(len(z))]


def loss(logits: Tensor, y: Flags, rows: Flags) -> Tensor:
    """Class-balanced cross-entropy over the speakers of `rows`."""
    against = (logits[..., 0] - logits[..., 1]) * torch.tensor(np.where(y[rows], 1, -1))
    return nn.functional.softplus(against) @ torch.tensor(class_weights(y, rows)[rows]).float()
