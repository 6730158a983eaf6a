"""Putting a recording's evidence and a backend's verdict together as an `Analysis`."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import equations
from spikevox_neuro.apps.speech import result as r
from spikevox_neuro.apps.speech.fluency import seconds
from spikevox_neuro.apps.speech.listening import Listening
from spikevox_neuro.apps.speech.phones import (
    BLANK,
    CATEGORIES,
    PHONES,
    TABLE,
    Category,
    ipa,
    is_vowel,
)
from spikevox_neuro.apps.speech.scoring import Verdict

_NAMED_FROM = np.log(0.9)
"""The belief from which the phone heard instead is named."""

_SENTENCE_WORDS, _SENTENCE_PAUSE_S = 12, 1.0
"""Text without punctuation is still counted as sentences: of this many words, or up to a pause."""


def assemble(
    listening: Listening,
    verdict: Verdict,
    fluency: r.Fluency,
    backend: str,
    scorer: str,
    cost: list[r.Spent],
) -> r.Analysis:
    words, assessed = _words(listening, verdict), listening.assessed
    phones = [phone for word in words for phone in word.phones]
    flagged = np.array([phone.flagged for phone in phones])
    sentences = _sentences(listening, words)
    length = sum(max(1, (s.words[1] - s.words[0]) / _SENTENCE_WORDS) for s in sentences)
    owners = np.append(listening.evidence.alignment.words, len(words))
    return r.Analysis(
        backend=backend,
        scorer=scorer,
        transcript=listening.transcript.text,
        prompt=listening.prompt.text,
        prompted=listening.prompted,
        accent=listening.accent,
        duration_s=seconds(len(listening.timing.level)),
        score=_percent(verdict.scores[assessed if assessed.any() else slice(None)]),
        severity=equations.severity(flagged.sum() / length),
        issues=int(flagged.sum()),
        other_issues=sum(phone.flagged and not phone.categories for phone in phones),
        categories={
            name: _category(name, own, flagged, verdict)
            for name, own in zip(CATEGORIES, listening.evidence.members.T & assessed, strict=True)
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
            for extra in listening.timing.extras
        ],
        fluency=fluency,
        cost=cost,
    )


def _words(listening: Listening, verdict: Verdict) -> list[r.WordResult]:
    evidence, timing, assessed = listening.evidence, listening.timing, listening.assessed
    alignment, confidence = evidence.alignment, evidence.confidence
    spoken, words, at = alignment.spoken, [], 0
    for word, form in zip(listening.prompt.words, alignment.forms, strict=True):
        phones, own = [], slice(at, at + len(form))
        for phone, letters in zip(form, word.letters(form), strict=True):
            judged = assessed[at] and not (word.guessed and is_vowel(phone))
            flagged = bool(judged and verdict.flags[at])
            best = int(evidence.beliefs[at].argmax())
            other = best != alignment.phones[at]
            sure = flagged and other and evidence.beliefs[at, best] >= _NAMED_FROM
            heard = PHONES[best] if sure and best != BLANK else None
            error = ("substitution" if heard else "omission") if sure else "distortion"
            phones.append(
                r.PhoneResult(
                    phone=phone,
                    ipa=ipa(phone),
                    score=round(100 * float(verdict.scores[at]), 1),
                    flagged=flagged,
                    categories=[
                        c for c, on in zip(CATEGORIES, evidence.members[at], strict=True) if on
                    ],
                    confidence=round(float(confidence[at]), 3),
                    start_s=seconds(timing.starts[at]),
                    end_s=seconds(timing.stops[at]),
                    letters=letters,
                    error=error if flagged else None,
                    heard=heard,
                    heard_ipa=heard and ipa(heard),
                )
            )
            at += 1
        counted = assessed[own] if assessed[own].any() else slice(None)
        words.append(
            r.WordResult(
                text=word.text,
                letters=(word.start, word.start + len(word.text)),
                score=_percent(verdict.scores[own][counted]),
                start_s=phones[0].start_s,
                end_s=phones[-1].end_s,
                omitted=not spoken[own].any(),
                guessed=word.guessed,
                phones=phones,
            )
        )
    return words


def _sentences(listening: Listening, words: list[r.WordResult]) -> list[r.SentenceResult]:
    written = listening.prompt.words
    cuts = [
        index
        for index in range(1, len(words))
        if written[index].sentence != written[index - 1].sentence
        or (
            not written[-1].sentence
            and words[index].start_s - words[index - 1].end_s >= _SENTENCE_PAUSE_S
        )
    ]
    sentences = []
    for first, last in pairwise([0, *cuts, len(words)]):
        own = words[first:last]
        issues = sum(phone.flagged for word in own for phone in word.phones)
        score = np.average([word.score for word in own], weights=[len(w.phones) for w in own])
        sentences.append(
            r.SentenceResult(
                words=(first, last),
                score=round(float(score), 1),
                issues=issues,
                severity=equations.severity(issues / max(1, len(own) / _SENTENCE_WORDS)),
            )
        )
    return sentences


def _category(
    name: Category, own: NDArray[np.bool_], flagged: NDArray[np.bool_], verdict: Verdict
) -> r.CategoryResult:
    threshold, wrong = TABLE[name].threshold, int(flagged[own].sum())
    if not own.any():
        return r.CategoryResult(status="not assessed", phones=0, flagged=0, threshold=threshold)
    terms = verdict.terms[name]
    score = terms.score(name)
    return r.CategoryResult(
        status="clear" if not wrong else "detected" if score > threshold else "isolated",
        phones=int(own.sum()),
        flagged=wrong,
        threshold=threshold,
        confidence=round(verdict.confidence[name], 4),
        accuracy=_percent(verdict.scores[own]),
        score=round(score, 4),
        doubt=round(terms.doubt, 4),
        spike_density=round(terms.density, 4),
        pattern_mismatch=round(terms.mismatch, 4),
    )


def _percent(scores: NDArray[np.float32]) -> float:
    return round(100 * float(scores.mean()), 1)
