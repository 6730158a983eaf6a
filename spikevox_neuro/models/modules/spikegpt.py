"""SpikeGPT as released: RWKV-4 with a LIF neuron after each half-block.

Parameter names are the authors', so their checkpoints load as they are.
"""

import snntorch
import torch
from snntorch import surrogate
from torch import Tensor, nn

from spikevox_neuro.models.modules.layers import (
    BlockStack,
    State,
    Tap,
    TokenShift,
    WKVLayer,
    starting_decay,
    starting_mix,
)


class SpikeGPT(BlockStack):
    def __init__(
        self,
        vocabulary: int,
        width: int,
        layers: int,
        hidden: int,
        spiking: bool,
        binary_embedding: bool,
        halve_every: int | None,
        ffn_pre: bool,
        attention_width: int | None = None,
        norm_eps: float = 1e-5,
    ) -> None:
        def halves(index: int) -> bool:
            return halve_every is not None and (index + 1) % halve_every == 0

        super().__init__()
        self.binary_embedding = binary_embedding
        self.emb = nn.Embedding(vocabulary, width)
        sizes = width, attention_width or width, hidden
        self.blocks = nn.ModuleList(
            Block(*sizes, spiking, n == 0, ffn_pre, halves(n), norm_eps) for n in range(layers)
        )
        self.ln_out = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary, bias=False)

    def embed(self, given: Tensor) -> Tensor:
        x: Tensor = self.emb(given)
        return at_least_zero(x) if self.binary_embedding else x


class Block(nn.Module):
    def __init__(
        self,
        width: int,
        attention: int,
        hidden: int,
        spiking: bool,
        first: bool,
        ffn_pre: bool,
        halves: bool,
        eps: float,
    ) -> None:
        super().__init__()
        self.ln0 = nn.LayerNorm(width, eps) if first else None
        self.ln1, self.ln2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.ffnPre = ChannelMix(width, hidden, spiking) if ffn_pre and first else None
        self.att = TimeMix(width, attention, spiking) if self.ffnPre is None else None
        self.ffn = ChannelMix(width, hidden, spiking)
        self.lif1 = LIFLayer() if spiking else None
        self.lif2 = LIFLayer() if spiking else None
        self.sum1, self.sum2 = Tap(), Tap()
        self.halves = halves

    def forward(self, x: Tensor, given: Tensor, state: State) -> Tensor:
        if self.ln0 is not None:
            x = self.ln0(x)
        first = self.att or self.ffnPre
        assert first is not None
        y = first(self.ln1(x), state)
        x = self.sum1(x + (self.lif1(y, state) if self.lif1 else y))
        y = self.ffn(self.ln2(x), state)
        out: Tensor = self.sum2(x + (self.lif2(y, state) if self.lif2 else y))
        return out / 2 if self.halves else out


class TimeMix(nn.Module):
    def __init__(self, d: int, inner: int, spiking: bool) -> None:
        super().__init__()
        self.time_decay = starting_decay(inner)
        self.time_first = nn.Parameter(torch.full((inner,), -0.5))
        self.time_mix_k, self.time_mix_v, self.time_mix_r = _mix(d), _mix(d), _mix(d)
        self.key = nn.Linear(d, inner, bias=False)
        self.value = _strong_linear(d, inner, spiking)
        self.receptance = nn.Linear(d, inner, bias=False)
        self.output = _strong_linear(inner, d, spiking)
        self.shift, self.wkv, self.gate = TokenShift(), WKVLayer(), nn.Sigmoid()
        self.mix_k, self.mix_v, self.mix_r, self.gated = Tap(), Tap(), Tap(), Tap()

    def forward(self, h: Tensor, state: State) -> Tensor:
        before = self.shift(h, state)
        k = self.key(self.mix_k(torch.lerp(before, h, self.time_mix_k)))
        v = self.value(self.mix_v(torch.lerp(before, h, self.time_mix_v)))
        r = self.receptance(self.mix_r(torch.lerp(before, h, self.time_mix_r)))
        wkv = self.wkv(k, v, self.time_decay, self.time_first, state)
        y: Tensor = self.output(self.gated(self.gate(r) * wkv))
        return y


class ChannelMix(nn.Module):
    def __init__(self, d: int, hidden: int, spiking: bool) -> None:
        super().__init__()
        self.time_mix_k, self.time_mix_r = _mix(d), _mix(d)
        self.key = _strong_linear(d, hidden, spiking)
        self.value = _strong_linear(hidden, d, spiking)
        self.receptance = nn.Linear(d, d, bias=False)
        self.shift, self.relu, self.gate = TokenShift(), nn.ReLU(), nn.Sigmoid()
        self.mix_k, self.mix_r, self.square, self.gated = Tap(), Tap(), Tap(), Tap()

    def forward(self, h: Tensor, state: State) -> Tensor:
        before = self.shift(h, state)
        k = self.relu(self.key(self.mix_k(torch.lerp(before, h, self.time_mix_k))))
        r = self.receptance(self.mix_r(torch.lerp(before, h, self.time_mix_r)))
        y: Tensor = self.gated(self.gate(r) * self.value(self.square(k * k)))
        return y


class LIFLayer(nn.Module):
    """v += (input − v) / 2; fires at v ≥ 1 and resets to 0. One step is one token."""

    def __init__(self) -> None:
        super().__init__()
        self.neuron = snntorch.Leaky(beta=0.5, spike_grad=at_least_zero, reset_mechanism="zero")
        # Its constants are in no checkpoint.
        self.neuron._non_persistent_buffers_set.update(self.neuron._buffers)
        # snnTorch lists every neuron ever made, which would keep discarded models alive.
        snntorch.SpikingNeuron.instances.remove(self.neuron)
        self.membrane = Tap()

    def forward(self, x: Tensor, state: State) -> Tensor:
        v = state[self] if self in state else torch.zeros_like(x[:, 0], dtype=torch.float32)
        spikes, membranes = [], []
        for current in (x.float() / 2).unbind(1):
            spike, v = self.neuron(current, v)
            spikes.append(spike)
            membranes.append(v)
        state[self] = v
        fired = torch.stack(spikes, dim=1)
        self.membrane(torch.stack(membranes, dim=1).detach() * (1 - fired.detach()))
        return fired


def at_least_zero(x: Tensor) -> Tensor:
    """1 where x ≥ 0, with the arctan surrogate gradient. snnTorch's own step tests x > 0."""
    step: Tensor = 1 - surrogate.atan(alpha=2.0)(-x)
    return step


def _mix(width: int) -> nn.Parameter:
    return nn.Parameter(starting_mix(width).view(1, 1, width))


def _strong_linear(inputs: int, outputs: int, spiking: bool) -> nn.Linear:
    """A projection that starts strong enough to bring the neurons behind it to threshold."""
    layer = nn.Linear(inputs, outputs, bias=False)
    if spiking:
        layer.weight.data.mul_(3)
    return layer
