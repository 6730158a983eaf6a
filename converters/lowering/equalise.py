"""Evening out the columns of weight matrices before they are rounded to 8 bits.

A row has one step, so a few huge columns would leave the others a level or two. Their size is
moved into the 16-bit activations instead. All factors are powers of two, so the float model
computes exactly what it did.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from spikevox_neuro.converters.lowering.quantise import Floats


def column_factors(matrices: Sequence[Floats], power: int = 1) -> Floats:
    """Powers of two f such that the matrices' columns, divided by f^power, are of like size."""
    sizes = [np.abs(matrix).max(axis=0) + 1e-12 for matrix in matrices]
    excess = np.mean([np.log2(size / np.median(size)) for size in sizes], axis=0)
    factors: Floats = np.exp2(np.trunc(np.clip(excess, -4, 8) / power)).astype(np.float32)
    return factors


def equalised(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """Weights of the released architecture, with the same function and more even columns."""
    result = dict(weights)

    def move(readers: list[str], sources: list[str], power: int = 1) -> None:
        """Divide the readers' columns by f^power, and multiply the sources' rows by f."""
        factor = column_factors([result[name] for name in readers], power)
        if (factor != 1).any():
            for name in readers:
                result[name] = result[name] / factor**power
            for name in sources:
                result[name] = (result[name].T * factor).T

    for name in weights:
        if name.endswith(".key.weight"):
            half = name.removesuffix(".key.weight")
            block, _, kind = half.rpartition(".")
            key, value, gate = (f"{half}.{part}.weight" for part in ("key", "value", "receptance"))
            norm = f"{block}.ln2" if kind == "ffn" else f"{block}.ln1"
            if kind == "att":
                move([f"{half}.output.weight"], [value])
                move([key, value, gate], [f"{norm}.weight", f"{norm}.bias"])
            else:
                move([value], [key], power=2)
                move([key, gate], [f"{norm}.weight", f"{norm}.bias"])
    move(["head.weight"], ["ln_out.weight", "ln_out.bias"])
    return result
