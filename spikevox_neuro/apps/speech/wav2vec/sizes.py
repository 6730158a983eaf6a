"""The sizes of wav2vec 2.0 and its phone heads, and the work that a recording takes them."""

from itertools import pairwise
from typing import Literal

import numpy as np

from spikevox_neuro.apps.speech.frames import Floats, frames_near_sound
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.ir.counts import Count, total

Precision = Literal["fp32", "bf16", "int8"]

ALPHABET = ["<pad>", "<s>", "</s>", "<unk>", *"|ETAONIHSRDLUMWCFGYPBVK'XJQZ"]
"""The phone heads were trained on these weights and letters, and mean nothing with others."""
CONVOLUTIONS = ((10, 5), (3, 2), (3, 2), (3, 2), (3, 2), (2, 2), (2, 2))
"""Size and stride of each layer of the feature encoder."""
CHANNELS, WIDTH, HIDDEN, LAYERS, HEADS = 512, 768, 3072, 12, 12
POSITION_SIZE, POSITION_GROUPS = 128, 16
WEIGHTS = 94_396_320

KEPT_LAYERS = (2, 4, 6, 8, 10)
"""Later layers encode the intended word rather than the phones that were said."""

NARROW, JOINT, SPAN = 64, 256, 3
"""In the heads: each kept layer's channels, the joint head's, and the frames that it reads."""

_MIN_WINDOW, _MAX_WINDOW, _CONTEXT = 400, 750, 20
"""In frames: a window's length, and its context on each side."""
_SHORT, _PADDING = 75, 8
"""A recording of up to so many frames gets so many of silence on each side."""


def counts(level: Floats) -> dict[str, Count]:
    """By part, for a recording with these frame levels. A pass reads each weight once."""
    passes = total(forward_count(window.stop - window.start) for window, _ in windows(level))
    narrow, labels = len(KEPT_LAYERS) * NARROW, BLANK + 1
    weights = narrow * (WIDTH + labels + SPAN * JOINT) + JOINT * labels
    heads = Count(macs=weights * len(level), weight_bytes=weights)
    return {"wav2vec 2.0": passes, "phone heads": heads}


def forward_count(frames: int) -> Count:
    """One forward pass, from the model's sizes. A GELU or an exponential is one look-up."""
    d, length, macs, activations = WIDTH, frames, 0, 0
    for index, (size, stride) in reversed(list(enumerate(CONVOLUTIONS))):
        macs += length * CHANNELS * size * (CHANNELS if index else 1)
        activations += length * CHANNELS
        length = (length - 1) * stride + size
    position = d * d // POSITION_GROUPS * POSITION_SIZE
    layer = 4 * d * d + 2 * d * HIDDEN + 2 * d * frames
    macs += frames * (CHANNELS * d + position + LAYERS * layer + d * len(ALPHABET))
    scores, normed = LAYERS * HEADS * frames * frames, frames * (CHANNELS + d + 2 * LAYERS * d)
    adds = 5 * normed + frames * LAYERS * (5 * d + HIDDEN) + 3 * scores
    lookups = activations + frames * (d + LAYERS * HIDDEN) + scores
    return Count(macs=macs, adds=adds, multiplies=3 * normed, lookups=lookups, weight_bytes=WEIGHTS)


def windows(level: Floats) -> list[tuple[slice, slice]]:
    """Each forward pass's part of the frames near sound, and which of those to keep.

    Attention costs the square of its length, so a long recording is cut where it is quietest.
    """
    level = level[frames_near_sound(level)]
    level = np.pad(level, padding_of(len(level)))
    smoothed, cuts, end = np.convolve(level, np.ones(7, np.float32), "same"), [0], len(level)
    while end - cuts[-1] > _MAX_WINDOW + _MIN_WINDOW // 4:
        earliest = cuts[-1] + _MIN_WINDOW
        cuts.append(earliest + int(smoothed[earliest : cuts[-1] + _MAX_WINDOW].argmin()))
    found = []
    for start, stop in pairwise([*cuts, end]):
        first, last = max(0, start - _CONTEXT), min(end, stop + _CONTEXT)
        found.append((slice(first, last), slice(start - first, stop - first)))
    return found


def padding_of(frames: int) -> int:
    """The model met no speech without silence around it, and often misses a tightly cut word."""
    return _PADDING if frames <= _SHORT else 0
