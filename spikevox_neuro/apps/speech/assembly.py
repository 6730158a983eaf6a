"""An `Analysis`, from an utterance and a scorer's output."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import result as r
from spikevox_neuro.apps.speech.equations import severity
from spikevox_neuro.apps.speech.frames import Floats, seconds
from spikevox_neuro.apps.speech.phones import (
    BLANK,
    CATEGORIES,
    PHONES,
    TABLE,
    Category,
    categories_of,
    ipa,
    is_vowel,
)
from spikevox_neuro.apps.speech.scoring import PhoneScores
from spikevox_neuro.apps.speech.utterance import PreparedUtterance

_NAMED_FROM = np.log(0.9)
"""The log posterior from which a substitution or an omission is named."""

_SENTENCE_WORDS, _SENTENCE_PAUSE_S = 12, 1.0
"""Text without punctuation is still counted as sentences: of this many words, or up to a pause."""


def assemble(
    utterance: PreparedUtterance, output: PhoneScores, backend: str, cost: r.PartCost
) -> r.Analysis:
    words, masks = _words(utterance, output), utterance.evidence.by_category()
    phones = [phone for word in words for phone in word.phones]
    flagged = np.array([phone.flagged for phone in phones])
    sentences = _sentences(utterance, words)
    length = sum(max(1, (s.words[1] - s.words[0]) / _SENTENCE_WORDS) for s in sentences)
    owners = np.append(utterance.alignment.words, len(words))
    return r.Analysis(
        backend=backend,
        scorer=cost.part,
        transcript=utterance.transcript.text,
        prompt=utterance.prompt.text,
        prompted=utterance.prompted,
        accent=utterance.accent,
        duration_s=seconds(len(utterance.timing.level)),
        score=_mean_score(output.scores, utterance.evidence.assessed),
        severity=severity(flagged.sum() / length),
        issues=int(flagged.sum()),
        other_issues=sum(phone.flagged and not phone.categories for phone in phones),
        categories={name: _category(name, masks.get(name), flagged, output) for name in CATEGORIES},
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
        cost=[*utterance.front_end_cost, cost],
    )


def _words(utterance: PreparedUtterance, output: PhoneScores) -> list[r.WordResult]:
    evidence, timing, alignment = utterance.evidence, utterance.timing, utterance.alignment
    confidence, spoken, words, first = evidence.confidence, alignment.spoken, [], 0
    for word, form in zip(utterance.prompt.words, alignment.forms, strict=True):
        phones, own = [], slice(first, first + len(form))
        for at, (phone, letters) in enumerate(zip(form, word.letters(form), strict=True), first):
            can_flag = evidence.assessed[at] and not (word.guessed and is_vowel(phone))
            flagged, best = bool(can_flag and output.flags[at]), evidence.posteriors[at].argmax()
            named = best != alignment.phones[at] and evidence.posteriors[at, best] >= _NAMED_FROM
            substitute = PHONES[best] if flagged and named and best != BLANK else None
            error = ("substitution" if substitute else "omission") if named else "distortion"
            result = r.PhoneResult(
                phone=phone,
                ipa=ipa(phone),
                score=round(100 * float(output.scores[at]), 1),
                flagged=flagged,
                categories=categories_of(form, at - first),
                confidence=round(float(confidence[at]), 3),
                start_s=seconds(timing.starts[at]),
                end_s=seconds(timing.stops[at]),
                letters=letters,
                error=error if flagged else None,
                heard=substitute,
                heard_ipa=substitute and ipa(substitute),
            )
            phones.append(result)
        words.append(
            r.WordResult(
                text=word.text,
                letters=(word.start, word.start + len(word.text)),
                score=_mean_score(output.scores[own], evidence.assessed[own]),
                start_s=phones[0].start_s,
                end_s=phones[-1].end_s,
                omitted=not spoken[own].any(),
                guessed=word.guessed,
                phones=phones,
            )
        )
        first = own.stop
    return words


def _sentences(utterance: PreparedUtterance, words: list[r.WordResult]) -> list[r.SentenceResult]:
    numbers = [word.sentence for word in utterance.prompt.words]
    pauses = np.array([after.start_s - before.end_s for before, after in pairwise(words)])
    ends = np.diff(numbers) if numbers[-1] else pauses >= _SENTENCE_PAUSE_S
    sentences = []
    for span in pairwise([0, *(np.flatnonzero(ends) + 1).tolist(), len(words)]):
        own = words[slice(*span)]
        issues = sum(phone.flagged for word in own for phone in word.phones)
        mean = np.average([word.score for word in own], weights=[len(w.phones) for w in own])
        score, level = round(float(mean), 1), severity(issues / max(1, len(own) / _SENTENCE_WORDS))
        sentences.append(r.SentenceResult(words=span, score=score, issues=issues, severity=level))
    return sentences


def _category(
    name: Category, mask: NDArray[np.bool_] | None, flagged: NDArray[np.bool_], output: PhoneScores
) -> r.CategoryResult:
    threshold = TABLE[name].threshold
    if mask is None:
        return r.CategoryResult(status="not assessed", phones=0, flagged=0, threshold=threshold)
    terms, wrong = output.terms[name], int(flagged[mask].sum())
    return r.CategoryResult(
        status="clear" if not wrong else "detected" if terms.score > threshold else "isolated",
        phones=int(mask.sum()),
        flagged=wrong,
        threshold=threshold,
        confidence=round(output.confidence[name], 4),
        accuracy=_mean_score(output.scores, mask),
        score=round(terms.score, 4),
        doubt=round(terms.uncertainty, 4),
        spike_density=round(terms.density, 4),
        pattern_mismatch=round(terms.mismatch, 4),
    )


def _mean_score(scores: Floats, mask: NDArray[np.bool_]) -> float:
    """From 0 to 100, over the masked phones, or over all if there are none."""
    return round(100 * float((scores[mask] if mask.any() else scores).mean()), 1)
