"""Spiking RWKV in which every projection, the head too, reads sparse signed spike counts.

The residual stream carries membrane values and never meets a weight. Element-wise work is
folded away where it can be: the norms have no gain, and one multiply-add per channel is token
shift, gain and threshold at once.

A spike costs one AC per target, so a wide channel mix could afford very few spikes. Its weights
are therefore split into experts, and each token's spikes are routed to that token's expert.
"""

import torch
from torch import Tensor, nn

from spikevox_neuro.models.modules import GRADED_SCALE, GRADED_THRESHOLD, MAX_COUNT
from spikevox_neuro.models.modules.experts import ExpertLinear, Router
from spikevox_neuro.models.modules.layers import (
    BlockStack,
    State,
    StraightThrough,
    Tap,
    TokenShift,
    WKVLayer,
    starting_decay,
    starting_mix,
)


class SpikeDrivenLM(BlockStack):
    def __init__(
        self,
        vocabulary: int,
        width: int,
        layers: int,
        hidden: int,
        experts: int = 1,
        *,
        graded: bool = False,
    ) -> None:
        super().__init__()
        self.emb = nn.Embedding(vocabulary, width)
        self.blocks = nn.ModuleList(
            SpikingBlock(vocabulary, width, hidden, experts) for _ in range(layers)
        )
        self.ln_out = _norm(width)
        self.head_in = GainNeuron(width, fan_out=vocabulary)
        self.head = nn.Linear(width, vocabulary)
        for neuron in self.modules():
            if isinstance(neuron, SpikeCount):
                neuron.graded = graded

    def read_out(self, x: Tensor, state: State) -> Tensor:
        logits: Tensor = self.head(self.head_in(self.ln_out(x)))
        return logits


class SpikingBlock(nn.Module):
    def __init__(self, vocabulary: int, width: int, hidden: int, experts: int) -> None:
        super().__init__()
        self.ln1, self.ln2 = _norm(width), _norm(width)
        self.att, self.ffn = (
            SpikingTimeMix(width),
            SpikingChannelMix(vocabulary, width, hidden, experts),
        )
        self.sum1, self.sum2 = Tap(), Tap()

    def forward(self, x: Tensor, given: Tensor, state: State) -> Tensor:
        x = self.sum1(x + self.att(self.ln1(x), state))
        out: Tensor = self.sum2(x + self.ffn(self.ln2(x), given, state))
        return out


class SpikingTimeMix(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.time_decay = starting_decay(d)
        self.time_first = nn.Parameter(torch.full((d,), -0.5))
        self.mix_k, self.mix_v, self.mix_r = MixNeuron(d, d), MixNeuron(d, d), MixNeuron(d, d)
        self.key, self.value, self.receptance = nn.Linear(d, d), nn.Linear(d, d), nn.Linear(d, d)
        self.output_in = GainNeuron(d, fan_out=d, gain=2.0)
        self.output = nn.Linear(d, d)
        self.shift, self.wkv, self.gate, self.gated = TokenShift(), WKVLayer(), nn.Sigmoid(), Tap()

    def forward(self, h: Tensor, state: State) -> Tensor:
        before = self.shift(h, state)
        k = self.key(self.mix_k(h, before))
        v = self.value(self.mix_v(h, before))
        r = self.receptance(self.mix_r(h, before))
        wkv = self.wkv(k, v, self.time_decay, self.time_first, state)
        y: Tensor = self.output(self.output_in(self.gated(self.gate(r) * wkv)))
        return y


class SpikingChannelMix(nn.Module):
    def __init__(self, vocabulary: int, d: int, hidden: int, experts: int) -> None:
        super().__init__()
        self.bank = Router(vocabulary, experts) if experts > 1 else None
        self.shift, self.mix_k = TokenShift(), MixNeuron(d, hidden)
        self.key = ExpertLinear(d, hidden, experts)
        self.value_in = SpikeCount(fan_out=d, low=0)
        self.value = ExpertLinear(hidden, d, experts)

    def forward(self, h: Tensor, given: Tensor, state: State) -> Tensor:
        expert = self.bank(given) if self.bank else None
        spikes = self.value_in(self.key(self.mix_k(h, self.shift(h, state)), expert))
        y: Tensor = self.value(spikes, expert)
        return y


class MixNeuron(nn.Module):
    """count(now · h[t] + before · h[t − 1] + bias)."""

    def __init__(self, width: int, fan_out: int) -> None:
        super().__init__()
        mix = starting_mix(width)
        self.now, self.before = nn.Parameter(mix), nn.Parameter(1 - mix)
        self.bias = nn.Parameter(torch.zeros(width))
        self.count = SpikeCount(fan_out)

    def forward(self, h: Tensor, before: Tensor) -> Tensor:
        n: Tensor = self.count(self.bias.addcmul(self.now, h).addcmul(self.before, before))
        return n


class GainNeuron(nn.Module):
    """count(gain · x + bias)."""

    def __init__(self, width: int, fan_out: int, gain: float = 1.0) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.full((width,), gain))
        self.bias = nn.Parameter(torch.zeros(width))
        self.count = SpikeCount(fan_out)

    def forward(self, x: Tensor) -> Tensor:
        n: Tensor = self.count(self.bias.addcmul(self.gain, x))
        return n


class SpikeCount(nn.Module):
    """A neuron that sends its drive, rounded, as that many spikes to `fan_out` synapses each.

    If it is `graded`, it sends one spike that carries the drive at a finer scale.
    """

    graded = False

    def __init__(self, fan_out: int, low: int = -MAX_COUNT) -> None:
        super().__init__()
        self.fan_out, self.low = fan_out, low

    def forward(self, drive: Tensor) -> Tensor:
        held = nn.functional.hardtanh(drive, self.low, MAX_COUNT)
        n: Tensor = StraightThrough.apply(held, self._payload if self.graded else torch.round)
        return n

    def _payload(self, drive: Tensor) -> Tensor:
        payload = (drive / GRADED_SCALE).round_().mul_(GRADED_SCALE)
        silent = GRADED_THRESHOLD - GRADED_SCALE
        return nn.functional.hardshrink(payload, silent) if self.low else payload


def _norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, elementwise_affine=False)
