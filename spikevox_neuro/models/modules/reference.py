"""A PyTorch module as the float reference of its model."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from spikevox_neuro.converters.lowering.taps import tap_names, tapping
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.models.config import Memory, Reference
from spikevox_neuro.models.modules.layers import State
from spikevox_neuro.models.modules.weights import find_device


class TorchReference(Reference):
    def __init__(self, module: nn.Module, inputs: Collection[str], device: str) -> None:
        self._device = find_device(device)
        self._module = module.to(self._device)
        self.outputs, self.readable = ["logits"], ["logits", *inputs, *tap_names(module)]

    @torch.inference_mode()
    def run(self, inputs: Values, memories: Sequence[Memory], read: Collection[str]) -> Values:
        values = {n: torch.from_numpy(x).float().to(self._device) for n, x in inputs.items()}
        (given,) = values.values()
        state: State = memories[0]
        if len(memories) > 1:
            state = {layer: _joined([own[layer] for own in memories]) for layer in state}
        with tapping(self._module, {*read} - {"logits", *inputs}, values.__setitem__):
            values["logits"] = self._module(given, state)
        if len(memories) > 1:
            for own, *rows in zip(memories, *map(_rows, state.values()), strict=True):
                own.update(zip(state, rows, strict=True))
        return {name: values[name].cpu().numpy() for name in read}


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], Tensor):
        return torch.cat(parts)
    return tuple(torch.cat(part) for part in zip(*parts, strict=True))


def _rows(held: Any) -> Iterable[Any]:
    if isinstance(held, Tensor):
        return torch.split(held, 1)
    return zip(*(part.split(1) for part in held), strict=True)
