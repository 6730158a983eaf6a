"""Layers that the float models share. Tensors are [batch, time, channel]."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

State = dict[nn.Module, Any]
"""What each layer carries from one call to the next. An empty dict is a fresh state."""


class BlockStack(nn.Module):
    """Ids or features to logits through a stack of blocks; the state is updated in place."""

    emb: nn.Module
    blocks: nn.ModuleList
    ln_out: nn.Module
    head: nn.Linear

    def embed(self, given: Tensor) -> Tensor:
        x: Tensor = self.emb(given)
        return x

    def read_out(self, x: Tensor, state: State) -> Tensor:
        logits: Tensor = self.head(self.ln_out(x))
        return logits

    def forward(self, given: Tensor, state: State | None = None) -> Tensor:
        """Ids are [batch, time], or have a last axis of one channel."""
        state = {} if state is None else state
        tokens = isinstance(self.emb, nn.Embedding)
        given = given.flatten(1).long() if tokens else given.float()
        x = self.embed(given)
        for block in self.blocks:
            x = block(x, given, state)  # a block may route by token
        return self.read_out(x, state)


class Tap(nn.Identity):
    """Gives a name to a value that no other module returns, so that a hook can read it."""


class StraightThrough(torch.autograd.Function):
    """A rounding that the gradient passes unchanged."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rounded: Callable[[Tensor], Tensor]) -> Tensor:
        return rounded(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0], None


class TokenShift(nn.Module):
    """y[t] = x[t − 1], with x[−1] = 0."""

    def forward(self, x: Tensor, state: State) -> Tensor:
        before = state[self] if self in state else torch.zeros_like(x[:, :1])
        state[self] = x[:, -1:]
        return torch.cat([before, x[:, :-1]], dim=1)


class WKVLayer(nn.Module):
    """RWKV's weighted average of past values.

    The state is the average so far and the logarithm of its total weight. Each step moves the
    average towards v by that token's share of the weight, so nothing can overflow.
    """

    def forward(self, k: Tensor, v: Tensor, decay: Tensor, first: Tensor, state: State) -> Tensor:
        k, v = k.float(), v.float()
        if self not in state:
            state[self] = torch.zeros_like(v[:, 0]), torch.full_like(k[:, 0], -1e30)
        average, exponent = state[self]
        fade = decay.exp()
        averages, exponents = [], []
        for k_t, v_t in zip(k.unbind(1), v.unbind(1), strict=True):
            averages.append(average)
            exponents.append(exponent)
            faded = exponent - fade
            average = torch.lerp(average, v_t, torch.sigmoid(k_t - faded))
            exponent = torch.logaddexp(faded, k_t)
        state[self] = average, exponent
        share = torch.sigmoid(k + first - torch.stack(exponents, dim=1))
        return torch.lerp(torch.stack(averages, dim=1), v, share)


def starting_decay(width: int) -> nn.Parameter:
    """Log decay rates that give the channels memories from one token to about a hundred."""
    return nn.Parameter(torch.linspace(-4.5, 1.5, width))


def starting_mix(width: int) -> Tensor:
    """Each channel's share of the current token against the one before."""
    return torch.rand(width).sqrt()
