"""An `Analysis`, from an utterance and a scorer's output."""

from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import result as r
from spikevox_neuro.apps.speech.cost import part_cost
from spikevox_neuro.apps.speech.equations import severity
from spikevox_neuro.apps.speech.frames import Floats, seconds
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.notes import notes_on
from spikevox_neuro.apps.speech.phones import (
    BLANK,
    CATEGORIES,
    PHONES,
    TABLE,
    Category,
    categories_of,
    ipa,
)
from spikevox_neuro.apps.speech.prompt import Word
from spikevox_neuro.apps.speech.scoring import PhoneScores, category_flags
from spikevox_neuro.apps.speech.utterance import PreparedUtterance

_NAMED_FROM = np.log(0.9)
"""The log posterior from which a substitution or an omission is named."""

_SENTENCE_WORDS, _SENTENCE_PAUSE_S = 12, 1.0
"""Text without punctuation is still counted as sentences: of this many words, or up to a pause."""


def assemble(
    utterance: PreparedUtterance, output: PhoneScores, backend: str, cost: r.PartCost
) -> r.Analysis:
    words, evidence = _words(utterance, output), utterance.evidence
    sentences, read = _sentences(utterance, words), utterance.read
    length = sum(_length(words[slice(*one.words)]) for one in sentences if one.completeness)
    # An insertion lies in or before a word that was read, or follows the last of them.
    owners = np.append(np.take(read, utterance.alignment.words), read[-1] + 1)
    counted = [
        category_flags(name, output.flags & ~output.added, output.added) for name in CATEGORIES
    ]
    counted_in = np.column_stack(counted) & evidence.members
    return r.Analysis(
        backend=backend,
        scorer=cost.part,
        transcript=utterance.transcript.text,
        prompt=utterance.prompt.text,
        prompted=utterance.prompted,
        accent=utterance.accent,
        duration_s=seconds(len(utterance.timing.level)),
        score=_mean_score(output.scores, evidence.assessed),
        severity=severity(output.flags.sum() / length),
        issues=int(output.flags.sum()),
        other_issues=int((output.flags & ~counted_in.any(axis=1)).sum()),
        categories={
            name: _category(name, int(flags.sum()), utterance, output)
            for name, flags in zip(CATEGORIES, counted_in.T, strict=True)
        },
        sentences=sentences,
        words=words,
        insertions=[
            r.Insertion(
                phones=[PHONES[label] for label in extra.labels],
                ipa="".join(ipa(PHONES[label]) for label in extra.labels),
                start_s=seconds(extra.start),
                end_s=seconds(extra.stop),
                word=int(owners[extra.before]),
            )
            for extra in utterance.timing.extras
        ],
        fluency=utterance.fluency,
        cost=[*starmap(part_cost, utterance.counts.items()), cost],
        front_end=utterance.front_end,
        overall=r.Overall(
            completeness=_completeness(words),
            **{name: round(100 * value, 1) for name, value in output.sentence.items()},
        ),
        unread_words=len(words) - len(read),
        notes=notes_on(utterance),
    )


def _words(utterance: PreparedUtterance, output: PhoneScores) -> list[r.WordResult]:
    forms = dict(zip(utterance.read, utterance.alignment.forms, strict=True))
    words, first, phones = list[r.WordResult](), 0, _phones(utterance, output)
    for index, word in enumerate(utterance.whole_prompt.words):
        if index in forms:
            own = slice(first, first + len(forms[index]))
            found, first = phones[own], own.stop
            score = _mean_score(output.scores[own], utterance.evidence.assessed[own])
        else:
            found, score = _unread(word, words[-1].end_s if words else phones[0].start_s), 0
        words.append(
            r.WordResult(
                text=word.text,
                letters=(word.start, word.start + len(word.text)),
                score=score,
                start_s=found[0].start_s,
                end_s=found[-1].end_s,
                omitted=index not in forms,
                guessed=word.guessed,
                phones=found,
            )
        )
    return words


def _phones(utterance: PreparedUtterance, output: PhoneScores) -> list[r.PhoneResult]:
    evidence, timing, alignment = utterance.evidence, utterance.timing, utterance.alignment
    confidence = evidence.confidence
    phones = [
        phone
        for word, form in zip(utterance.prompt.words, alignment.forms, strict=True)
        for phone in _unscored(word, form)
    ]
    for at, phone in enumerate(phones):
        phone.score = round(100 * float(output.scores[at]), 1)
        phone.flagged, phone.assessed = bool(output.flags[at]), bool(evidence.assessed[at])
        phone.confidence = round(float(confidence[at]), 3)
        phone.start_s, phone.end_s = seconds(timing.starts[at]), seconds(timing.stops[at])
        best = evidence.posteriors[at].argmax()
        named = best != alignment.phones[at] and evidence.posteriors[at, best] >= _NAMED_FROM
        if output.added[at]:
            phone.error, phone.added = "addition", PHONES[evidence.added[at, 0]]
            phone.added_ipa = ipa(f"{phone.added}0")
        elif phone.flagged and named and best != BLANK:
            phone.error, phone.heard, phone.heard_ipa = (
                "substitution",
                PHONES[best],
                ipa(PHONES[best]),
            )
        elif phone.flagged:
            phone.error = "omission" if named else "distortion"
    return phones


def _unread(word: Word, time_s: float) -> list[r.PhoneResult]:
    times = {"start_s": time_s, "end_s": time_s}
    return [phone.model_copy(update=times) for phone in _unscored(word, word.forms[0])]


def _unscored(word: Word, form: Phones) -> list[r.PhoneResult]:
    return [
        r.PhoneResult(
            phone=phone,
            ipa=ipa(phone),
            score=0,
            flagged=False,
            categories=categories_of(form, at),
            confidence=0,
            start_s=0,
            end_s=0,
            letters=letters,
            error=None,
            heard=None,
            heard_ipa=None,
            assessed=False,
        )
        for at, (phone, letters) in enumerate(zip(form, word.letters(form), strict=True))
    ]


def _sentences(utterance: PreparedUtterance, words: list[r.WordResult]) -> list[r.SentenceResult]:
    numbers = [word.sentence for word in utterance.whole_prompt.words]
    pauses = np.array([after.start_s - before.end_s for before, after in pairwise(words)])
    ends = np.diff(numbers) if numbers[-1] else pauses >= _SENTENCE_PAUSE_S
    sentences = []
    for span in pairwise([0, *(np.flatnonzero(ends) + 1).tolist(), len(words)]):
        own = words[slice(*span)]
        phones = [phone for word in own if not word.omitted for phone in word.phones]
        scores = [p.score for p in phones if p.assessed] or [p.score for p in phones] or [0]
        issues = sum(phone.flagged for phone in phones)
        sentence = r.SentenceResult(
            words=span,
            score=round(float(np.mean(scores)), 1),
            issues=issues,
            severity=severity(issues / _length(own)),
            completeness=_completeness(own),
        )
        sentences.append(sentence)
    return sentences


def _length(words: Sequence[r.WordResult]) -> float:
    """How many sentences the words that were read count as."""
    return max(1, sum(not word.omitted for word in words) / _SENTENCE_WORDS)


def _completeness(words: Sequence[r.WordResult]) -> float:
    return round(100 * sum(not word.omitted for word in words) / len(words), 1)


def _category(
    name: Category, flagged: int, utterance: PreparedUtterance, output: PhoneScores
) -> r.CategoryResult:
    threshold, mask = TABLE[name].threshold, utterance.evidence.by_category().get(name)
    if mask is None:
        return r.CategoryResult(status="not assessed", phones=0, flagged=0, threshold=threshold)
    terms, confidence = output.terms[name], round(output.confidence[name], 4)
    passes = terms.score > threshold and not utterance.has_talk_behind
    return r.CategoryResult(
        status=status(flagged > 0, passes, confidence if output.calibrated else None),
        phones=int(mask.sum()),
        flagged=flagged,
        threshold=threshold,
        confidence=confidence,
        accuracy=_mean_score(output.scores, mask),
        score=round(terms.score, 4),
        doubt=round(terms.uncertainty, 4),
        spike_density=round(terms.density, 4),
        pattern_mismatch=round(terms.mismatch, 4),
    )


def status(flagged: bool, passes: bool, probability: float | None) -> r.Status:
    """A category's, which never contradicts its probability of an error, if it has one."""
    likely = flagged if probability is None else probability >= 0.5
    if not flagged:
        return "uncertain" if likely else "clear"
    return "detected" if passes and likely else "isolated"


def _mean_score(scores: Floats, mask: NDArray[np.bool_]) -> float:
    """From 0 to 100, over the masked phones, or over all if there are none."""
    return round(100 * float((scores[mask] if mask.any() else scores).mean()), 1)
