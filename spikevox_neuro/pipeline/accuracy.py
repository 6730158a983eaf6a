"""Classifying labelled samples by their outputs."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.labels import check_classes
from spikevox_neuro.data.sequences import NO_TARGET


class AccuracyTally:
    """A sample's class is the channel with the largest total, and the first of those that tie.

    If all the totals are equal, as when the outputs are silent, the sample is undecided and wrong.
    """

    def __init__(self) -> None:
        self.labelled = self.correct = self.undecided = 0
        self._totals = np.zeros(0)

    def add(
        self,
        outputs: NDArray[np.floating],
        targets: NDArray[np.int64],
        positions: NDArray[np.int64],
    ) -> None:
        """Consecutive steps of a run. A sample's label is the target of its last step."""
        edges = sorted({0, *np.flatnonzero(positions == 0).tolist(), len(outputs)})
        for start, stop in pairwise(edges):
            label = int(targets[stop - 1])
            if label == NO_TARGET and stop < len(outputs):
                continue
            steps = outputs[start:stop].astype(np.float64)
            if positions[start]:
                steps[0] += self._totals
            # Step by step, so that the rounding is the same wherever the run was cut.
            self._totals = totals = steps.cumsum(axis=0)[-1]
            if label != NO_TARGET:
                check_classes([label], len(totals), "A label")
                decided = bool(totals.max() > totals.min())
                self.labelled += 1
                self.correct += decided and int(totals.argmax()) == label
                self.undecided += not decided
