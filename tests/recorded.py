"""A Practice that replays one real analysis, for tests of state and access, not of scoring."""

import threading
from contextlib import contextmanager

import numpy as np
from speaking import WRONG

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import as_wav

SILENCE = as_wav(np.zeros(4000, np.float32))


def recorded_analysis():
    """Of "wed wabbit" and "fink". It is read from a file, so no new scorer changes it."""
    return api.Analysis.model_validate_json(WRONG.with_suffix(".json").read_bytes())


class Replay:
    """An analyser that hears "wed wabbit" in any recording. A test may replace `result`."""

    front_end = "wav2vec"

    def __init__(self):
        self.result, self._free = recorded_analysis(), threading.Lock()

    @contextmanager
    def held(self):
        """No scoring ends before the block does."""
        with self._free:
            yield

    def analyze(self, samples, text, backend, accent):
        with self._free:
            return self.result.model_copy(update={"prompt": text or "", "accent": accent})


def borrowing(home, practice):
    """It has a store of its own, and the models of `practice`, so it is not closed."""
    own = api.Practice(home)
    own.analyser, own.therapist, own.speak = practice.analyser, practice.therapist, practice.speak
    return own


def replaying(home, practice):
    own, replay = borrowing(home, practice), Replay()
    own.analyser = lambda front_end=None: replay
    return own
