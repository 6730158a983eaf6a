"""The long stretches from one expected phone to the next, measured for the fluency model.

Every dysfluency adds time between two phones of the prompt, whatever else it adds. The measures
are of timing, loudness, stray sounds and the words around. They leave out wav2vec 2.0's frames, in
which a model could learn to find the splices themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech.listening import Listening
from spikevox_neuro.apps.speech.phones import PHONES, VOWELS
from spikevox_neuro.apps.speech.timing import Extra, runs

_SHORTEST, _USUAL_PACE = 12, 4.5
"""In frames."""
_LOUD_DB = 14
"""Below loud speech. Breath is quieter."""
_LONGEST_REPEAT = 30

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
_HISSED = {"S", "Z", "SH", "F", "TH"}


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
    measures: list[float]


def gaps_of(listening: Listening) -> Iterator[Gap]:
    alignment, timing = listening.evidence.alignment, listening.timing
    spoken = np.flatnonzero(alignment.spoken)
    edges = alignment.starts[spoken]
    strays = {int(np.searchsorted(edges, one.start, "right")): one for one in timing.extras}
    first = strays[0].start if 0 in strays else edges[0]
    last = max(timing.stops[spoken[-1]], strays[len(edges)].stop if len(edges) in strays else 0)
    edges = np.concatenate([[first], edges, [last]])
    lengths = np.diff(edges)
    pace = float(np.mean(np.log(np.append(lengths[1:-1], [_USUAL_PACE] * 6).clip(2, 12))))
    for at in np.flatnonzero(lengths >= _SHORTEST).tolist():
        before, after = spoken[np.clip([at - 1, at], 0, len(spoken) - 1)].tolist()
        start, stop = edges[at : at + 2].tolist()
        silence, loudness = _loudness(listening, start, stop)
        earlier = np.append([_USUAL_PACE] * 2, lengths[max(1, at - 2) : at])[-2:]
        measures = [
            np.log(stop - start),
            pace,
            *(np.log(earlier.clip(1, 20)) - pace),
            at == 0,
            at == len(spoken),
            *loudness,
            *_strays(listening, strays.get(at), start, stop),
            *_place(listening, before, after),
        ]
        yield Gap(before, after, start, stop, silence, strays.get(at), [*map(float, measures)])


def _loudness(listening: Listening, start: int, stop: int) -> tuple[tuple[int, int], list[float]]:
    timing = listening.timing
    level = timing.level[start:stop] - timing.speech
    loud, sounding = level > -_LOUD_DB, timing.level[start:stop] > 0
    hush, quiet, voice = _longest(~sounding), _longest(~loud), _longest(loud)
    # How the sound meets the pause: a phrase fades out, and a block cuts in.
    around = start + np.array([*(quiet[0] + np.arange(-3, 3)), *(quiet[1] + np.arange(-1, 2))])
    shape = timing.level[around.clip(0, len(timing.level) - 1)] - timing.speech
    lull = np.append(level[slice(*quiet)], -_LOUD_DB).clip(-timing.speech - 10)
    counts: list[Any] = [
        *(last - first for first, last in (hush, quiet, voice, _longest(sounding))),
        loud.sum(),
        sounding.sum(),
        quiet[0],
        max(0, hush[0] - quiet[0]),
        len(loud) - quiet[1],
        (np.diff(loud.astype(int))[3:] > 0).sum(),
    ]
    decibels = [*shape.clip(-35), *np.percentile(level, [20, 80]).clip(-35), lull.std()]
    pause = hush if hush[1] > hush[0] else quiet
    measures = np.array([*np.log1p(counts), *decibels, timing.speech], np.float64)
    return (start + pause[0], start + pause[1]), measures.tolist()


def _longest(mask: NDArray[np.bool_]) -> tuple[int, int]:
    starts, stops = runs(mask)
    best = ((stops - starts) * mask[starts]).argmax()
    return (int(starts[best]), int(stops[best])) if mask.any() else (0, 0)


def _strays(listening: Listening, extra: Extra | None, start: int, stop: int) -> list[float]:
    """How many sounds no phone accounts for, and how well they say again those on either side."""
    letters = np.diff(np.searchsorted(listening.transcript.onsets, [start + 5, stop - 3]))[0]
    if not extra:
        return [np.log1p(max(0, letters)), *[0.0] * 8]
    alignment, at, said = (
        listening.evidence.alignment,
        extra.before,
        extra.labels[-_LONGEST_REPEAT:],
    )
    echoes: list[float] = []
    for near in (at, at - 1):
        units = [
            alignment.phones[at : at + size] if near == at else alignment.phones[:at][-size:]
            for size in range(1, len(said) + 2)
            if 0 <= near < len(alignment.phones)
        ]
        alike = [
            _likeness(said, unit.tolist() * max(1, round(len(said) / len(unit)))) for unit in units
        ]
        word = alignment.forms[alignment.words[near]] if units else ()
        echoes += [max(alike, default=0), bool(units) and int(np.argmax(alike)) + 1 >= len(word)]
    counts: list[Any] = [max(0, letters), len(said), extra.stop - extra.start, extra.start - start]
    return [*np.log1p(counts), 1 - len(set(said)) / len(said), *echoes]


def _likeness(first: list[int], second: list[int]) -> float:
    """The share of both that their longest common subsequence covers; difflib's is not it."""
    row = [0] * (len(second) + 1)
    for label in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if label == other else max(above[at + 1], row[at]))
    return 2 * row[-1] / (len(first) + len(second))


def _place(listening: Listening, before: int, after: int) -> list[bool]:
    alignment = listening.evidence.alignment
    first, second = (listening.prompt.words[alignment.words[at]] for at in (before, after))
    held, coming = (PHONES[alignment.phones[at]] for at in (before, after))
    between = first is not second
    return [
        between,
        between and first.text.lower() in _LEADS_ON,
        between and second.text.lower() in _OPENS,
        after - before > 1,
        held in VOWELS,
        held in _STOPS,
        held in _HISSED,
        coming in _STOPS,
    ]
