"""Cutting live sound into utterances."""

import numpy as np

from spikevox_neuro.apps.audio.decoding import Samples, resampled
from spikevox_neuro.apps.audio.mfcc import FRAMES_PER_S
from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.features import MAX_SECONDS, RATE, block_power, cepstra_of
from spikevox_neuro.apps.calculator.recogniser import Recogniser
from spikevox_neuro.errors import InputError

RATES = range(8000, 192_001)

_STEP_S = 0.2
# How long a quiet must follow before an utterance is over, in seconds.
_AFTER_EQUALS, _AFTER_COMMAND, _AFTER_TALK, _AFTER_READING = 0.1, 0.4, 1, 2
LONGEST_WAIT_S = 6
# Sound is brought to one volume before it is decoded, which would make words of a quiet room.
_FAINTEST, _OVER_ROOM = 0.002, 6


def from_pcm(data: bytes) -> Samples:
    if len(data) % 2:
        raise InputError("Live sound is 16-bit mono samples, so its length in bytes is even.")
    samples: Samples = np.frombuffer(data, "<i2") / np.float32(32768)
    return samples


class Listener:
    """Decodes what it holds anew as sound arrives, so live speech and a file go one way."""

    def __init__(self, rate: int) -> None:
        if rate not in RATES:
            raise InputError(f"The sample rate must be from {RATES[0]:,} to {RATES[-1]:,} Hz.")
        self.rate, self._sound = rate, np.zeros(0, np.float32)
        self._decoded = 0
        """How much of the sound has been looked at."""
        self.so_far: list[str] = []
        """The words of the utterance in progress."""

    def add(self, samples: Samples) -> None:
        self._sound = np.concatenate([self._sound, samples])

    def take(self, recogniser: Recogniser, reading: bool = False) -> Samples | None:
        """The next whole utterance at 8 kHz, if there is one.

        When the user is `reading` a prompt, their words may not be understood yet.
        """
        # Longer sound is looked at less often, which keeps the work for each second level.
        while (end := self._decoded + self._step()) <= len(self._sound):
            sound = resampled(self._sound[:end], self.rate, RATE)
            seconds, self._decoded = self._ending(recogniser, sound, reading), end
            if seconds is not None:
                self._drop(int(seconds * self.rate))
                return sound[: int(seconds * RATE)]
            if not self.so_far:
                self._drop(max(0, end - self.rate))
        return None

    def _step(self) -> int:
        return max(int(_STEP_S * self.rate), self._decoded // 50)

    def _drop(self, samples: int) -> None:
        self._sound, self.so_far = self._sound[samples:], []
        self._decoded = max(0, self._decoded - samples)

    def _ending(self, recogniser: Recogniser, sound: Samples, reading: bool) -> float | None:
        """Where in `sound` the utterance ends, if it has."""
        power, self.so_far = block_power(sound), []
        if power.max() < max(_FAINTEST**2, _OVER_ROOM * np.percentile(power, 10)):
            return None
        cepstra = cepstra_of(sound)
        scores = recogniser.scores(cepstra)
        path = recogniser.best(scores, unfinished=True)
        if not path or not path.spans:
            return None
        self.so_far, heard = " ".join(path.words).split(), len(cepstra) / FRAMES_PER_S
        fits = recogniser.misfit(cepstra, scores, path) <= 0
        for span in path.spans:
            meaning, stop = recogniser.added.get(span.word, (span.word,)), span.stop / FRAMES_PER_S
            if meaning[-1] == "equals" and fits and heard >= stop + _AFTER_EQUALS:
                return stop + _AFTER_EQUALS
        if fits and meaning[-1] in grammar.COMMANDS:
            wait = _AFTER_COMMAND
        else:
            wait = _AFTER_READING if reading else LONGEST_WAIT_S if fits else _AFTER_TALK
        if heard >= min(stop + wait, MAX_SECONDS - 2):
            return min(heard, stop + _AFTER_COMMAND)
        return None
