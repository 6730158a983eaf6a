"""One recording on several backends and front ends: agreement, time, energy and spikes."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from spikevox_neuro.apps.audio.decoding import Audio, samples_of
from spikevox_neuro.apps.audio.manifest import GivenWord
from spikevox_neuro.apps.speech.analyser import Analyser, Scored
from spikevox_neuro.apps.speech.equations import NEURONS_EACH
from spikevox_neuro.apps.speech.frames import frame_levels
from spikevox_neuro.apps.speech.phones import Accent, FrontEndName
from spikevox_neuro.apps.speech.result import Analysis, Note, PartCost, PhoneResult, Severity
from spikevox_neuro.apps.speech.utterance import PreparedUtterance
from spikevox_neuro.apps.speech.wav2vec import sizes
from spikevox_neuro.energy.pricing import arithmetic_pj
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.counts import total
from spikevox_neuro.simulators.registry import backend_type

_NOT_RUN = "It was not run, so that nothing is downloaded. Its work is counted from its sizes."
_RASTER_STEPS, _RASTER_NEURONS = 160, 16
"""The first phones, and this many of each category's neurons."""


class BackendRun(BaseModel):
    backend: str
    scorer: str
    score: float
    severity: Severity
    issues: int
    flag_agreement: float
    """With the first backend, as the next two."""
    largest_score_difference: float
    identical: bool
    seconds: float
    """Measured, for scoring alone, on a backend that has started."""
    cost: PartCost
    """The scorer's."""
    request_energy_pj: float
    """With all that came before the scorer. A spiking front end runs on this backend too."""
    raster: list[str]
    """A digit a neuron for each time step: 9 is a spike, and a dense activation lies in 0 to 9."""


class FrontEndRun(BaseModel):
    """A whole request on the first backend. One that was refused or not run says `why_not`."""

    front_end: FrontEndName
    energy_pj: float | None = None
    score: float | None = None
    issues: int | None = None
    flag_agreement: float | None = None
    """With the first front end."""
    seconds: float | None = None
    why_not: str | None = None


class SpeechComparison(BaseModel):
    transcript: str
    duration_s: float
    phone_count: int
    phones: list[str]
    """IPA of the raster's time steps."""
    front_end_seconds: float
    front_end: list[PartCost]
    """The parts before the scorer, for the first backend."""
    backends: list[BackendRun]
    front_ends: list[FrontEndRun]
    notes: list[Note] = []


def start_backends(analyser: Analyser, backends: Sequence[str]) -> None:
    """So that no time that is measured later includes a start."""
    if not backends:
        raise InputError("Name at least one backend.")
    # One that is misspelt or not installed goes first, so that it is refused without a wait.
    for name in sorted(backends, key=lambda name: not backend_type(name).missing()):
        analyser.load(name)


def compare_speech(
    analyser: Analyser,
    audio: Audio,
    text: str | None,
    backends: Sequence[str],
    accent: Accent = "rhotic",
    words: Sequence[GivenWord] | None = None,
    other: Analyser | None = None,
) -> SpeechComparison:
    """`other` has another front end, which then hears the recording too."""
    start_backends(analyser, backends)
    samples, names = samples_of(audio), [*dict.fromkeys(backends)]
    prepared, scored = dict[object, tuple[PreparedUtterance, float]](), []
    for name in names:
        if (front_end := analyser.front_end_on(name)) not in prepared:
            prepared[front_end] = _timed(analyser.prepare, samples, text, accent, words, name)
        scored.append(_timed(analyser.score, prepared[front_end][0], name))
    (first, _), (utterance, front_end_seconds) = scored[0], next(iter(prepared.values()))
    analysis = first.analysis
    front_ends = [_front_end_run(analysis, front_end_seconds + scored[0][1], analysis)]
    if other:
        other.load(names[0])
        try:
            theirs = _timed(other.analyze, samples, text, names[0], accent, words)
            front_ends.append(_front_end_run(*theirs, analysis))
        except InputError as error:
            front_ends.append(FrontEndRun(front_end=other.front_end, why_not=str(error)))
    elif analyser.front_end == "spiking":
        energy_pj = arithmetic_pj(total(sizes.counts(frame_levels(samples)).values()))
        front_ends.append(FrontEndRun(front_end="wav2vec", energy_pj=energy_pj, why_not=_NOT_RUN))
    phones = [phone.ipa for word in analysis.words if not word.omitted for phone in word.phones]
    return SpeechComparison(
        transcript=analysis.transcript,
        duration_s=analysis.duration_s,
        phone_count=len(utterance.alignment.phones),
        phones=phones[:_RASTER_STEPS],
        front_end_seconds=front_end_seconds,
        front_end=analysis.cost[:-1],
        backends=[_backend_run(own, seconds, first) for own, seconds in scored],
        front_ends=front_ends,
        notes=analysis.notes,
    )


def _timed[Result](work: Callable[..., Result], *given: object) -> tuple[Result, float]:
    began = time.perf_counter()
    return work(*given), time.perf_counter() - began


def _backend_run(own: Scored, seconds: float, first: Scored) -> BackendRun:
    analysis, output = own
    shown = output.spikes[:_RASTER_STEPS, :: NEURONS_EACH // _RASTER_NEURONS]
    pairs = _same_places(analysis, first.analysis)
    same = (
        np.array_equal(getattr(output, n), getattr(first.output, n)) for n in ("scores", "spikes")
    )
    return BackendRun(
        **analysis.model_dump(include={"backend", "scorer", "score", "severity", "issues"}),
        flag_agreement=_flag_agreement(pairs) or 0,
        largest_score_difference=round(
            max((abs(a.score - b.score) for a, b in pairs), default=0), 2
        ),
        identical=all(same),
        seconds=seconds,
        cost=analysis.cost[-1],
        request_energy_pj=sum(part.energy_pj for part in analysis.cost),
        raster=["".join(map(str, row)) for row in np.rint(9 * shown).astype(int).tolist()],
    )


def _front_end_run(analysis: Analysis, seconds: float, first: Analysis) -> FrontEndRun:
    return FrontEndRun(
        **analysis.model_dump(include={"front_end", "score", "issues"}),
        energy_pj=sum(part.energy_pj for part in analysis.cost),
        flag_agreement=_flag_agreement(_same_places(analysis, first)),
        seconds=seconds,
    )


def _flag_agreement(pairs: Sequence[tuple[PhoneResult, PhoneResult]]) -> float | None:
    return fmean(a.flagged == b.flagged for a, b in pairs) if pairs else None


def _same_places(one: Analysis, other: Analysis) -> list[tuple[PhoneResult, PhoneResult]]:
    """The phones of the words that both found read. Without a prompt, their words may differ."""
    theirs = {(word.letters, word.text): word.phones for word in other.words if not word.omitted}
    return [
        pair
        for word in one.words
        if not word.omitted
        for pair in zip(word.phones, theirs.get((word.letters, word.text), []), strict=False)
    ]
