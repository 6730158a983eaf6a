"""A copy of a module to run, so that the user's own stays as it was."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import snntorch
import torch
from torch.overrides import TorchFunctionMode

from spikevox_neuro.converters.importers.pytorch.neurons import KINDS, TIE
from spikevox_neuro.errors import InputError


@contextmanager
def fresh_copy(module: torch.nn.Module, exact: bool) -> Iterator[torch.nn.Module]:
    """On the CPU, in evaluation mode, with its neurons at rest.

    If `exact`, it is in float64 and breaks ties with the threshold as the float network does.
    """
    try:
        with _Detaching():
            own = copy.deepcopy(module).cpu().eval()
    except Exception as error:  # a module may hold anything
        raise InputError(f"{type(module).__name__} cannot be copied: {error}") from error
    neurons = [part for part in own.modules() if isinstance(part, KINDS)]
    for part in neurons:
        part.reset_mem()
        if exact:
            vars(part)["spike_grad"] = partial(_past_a_tie, part, part.spike_grad)
    with ExitStack() as stack, torch.no_grad():
        # `utils.reset`, which a forward may call, resets every neuron in these lists.
        for kind in snntorch.SpikingNeuron, *KINDS:
            if "instances" in vars(kind):
                stack.callback(setattr, kind, "instances", kind.instances)
                kind.instances = list(neurons)
        yield own.double() if exact else own


def _past_a_tie(neuron: Any, fire: Callable[[Any], Any], excess: torch.Tensor) -> Any:
    return fire(excess - TIE * neuron.threshold.nan_to_num())


class _Detaching(TorchFunctionMode):
    """After training, hidden states are part of a graph, which `deepcopy` refuses."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__:
            return args[0].detach().cpu().clone()
        return func(*args, **kwargs or {})
