"""One step of each op that has no weights to sum. The equations are beside the ops in `ir`.

`op` is the instruction, `y` the output, `a` and `b` the inputs, and `c` the op's per-channel
constants one after another. numba computes in 64 bits.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from spikevox_neuro.ir.nonlinear import CENTRE_BITS, LEVEL_BITS, ROOT_BITS, ROOT_LOW
from spikevox_neuro.ir.recurrent import (
    AVERAGE_BITS,
    DECAY_BITS,
    DELTA,
    EXPONENT_BITS,
    EXPONENT_FLOOR,
    GAP_BITS,
    GAP_LAST,
    HOLD,
    LIF_SHIFT,
    MEMBRANE_MAX,
    MESSAGE_SHIFT,
    SHARE_BITS,
    SIGMA,
    SUBTRACT,
    SUM_MAX,
    SUM_SHIFT,
    ZERO,
)
from spikevox_neuro.simulators.kernels.compiling import Array, Instruction, kernel
from spikevox_neuro.simulators.kernels.instruction import TALLY_BITS, TALLY_COUNTS
from spikevox_neuro.simulators.kernels.vectors import borrowed


@kernel
def rounded(x: int, shift: int) -> int:
    return (x + (1 << shift >> 1)) >> shift


@kernel
def bit_length(x: int) -> int:
    return 64 - int(leading_zeros(x))


@kernel
def copy(y: Array, a: Array) -> None:
    for j in range(len(y)):
        y[j] = a[j]


@kernel
def embed(
    op: Instruction, y: Array, token: int, shift: Array, gains: Array, weights: Array
) -> None:
    low, high, gain, row = op.low, op.high, gains[token], weights[token * len(y) :]
    for j in range(len(y)):
        y[j] = min(high, max(low, rounded(row[j] * gain, shift[j] + 0)))


@kernel
def affine(op: Instruction, y: Array, a: Array, b: Array, c: Array) -> None:
    n, low, high = len(y), op.low, op.high
    if len(b):
        other, bias, shift = c[n:], c[2 * n :], c[3 * n :]
        for j in range(n):
            y[j] = min(high, max(low, (c[j] * a[j] + other[j] * b[j] + bias[j]) >> shift[j]))
    else:
        bias, shift = c[n:], c[2 * n :]
        for j in range(n):
            y[j] = min(high, max(low, (c[j] * a[j] + bias[j]) >> shift[j]))


@kernel
def steer(op: Instruction, y: Array, a: Array, expert: int) -> None:
    for j in range(len(y)):
        y[j] = 0
    first = expert * len(a) - op.y.start
    start, stop = max(0, first), min(len(y), first + len(a))
    if start < stop:
        copy(y[start:stop], a[start - first :])


@kernel
def product(op: Instruction, y: Array, a: Array, b: Array) -> None:
    low, high, shift = op.low, op.high, op.p
    if len(b) == 1:
        scaled(op, y, a, b[0] + 0, shift)
    else:
        for j in range(len(y)):
            y[j] = min(high, max(low, rounded(a[j] * b[j], shift)))


@kernel
def scaled(op: Instruction, y: Array, a: Array, factor: int, shift: int) -> None:
    low, high = op.low, op.high
    for j in range(len(y)):
        y[j] = min(high, max(low, rounded(a[j] * factor, shift)))


@kernel
def encode(op: Instruction, y: Array, a: Array, b: Array) -> None:
    scaled(op, y, a, (1 << 30) // max(b[0], 1), bit_length(1 << 29))


@kernel
def lookup(op: Instruction, y: Array, a: Array, table: Array) -> None:
    first = op.p
    for j in range(len(y)):
        y[j] = table[np.uint64(a[j] - first)]  # unsigned, which spares a test for negative indices


@kernel
def threshold(op: Instruction, y: Array, a: Array) -> None:
    total = peak = 0
    for j in range(len(a)):
        total += abs(a[j])
        peak = max(peak, abs(a[j]))
    by_mean = (total << LEVEL_BITS) // (len(a) * op.p)
    y[0] = min(op.high, max(1, by_mean, (peak + op.q - 1) // op.q))


@kernel
def norm(op: Instruction, y: Array, a: Array, roots: Array) -> None:
    n, low, high, root_eps, fraction = len(a), op.low, op.high, op.p, op.q
    total, least, most = 0, a[0], a[0]
    for j in range(n):
        total += a[j]
        least, most = min(least, a[j]), max(most, a[j])
    mean = (total << CENTRE_BITS) // n
    peak = max(root_eps, (most << CENTRE_BITS) - mean, mean - (least << CENTRE_BITS))
    up, down = max(0, 15 - bit_length(peak)), max(0, bit_length(peak) - 15)
    spare = bit_length(n - 1)  # dropped from each square, so that their sum fits 32 bits
    squares = 0
    for j in range(n):
        z = rounded(((a[j] << CENTRE_BITS) - mean) << up, down)
        squares += rounded(z * z, spare)
    variance = (squares << spare) // n + rounded(root_eps << up, down) ** 2
    halvings = (bit_length(variance) - bit_length(ROOT_LOW)) >> 1
    root = roots[(variance >> 2 * halvings) - ROOT_LOW]
    shift = ROOT_BITS + halvings - fraction
    own = a[op.y.start :]
    for j in range(len(y)):
        z = rounded(((own[j] << CENTRE_BITS) - mean) << up, down)
        y[j] = min(high, max(low, rounded(z * root, shift)))


@kernel
def delay(y: Array, a: Array, state: Array) -> None:
    copy(y, state)
    copy(state[: len(y)], a)


@kernel
def decayed(x: int, kept: int) -> int:
    """x · kept / 4096, rounded towards zero."""
    size = abs(x) * kept >> DECAY_BITS
    return size if x > 0 else -size


@kernel
def lif(y: Array, a: Array, membrane: Array, c: Array, state: Array) -> None:
    n, one, limit = len(y), 1 << DECAY_BITS, MEMBRANE_MAX + 1
    dv, bias, threshold, volts = c[n:], c[2 * n :], c[3 * n :], state[n:]
    for j in range(n):
        u = decayed(state[j], one - 1 - c[j]) + (a[j] << LIF_SHIFT)
        u += 2 * limit * ((u <= -limit) - (u > limit))
        v = min(MEMBRANE_MAX, max(-MEMBRANE_MAX, decayed(volts[j], one - dv[j]) + u + bias[j]))
        fired = v > threshold[j] << LIF_SHIFT
        state[j], y[j] = u, fired
        volts[j] = membrane[j] = 0 if fired else v


@kernel
def neuron(op: Instruction, y: Array, a: Array, c: Array, state: Array) -> None:
    n, one, spiking, reset, at_once = len(y), 1 << DECAY_BITS, op.low == 0, op.p, op.q != 0
    dv, bias, threshold, volts = c[n:], c[2 * n :], c[3 * n :], state[n:]
    limit = MEMBRANE_MAX if spiking else op.high
    zero, hold, subtract = reset == ZERO, reset == HOLD, reset == SUBTRACT
    for j in range(n):
        level = threshold[j] << LIF_SHIFT
        was = volts[j] > level
        u = min(limit, max(-limit, decayed(state[j], one - 1 - c[j]) + (a[j] << LIF_SHIFT)))
        v = (0 if was & zero else decayed(volts[j], one - dv[j])) + u + bias[j]
        v = 0 if was & hold else min(limit, max(-limit, v - level * (was & subtract)))
        fired = v > level
        v = 0 if at_once & fired & (zero | hold) else v
        v = min(limit, v - level * (at_once & subtract) * (np.int64(fired) - was))
        state[j], volts[j], y[j] = u, v, fired if spiking else v


@kernel
def sigma_delta(op: Instruction, y: Array, a: Array, c: Array, state: Array) -> None:
    """The state holds the sum and the level less their first values, so that a fresh one is 0."""
    n, low, high, mode = len(y), op.low, op.high, op.p
    threshold, first_sum, first_level, levels = c[n:], c[2 * n :], c[3 * n :], state[n:]
    for j in range(n):
        total = min(SUM_MAX, max(-SUM_MAX, first_sum[j] + state[j] + a[j]))
        state[j] = total - first_sum[j]
        active = a[j] << SUM_SHIFT if mode == DELTA else max(0, total + (c[j] << SUM_SHIFT))
        change = active - first_level[j] - levels[j]
        change *= abs(change) >= threshold[j] << SUM_SHIFT
        sent = min(high, max(low, change >> MESSAGE_SHIFT))
        levels[j] += change - ((change >> MESSAGE_SHIFT) - sent << MESSAGE_SHIFT)
        y[j] = total if mode == SIGMA else sent


@kernel
def gap_index(gap: int) -> int:
    return min(GAP_LAST, rounded(abs(gap), EXPONENT_BITS - GAP_BITS))


@kernel
def moved(average: int, value: int, gap: int, share: int) -> int:
    """average + σ(gap) · (value − average), where `share` is σ(−|gap|)."""
    return average + (
        (value - average) * ((1 << SHARE_BITS) - share if gap > 0 else share) >> SHARE_BITS
    )


@kernel
def wkv(
    op: Instruction, y: Array, k: Array, v: Array, c: Array, table: Array, state: Array
) -> None:
    """The tables are read in a loop of their own, so that the others become vector code."""
    n, low, high, key_shift = len(y), op.low, op.high, op.p
    first, growth, exponents = c[n:], table[GAP_LAST + 1 :], state[n:]
    held = np.empty(2 * n, np.int32)
    shares = borrowed(held)
    grown = shares[n:]
    for j in range(n):
        gap = (k[j] << key_shift) - EXPONENT_FLOOR - exponents[j]
        y[j], shares[j] = gap_index(gap + first[j]), gap_index(gap + c[j])
    for j in range(n):
        now, later = np.uint32(y[j]), np.uint32(shares[j])
        y[j], shares[j], grown[j] = table[now], table[later], growth[later]
    for j in range(n):
        gap = (k[j] << key_shift) - EXPONENT_FLOOR - exponents[j]
        average = moved(state[j], v[j] << AVERAGE_BITS, gap + first[j], y[j])
        y[j] = min(high, max(low, rounded(average, AVERAGE_BITS)))
    for j in range(n):
        key, faded = (k[j] << key_shift) - EXPONENT_FLOOR, exponents[j] - c[j]
        state[j] = moved(state[j], v[j] << AVERAGE_BITS, key - faded, shares[j])
        exponents[j] = max(faded, key) + grown[j]
    held[0] = 0  # keeps it alive while it is borrowed


@kernel
def tally(op: Instruction, a: Array, totals: Array) -> None:
    """Add one step's events and single spikes, as `Activity` defines them."""
    n = len(a)
    spikes = totals[n:]
    for j in range(n):
        totals[j] += a[j] != 0
    if op.p == TALLY_COUNTS:
        for j in range(n):
            spikes[j] += abs(a[j])
    elif op.p == TALLY_BITS:
        for j in range(n):
            bits = abs(a[j])
            bits = (bits & 0x5555) + (bits >> 1 & 0x5555)
            bits = (bits & 0x3333) + (bits >> 2 & 0x3333)
            bits = (bits & 0x0F0F) + (bits >> 4 & 0x0F0F)
            spikes[j] += (bits & 0xFF) + (bits >> 8)
