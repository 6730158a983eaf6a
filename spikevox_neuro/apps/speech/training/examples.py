"""What a scorer learns from: each recording against its own prompt, and against changed ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import align
from spikevox_neuro.apps.speech.evidence import Acoustics, Evidence, evidence_for
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.training import phone_errors as errors
from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.variants import connected_forms

_WORDS_A_SWAP, _FAR_VOWEL_SHARE = 4, 0.4
_UNSPOKEN_SHARE, _UNPROMPTED_SHARE = 0.04, 0.2
"""Of changed prompts, those with a word that was not said, and without one that was."""


class _Weights(NamedTuple):
    score: float
    correct: float
    wrong: float
    """Of the error flag, for a score over 0 and at 0."""
    nothing_added: float
    sentence: float


_WEIGHTS = {
    ("learner", False): _Weights(2.5, 1.0, 1.0, 0.3, 1.0),
    ("learner", True): _Weights(0.06, 0.2, 1.2, 0.1, 0.0),
    ("native", False): _Weights(0.36, 2.0, 2.0, 2.0, 0.1),
    ("native", True): _Weights(0.18, 0.5, 2.5, 0.5, 0.03),
    ("synthetic", False): _Weights(0.18, 0.8, 3.5, 0.8, 0.03),
    ("synthetic", True): _Weights(0.09, 0.3, 1.2, 0.3, 0.01),
    ("excerpt", False): _Weights(0.36, 1.5, 1.5, 1.0, 0.03),
    ("excerpt", True): _Weights(0.12, 0.3, 1.2, 0.3, 0.01),
}
"""Loss weights by source and changed prompt.

Experts pass much that therapy should point out, so synthetic errors mostly train the flags.
"""
_ADDED_WEIGHT = 2.5
_ACCURACY_LOST = 2.0
"""For each share of the phones that is wrong, where no expert scored the sentence."""


class _Expected(NamedTuple):
    forms: dict[Phones, Sequence[float]]
    """A word's accepted pronunciations, each with the scores that its phones would earn."""
    added: int | None = None
    """The phone beside which a sound was added."""


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    scores: Floats
    """0 to 2."""
    added: NDArray[np.bool_]
    recording: Recording
    swapped: bool

    @property
    def sentence_scores(self) -> list[float]:
        """0 to 1. Native and synthetic speech counts as fluent, and loses only by its errors."""
        if self.recording.sentence_scores:
            return [score / 10 for score in self.recording.sentence_scores]
        accuracy = max(0.2, 1 - _ACCURACY_LOST * np.mean((self.scores == 0) + self.added / 2))
        return [accuracy, 1, 1, 0.2 + 0.8 * accuracy]

    @property
    def weights(self) -> Floats:
        """[phone, its score, error and addition, and the sentence's scores]."""
        own = _WEIGHTS[self.recording.source, self.swapped]
        # A sound between two words could belong to either.
        beside = np.convolve(self.added, [1, 0, 1])[1:-1] > 0
        columns = [
            np.full(len(self.scores), own.score),
            np.where(self.scores == 0, own.wrong, own.correct),
            np.where(self.added, _ADDED_WEIGHT, own.nothing_added * ~beside),
        ]
        assessed = np.column_stack(columns) * self.evidence.assessed[:, None]
        return np.column_stack([assessed, np.full(len(assessed), own.sentence)]).astype(np.float32)


def examples_of(
    recordings: Sequence[Recording], listen: Callable[[Recording], Acoustics]
) -> list[Example]:
    random = np.random.default_rng(0)
    scored = [one for one in recordings if (one.source, False) in _WEIGHTS]
    return [example for one in scored for example in _examples(one, listen(one), random)]


def _examples(recording: Recording, acoustics: Acoustics, random: Generator) -> Iterator[Example]:
    def example(words: list[_Expected], swapped: bool) -> Example:
        alignment = align(acoustics.log_p[:, 0], [list(word.forms) for word in words])
        chosen = [*zip(words, alignment.forms, strict=True)]
        scores = np.concatenate([word.forms[form] for word, form in chosen], dtype=np.float32)
        added = np.array([at == word.added for word, form in chosen for at in range(len(form))])
        evidence = evidence_for(acoustics, alignment, "rhotic", recording.condition == "narrow")
        return Example(evidence, scores, added, recording, swapped)

    own = [_expected(recording, index) for index in range(len(recording.words))]
    plain = example(own, False)
    yield plain
    words = list(own)
    for index, said in enumerate(recording.said):
        if said != recording.phones[index]:  # what the voice really said is a valid word too
            words[index] = _Expected({tuple(said): [2] * len(said)})
    for _ in range(-(-len(words) // _WORDS_A_SWAP)):
        _swap_one(words, plain, random)
    if len(words) > 3 and random.random() < _UNSPOKEN_SHARE:
        unspoken = next(iter(own[random.integers(2)].forms))
        words.insert(random.integers(3, len(words) + 1), _Expected({unspoken: [0] * len(unspoken)}))
    elif len(words) > 3 and random.random() < _UNPROMPTED_SHARE:
        index = int(random.integers(len(words)))
        if len(recording.said[index]) > 1:  # a word of one phone is like an added sound
            del words[index]
    if words != own:
        yield example(words, True)


def _expected(recording: Recording, index: int) -> _Expected:
    phones, text = tuple(recording.phones[index]), recording.words[index]
    if recording.source in ("learner", "excerpt") or list(phones) != recording.said[index]:
        return _Expected({phones: recording.scores[index]}, dict(recording.added).get(index))
    following = recording.phones[index + 1] if index + 1 < len(recording.words) else []
    listed = lexicon.accepted(lexicon.listed(text) or [phones], "rhotic")
    forms = connected_forms(text, listed, index > 0, tuple(following))
    return _Expected({form: [2] * len(form) for form in forms})


def _swap_one(words: list[_Expected], plain: Example, random: Generator) -> None:
    recording, said = plain.recording, plain.evidence.alignment.forms
    correct = [
        index
        for index, text in enumerate(recording.words)
        if min(recording.scores[index]) == 2 and recording.phones[index] == recording.said[index]
        if not text or (len(text) > 2 and not errors.is_held_out(text))  # a held sound has no text
    ]
    kinds = [*errors.KINDS, errors.ADDITION, errors.LOST_ENDING]
    kinds += [errors.FAR_VOWEL] * (random.random() < _FAR_VOWEL_SHARE)
    for kind in random.permutation(kinds):
        options = [(i, *swap) for i in correct for swap in errors.swaps(said[i], str(kind))]
        if options:
            index, prompt, error = options[random.integers(len(options))]
            added = max(0, error.at) if kind == errors.ADDITION else None
            scores = [2 * (added is not None or at != error.at) for at in range(len(prompt))]
            words[index] = _Expected({prompt: scores}, added)
            return
