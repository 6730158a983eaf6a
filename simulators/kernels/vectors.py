"""The inner loops of a synapse, as LLVM vector code.

numba widens int8 × int16 to 64 bits, which is several times slower than the instruction that
multiplies 16-bit pairs and adds each pair (`pmaddwd` or `vpdpwssd` on x86). LLVM picks that
instruction for the pattern in `_pair_sums`, and gives the same integers on any other processor.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils

from spikevox_neuro.cpu import cpu_features
from spikevox_neuro.simulators.kernels.compiling import intrinsic

_FEATURES = (
    cpu_features() if config.CPU_FEATURES is None else re.findall(r"\+([^,]+)", config.CPU_FEATURES)
)
_WIDE = "avx512bw" in _FEATURES

BYTE_SUMS = _WIDE and "avx512vnni" in _FEATURES
"""Whether the processor multiplies bytes, twice as many at a time as 16-bit values."""

BYTE_BIAS = 128
"""It takes one side unsigned, so this is added to each weight."""

FEW_LANES = 16
LANES = 32 if _WIDE else FEW_LANES
"""Columns that one turn of each loop covers: two registers of sums."""

GROUP, AHEAD = 4, 8
"""Rows that `add_rows` sums at once, and how many rows ahead it fetches."""

STEPS = 12 if _WIDE else 6
"""Time steps that `add_panel` sums at once, in three quarters of the registers."""

PANEL_ROWS = 768
"""Rows of weights in a panel, which then stays in the second-level cache."""

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
CACHE_LINE = 64


@intrinsic
def borrowed(typing_context: Any, array: Any) -> Any:
    """The same array without its owner, so that slicing it costs no reference counting."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), emit


@intrinsic
def fetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the second-level cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (data,) = _data(context, builder, signature, arguments[:1])
        _prefetch(builder, builder.gep(data, [arguments[1]]), nearness=2)

    return types.void(array, types.int64), emit


def _rows_adder(lanes: int) -> Callable[..., Any]:
    half = lanes // 2

    def add_rows(typing: Any, sums: Any, weights: Any, starts: Any, values: Any, n: Any) -> Any:
        """sums[j] += Σ values[r] · weights[starts[r] + j] over GROUP rows, for j < lanes · n.

        Meanwhile the rows at starts[AHEAD : AHEAD + GROUP] are fetched into the cache.
        """
        return types.void(sums, weights, starts, values, types.int64), emit

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, weights, starts, values = _data(context, builder, signature, arguments[:4])
        rows = [builder.gep(weights, [builder.load(_at(builder, starts, r))]) for r in range(GROUP)]
        pairs = [_repeated(builder, _at(builder, values, r), half) for r in range(0, GROUP, 2)]
        with cgutils.for_range(builder, arguments[4]) as loop:
            column = builder.mul(loop.index, _I64(lanes))
            # A turn reads GROUP · lanes bytes, so it asks for as many, one row after another.
            done = builder.mul(loop.index, _I64(GROUP))
            row = builder.gep(starts, [builder.udiv(done, arguments[4])])
            offset = builder.mul(builder.urem(done, arguments[4]), _I64(lanes))
            ahead = builder.gep(
                weights, [builder.add(builder.load(_at(builder, row, AHEAD)), offset)]
            )
            out = builder.gep(sums, [column])
            totals = [_load(builder, _at(builder, out, h * half), _I32, half) for h in (0, 1)]
            for r, pair in enumerate(pairs):
                if not 2 * r * lanes % CACHE_LINE:  # spaced out, since a burst of them is slower
                    _prefetch(builder, _at(builder, ahead, 2 * r * lanes))
                two = [builder.gep(start, [column]) for start in rows[2 * r : 2 * r + 2]]
                for h, own in enumerate(_interleaved(builder, two, lanes)):
                    totals[h] = _pair_sums(builder, totals[h], own, pair)
            for h in (0, 1):
                _store(builder, totals[h], _at(builder, out, h * half))

    return intrinsic(add_rows)


add_rows, add_short_rows = _rows_adder(LANES), _rows_adder(FEW_LANES)


@intrinsic
def pack_rows(typing_context: Any, panel: Any, weights: Any, stride: Any, last: Any) -> Any:
    """Lay the first LANES weights of a few rows side by side, in 32 bits for each column.

    An int16 panel takes two rows, and an int8 panel four, with BYTE_BIAS added to each weight.
    Row `last` stands in for any row after it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, first = _data(context, builder, signature, arguments[:2])
        rows, (stride, last) = [], arguments[2:]
        for r in map(_I64, range(32 // panel.dtype.bitwidth)):
            row = builder.select(builder.icmp_signed("<", r, last), r, last)
            rows.append(builder.gep(first, [builder.mul(row, stride)]))
        for h, half in enumerate(_interleaved(builder, rows, LANES)):
            if len(rows) == 4:
                half = builder.xor(half, ir.Constant(half.type, -BYTE_BIAS))
            _store(builder, half, _at(builder, out, h * half.type.count))

    return types.void(panel, weights, types.int64, types.int64), emit


@intrinsic
def add_panel(
    typing_context: Any, sums: Any, x: Any, panel: Any, starts: Any, stride: Any, n: Any
) -> Any:
    """sums[t · stride + j] += starts[t] + Σ x[t, i] · w[i, j], for t < STEPS and j < LANES.

    `x` is [step, PANEL_ROWS], and `panel` is w as `n` calls of `pack_rows` lay it out.
    """

    half, depth = LANES // 2, 32 // panel.dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, x, weights, starts = _data(context, builder, signature, arguments[:4])
        outs = [
            _at(builder, builder.gep(sums, [builder.mul(arguments[4], _I64(t))]), h * half)
            for t in range(STEPS)
            for h in (0, 1)
        ]
        for out in outs:  # the earlier sums are added last, by when they have arrived
            _prefetch(builder, out)
        totals = [
            cgutils.alloca_once_value(builder, _repeated(builder, _at(builder, starts, t), half))
            for t in range(STEPS)
            for _ in (0, 1)
        ]
        with cgutils.for_range(builder, arguments[5]) as loop:
            w = builder.gep(weights, [builder.mul(loop.index, _I64(depth * LANES))])
            values = builder.gep(x, [builder.mul(loop.index, _I64(depth))])
            halves = [_load(builder, _at(builder, w, h * depth * half), _I32, half) for h in (0, 1)]
            for t in range(STEPS):
                step = _repeated(builder, _at(builder, values, PANEL_ROWS * t), half)
                for total, own in zip(totals[2 * t : 2 * t + 2], halves, strict=True):
                    dot = _pair_sums if depth == 2 else _quad_sums
                    builder.store(dot(builder, builder.load(total), own, step), total)
        for total, out in zip(totals, outs, strict=True):
            _store(builder, builder.add(builder.load(total), _load(builder, out, _I32, half)), out)

    return types.void(sums, x, panel, starts, types.int64, types.int64), emit


def _pair_sums(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """total[j] + a[2j] · b[2j] + a[2j + 1] · b[2j + 1], with a and b read as int16."""
    narrow, wide = (ir.VectorType(kind, 2 * total.type.count) for kind in (_I16, _I32))
    products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (a, b)))
    even, odd = (_pick(builder, products, products, range(k, wide.count, 2)) for k in (0, 1))
    return builder.add(total, builder.add(even, odd))


def _quad_sums(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """The same over four unsigned bytes of a and four signed ones of b. It needs BYTE_SUMS."""
    kind = ir.FunctionType(total.type, [total.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
    return builder.call(function, [total, a, b])


def _interleaved(builder: Any, rows: Sequence[Any], lanes: int) -> list[Any]:
    """`lanes` weights of each row in turns, as two vectors: int16 of two rows, int8 of four."""
    a, b, *more = (_load(builder, row, _I8, lanes) for row in rows)
    if more:
        a, b = (_pick(builder, x, y, range(2 * lanes)) for x, y in ((a, b), more))
    order, size = [j + k * lanes for j in range(lanes) for k in range(len(rows))], a.type.count
    halves = [_pick(builder, a, b, order[:size]), _pick(builder, a, b, order[size:])]
    return halves if more else [builder.sext(half, ir.VectorType(_I16, size)) for half in halves]


def _repeated(builder: Any, pointer: Any, times: int) -> Any:
    """The 32 bits at `pointer`, over and over."""
    word = _load(builder, pointer, _I32, 1)
    return _pick(builder, word, word, [0] * times)


def _pick(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(order)), list(order)))


def _load(builder: Any, pointer: Any, element: Any, count: int) -> Any:
    vector = ir.VectorType(element, count)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


def _store(builder: Any, vector: Any, pointer: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def _at(builder: Any, pointer: Any, offset: int) -> Any:
    return builder.gep(pointer, [_I64(offset)])


def _prefetch(builder: Any, pointer: Any, nearness: int = 3) -> None:
    pointer = builder.bitcast(pointer, _I8.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _I32(0), _I32(nearness), _I32(1)])  # to read, as data


def _data(context: Any, builder: Any, signature: Any, arrays: Sequence[Any]) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, array).data
        for kind, array in zip(signature.args, arrays, strict=False)
    ]
