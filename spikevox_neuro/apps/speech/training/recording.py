"""A labelled training recording, and its encoding in the work folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from safetensors.numpy import load_file, save

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.wav2vec.encoding import Encoding
from spikevox_neuro.outputs import write_file


@dataclass(frozen=True)
class Recording:
    name: str
    source: Literal["learner", "native", "synthetic", "drill"]
    speaker: str
    words: list[str]
    phones: list[list[str]]
    """What should have been said."""
    said: list[list[str]]
    scores: list[list[float]]
    """0 to 2 for each of `phones`."""

    def path(self, work: Path) -> Path:
        return work / "frames" / f"{self.name}.safetensors"

    def save(self, work: Path, encoding: Encoding) -> None:
        write_file(self.path(work), save(vars(encoding)), None)

    def load(self, work: Path) -> Encoding:
        return Encoding(**load_file(self.path(work)))


Planned = tuple[Recording, Callable[[], Samples]]
"""A recording, and how to get its samples."""
Report = Callable[[str], None]


def words_of(line: str) -> list[str]:
    return re.findall("[a-z']+", line.lower())
