"""What a scorer learns from: each recording against its own prompt, and against changed ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import align
from spikevox_neuro.apps.speech.evidence import Acoustics, Evidence, evidence_for
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.training import phone_errors as errors
from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.wav2vec.heads import PhoneHeads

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
"""Loss weights by source and swapped prompt: of the score, and of the flag over 0 and at 0.

Experts pass much that therapy should point out, so synthetic errors mostly train the flag.
"""

_Expected = dict[Phones, Sequence[float]]
"""A word's accepted pronunciations, each with the scores that its phones would earn."""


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
        score, correct, wrong = _WEIGHTS[self.recording.source, self.swapped]
        return np.where(self.scores[:, None] == 0, [score, wrong], [score, correct]).astype("f4")


def examples_of(
    recordings: Sequence[Recording], work: Path, heads_for: Callable[[str], PhoneHeads]
) -> list[Example]:
    examples, random = list[Example](), np.random.default_rng(0)
    for one in recordings:
        if one.source != "drill":
            examples += _examples(one, heads_for(one.speaker).acoustics(one.load(work)), random)
    return examples


def _examples(
    recording: Recording, acoustics: Acoustics, random: np.random.Generator
) -> Iterator[Example]:
    def example(words: list[_Expected], swapped: bool) -> Example:
        alignment = align(acoustics.log_p[:, 0], [list(word) for word in words])
        scores = np.concatenate([w[form] for w, form in zip(words, alignment.forms, strict=True)])
        evidence = evidence_for(acoustics, alignment, "rhotic")
        return Example(evidence, scores.astype(np.float32), recording, swapped)

    own = [_expected(recording, index) for index in range(len(recording.words))]
    plain = example(own, False)
    yield plain
    for _ in range(_SWAPPED[recording.source]):
        words = list(own)
        for index in np.flatnonzero([min(scores) < 2 for scores in recording.scores]):
            if recording.source == "synthetic":  # what the voice really said is a valid word too
                words[index] = {tuple(recording.said[index]): [2] * len(recording.said[index])}
        for _ in range(-(-len(words) // _WORDS_A_SWAP)):
            _swap_one(words, plain, random)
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


def _swap_one(words: list[_Expected], plain: Example, random: np.random.Generator) -> None:
    recording, said = plain.recording, plain.evidence.alignment.forms
    correct = [
        index
        for index, text in enumerate(recording.words)
        if min(recording.scores[index]) == 2 and not errors.is_held_out(text) and len(text) > 2
    ]
    for kind in random.permutation(errors.KINDS):
        options = [(i, *swap) for i in correct for swap in errors.swaps(said[i], str(kind))]
        if options:
            index, prompt, error = options[random.integers(len(options))]
            words[index] = {prompt: [2 * (at != error.at) for at in range(len(prompt))]}
            return
