"""The costs of a request, and comparisons of backends and front ends, as parts of a report."""

from collections.abc import Sequence

from spikevox_neuro.apps.speech.batch import BatchComparison
from spikevox_neuro.apps.speech.comparison import FrontEndRun, SpeechComparison
from spikevox_neuro.apps.speech.per_second import SecondOfSpeech
from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.reporting.document import Heading, Part, Table
from spikevox_neuro.reporting.profile import VIEW_NAMES
from spikevox_neuro.reporting.units import energy, figure, share

_BASIS = "Times are measured and operations counted; energy is estimated in the arithmetic view."


def request_parts(duration_s: float, parts: Sequence[PartCost]) -> list[Part]:
    whole, rows = sum(part.energy_pj for part in parts), []
    for p in parts:
        counts = map(figure, (p.acs, p.macs, p.operations))
        rows.append([p.part, *counts, energy(p.energy_pj), f"{p.energy_pj / whole:.3%}"])
    return [
        Heading(f"The whole request: {duration_s:g} s of speech"),
        Table(["Part", "ACs", "MACs", "All operations", "Energy, estimated", "Share"], rows),
        f"The request needs {energy(whole)} in the arithmetic view: "
        f"{energy(whole / duration_s)} for each second of speech.",
    ]


def per_second_parts(result: SecondOfSpeech) -> list[Part]:
    def shown(pj: float | None) -> str:
        return "no price" if pj is None else energy(pj)

    rows = [
        [VIEW_NAMES[name], pace, *map(shown, (own.spiking_pj, own.dense_pj, own.wav2vec_pj))]
        for pace, views in (("real time", result.real_time), ("full speed", result.full_speed))
        for name, own in views.items()
    ]
    placed = f"On {result.hardware}, neither model has a place on a core."
    if result.cores:
        speed = "is not known" if result.times_real_time is None else None
        placed = (
            f"The acoustic model and the scorer together take {result.cores} cores on "
            f"{result.chips} of {result.hardware}'s chips. Their speed "
            f"{speed or f'is at least {figure(result.times_real_time or 0)} times real time'}."
        )
    return [
        Heading("A second of speech, through the whole request"),
        Table(["View", "Pace", "Spiking", "Dense baseline", "wav2vec 2.0"], rows, 2),
        f"{placed} All of this is estimated, at typical prices. In real time, static power is "
        "paid for the whole second.",
    ]


def comparison_parts(result: SpeechComparison) -> list[Part]:
    runs = result.backends
    rows = [
        [
            run.backend,
            run.scorer,
            f"{run.score:.1f}",
            str(run.issues),
            "identical" if run.identical else share(run.flag_agreement),
            f"{1000 * run.seconds:.1f} ms",
            energy(run.cost.energy_pj),
            energy(run.request_energy_pj),
        ]
        for run in runs
    ]
    agreement = f"Flags as {runs[0].backend}"
    header = ["Backend", "Model", "Score", "Flagged", agreement, "Time", "Scorer", "Request"]
    return [
        Heading(f"{result.duration_s:g} s of speech on each backend"),
        Table(header, rows, 2),
        *(note.text for note in result.notes),
        *request_parts(result.duration_s, [*result.front_end, runs[0].cost]),
        *_front_end_parts(result.front_ends, runs[0].backend),
        _BASIS,
    ]


def _front_end_parts(runs: Sequence[FrontEndRun], backend: str) -> list[Part]:
    rows = [
        [
            run.front_end,
            "" if run.score is None else f"{run.score:.1f}",
            "" if run.issues is None else str(run.issues),
            "" if run.flag_agreement is None else share(run.flag_agreement),
            "" if run.seconds is None else f"{1000 * run.seconds:.0f} ms",
            "" if run.energy_pj is None else energy(run.energy_pj),
        ]
        for run in runs
    ]
    header = ["Front end", "Score", "Flagged", f"Flags as {runs[0].front_end}", "Time", "Request"]
    return [
        Heading(f"Each front end, with {backend}"),
        Table(header, rows),
        *(f"{run.front_end}: {run.why_not}" for run in runs if run.why_not),
    ]


def batch_parts(result: BatchComparison) -> list[Part]:
    first = result.backends[0].backend
    rows = [
        [
            total.backend,
            f"{total.score:.1f}",
            f"{total.issues:,}",
            share(total.flag_agreement),
            f"{total.identical:,}",
            f"{1000 * total.seconds:,.0f} ms",
            energy(total.energy_pj),
        ]
        for total in result.backends
    ]
    header = ["Backend", "Score", "Flagged", f"Flags as {first}", "Identical", "Time", "Scorer"]
    return [
        *(f"{one.audio or 'Skipped'}: {one.error}" for one in result.recordings if one.error),
        *(f"{one.audio}: {one.note}" for one in result.recordings if one.note),
        Heading(f"{result.scored:,} of {len(result.recordings):,} recordings on each backend"),
        Table(header, rows),
        f"They hold {result.phones:,} phones in {result.duration_s:,g} s. The front end took "
        f"{result.front_end_seconds:.1f} s and {energy(result.front_end_energy_pj)}. {_BASIS}",
    ]
