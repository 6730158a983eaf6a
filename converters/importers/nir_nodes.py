"""What single NIR nodes mean: linear ones, pools, and neurons as a step of `dt` seconds."""

import math
from typing import Any

import nir
import numpy as np

from spikevox_neuro.converters.drives import Drive, Reals
from spikevox_neuro.converters.importers.builder import NetworkBuilder, Shape
from spikevox_neuro.converters.network import TOLERANCE
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.windows import Window

NEURONS = (nir.LIF, nir.CubaLIF, nir.IF, nir.LI, nir.CubaLI, nir.I, nir.Threshold)
WINDOWS = (nir.Conv1d, nir.Conv2d, nir.SumPool2d, nir.AvgPool2d)
LINEAR = (nir.Affine, nir.Linear, nir.Scale, *WINDOWS)
PASSING = (nir.Input, nir.Output, nir.Flatten, nir.Delay, nir.ir.graph.Identity)

SNNTORCH_DT = 1e-4


def shape_after(node: Any, shape: Shape) -> Shape:
    """The shape that a node gives. Only convolutions and pools need more than its size."""
    if isinstance(node, nir.Affine | nir.Linear):
        return (len(node.weight),)
    if not isinstance(node, WINDOWS):
        return shape
    window = _window(node, shape)
    channels = len(node.weight) if hasattr(node, "weight") else window.channels
    return channels, *window.out_size[isinstance(node, nir.Conv1d) :]


def through(builder: NetworkBuilder, name: str, node: Any, drive: Drive, shape: Shape) -> Drive:
    """What a linear node makes of a drive of this shape."""
    bias = getattr(node, "bias", 0)
    if isinstance(node, nir.Scale):
        return drive.scaled(each(node.scale, shape))
    if not isinstance(node, WINDOWS):
        return builder.dense(name, drive, node.weight, each(bias, (len(node.weight),)))
    if not hasattr(node, "weight"):
        mean = isinstance(node, nir.AvgPool2d)
        return builder.pooling(name, drive, _window(node, shape), "mean" if mean else "sum")
    window = _window(node, shape)
    return builder.convolution(name, drive, window, node.weight, bias, int(node.groups))


def add_neurons(
    builder: NetworkBuilder, name: str, node: Any, drive: Drive, shape: Shape, dt: float
) -> None:
    """One forward-Euler step of the node's equation, which is what NIR's exporters invert."""
    if isinstance(node, nir.Threshold):
        level = each(node.threshold, shape)
        above = np.where(level > 0, level, np.where(level < 0, -level, _sway(drive) / 16))
        builder.population(name, drive, shape, leak=above - level, threshold=above)
        return
    r, reset = each(node.r, shape), each(getattr(node, "v_reset", 0), shape)
    du, dv, gain, rest = np.ones(len(r)), np.zeros(len(r)), r * dt, reset
    if hasattr(node, "v_leak"):
        tau = each(node.tau if hasattr(node, "tau") else node.tau_mem, shape)
        (dv, gain), rest = _euler(dt, tau, r), each(node.v_leak, shape)
    if hasattr(node, "tau_syn"):
        du, into_current = _euler(dt, each(node.tau_syn, shape), each(node.w_in, shape))
        gain = gain * into_current
    if not np.isfinite([gain, rest]).all():
        raise InputError("has a NaN or infinite r, w_in or v_leak")
    firing: dict[str, Any] = {"reset": "none", "spiking": False}
    if hasattr(node, "v_threshold"):
        firing = {"threshold": each(node.v_threshold, shape) - reset}
        if not (np.isfinite(firing["threshold"]) & (firing["threshold"] > 0)).all():
            raise InputError("needs a finite threshold above its reset potential")
    builder.population(name, drive.scaled(gain), shape, du, dv, dv * (rest - reset), **firing)


def each(values: Any, shape: Shape) -> Reals:
    """A parameter with one value for each channel."""
    values = np.asarray(values, float)
    if values.size != math.prod(shape):
        values = np.broadcast_to(values.squeeze() if values.size == 1 else values, shape)
    return np.array(values).ravel()


def _sway(drive: Drive) -> float:
    """The size of its largest weight."""
    return max(float(abs(term.columns).max()) for term in drive.terms) or 1.0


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


def _window(node: Any, shape: Shape) -> Window:
    axes = 1 if isinstance(node, nir.Conv1d) else 2
    if getattr(node, "input_shape", None) is not None:
        shape = math.prod(shape) // int(np.prod(node.input_shape)), *np.ravel(node.input_shape)
    if len(shape) <= axes or math.prod(shape[: -axes - 1]) != 1:
        raise InputError(f"needs channels and {axes} more axes, not the shape {shape}")
    kernel = node.weight.shape[2:] if hasattr(node, "weight") else node.kernel_size
    dilation = getattr(node, "dilation", 1)
    return Window.over(shape[-axes - 1 :], kernel, node.stride, node.padding, dilation)
