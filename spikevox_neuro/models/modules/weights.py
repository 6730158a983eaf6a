"""Putting weights into a module, and taking them out."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.modules.layers import BlockStack


class _Uninitialised(TorchFunctionMode):
    """Skips filling weights that are about to be replaced. The meta device takes 3 s to import."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", "") == "torch.nn.init" or func is torch.Tensor.mul_:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


def with_weights(make: Callable[[], BlockStack], weights: Mapping[str, Floats]) -> BlockStack:
    with _Uninitialised(), torch.random.fork_rng(devices=[]):
        model = make()
    shapes = {name: tuple(value.shape) for name, value in model.state_dict().items()}
    for name in sorted(shapes.keys() ^ weights.keys()):
        problem = "lack" if name in shapes else "have an unknown tensor,"
        raise InputError(f"The weights {problem} {name}.")
    tensors = {name: torch.from_numpy(weights[name]) for name in shapes}
    for name, shape in shapes.items():
        if tuple(tensors[name].shape) != shape:
            raise InputError(f"{name} has shape {tuple(tensors[name].shape)}; expected {shape}.")
    model.load_state_dict(tensors, assign=True)
    return model.eval().requires_grad_(False)


def weights_of(model: BlockStack) -> dict[str, NDArray[np.float32]]:
    return {name: value.cpu().numpy() for name, value in model.state_dict().items()}


def find_device(name: str) -> torch.device:
    """The torch device `name`, if this machine has it."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"Device {name} is not available: {reason}.") from None
