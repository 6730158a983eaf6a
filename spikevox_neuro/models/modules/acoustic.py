"""Acoustic models: from filter-bank spikes to phone logits, through filters over time."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from spikevox_neuro.models.modules import BITWISE_PEAK, BITWISE_SCALE
from spikevox_neuro.models.modules.layers import BlockStack, State, StraightThrough, Tap, TokenShift


class AcousticNetwork(BlockStack):
    """Without `spiking` it is the dense baseline: no value is rounded or clipped."""

    def __init__(
        self,
        features: int,
        logits: int,
        width: int,
        layers: int,
        hidden: int,
        taps: int,
        *,
        spiking: bool,
    ) -> None:
        super().__init__()

        def neuron(signed: bool) -> nn.Module:
            return BitwiseNeuron(signed) if spiking else Tap() if signed else nn.ReLU()

        self.emb = nn.Linear(features, width)
        self.blocks = nn.ModuleList(FilterBlock(width, hidden, taps, neuron) for _ in range(layers))
        self.ln_out = nn.LayerNorm(width, elementwise_affine=False)
        self.head_gain, self.head_in = TimeFilter(width, 1), neuron(True)
        self.head = nn.Linear(width, logits)

    def read_out(self, x: Tensor, state: State) -> Tensor:
        logits: Tensor = self.head(self.head_in(self.head_gain(self.ln_out(x), state)))
        return logits


class FilterBlock(nn.Module):
    """y[t] = x[t − 1] + down(spikes(up(spikes(filter(norm(x))[t])))).

    The residual is one step late, so the filter looks one step ahead of it.
    """

    def __init__(
        self, width: int, hidden: int, taps: int, neuron: Callable[[bool], nn.Module]
    ) -> None:
        super().__init__()
        self.ln, self.filter = (
            nn.LayerNorm(width, elementwise_affine=False),
            TimeFilter(width, taps),
        )
        self.up_in, self.up = neuron(True), nn.Linear(width, hidden)
        self.down_in, self.down = neuron(False), nn.Linear(hidden, width)
        self.late, self.sum = TokenShift(), Tap()

    def forward(self, x: Tensor, given: Tensor, state: State) -> Tensor:
        spikes = self.down_in(self.up(self.up_in(self.filter(self.ln(x), state))))
        y: Tensor = self.sum(self.late(x, state) + self.down(spikes))
        return y


class BitwiseNeuron(nn.Module):
    """Its drive, rounded, is sent as one spike for each set bit. The gradient passes unchanged."""

    def __init__(self, signed: bool) -> None:
        super().__init__()
        self.high = BITWISE_PEAK * BITWISE_SCALE
        self.low = -self.high * signed

    def forward(self, drive: Tensor) -> Tensor:
        held = functional.hardtanh(drive, self.low, self.high)
        sent: Tensor = StraightThrough.apply(held, self._rounded)
        return sent

    def _rounded(self, drive: Tensor) -> Tensor:
        return (drive / BITWISE_SCALE).round_().mul_(BITWISE_SCALE)


class TimeFilter(nn.Module):
    """y[t] = bias + Σ gains[0, k] · x[t − taps + 1 + k], in each channel."""

    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        gains = 0.35 * torch.randn(1, taps, width) * (taps > 1)
        gains[0, max(0, taps - 2)] += 0.6 if taps > 1 else 1.5
        self.gains, self.bias = nn.Parameter(gains), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor, state: State) -> Tensor:
        _, taps, width = self.gains.shape
        if taps == 1:
            return self.bias.addcmul(self.gains, x)
        before = state[self] if self in state else x.new_zeros(len(x), taps - 1, width)
        x = torch.cat([before, x], 1)
        state[self] = x[:, 1 - taps :]
        image, kernel = x[:, None].permute(0, 3, 1, 2), self.gains.permute(2, 0, 1)[:, None]
        return functional.conv2d(image, kernel, self.bias, groups=width)[:, :, 0].mT
