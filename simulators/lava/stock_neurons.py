"""Layers of neurons as Lava's unmodified LIF, SigmaDelta, Delta and Sigma."""

from typing import Any

import numpy as np

from spikevox_neuro.converters.exporters.loihi_layers import Ints, is_at_rest
from spikevox_neuro.ir.op import Int32s
from spikevox_neuro.ir.recurrent import (
    DECAY_BITS,
    DELTA,
    LIF,
    LIF_SHIFT,
    MEMBRANE_MAX,
    MESSAGE_SHIFT,
    SIGMA,
    SUM_SHIFT,
    SigmaDelta,
)
from spikevox_neuro.ir.signals import INT16_MAX
from spikevox_neuro.simulators.lava import library as lava

_ONE = 1 << DECAY_BITS
_MANTISSA_BITS, _MAX_EXPONENT = 12, 7


def lif(op: LIF, drive: Ints, wait: int) -> tuple[Any, Ints]:
    """A LIF that is silent for `wait` steps and then at rest, and the drive that it still needs.

    A constant drive must begin only then. Where the current lasts one step it equals a bias, and
    the two can trade whole units.
    """
    forgets = op.du == _ONE - 1
    total = op.bias + (drive << LIF_SHIFT) * forgets
    for bias in total, np.where(forgets, total % (1 << LIF_SHIFT), total):
        exponent = np.clip(np.frexp(bias)[1] - _MANTISSA_BITS, 0, _MAX_EXPONENT)
        exponent = np.minimum(exponent, np.maximum(0, np.frexp(bias & -bias)[1] - 1))
        potential = _head_start(op, bias, wait)
        if potential is not None and np.abs(bias >> exponent).max() <= INT16_MAX:
            break
    else:
        op.require(False, "has a bias that a stock LIF cannot hold back while the pipeline fills")
    process = lava.LIF(
        shape=(op.out.width,),
        du=_shared(op.du),
        dv=_shared(op.dv),
        vth=_shared(op.threshold),
        bias_mant=bias >> exponent,
        bias_exp=exponent,
        v=potential,
        name=op.name,
    )
    return process, drive * ~forgets + (total - bias >> LIF_SHIFT)


def timer(wait: int) -> Any:
    """One neuron that fires at every step after the first `wait`.

    Its current rises by 1 a step, as the slowest decay rounds, and it fires once that is 0.
    """
    return lava.LIF(shape=(1,), u=-wait - 1, du=0, dv=_ONE, bias_mant=1, vth=0)


def sigma_delta(op: SigmaDelta, wait: int) -> Any:
    op.require(not wait or is_at_rest(op), "would send its bias while the pipeline fills")
    shape, vth = (op.out.width,), _shared(op.threshold)
    scales = {"state_exp": MESSAGE_SHIFT, "spike_exp": SUM_SHIFT - MESSAGE_SHIFT}
    if op.mode == SIGMA:
        process = lava.Sigma(shape=shape)
    elif op.mode == DELTA:
        process = lava.Delta(shape=shape, vth=vth, **scales)
    else:
        process = lava.SigmaDelta(shape=shape, vth=vth, bias=op.bias, name=op.name, **scales)
    process.sigma.init = op.first_sum
    if op.mode != SIGMA:
        process.act.init = op.first_level
    return process


def _head_start(op: LIF, bias: Ints, wait: int) -> Ints | None:
    """The potential that the bias brings to exactly 0 in `wait` steps without a spike, if any."""
    kept, v = _ONE - op.dv.astype(np.int64), np.zeros(len(bias), np.int64)
    level = op.threshold.astype(np.int64) << LIF_SHIFT
    for _ in range(wait):
        # Neurons that keep nothing need no head start, but must not fire on their bias alone.
        if (np.where(kept, v, bias) > level).any() or np.abs(v).max() > MEMBRANE_MAX:
            return None
        before = -(-np.abs(v - bias) * _ONE // np.maximum(1, kept))  # the decay rounds towards 0
        v = np.sign(v - bias) * before * (kept > 0)
    return v if np.abs(v).max() <= MEMBRANE_MAX else None


def _shared(values: Int32s) -> Any:
    """Lava declares one value a Process, though its models also take one for each neuron."""
    return values if (values != values[0]).any() else int(values[0])
