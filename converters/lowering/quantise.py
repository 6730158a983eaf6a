"""Float matrices as 8-bit integers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.op import Int8s

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Quantised:
    """A matrix as int8 codes, each row with its own scale. A synapse keeps them `transposed`."""

    codes: Int8s
    scales: Floats
    transposed: bool
    columns: Floats | None = None
    """A further factor for each column."""

    @classmethod
    def of(cls, matrix: Floats, transposed: bool, powers_of_two: bool = False) -> Quantised:
        scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-12)) / np.float32(127)
        if powers_of_two:
            scales = np.exp2(np.ceil(np.log2(scales)))
        codes = np.rint(matrix / scales[:, None]).astype(np.int8)
        return cls(np.ascontiguousarray(codes.T) if transposed else codes, scales, transposed)

    def floats(self) -> Floats:
        rows = self.codes.T if self.transposed else self.codes
        matrix = np.ascontiguousarray(rows * self.scales[:, None], dtype=np.float32)
        return matrix if self.columns is None else matrix * self.columns
