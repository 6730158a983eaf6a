"""Analyses and comparisons over a manifest or a folder. A failed recording stops no other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from spikevox_neuro.apps.audio.folder import Folder
from spikevox_neuro.apps.audio.manifest import BadRow, Row, read_manifest
from spikevox_neuro.apps.speech.analyser import Analyser
from spikevox_neuro.apps.speech.comparison import BackendRun, compare_speech, start_backends
from spikevox_neuro.apps.speech.phones import Accent
from spikevox_neuro.apps.speech.result import Analysis
from spikevox_neuro.errors import InputError, SpikevoxError
from spikevox_neuro.models.loading import NOTES

_LISTED = 20
"""Names in one note."""


@dataclass(frozen=True)
class AnalysedRecording:
    line: int
    audio: str | None
    analysis: Analysis | None = None
    error: str | None = None
    note: str | None = None
    """Why it has no prompt, or where an unexpected one came from."""


class ComparedRecording(BaseModel):
    line: int
    audio: str | None
    error: str | None
    note: str | None = None
    backends: list[BackendRun]
    """Without their rasters."""


class BackendTotal(BaseModel):
    backend: str
    score: float
    """The mean of the recordings'."""
    issues: int
    flag_agreement: float
    """With the first backend, over all phones."""
    identical: int
    """The recordings on which it gave exactly the first backend's outputs."""
    seconds: float
    energy_pj: float


class BatchComparison(BaseModel):
    scored: int
    phones: int
    duration_s: float
    front_end_seconds: float
    front_end_energy_pj: float
    backends: list[BackendTotal]
    recordings: list[ComparedRecording]


def analyze_manifest(
    analyser: Analyser, manifest: str | Path, backend: str = "sim", accent: Accent = "rhotic"
) -> Iterator[AnalysedRecording]:
    analyser.load(backend)  # a missing model is no row's fault
    rows = _each(manifest, lambda r: analyser.analyze(r.audio, r.text, backend, accent, r.words))
    yield from starmap(AnalysedRecording, rows)


def compare_manifest(
    analyser: Analyser, manifest: str | Path, backends: Sequence[str], accent: Accent = "rhotic"
) -> BatchComparison:
    """wav2vec 2.0 runs once for each recording, and all that spikes runs on every backend."""
    start_backends(analyser, backends)
    recordings, scored = [], []
    for line, audio, one, error, note in _each(
        manifest, lambda r: compare_speech(analyser, r.audio, r.text, backends, accent, r.words)
    ):
        if one:
            one.backends = [run.model_copy(update={"raster": []}) for run in one.backends]
            scored.append(one)
        runs = one.backends if one else []
        recordings.append(
            ComparedRecording(line=line, audio=audio, error=error, note=note, backends=runs)
        )
    if not scored:
        first = recordings[0]
        cause = f"{first.audio}: {first.error}" if first.audio else first.error
        raise InputError(f"No recording of {manifest} could be scored. {cause}")
    sizes = [one.phone_count for one in scored]
    by_backend = zip(*(one.backends for one in scored), strict=True)
    return BatchComparison(
        scored=len(scored),
        phones=sum(sizes),
        duration_s=round(sum(one.duration_s for one in scored), 2),
        front_end_seconds=sum(one.front_end_seconds for one in scored),
        front_end_energy_pj=sum(part.energy_pj for one in scored for part in one.front_end),
        backends=[_total(runs, sizes) for runs in by_backend],
        recordings=recordings,
    )


def _total(runs: Sequence[BackendRun], sizes: Sequence[int]) -> BackendTotal:
    return BackendTotal(
        backend=runs[0].backend,
        score=round(float(np.mean([run.score for run in runs])), 1),
        issues=sum(run.issues for run in runs),
        flag_agreement=float(np.average([run.flag_agreement for run in runs], weights=sizes)),
        identical=sum(run.identical for run in runs),
        seconds=sum(run.seconds for run in runs),
        energy_pj=sum(run.cost.energy_pj for run in runs),
    )


def _each[Result](
    source: str | Path, work: Callable[[Row], Result]
) -> Iterator[tuple[int, str | None, Result | None, str | None, str | None]]:
    """Each row's line and file, its result or else its error, and its note."""
    unprompted = []
    for row in _rows(Path(source)):
        if isinstance(row, BadRow):
            yield row.line, row.audio, None, row.error, None
            continue
        name = row.fields["audio"]
        try:
            yield row.line, name, work(row), None, row.note
        except SpikevoxError as error:
            yield row.line, name, None, str(error), row.note
        else:
            unprompted += [name] * (row.text is None)
    if unprompted:
        NOTES.warning("Scored without a prompt, which finds little: %s", _listed(unprompted))


def _rows(source: Path) -> Iterator[Row | BadRow]:
    if not source.is_dir():
        return read_manifest(source)
    folder = Folder(source)
    if folder.skipped:
        NOTES.warning("Skipped, as no recording or prompt of one: %s", _listed(folder.skipped))
    return folder.rows()


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED
    return ", ".join(names[:_LISTED]) + f" and {more:,} more" * (more > 0)
