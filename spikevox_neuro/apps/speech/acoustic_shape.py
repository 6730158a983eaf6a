"""The sizes of wav2vec 2.0, and how a long recording is cut for it."""

from itertools import pairwise

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, Samples

NAME = "facebook/wav2vec2-base-960h"
REVISION = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
WEIGHTS_SHA256 = "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a"
ALPHABET = ["<pad>", "<s>", "</s>", "<unk>", *"|ETAONIHSRDLUMWCFGYPBVK'XJQZ"]
"""The phone heads were trained on these weights and letters, and mean nothing with others."""
CONVOLUTIONS = ((10, 5), (3, 2), (3, 2), (3, 2), (3, 2), (2, 2), (2, 2))
"""Size and stride of each layer of the feature encoder."""
CHANNELS, WIDTH, HIDDEN, LAYERS, HEADS, LETTERS = 512, 768, 3072, 12, 12, 32
POSITION_SIZE, POSITION_GROUPS = 128, 16

HOP, FIELD = 320, 400
"""Samples from one frame to the next, and in one frame."""
FRAME_S = HOP / RATE

_SHORTEST, _LONGEST, _CONTEXT = 400, 750, 20
"""Frames in a window, and heard beyond each end of it."""
_MARGIN = 10
_SURELY_SOUND_DB, _SURELY_SILENT_DB, _OVER_NOISE_DB = 25, 40, 8
_CLICK, _CLICK_DB = 5, 20
"""So few frames, so far above the rest, are a click and do not set the level of the speech."""


def frames_in(samples: int) -> int:
    return (samples - FIELD) // HOP + 1


def loudness(samples: Samples) -> Samples:
    """Each frame's level in dB of full scale."""
    frames = samples[: frames_in(len(samples)) * HOP].reshape(-1, HOP)
    return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-12), np.float32)


def spoken_span(level: Samples) -> slice:
    """The frames without the silence before and after the speech, but for a margin.

    wav2vec 2.0 scales its first layer by all that it hears, so long silences make it mishear.
    """
    loudest = np.sort(level)[-_CLICK - 1 :]
    peak, floor = min(loudest[-1], loudest[0] + _CLICK_DB), np.percentile(level, 10)
    least = min(peak - _SURELY_SOUND_DB, max(floor + _OVER_NOISE_DB, peak - _SURELY_SILENT_DB))
    sounding = np.flatnonzero(level > least).tolist()
    return slice(max(0, sounding[0] - _MARGIN), min(len(level), sounding[-1] + 1 + _MARGIN))


def windows(level: Samples) -> list[tuple[slice, slice]]:
    """From each frame's loudness: the frames to hear at once, and which of those to keep.

    Attention costs the square of its length, so a long recording is cut where it is quietest.
    """
    span = spoken_span(level)
    total, cuts = span.stop, [span.start]
    level = np.convolve(level, np.ones(7, np.float32), "same")
    while total - cuts[-1] > _LONGEST + _SHORTEST // 4:
        earliest = cuts[-1] + _SHORTEST
        cuts.append(earliest + int(level[earliest : cuts[-1] + _LONGEST].argmin()))
    found = []
    for start, stop in pairwise([*cuts, total]):
        first, last = max(span.start, start - _CONTEXT), min(total, stop + _CONTEXT)
        found.append((slice(first, last), slice(start - first, stop - first)))
    return found
