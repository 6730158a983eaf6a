"""wav2vec 2.0 over a whole recording, window by window."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.frames import FIELD, HOP, Floats, frame_levels, frames_near_sound
from spikevox_neuro.apps.speech.wav2vec.model import Wav2Vec
from spikevox_neuro.apps.speech.wav2vec.sizes import (
    ALPHABET,
    KEPT_LAYERS,
    WIDTH,
    padding_of,
    windows,
)


@dataclass(frozen=True)
class Encoding:
    layers: NDArray[np.float16]
    """Hidden states [frame, kept layer, channel]."""
    letters: Floats
    """Log posteriors [frame, letter]."""
    level: Floats


def encode(model: Wav2Vec, samples: Samples) -> Encoding:
    """The first layer is normalised over its whole input, so long silences are left out of it."""
    level = frame_levels(samples)
    frames = frames_near_sound(level)
    hops = samples[: len(level) * HOP].reshape(-1, HOP)[frames]
    sound = np.append(hops, samples[(frames[-1] + 1) * HOP :][: FIELD - HOP])
    padding = padding_of(len(frames))
    sound, length = np.pad(sound, padding * HOP), len(frames) + 2 * padding
    layers = np.empty((length, len(KEPT_LAYERS), WIDTH), np.float16)
    letters = np.empty((length, len(ALPHABET)), np.float32)
    for window, kept in windows(level):
        piece = sound[window.start * HOP : window.stop * HOP + FIELD - HOP]
        states, logits = model(torch.from_numpy(piece))
        letters[window][kept] = logits[kept].log_softmax(1)
        target = torch.from_numpy(layers[window][kept])
        for place, index in enumerate(KEPT_LAYERS):
            target[:, place] = states[index][kept]
    # A frame that was left out is filled in from the margin, a little away from its edge.
    every = np.arange(len(level))
    after = np.searchsorted(frames, every)
    source = padding + np.where(np.isin(every, frames), after, np.where(after, after - 3, 2))
    return Encoding(layers[source], letters[source], level)
