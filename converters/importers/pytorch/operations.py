"""What PyTorch's functions do to tags. Each method has the signature of the function it reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.importers.pytorch.dataflow import Dataflow, Kind, Tags
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.windows import Window

MOVES = frozenset({
    "cat", "chunk", "concat", "expand", "flatten", "getitem", "moveaxis", "movedim", "narrow",
    "permute", "repeat", "reshape", "select", "split", "squeeze", "stack", "swapaxes", "t",
    "transpose", "unbind", "unflatten", "unsqueeze", "view",
})  # fmt: skip
"""They only rearrange values, so they are applied to the tags as well."""

COPIES = frozenset({
    "alpha_dropout", "clone", "contiguous", "cpu", "cuda", "data", "detach", "double", "dropout",
    "dropout1d", "dropout2d", "float", "requires_grad", "reshape_as", "to", "type", "type_as",
    "view_as",
})  # fmt: skip
"""They are passed over where they change no value."""

UNSUPPORTED = "has no integer op"


@dataclass(frozen=True)
class Traced:
    """An argument that depends on the input."""

    tags: Tags


def reals(constant: Any) -> Reals:
    if isinstance(constant, Traced):
        raise InputError("multiplies by values that depend on the input")
    if isinstance(constant, torch.Tensor):
        return np.array(constant.detach().double().numpy())
    return np.asarray(0 if constant is None else constant, float)


class Call:
    """One call of a function, which gave a tensor of `shape`. Its methods give that one's tags."""

    def __init__(self, flow: Dataflow, name: str, shape: Sequence[int]) -> None:
        self._flow, self._name, self._shape = flow, name, tuple(shape)

    def reader(self, function: str) -> Callable[..., Tags]:
        readers: dict[str, Callable[..., Tags]] = {
            "linear": self._linear,
            "batch_norm": self._batch_norm,
            "matmul": lambda x, other: self._linear(x, reals(other).T),
            "neg": lambda x: self._weighted((x, -1)),
            "sub": lambda x, other, alpha=1: self._weighted((x, 1), (other, -alpha)),
            "rsub": lambda x, other: self._weighted((x, -1), (other, 1)),
            "sum": self._total,
            "mean": partial(self._total, mean=True),
            **dict.fromkeys(("add", "radd", "iadd"), self._add),
            **dict.fromkeys(("mul", "rmul", "imul"), self._multiply),
            **dict.fromkeys(("div", "truediv", "itruediv"), self._divide),
        }
        for axes in 1, 2:
            readers |= {
                f"conv{axes}d": partial(self._convolution, axes),
                f"max_pool{axes}d": partial(self._max_pool, axes),
                f"avg_pool{axes}d": partial(self._average_pool, axes),
                f"adaptive_max_pool{axes}d": partial(self._adaptive_pool, axes, "max"),
                f"adaptive_avg_pool{axes}d": partial(self._adaptive_pool, axes, "mean"),
            }
        if function not in readers:
            raise InputError(UNSUPPORTED)
        return readers[function]

    def _linear(self, input: Traced, weight: Any, bias: Any = None) -> Tags:
        return self._by_row("dense", input, 1, weight=reals(weight), bias=reals(bias))

    def _convolution(
        self,
        axes: int,
        input: Traced,
        weight: Any,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> Tags:
        constants = {"weight": reals(weight), "bias": reals(bias), "groups": groups}
        window = self._window(axes, input, weight.shape[2:], stride, padding, dilation)
        return self._by_row("convolution", input, axes + 1, window=window, **constants)

    def _max_pool(
        self,
        axes: int,
        input: Traced,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tags:
        window = self._window(axes, input, kernel_size, stride or kernel_size, padding, dilation)
        return self._by_row("pooling", input, axes + 1, window=window, pool="max")

    def _average_pool(
        self,
        axes: int,
        input: Traced,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tags:
        if np.any(padding) and not count_include_pad:
            raise InputError("has count_include_pad=False, which has no integer op")
        window = self._window(axes, input, kernel_size, stride or kernel_size, padding)
        pool = "sum" if divisor_override else "mean"
        pooled = self._by_row("pooling", input, axes + 1, window=window, pool=pool)
        return self._divide(Traced(pooled), divisor_override or 1)

    def _adaptive_pool(self, axes: int, pool: str, input: Traced, *_: Any, **__: Any) -> Tags:
        kernel, left = np.divmod(input.tags.shape[-axes:], self._shape[-axes:])
        if left.any():
            raise InputError("has an output size that does not divide its input's")
        window = self._window(axes, input, kernel, kernel)
        return self._by_row("pooling", input, axes + 1, window=window, pool=pool)

    def _window(self, axes: int, x: Traced, *settings: Any) -> Window:
        window = Window.over(x.tags.shape[-axes - 1 :], *settings)
        if window.out_size[-axes:] != self._shape[-axes:]:
            raise InputError("has ceil_mode=True, which has no integer op")
        return window

    def _by_row(self, kind: Kind, x: Traced, axes: int, **constants: Any) -> Tags:
        """A layer that reads the last `axes` axes."""
        values, rows = self._flow.rows(x.tags, math.prod(x.tags.shape[-axes:]))
        size = math.prod(self._shape[-axes:])
        tags = np.empty((rows.size, size), np.int64)
        for value, own in zip(values, rows, strict=True):
            result = self._flow.computed(kind, self._name, size, [value], **constants)
            tags[own] = self._flow.tags(result)
        return tags.reshape(self._shape)

    def _batch_norm(
        self,
        input: Traced,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        training: bool = False,
        momentum: float = 0.1,
        eps: float = 1e-5,
    ) -> Tags:
        if training:
            raise InputError("normalises by each batch's statistics, not by running ones")
        gain = reals(1 if weight is None else weight) / np.sqrt(reals(running_var) + eps)
        shift, shape = reals(bias) - gain * reals(running_mean), [-1] + [1] * (input.tags.ndim - 2)
        return self._weighted((input, gain.reshape(shape)), (shift.reshape(shape), 1))

    def _add(self, input: Any, other: Any, alpha: float = 1) -> Tags:
        return self._weighted((input, 1), (other, alpha))

    def _multiply(self, input: Any, other: Any) -> Tags:
        x, gain = (input, other) if isinstance(input, Traced) else (other, input)
        return self._weighted((x, reals(gain)))

    def _divide(self, input: Any, other: Any) -> Tags:
        return self._weighted((input, 1 / reals(other)))

    def _total(
        self, input: Traced, dim: Any = None, keepdim: bool = False, mean: bool = False, **more: Any
    ) -> Tags:
        """Over steps or branches. A sum over channels or samples leaves no whole values."""
        if (dim := more.get("axis", dim)) is None or np.size(dim) != 1:
            raise InputError(UNSUPPORTED)
        parts = np.moveaxis(input.tags, np.ravel(dim)[0], 0)
        gain = 1 / len(parts) if mean else 1
        return self._weighted(*((Traced(part.reshape(self._shape)), gain) for part in parts))

    def _weighted(self, *terms: tuple[Any, Any]) -> Tags:
        """Σ gain · x, element by element."""
        flow, spread = self._flow, partial(np.broadcast_to, shape=self._shape)
        traced = [(spread(x.tags), gain) for x, gain in terms if isinstance(x, Traced)]
        bias = sum(reals(x) * gain for x, gain in terms if not isinstance(x, Traced))
        positions = flow.positions(traced[0][0])
        sources = zip(*(flow.values(tags, positions) for tags, _ in traced), strict=True)
        tags = np.empty(math.prod(self._shape), np.int64)
        for own, values in zip(positions, sources, strict=True):
            gains = np.array([self._by_channel(gain, own) for _, gain in traced])
            shift, result = self._by_channel(bias, own), values[0]
            if len(values) > 1 or shift.any() or (gains != 1).any():
                result = flow.computed(
                    "sum", self._name, len(shift), values, gains=gains, bias=shift
                )
            tags[own] = flow.tags(result)
        return tags.reshape(self._shape)

    def _by_channel(self, constant: Any, positions: NDArray[np.intp]) -> Reals:
        if np.size(constant) == 1:
            return np.full(positions.shape[1], np.ravel(constant)[0], float)
        each: Reals = np.broadcast_to(constant, self._shape).flat[positions]
        if not np.allclose(each, each[0], 1e-5, 1e-7, equal_nan=True):
            raise InputError("has a constant that differs between samples, such as noise")
        return np.array(each[0])
