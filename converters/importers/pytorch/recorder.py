"""Following a module's tensors as it runs, through PyTorch's hooks and function mode."""

import math
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import snntorch
import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from spikevox_neuro.converters.importers.pytorch.dataflow import (
    CONSTANT,
    Dataflow,
    Layer,
    LayoutError,
    Tags,
    Value,
)
from spikevox_neuro.converters.importers.pytorch.neurons import STATES, Neurons, check_supported
from spikevox_neuro.converters.importers.pytorch.operations import (
    COPIES,
    MOVES,
    UNSUPPORTED,
    Call,
    Traced,
)
from spikevox_neuro.errors import InputError

_READS = {"item", "tolist", "numpy", "__array__", "__float__", "__int__"}
_LIBRARIES = tuple(str(Path(file).parent) for file in (torch.__file__, __file__))


class Recorder(TorchFunctionMode):
    """What cannot be read is refused only once it reaches a neuron or the output."""

    def __init__(self, module: torch.nn.Module, samples: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.flow, self._dtype = Dataflow(samples), dtype
        self.neurons: list[Neurons] = []
        self.max_steps = math.inf
        self._tags = WeakIdKeyDictionary()
        self._owners: dict[Layer, Neurons] = {}
        self._running: list[tuple[str, torch.nn.Module]] = []
        self._paused = 0
        for path, part in module.named_modules():
            part.register_forward_pre_hook(partial(self._enter, path), with_kwargs=True)
            part.register_forward_hook(self._leave)

    def give(self, tensor: torch.Tensor, tags: Tags | InputError) -> None:
        self._tags[tensor] = tags if isinstance(tags, InputError) else tags.reshape(tensor.shape)

    def tags_of(self, tensor: Any) -> Tags | None:
        """None for a constant. It raises the reason why a tensor could not be followed."""
        tags = self._tags.get(tensor) if isinstance(tensor, torch.Tensor) else None
        if isinstance(tags, InputError):
            raise tags
        return None if tags is None or tags.max(initial=CONSTANT) == CONSTANT else tags

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        args, kwargs = mapped(self._cast, (args, kwargs or {}))
        if self._paused or not any(x in self._tags for x in tensors_in((args, kwargs))):
            return mapped(self._cast, func(*args, **kwargs))
        if name == "__bool__" or (name in _READS and not self.neurons):
            raise InputError(f"{self._place(name)} lets the input's values steer Python code.")
        before = args
        if name.endswith("_") and not any(x in self._tags for x in tensors_in(args[0])):
            # This constant may be about to change in place.
            before = mapped(torch.clone, args[0]), *args[1:]
        result = mapped(self._cast, func(*args, **kwargs))
        results = tensors_in(args[0] if name == "__setitem__" else result)
        if results and not (name.endswith("_like") or name.startswith("new_")):
            try:
                found: Any = self._followed(name.strip("_"), func, before, kwargs, results)
            except InputError as error:
                found = [error] * len(results)
            for tensor, tags in zip(results, found, strict=True):
                self.give(tensor, tags)
        return result

    def _cast(self, tensor: torch.Tensor) -> torch.Tensor:
        """snnTorch's spikes are float32 whatever the module is, and a forward may name a device."""
        return tensor.to("cpu", self._dtype if tensor.is_floating_point() else tensor.dtype)

    def _followed(
        self, name: str, func: Any, args: Any, kwargs: Any, results: list[torch.Tensor]
    ) -> list[Tags]:
        """The tags of a function's results."""
        traced, keywords = mapped(self._traced, (args, kwargs))
        with self._blaming(name):
            if name in COPIES and args[0] not in self._tags:  # it took only a type or a shape
                return [np.full(results[0].shape, CONSTANT)]
            if name in COPIES and torch.equal(args[0].flatten(), results[0].flatten()):
                return [self._all_tags(args[0]).numpy()]
            if name == "setitem" and not tensors_in(args[1]):
                tags, new = self._all_tags(args[0]), args[2]
                tags[args[1]] = self._all_tags(new) if torch.is_tensor(new) else CONSTANT
                return [tags.numpy()]
            if name in MOVES and args and not any(x in self._tags for x in tensors_in(args[1:])):
                # Tags may have other strides than their tensor, which `view` would mind.
                move = torch.Tensor.reshape if name == "view" else func
                moved = move(mapped(self._all_tags, args[0]), *args[1:], **kwargs)
                return [tags.numpy() for tags in tensors_in(moved)]
            if not any(isinstance(x, Traced) for x in (*traced, *keywords.values())):
                if any(self.tags_of(x) is not None for x in tensors_in((args, kwargs))):
                    raise InputError(UNSUPPORTED)
                return [np.full(result.shape, CONSTANT) for result in results]
            path, part = self._running[-1]
            call = Call(self.flow, path if _is_stock(part) else name, results[0].shape)
            try:
                return [call.reader(name)(*traced, **keywords)]
            except TypeError:
                raise InputError(f"{UNSUPPORTED} with these arguments") from None

    def _traced(self, tensor: torch.Tensor) -> Any:
        return tensor if (tags := self.tags_of(tensor)) is None else Traced(tags)

    def _all_tags(self, tensor: torch.Tensor) -> torch.Tensor:
        tags = self._tags.get(tensor)
        return torch.full(tensor.shape, CONSTANT) if tags is None else torch.from_numpy(tags)

    def _enter(self, path: str, part: torch.nn.Module, args: Any, kwargs: Any) -> None:
        self._running.append((path, part))
        if not isinstance(part, snntorch.SpikingNeuron):
            return
        self._paused += 1
        with self._blaming():
            check_supported(part)
        names = ["input_", *(name for name in STATES if hasattr(part, name))]
        given = dict(zip(names, args, strict=False)) | kwargs
        held = [getattr(part, name) if given.get(name) is None else given[name] for name in names]
        tags, *states = map(self.tags_of, held)
        with self._blaming():
            if tags is None:
                raise InputError("is given a drive that does not depend on the input")
            drive = self.flow.single(tags)
            if all(own is None for own in states) and not any(x.any() for x in held[1:]):
                self._active = self._new_neurons(path, part, tags.shape[1:], drive.layer.depth + 1)
            else:
                self._active = self._continued(part, names[1:], states)
        if (step := len(self._active.drives)) >= self.max_steps:
            raise LayoutError(f"{self._place()} runs for more steps than it was given.")
        self._active.drives.append(drive.seen_at(step))

    def _new_neurons(self, path: str, part: Any, shape: tuple[int, ...], depth: int) -> Neurons:
        name, size = path or type(part).__name__, math.prod(shape)
        layers = {kind: Layer(kind, name, size, depth=depth) for kind in STATES.values()}
        self.neurons.append(neurons := Neurons(part, name, shape, layers))
        self._owners |= dict.fromkeys(layers.values(), neurons)
        return neurons

    def _continued(self, part: Any, names: list[str], states: list[Tags | None]) -> Neurons:
        """The layer whose last step left these states."""
        values = [self.flow.single(tags) for tags in states if tags is not None]
        neurons = self._owners.get(values[-1].layer) if values else None
        if neurons and neurons.module is part:
            step = len(neurons.drives) - 1
            if values == [Value(neurons.layers[STATES[name]], step) for name in names]:
                return neurons
        raise InputError("is given a state that is neither 0 nor the one that its last step left")

    def _leave(self, part: Any, args: Any, result: Any) -> None:
        if isinstance(part, snntorch.SpikingNeuron):
            neurons, spikes = self._active, tensors_in(result)[0]
            step = len(neurons.spikes)
            neurons.spikes.append((spikes != 0).reshape(len(spikes), -1).numpy())
            neurons.peak = max(neurons.peak, float((part.mem / part.threshold).max()))
            for name, kind in STATES.items():
                if (state := spikes if name == "spk" else getattr(part, name, None)) is not None:
                    self.give(state, self.flow.tags(Value(neurons.layers[kind], step)))
            self._paused -= 1
            if hasattr(part, "recurrent") and not step:
                tags = self.tags_of(part.recurrent(spikes))
                neurons.recurrent = None if tags is None else self.flow.single(tags).layer
        self._running.pop()

    @contextmanager
    def _blaming(self, function: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # Once a neuron has had its input, the module was called in the right way.
            kind = InputError if self.neurons else type(error)
            raise kind(f"{self._place(function)} {error}.") from None

    def _place(self, function: str = "") -> str:
        path, part = self._running[-1]
        kind = type(part).__name__
        if path and (_is_stock(part) or not function):
            return f"Layer {path} ({kind})"
        frames = (f for f in traceback.extract_stack()[::-1] if not _is_library(f.filename))
        frame = next(frames)
        where = f"{path or kind}, {Path(frame.filename).name} line {frame.lineno}"
        return f"The call of {function.strip('_') or kind} in {where},"


def mapped(change: Any, tree: Any) -> Any:
    """Tuples, lists and dicts with each tensor in them changed."""
    if isinstance(tree, torch.Tensor):
        return change(tree)
    if type(tree) is dict:
        return {key: mapped(change, own) for key, own in tree.items()}
    return type(tree)(mapped(change, own) for own in tree) if type(tree) in (tuple, list) else tree


def tensors_in(tree: Any) -> list[torch.Tensor]:
    if isinstance(tree, dict | list | tuple):
        parts = tree.values() if isinstance(tree, dict) else tree
        return [tensor for part in parts for tensor in tensors_in(part)]
    return [tree] if isinstance(tree, torch.Tensor) else []


def _is_stock(part: torch.nn.Module) -> bool:
    return type(part).__module__.startswith(("torch.", "snntorch."))


def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or Path(file).name == "contextlib.py"
