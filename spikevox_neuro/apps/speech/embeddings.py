"""A front end's embeddings of phones, and how they compare with those of correct speech."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import cost
from spikevox_neuro.apps.speech.alignment import Alignment
from spikevox_neuro.apps.speech.frames import Floats, Ints, frames_near_sound
from spikevox_neuro.ir.counts import Count

_CHUNK_FRAMES = 2048


@dataclass(frozen=True)
class Embeddings:
    frames: NDArray[np.floating[Any]]
    """[frame, layer, channel]."""
    centre: Floats | float = 0.0
    spread: Floats | float = 1.0
    """These standardise them."""

    def of_phones(self, alignment: Alignment) -> Floats:
        """[phone, layer, channel]: the mean of three frames around its middle."""
        middles = (alignment.starts + alignment.stops - 1) // 2
        near = np.clip([middles - 1, middles, middles + 1], 0, len(self.frames) - 1)
        return self._standardised(self.frames[near].mean(axis=0, dtype=np.float32))

    def of_recording(self, level: Floats) -> Floats:
        """Flat: the mean of the frames near sound."""
        near = frames_near_sound(level)
        pieces = np.split(near, range(_CHUNK_FRAMES, len(near), _CHUNK_FRAMES))
        total = sum(self.frames[own].sum(axis=0, dtype=np.float32) for own in pieces)
        cost.add("evidence", Count(adds=len(near) * self.frames[0].size))
        return self._standardised(total / len(near)).ravel()

    def _standardised(self, values: Any) -> Floats:
        return np.asarray((values - self.centre) / self.spread, np.float32)


@dataclass(frozen=True)
class PhoneStatistics:
    good: Floats
    """[phone, layer, channel]: its mean embedding when it is correct."""
    ridge: Floats
    """[layer, channel]: from an embedding's difference from that to the score that it loses."""
    confusion: Floats
    """[phone, label]: the log of each label's mean posterior when the phone is correct."""
    whole: Floats
    """The sentence scores, linear in a recording's mean embedding. The last row is the bias."""
    talk: Floats
    """Likewise, the log odds that someone is talking behind the speaker."""

    def talk_odds(self, mean: Floats) -> float:
        cost.add("evidence", Count(macs=len(mean)))
        return float(mean @ self.talk[:-1] + self.talk[-1])

    def features(self, vectors: Floats, phones: Ints, mean: Floats) -> list[Floats]:
        """Arrays [phone, any]: similarity to the correct phone, loss of score, sentence scores."""
        correct = self.good[phones]
        sizes = np.linalg.norm(vectors, axis=2) * np.linalg.norm(correct, axis=2)
        similarity = np.vecdot(vectors, correct) / np.maximum(sizes, 1e-8)
        loss, whole = np.vecdot(vectors - correct, self.ridge), mean @ self.whole[:-1]
        work = Count(macs=5 * vectors.size + self.whole.size, adds=4 * vectors.size)
        cost.add("evidence", work)
        return [similarity, loss, np.tile(whole + self.whole[-1], (len(vectors), 1))]
