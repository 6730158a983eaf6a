"""What a scorer learns from: each recording against its own prompt, and against changed ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import Floats, align
from spikevox_neuro.apps.speech.evidence import Evidence, evidence_for, phone_chances
from spikevox_neuro.apps.speech.frames import Frames
from spikevox_neuro.apps.speech.heads import PhoneHeads
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.training import errors
from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.transcript import Transcript

_SWAPPED = {"learner": 1, "native": 3, "synthetic": 1}
_WORDS_A_SWAP = 4
_UNSPOKEN_SHARE = 0.08
_WEIGHTS = {
    ("learner", False): (1.0, 1.0, 1.0),
    ("learner", True): (0.1, 0.2, 1.2),
    ("native", False): (0.6, 1.5, 1.5),
    ("native", True): (0.3, 0.5, 1.5),
    ("synthetic", False): (0.3, 0.6, 3.5),
    ("synthetic", True): (0.15, 0.25, 1.0),
}
"""Of a phone for its score; and for its flag, if it scores over 0 and if not.

Experts forgive a learner much that therapy should point at, so made errors teach mostly the flag.
"""

_Expected = dict[Phones, Sequence[float]]
"""A word's right pronunciations, each with the scores that its phones would earn."""


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    scores: Floats
    """0 to 2."""
    recording: Recording
    swapped: bool

    @property
    def weights(self) -> Floats:
        """[phone, score or flag]."""
        score, right, wrong = _WEIGHTS[self.recording.source, self.swapped]
        return np.where(self.scores[:, None] == 0, [score, wrong], [score, right]).astype("f4")


def examples_of(
    heads: PhoneHeads,
    recording: Recording,
    frames: Frames,
    letters: Sequence[str],
    random: np.random.Generator,
) -> Iterator[Example]:
    log_p, transcript = phone_chances(heads, frames), Transcript.of(frames.letters, letters)

    def example(words: list[_Expected], swapped: bool) -> Example:
        alignment = align(log_p[:, 0], [list(word) for word in words])
        scores = np.concatenate([w[form] for w, form in zip(words, alignment.forms, strict=True)])
        evidence = evidence_for(heads, frames, log_p, alignment, transcript, "rhotic")
        return Example(evidence, scores.astype(np.float32), recording, swapped)

    own = list(
        map(_expected, [recording] * len(recording.words), range(len(recording.words)), strict=True)
    )
    plain = example(own, False)
    yield plain
    for _ in range(_SWAPPED[recording.source]):
        words = list(own)
        for index in np.flatnonzero([min(scores) < 2 for scores in recording.scores]):
            if recording.source == "synthetic":  # what the voice really said is a right word too
                words[index] = {tuple(recording.said[index]): [2] * len(recording.said[index])}
        for _ in range(-(-len(words) // _WORDS_A_SWAP)):
            _swap_one(words, recording, plain.evidence.alignment.forms, random)
        if len(words) > 3 and random.random() < _UNSPOKEN_SHARE:
            unspoken = next(iter(own[0 if random.random() < 0.5 else 1]))
            words.insert(random.integers(3, len(words) + 1), {unspoken: [0] * len(unspoken)})
        if words != own:
            yield example(words, True)


def _expected(recording: Recording, index: int) -> _Expected:
    scores = recording.scores[index]
    if recording.source == "learner" or min(scores) < 2:
        return {tuple(recording.phones[index]): scores}
    forms = lexicon.listed(recording.words[index]) or [tuple(recording.phones[index])]
    return {form: [2] * len(form) for form in lexicon.accepted(forms, "rhotic")}


def _swap_one(
    words: list[_Expected],
    recording: Recording,
    said: Sequence[Phones],
    random: np.random.Generator,
) -> None:
    right = [
        index
        for index, text in enumerate(recording.words)
        if min(recording.scores[index]) == 2 and not errors.is_held_out(text) and len(text) > 2
    ]
    for kind in random.permutation(list(errors.KINDS)):
        options = [
            (index, *swap) for index in right for swap in errors.swaps(said[index], str(kind))
        ]
        if options:
            index, prompt, slip = options[random.integers(len(options))]
            words[index] = {prompt: [2 * (at != slip.at) for at in range(len(prompt))]}
            return
