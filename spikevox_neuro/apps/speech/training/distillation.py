"""What an acoustic model learns from: spectra, known phones, and what wav2vec 2.0 made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from torch import Tensor

from spikevox_neuro.apps.speech.alignment import decoded_frames
from spikevox_neuro.apps.speech.frames import frame_levels, frames_near_sound
from spikevox_neuro.apps.speech.training import corpus
from spikevox_neuro.apps.speech.training.encodings import Encodings
from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.training.spectra import fine_spectra
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads
from spikevox_neuro.models.families.acoustic import LABELS
from spikevox_neuro.outputs import remove_stale_scratch, write_file

COMPONENTS = 64
TARGETS = 2 * COMPONENTS + 1
"""The main components of the heads' narrow channels and of the layers, and the loss of score."""
_SAMPLED_RECORDINGS = 250

Halves = NDArray[np.float16]


@dataclass(frozen=True)
class Distilled:
    recording: Recording
    spectra: Halves
    """Two for each frame, from the first sound to the last."""
    teacher: Halves
    """[frame, each label's posterior and then the targets]; no frames if there is no teacher."""

    @property
    def labels(self) -> list[int]:
        """The phones that were said: the known ones, or else those that the teacher decoded."""
        if self.recording.is_clear:
            return self.recording.labels
        posteriors = self.teacher[:, :LABELS].astype(np.float32)
        return [*map(int, posteriors[decoded_frames(posteriors)].argmax(axis=1))]


def distilled(
    work: Path, heads: PhoneHeads, taught: Sequence[Recording], others: Sequence[Recording]
) -> list[Distilled]:
    """wav2vec 2.0 hears only the `taught` recordings. Each result is kept in the work folder."""
    remove_stale_scratch(work / "distilled")
    teacher, found = _Teacher(heads, Encodings(work), taught), list[Distilled]()
    for number, recording in enumerate([*taught, *others]):
        path = work / "distilled" / f"{recording.name}.safetensors"
        if not path.exists():
            samples = corpus.samples_of(work, recording)
            near = frames_near_sound(frame_levels(samples))
            first, last = near[0], near[-1] + 1
            targets = np.zeros((0, LABELS + TARGETS), np.float16)
            if number < len(taught):
                targets = teacher(recording)[first:last]
            spectra = fine_spectra(samples)[2 * first : 2 * last]
            write_file(path, save({"spectra": spectra, "teacher": targets}), None)
        found.append(Distilled(recording, **load_file(path)))
    return found


class _Teacher:
    def __init__(self, heads: PhoneHeads, encodings: Encodings, every: Sequence[Recording]) -> None:
        self._heads, self._encodings = heads, encodings
        self._sampled = every[:: -(-len(every) // _SAMPLED_RECORDINGS)]
        self._projections = list[tuple[Tensor, Tensor]]()

    def __call__(self, recording: Recording) -> Halves:
        if not self._projections:
            sample = torch.cat([self._standardised(one)[::3] for one in self._sampled])
            self._projections = [*map(_main_components, self._views(sample))]
        x = self._standardised(recording)
        views = zip(self._views(x), self._projections, strict=True)
        targets = [(view - mean) @ matrix for view, (mean, matrix) in views]
        return torch.cat([self._heads(x)[:, 0].softmax(1), *targets], 1).half().numpy()

    def _standardised(self, recording: Recording) -> Tensor:
        return self._heads.standardised(torch.from_numpy(self._encodings[recording].layers))

    def _views(self, x: Tensor) -> list[Tensor]:
        loss = x.flatten(1) @ self._heads.ridge.flatten()
        return [torch.cat(self._heads.narrowed(x), 1), x.flatten(1), loss[:, None]]


def _main_components(x: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and a projection that evens the components' sizes half-way and has unit size."""
    torch.manual_seed(0)
    mean, kept = x.mean(0), min(COMPONENTS, x.shape[1])
    _, sizes, directions = torch.svd_lowrank(x - mean, min(kept + 16, x.shape[1]), 3)
    matrix = directions[:, :kept] / sizes[:kept].sqrt()
    return mean, matrix / ((x - mean) @ matrix).std()
