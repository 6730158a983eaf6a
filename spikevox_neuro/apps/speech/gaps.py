"""The long stretches from one expected phone to the next, and their features for fluency.

Every dysfluency adds time between two phones of the prompt. The features leave out the front end's
hidden states, in which a model could learn to find the splices of its training data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from spikevox_neuro.apps.speech.frames import runs
from spikevox_neuro.apps.speech.phones import PHONES, VOWELS
from spikevox_neuro.apps.speech.timing import Extra
from spikevox_neuro.apps.speech.utterance import AlignedSpeech

_MIN_GAP, _USUAL_PACE = 12, 4.5
"""In frames."""
_LOUD_DB = 14
"""Below loud speech. Breath is quieter."""
_MAX_REPEAT = 30
_MIN_TALK, _LONGEST_UNIT, _ALIKE = 3, 12, 0.55
"""Other talk has so many sounds, and no run of up to so many phones beside it is this like it."""

_LEADING = """
    a an the my your his our their its some this which and or but if because of to in at by for
    from with into is are was were am will would can could shall should may might must i he she we
    they has have had very not no as than who whose these those
"""
_OPENING = """
    and but or so then which who that when where while as if for because though although until i he
    she we they it you there the a in with
"""
_LEADS_ON, _OPENS = set(_LEADING.split()), set(_OPENING.split())
"""Words on which a phrase hardly ever ends, and with which one often begins."""

_STOPS = {"P", "T", "K", "B", "D", "G", "CH", "JH"}
_FRICATIVES = {"S", "Z", "SH", "F", "TH"}


@dataclass(frozen=True)
class Gap:
    """In frames. Before the first phone and after the last, `before` and `after` are the same."""

    before: int
    after: int
    start: int
    stop: int
    silence: tuple[int, int]
    """Its longest pause."""
    extra: Extra | None
    is_other_talk: bool
    """Whether its inserted sounds are words that repeat nothing beside them."""
    leans_back: bool
    """Whether what fills it belongs to the phone before it, rather than to the one after."""
    features: list[float]


def gaps_of(speech: AlignedSpeech) -> Iterator[Gap]:
    alignment, timing = speech.alignment, speech.timing
    spoken = np.flatnonzero(alignment.spoken)
    edges = alignment.starts[spoken]
    extras = {int(np.searchsorted(edges, one.start, "right")): one for one in timing.extras}
    first = extras[0].start if 0 in extras else edges[0]
    last = max(timing.stops[spoken[-1]], extras[len(edges)].stop if len(edges) in extras else 0)
    edges = np.concatenate([[first], edges, [last]])
    lengths = np.diff(edges)
    pace = float(np.mean(np.log(np.append(lengths[1:-1], [_USUAL_PACE] * 6).clip(2, 12))))
    for at in np.flatnonzero(lengths >= _MIN_GAP).tolist():
        before, after = spoken[np.clip([at - 1, at], 0, len(spoken) - 1)].tolist()
        start, stop = edges[at : at + 2].tolist()
        silence, loudness = _loudness(speech, start, stop)
        earlier = np.append([_USUAL_PACE] * 2, lengths[max(1, at - 2) : at])[-2:]
        extra = extras.get(at)
        features = [
            np.log(stop - start),
            pace,
            *(np.log(earlier.clip(1, 20)) - pace),
            at == 0,
            at == len(spoken),
            *loudness,
            *_insertion(speech, extra, start, stop),
            *_position(speech, before, after),
        ]
        talk = extra is not None and _is_other_talk(speech, extra)
        back = _leans_back(speech, extra, before)
        yield Gap(before, after, start, stop, silence, extra, talk, back, [*map(float, features)])


def _loudness(speech: AlignedSpeech, start: int, stop: int) -> tuple[tuple[int, int], list[float]]:
    timing = speech.timing
    level = timing.level[start:stop] - timing.speech_level
    loud, sounding = level > -_LOUD_DB, timing.level[start:stop] > 0
    silent, quiet, voice = _longest(~sounding), _longest(~loud), _longest(loud)
    # How the sound meets the pause: a phrase fades out, and a block cuts in.
    around = start + np.array([*(quiet[0] + np.arange(-3, 3)), *(quiet[1] + np.arange(-1, 2))])
    shape = timing.level[around.clip(0, len(timing.level) - 1)] - timing.speech_level
    quiet_level = np.append(level[slice(*quiet)], -_LOUD_DB).clip(-timing.speech_level - 10)
    counts: list[Any] = [
        *(last - first for first, last in (silent, quiet, voice, _longest(sounding))),
        loud.sum(),
        sounding.sum(),
        quiet[0],
        max(0, silent[0] - quiet[0]),
        len(loud) - quiet[1],
        (np.diff(loud.astype(int))[3:] > 0).sum(),
    ]
    decibels = [*shape.clip(-35), *np.percentile(level, [20, 80]).clip(-35), quiet_level.std()]
    pause = silent if silent[1] > silent[0] else quiet
    features = np.array([*np.log1p(counts), *decibels, timing.speech_level], np.float64)
    return (start + pause[0], start + pause[1]), features.tolist()


def _longest(mask: NDArray[np.bool_]) -> tuple[int, int]:
    starts, stops = runs(mask)
    best = ((stops - starts) * mask[starts]).argmax()
    return (int(starts[best]), int(stops[best])) if mask.any() else (0, 0)


def _insertion(speech: AlignedSpeech, extra: Extra | None, start: int, stop: int) -> list[float]:
    """How many sounds were inserted, and how well they repeat the phones after and before."""
    letters = max(0, np.diff(np.searchsorted(speech.transcript.onsets, [start + 5, stop - 3]))[0])
    if not extra:
        return [np.log1p(letters), *[0.0] * 8]
    said, repeats = extra.labels[-_MAX_REPEAT:], list[float]()
    for near, alike in _likeness(speech, extra):
        if not alike:
            repeats += [0, False]
            continue
        word = speech.alignment.forms[speech.alignment.words[near]]
        repeats += [max(alike), int(np.argmax(alike)) + 1 >= len(word)]
    counts: list[Any] = [letters, len(said), extra.stop - extra.start, extra.start - start]
    return [*np.log1p(counts), 1 - len(set(said)) / len(said), *repeats]


def _likeness(speech: AlignedSpeech, extra: Extra) -> Iterator[tuple[int, list[float]]]:
    """The phone after an insertion, with its likeness to repeats of 1, 2, … phones; then before."""
    phones, at, said = speech.alignment.phones.tolist(), extra.before, extra.labels[-_MAX_REPEAT:]
    sizes = range(1, len(said) + 2)
    after, before = [phones[at : at + n] for n in sizes], [phones[:at][-n:] for n in sizes]
    for near, units in ((at, after), (at - 1, before)):
        tiled = [unit * max(1, round(len(said) / len(unit))) for unit in units if unit]
        yield near, [Indel.normalized_similarity(said, one) for one in tiled]


def _is_other_talk(speech: AlignedSpeech, extra: Extra) -> bool:
    alike = [value for _, own in _likeness(speech, extra) for value in own[:_LONGEST_UNIT]]
    return len(set(extra.labels)) >= _MIN_TALK and max(alike) < _ALIKE


def _leans_back(speech: AlignedSpeech, extra: Extra | None, before: int) -> bool:
    """A repeated or held sound may be aligned at its first or its last. A stop cannot be held."""
    if extra is None:
        return PHONES[speech.alignment.phones[before]] not in _STOPS
    forwards, backwards = (max(alike, default=0) for _, alike in _likeness(speech, extra))
    return backwards > forwards


def _position(speech: AlignedSpeech, before: int, after: int) -> list[bool]:
    alignment = speech.alignment
    first, second = (speech.prompt.words[alignment.words[at]] for at in (before, after))
    held, coming = (PHONES[alignment.phones[at]] for at in (before, after))
    between = first is not second
    return [
        between,
        between and first.text.lower() in _LEADS_ON,
        between and second.text.lower() in _OPENS,
        after - before > 1,
        held in VOWELS,
        held in _STOPS,
        held in _FRICATIVES,
        coming in _STOPS,
    ]
