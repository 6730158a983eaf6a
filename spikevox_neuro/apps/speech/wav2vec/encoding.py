"""wav2vec 2.0 over a whole recording, window by window."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.frames import FIELD, HOP, Floats, frame_levels
from spikevox_neuro.apps.speech.wav2vec.model import ALPHABET, WIDTH, Wav2Vec

KEPT_LAYERS = (2, 4, 6, 8, 10)
"""Later layers encode the intended word rather than the phones that were said."""

# In frames: a window's length, its context on each side, and the silence kept around the speech.
_MIN_WINDOW, _MAX_WINDOW, _CONTEXT, _MARGIN = 400, 750, 20, 10
_SOUND_DB, _SILENCE_DB, _OVER_NOISE_DB = 25, 40, 8
_CLICK, _CLICK_DB = 5, 20
"""So few frames, so far above the rest, are a click and do not set the level of the speech."""


@dataclass(frozen=True)
class Encoding:
    layers: NDArray[np.float16]
    """Hidden states [frame, kept layer, channel]."""
    letters: Floats
    """Log posteriors [frame, letter]."""
    level: Floats


def encode(model: Wav2Vec, samples: Samples) -> Encoding:
    level = frame_levels(samples)
    layers = np.empty((len(level), len(KEPT_LAYERS), WIDTH), np.float16)
    letters = np.empty((len(level), len(ALPHABET)), np.float32)
    for window, kept in windows(level):
        piece = samples[window.start * HOP : window.stop * HOP + FIELD - 1]
        states, logits = model(torch.from_numpy(piece))
        letters[window][kept] = logits[kept].log_softmax(1)
        target = torch.from_numpy(layers[window][kept])
        for place, index in enumerate(KEPT_LAYERS):
            target[:, place] = states[index][kept]
    start, stop = _speech_span(level)
    for values in (layers, letters):  # the trimmed silence is filled in from the margin
        values[:start], values[stop:] = values[start + 2], values[stop - 3]
    return Encoding(layers, letters, level)


def windows(level: Floats) -> list[tuple[slice, slice]]:
    """The frames of each forward pass, and which of those to keep.

    Attention costs the square of its length, so a long recording is cut where it is quietest.
    """
    begin, end = _speech_span(level)
    smoothed, cuts = np.convolve(level, np.ones(7, np.float32), "same"), [begin]
    while end - cuts[-1] > _MAX_WINDOW + _MIN_WINDOW // 4:
        earliest = cuts[-1] + _MIN_WINDOW
        cuts.append(earliest + int(smoothed[earliest : cuts[-1] + _MAX_WINDOW].argmin()))
    found = []
    for start, stop in pairwise([*cuts, end]):
        first, last = max(begin, start - _CONTEXT), min(end, stop + _CONTEXT)
        found.append((slice(first, last), slice(start - first, stop - first)))
    return found


def _speech_span(level: Floats) -> tuple[int, int]:
    """The first layer is normalised over its whole input, so long silences cause errors."""
    loudest = np.sort(level)[-_CLICK - 1 :]
    peak, floor = min(loudest[-1], loudest[0] + _CLICK_DB), np.percentile(level, 10)
    threshold = min(peak - _SOUND_DB, max(floor + _OVER_NOISE_DB, peak - _SILENCE_DB))
    sounding = np.flatnonzero(level > threshold).tolist()
    return max(0, sounding[0] - _MARGIN), min(len(level), sounding[-1] + 1 + _MARGIN)
