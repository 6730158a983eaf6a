"""wav2vec 2.0 and a set of phone heads as a front end."""

from functools import cached_property
from pathlib import Path

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.wav2vec.encoding import encode
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads
from spikevox_neuro.apps.speech.wav2vec.model import Wav2Vec
from spikevox_neuro.apps.speech.wav2vec.sizes import Precision


class Wav2VecFrontEnd:
    def __init__(self, heads: Path, folder: Path | None, precision: Precision | None) -> None:
        self.heads, self._settings = PhoneHeads.load(heads), (folder, precision)

    @cached_property
    def model(self) -> Wav2Vec:
        return Wav2Vec(*self._settings)

    def __call__(self, samples: Samples) -> Acoustics:
        return self.heads.acoustics(encode(self.model, samples))

    def load(self) -> None:
        self.model  # noqa: B018

    def close(self) -> None:
        """It holds no process."""
