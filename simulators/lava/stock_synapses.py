"""Any integer weights as Lava's unmodified Dense, Sparse, DelaySparse and Conv."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spikevox_neuro.converters.exporters.loihi_layers import (
    Kernel,
    Synapses,
    are_disjoint,
    with_delays,
)
from spikevox_neuro.converters.netx_format import weight_exponent
from spikevox_neuro.simulators.lava import library as lava

MAX_DELAY = 63
_DENSE_FROM = 0.25
_CONV_SUM_MAX = (1 << 23) - 1


def connections(parts: Sequence[Synapses], bits: dict[str, int]) -> Iterator[tuple[str, Any]]:
    """Processes, each with its source, whose outputs sum to the synapses' a step late.

    `bits` are those of each source's messages, and 0 for binary spikes.
    """
    listed = defaultdict(list)
    for part in parts:
        if isinstance(part.weights, Kernel) and part.weights.is_regular and not part.lag:
            yield part.source, _conv(part.weights, bits[part.source])
        else:
            listed[part.source].append(part)
    for source, own in listed.items():
        for group in [own] if are_disjoint(own) else [[part] for part in own]:
            for process in byte_planes(*with_delays(group), bits[source]):
                yield source, process


def byte_planes(weights: Any, lags: Any = None, bits: int = 0) -> Iterator[Any]:
    """A Process has 8-bit weights and one exponent, so wider weights take several."""
    rest, first = sparse.csr_matrix(weights.T, dtype=np.int64), True
    while first or rest.count_nonzero():
        exponent, codes, first = weight_exponent(rest.data), rest.copy(), False
        codes.data = np.sign(rest.data) * (np.abs(rest.data) >> exponent)
        rest = rest - codes * (1 << exponent)
        codes.eliminate_zeros()
        # Lava keeps only even mixed-sign weights, so they are doubled and the sum is halved.
        doubled = (2 * codes).astype(np.int32)
        common = {
            "weight_exp": exponent - 1,
            "sign_mode": lava.SignMode.MIXED,
            "num_message_bits": bits,
        }
        if lags is not None and lags.count_nonzero() and codes.nnz:
            delays = sparse.csr_matrix(lags.T.multiply(codes != 0), dtype=int)
            delays.eliminate_zeros()
            yield lava.DelaySparse(weights=doubled, delays=delays, **common)
        elif codes.nnz >= _DENSE_FROM * np.prod(codes.shape):
            yield lava.Dense(weights=doubled.toarray(), **common)
        else:
            yield lava.Sparse(weights=doubled, **common)


def shifter(size: int, shift: int) -> Any:
    """y = x >> shift, a step late."""
    ones = sparse.identity(size, np.int32, "csr")
    return lava.Sparse(weights=ones, weight_exp=-shift, num_message_bits=32)


def within_24_bits(part: Synapses, peak: int) -> Synapses:
    """Conv wraps its sums, so one that could pass them is listed."""
    if not isinstance(part.weights, Kernel):
        return part
    reach = int(np.abs(part.values).sum(axis=(1, 2, 3)).max())
    return part if reach * peak <= _CONV_SUM_MAX else Synapses(part.source, part.lag, part.matrix)


def _conv(kernel: Kernel, bits: int) -> Any:
    """Lava's first axis stands for our y, and it mirrors its kernel."""
    window = kernel.window
    return lava.Conv(
        weight=kernel.weights[:, :, ::-1, ::-1].transpose(0, 2, 3, 1).astype(np.int32),
        input_shape=(*window.size, window.channels),
        stride=window.stride,
        padding=window.padding,
        dilation=window.dilation,
        groups=kernel.groups,
        num_message_bits=bits,
    )
