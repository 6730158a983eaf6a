"""Recordings with one wrong sound, and what an analysis made of each."""

from dataclasses import dataclass

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.listening import Prompt
from spikevox_neuro.apps.speech.prompt import Word
from spikevox_neuro.apps.speech.training import errors, synthesis
from spikevox_neuro.apps.speech.training.recording import words_of

KINDS = {kind: category for kind, category in errors.KINDS.items() if category}


@dataclass(frozen=True)
class Outcome:
    """Of one error and of its twin, the same word said or prompted rightly."""

    kind: str
    speaker: str
    alone: bool
    """Whether the word was the whole text."""
    caught: bool
    twin_flagged: bool
    others_flagged: int
    others: int
    named: bool | None
    """Whether the sound heard instead was the right one, if any was named."""


def outcome(slip, speaker, alone, wrong, twin):
    """`wrong` and `twin` are the word's results, or None for a recording that was refused."""
    category = KINDS[slip.kind]
    twin_flagged = twin is None or any(
        phone.flagged and (at == slip.at or category in phone.categories)
        for at, phone in enumerate(twin.phones)
    )
    if wrong is None:
        return Outcome(slip.kind, speaker, alone, False, twin_flagged, 0, 0, None)
    others = [phone.flagged for at, phone in enumerate(wrong.phones) if at != slip.at]
    own = wrong.phones[min(slip.at, len(wrong.phones) - 1)]
    named = (own.heard or "") == slip.said if own.error in ("omission", "substitution") else None
    caught = any(phone.flagged and category in phone.categories for phone in wrong.phones)
    counts = sum(others), len(others)
    return Outcome(slip.kind, speaker, alone, caught, twin_flagged, *counts, named)


def synthetic_errors(voice, lines, kind, random):
    """Without end: a text, a held-out word's index, its slip, and the symbols with and without it.

    Every other text is that word alone. The word has one pronunciation, so the slip is an error.
    """
    alone = False
    while True:
        text = lines[random.integers(len(lines))]
        words = words_of(text)
        forms = [lexicon.listed(word) for word in words]
        options = [
            (index, slip)
            for index, own in enumerate(forms)
            if len(own) == 1 and len(own[0]) > 2 and errors.is_held_out(words[index])
            for slip in errors.slips(own[0], kind)
        ]
        if not options or not all(forms) or len(words) > 7:
            continue
        index, slip = options[random.integers(len(options))]
        if alone:
            text, forms, index = f"{words[index]}.", [forms[index]], 0
        phones = [own[0] for own in forms]
        if wrong := synthesis.spoken(voice, text, phones, {index: slip}):
            yield text, index, slip, wrong, synthesis.spoken(voice, text, phones, {})
            alone = not alone


def swapped_prompts(prompt, forms, right, kind):
    """Each prompt for which one of the `right` words, said as `forms` has it, is such an error."""
    for index, word in enumerate(prompt.words):
        if right[index] and len(word.text) > 2:
            for form, slip in errors.swaps(forms[index], kind):
                words = list(prompt.words)
                words[index] = Word(word.text, word.start, (form,), word.sentence)
                yield Prompt(prompt.text, words), index, slip
