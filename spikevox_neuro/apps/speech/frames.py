"""What wav2vec 2.0 makes of a whole recording, fifty times a second."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.acoustic_shape import (
    FIELD,
    HOP,
    LETTERS,
    WIDTH,
    loudness,
    spoken_span,
    windows,
)
from spikevox_neuro.apps.speech.wav2vec import Wav2Vec

KEPT_LAYERS = (2, 4, 6, 8, 10)
"""Later layers know words so well that they hear what was meant rather than what was said."""


@dataclass(frozen=True)
class Frames:
    layers: NDArray[np.float16]
    """[frame, kept layer, channel]."""
    letters: NDArray[np.float32]
    """[frame, letter] log probabilities."""
    level: NDArray[np.float32]
    """dB of full scale."""


def frames_of(model: Wav2Vec, samples: Samples) -> Frames:
    level = loudness(samples)
    layers = np.empty((len(level), len(KEPT_LAYERS), WIDTH), np.float16)
    letters = np.empty((len(level), LETTERS), np.float32)
    for heard, kept in windows(level):
        piece = samples[heard.start * HOP : heard.stop * HOP + FIELD - 1]
        every, logits = model(torch.from_numpy(piece))
        letters[heard][kept] = logits[kept].log_softmax(1)
        own = torch.from_numpy(layers[heard][kept])
        for place, index in enumerate(KEPT_LAYERS):
            own[:, place] = every[index][kept]
    span = spoken_span(level)
    for values in (layers, letters):  # the silence that was left out is like that of the margin
        values[: span.start], values[span.stop :] = values[span.start + 2], values[span.stop - 3]
    return Frames(layers, letters, level)
