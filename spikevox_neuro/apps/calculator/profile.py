"""What the calculator keeps of a user: the cepstra of confirmed recordings, and added words.

Models are trained from these when they are needed, so a profile outlives the starting models.
"""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spikevox_neuro.apps.audio.mfcc import COEFFICIENTS, FRAMES_PER_S
from spikevox_neuro.apps.calculator.adaptation import Example
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.store.voice_profiles import Stored
from spikevox_neuro.errors import InputError

FORMAT = 1
MAX_FRAMES = 600 * FRAMES_PER_S
"""Keeps retraining quick however long a profile has been in use."""


@dataclass(frozen=True)
class Profile:
    learning: bool = True
    revision: int = 0
    """Rises with every change."""
    added: Mapping[str, Words] = field(default_factory=dict)
    examples: tuple[Example, ...] = ()

    @property
    def heard(self) -> Counter[str]:
        return Counter(word for example in self.examples for word in example.words)

    def taught(self, examples: Sequence[Example]) -> Profile:
        """When it is full, the oldest examples of the commonest words make room."""
        new = (replace(example, lesson=self.revision) for example in examples)
        full = replace(self, examples=(*self.examples, *new))
        kept, heard = dict.fromkeys(full.examples), full.heard
        frames = sum(len(example.cepstra) for example in kept)
        alone = Counter(example.words for example in kept)
        for enough in (64, 32, 16, 8, 4, 2, 1, 0):
            for example in list(kept):
                if frames <= MAX_FRAMES:
                    break
                defines = example.words[0] in self.added and len(example.words) == 1
                if defines and alone[example.words] <= 2:
                    continue
                if all(heard[word] > enough for word in example.words):
                    del kept[example]
                    frames -= len(example.cepstra)
                    heard.subtract(example.words)
                    alone[example.words] -= 1
        return replace(self, examples=tuple(kept))

    def keeping(self, examples: Sequence[Example]) -> Profile:
        """An added word goes with its last recording, and so does whatever else holds it."""
        gone = self.added.keys() - {e.words[0] for e in examples if len(e.words) == 1}
        added = {word: meaning for word, meaning in self.added.items() if word not in gone}
        return replace(
            self, added=added, examples=tuple(e for e in examples if gone.isdisjoint(e.words))
        )

    def stored(self) -> Stored:
        about = {
            "revision": self.revision,
            "added": self.added,
            "examples": [[e.words, len(e.cepstra), e.lesson] for e in self.examples],
        }
        cepstra = np.vstack([np.zeros((0, COEFFICIENTS)), *(e.cepstra for e in self.examples)])
        file = io.BytesIO()
        np.savez(file, about=json.dumps(about).encode(), cepstra=cepstra.astype("<f2"))
        return Stored(self.learning, FORMAT, file.getvalue())


def read_profile(stored: Stored | None) -> Profile:
    if stored is None:
        return Profile()
    if stored.format > FORMAT:
        raise InputError("This voice profile is from a newer SpikeVox Neuro. Upgrade to open it.")
    try:
        with np.load(io.BytesIO(stored.profile)) as file:
            about, cepstra = json.loads(file["about"].item()), file["cepstra"].astype(np.float32)
        examples, start = [], 0
        for words, frames, lesson in about["examples"]:
            examples.append(Example(cepstra[start : start + frames], tuple(words), lesson))
            start += frames
        if cepstra.shape != (start, COEFFICIENTS):
            raise ValueError
        added = {word: tuple(meaning) for word, meaning in about["added"].items()}
        return Profile(stored.learning, about["revision"], added, tuple(examples))
    except ValueError, KeyError, TypeError, EOFError, OSError, RuntimeError, zipfile.BadZipFile:
        raise InputError("This voice profile is damaged. Delete it and enrol again.") from None
