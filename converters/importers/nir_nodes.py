"""What single NIR nodes mean: a linear one as a matrix, and neurons as a step of `dt` seconds."""

import math
from typing import Any

import nir
import numpy as np
from scipy import sparse

from spikevox_neuro.converters.network import TOLERANCE, Drive, Population, Reals
from spikevox_neuro.errors import InputError

Shape = tuple[int, ...]

NEURONS = (nir.LIF, nir.CubaLIF, nir.IF)
LINEAR = (nir.Affine, nir.Linear, nir.Scale, nir.Conv1d, nir.Conv2d, nir.SumPool2d, nir.AvgPool2d)
PASSING = (nir.Input, nir.Output, nir.Flatten, nir.Delay, nir.ir.graph.Identity)

MAX_CONNECTIONS = 1 << 26
SNNTORCH_DT = 1e-4
_MAX_TAPS = 4096


def shape_after(node: Any, shape: Shape) -> Shape:
    """The shape that a node gives. Only convolutions and pools need more than its size."""
    if isinstance(node, nir.Affine | nir.Linear):
        return (len(node.weight),)
    if isinstance(node, nir.Conv1d | nir.Conv2d | nir.SumPool2d | nir.AvgPool2d):
        return _Window(node, shape).shape
    return shape


def connections_of(node: Any, shape: Shape) -> int:
    """The most that a linear node's matrix can have."""
    outputs = math.prod(shape_after(node, shape))
    if isinstance(node, nir.Scale | nir.Affine | nir.Linear):
        return outputs * (1 if isinstance(node, nir.Scale) else math.prod(shape))
    return outputs * int(_Window(node, shape).weight[0].size)


def matrix_of(node: Any, shape: Shape) -> tuple[Any, Reals]:
    """A linear node's weights [input, output] and bias, over channels in NIR's own order."""
    size = math.prod(shape)
    if isinstance(node, nir.Scale):
        return diagonal(each(node.scale, shape)), np.zeros(size)
    if isinstance(node, nir.Affine | nir.Linear):
        if np.ndim(node.weight) != 2 or node.weight.shape[1] != size:
            raise InputError(f"has weights of shape {node.weight.shape} for {size:,} inputs")
        bias = each(getattr(node, "bias", 0), (len(node.weight),))
        return sparse.csr_array(np.asarray(node.weight, float).T), bias
    return _Window(node, shape).unrolled()


def diagonal(values: Reals) -> Any:
    return sparse.csr_array(sparse.diags(values))


def each(values: Any, shape: Shape) -> Reals:
    """A parameter with one value for each channel."""
    values = np.asarray(values, float)
    if values.size != math.prod(shape):
        values = np.broadcast_to(values.squeeze() if values.size == 1 else values, shape)
    return np.array(values).ravel()


def stepped(node: Any, drive: Drive, shape: Shape, dt: float) -> Population:
    """One forward-Euler step of the node's equation, which is what NIR's exporters invert."""
    r, reset = each(node.r, shape), each(node.v_reset, shape)
    du, dv, rest = np.ones(len(r)), np.zeros(len(r)), reset
    if isinstance(node, nir.IF):
        gain = r * dt
    else:
        tau = each(node.tau if isinstance(node, nir.LIF) else node.tau_mem, shape)
        (dv, gain), rest = _euler(dt, tau, r), each(node.v_leak, shape)
    if isinstance(node, nir.CubaLIF):
        du, into_current = _euler(dt, each(node.tau_syn, shape), each(node.w_in, shape))
        gain = gain * into_current
    if not np.isfinite([gain, rest]).all():
        raise InputError("has a NaN or infinite r, w_in or v_leak")
    threshold = each(node.v_threshold, shape) - reset
    if not (np.isfinite(threshold) & (threshold > 0)).all():
        raise InputError("needs a finite threshold above its reset potential")
    weights = {source: matrix @ diagonal(gain) for source, matrix in drive.weights.items()}
    return Population(Drive(weights, drive.bias * gain), du, dv, dv * (rest - reset), threshold)


def _euler(dt: float, tau: Reals, r: Reals) -> tuple[Reals, Reals]:
    """The share that decays in a step, dt / tau, and the input's gain, r dt / tau."""
    if not (tau >= dt * (1 - TOLERANCE)).all():
        hint = ". Clamp snnTorch's beta and alpha to 1 before exporting" * bool(tau.min() < 0)
        raise InputError(
            f"has a time constant of {tau.min():.3g} s, shorter than the step --dt{hint}"
        )
    # snnTorch writes r = tau / 1e-4, and for a decay factor of 1 both are infinite.
    holds, share = np.isinf(tau) & (r == np.inf), np.minimum(dt / tau, 1)
    return share, np.where(holds, dt / SNNTORCH_DT, np.where(holds, 0, r) * share)


class _Window:
    """A convolution. A pool is one whose groups are single channels, with equal weights."""

    def __init__(self, node: Any, shape: Shape) -> None:
        axes = 1 if isinstance(node, nir.Conv1d) else 2
        if getattr(node, "input_shape", None) is not None:
            shape = (
                math.prod(shape) // int(np.prod(node.input_shape)),
                *np.ravel(node.input_shape),
            )
        if len(shape) <= axes or math.prod(shape[: -axes - 1]) != 1:
            raise InputError(f"needs channels and {axes} more axes, not the shape {shape}")
        self.channels, self.sizes = int(shape[-axes - 1]), np.array(shape[-axes:], int)

        def along(value: Any) -> Any:
            return np.broadcast_to(np.asarray(value, int), axes)

        if isinstance(node, nir.SumPool2d | nir.AvgPool2d):
            kernel = along(node.kernel_size).tolist()
            each_tap = 1 / math.prod(kernel) if isinstance(node, nir.AvgPool2d) else 1.0
            self.weight = np.broadcast_to(each_tap, (self.channels, 1, *kernel))
        else:
            self.weight = np.asarray(node.weight, float)
        self.groups = int(getattr(node, "groups", self.channels))
        self.bias = each(getattr(node, "bias", 0), (len(self.weight),))
        self.stride, self.dilation = along(node.stride), along(getattr(node, "dilation", 1))
        grouped = self.weight.shape[1] * self.groups, len(self.weight) % self.groups
        if grouped != (self.channels, 0) or min(*self.stride, *self.dilation) < 1:
            raise InputError(f"has weights or strides that do not suit the shape {shape}")
        span = self.dilation * (np.array(self.weight.shape[2:]) - 1)
        named = {"same": span, "valid": 0 * span}
        padding = named[node.padding] if isinstance(node.padding, str) else 2 * along(node.padding)
        self.before = padding // 2
        places = ((self.sizes + padding - span - 1) // self.stride + 1).tolist()
        self.shape: Shape = (len(self.weight), *places)
        if min(places) < 1 or self.weight[0, 0].size > _MAX_TAPS:
            raise InputError(f"has a kernel larger than its input, or than {_MAX_TAPS:,} taps")

    def unrolled(self) -> tuple[Any, Reals]:
        """The sum, over the kernel's taps, of the mix of channels ⊗ the shift of places."""
        places = np.indices(self.shape[1:]).reshape(len(self.sizes), -1).T
        total = sparse.csr_array((self.channels * self.sizes.prod(), math.prod(self.shape)))
        outputs, inputs = np.indices(self.weight.shape[:2]).reshape(2, -1)
        inputs += outputs // (len(self.weight) // self.groups) * self.weight.shape[1]
        for tap in np.ndindex(self.weight.shape[2:]):
            at = places * self.stride - self.before + np.array(tap) * self.dilation
            (inside,) = np.nonzero(((at >= 0) & (at < self.sizes)).all(axis=1))
            sources = np.ravel_multi_index(tuple(at[inside].T), tuple(self.sizes))
            shift = sparse.coo_array(
                (np.ones(len(inside)), (sources, inside)), shape=(self.sizes.prod(), len(places))
            )
            mix = sparse.coo_array((self.weight[(..., *tap)].ravel(), (inputs, outputs)))
            total += sparse.csr_array(sparse.kron(mix, shift, format="csr"))
        return total, np.repeat(self.bias, len(places))
