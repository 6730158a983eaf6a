"""What a sweep has done so far, in files named by a hash of their inputs."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from spikevox_neuro import __version__
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.storage import Reader, Writer, creating
from spikevox_neuro.outputs import remove_stale_scratch, write_file
from spikevox_neuro.pipeline.sweep.points import Counts, Point

FORMAT, VERSION = "spikevox-counts", 1

_POINT = TypeAdapter(Point)


class _Header(BaseModel):
    steps: int
    attended: int
    signals: list[str]
    perplexity: float | None
    output_error: float | None
    accuracy: float | None
    samples: int


def key_of(*parts: object) -> str:
    """The Path of a file or folder stands for its content. Another release does its work anew."""
    digest = hashlib.sha256(repr((__version__, VERSION)).encode())
    for part in parts:
        if isinstance(part, Path):
            for path in sorted(filter(Path.is_file, part.iterdir())) if part.is_dir() else [part]:
                with path.open("rb") as file:
                    hashlib.file_digest(file, lambda: digest)
        digest.update(repr(None if isinstance(part, Path) else part).encode())
    return digest.hexdigest()[:32]


class SweepCache:
    """A file appears only when it is whole, and one that is damaged counts as not there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        remove_stale_scratch(folder)

    def point(self, key: str) -> Point | None:
        with suppress(OSError, ValueError):
            return _POINT.validate_json((self._folder / f"{key}.json").read_bytes())
        return None

    def keep_point(self, key: str, point: Point) -> None:
        write_file(self._folder / f"{key}.json", _POINT.dump_json(point), None)

    def counts(self, key: str) -> Counts | None:
        with suppress(InputError):
            reader = Reader(self._folder / f"{key}.h5", FORMAT, VERSION)
            with reader.blaming_file():
                about = _Header.model_validate_json(reader.text("description"))
                tallies, sample = (
                    {name: reader.array(f"{group}/{i}") for i, name in enumerate(about.signals)}
                    for group in ("tallies", "sample")
                )
            activity = Activity(about.steps, about.attended, tallies, sample=sample)
            return Counts(
                activity, about.perplexity, about.output_error, about.accuracy, about.samples
            )
        return None

    def keep_counts(self, key: str, counts: Counts) -> None:
        activity = counts.activity
        about = _Header(
            steps=activity.steps,
            attended=activity.attended,
            signals=list(activity.tallies),
            perplexity=counts.perplexity,
            output_error=counts.output_error,
            accuracy=counts.accuracy,
            samples=counts.samples,
        )
        with creating(self._folder / f"{key}.h5", None, FORMAT, VERSION) as file:
            writer = Writer(file)
            writer.text("description", about.model_dump_json())
            for index, name in enumerate(about.signals):
                writer.array(f"tallies/{index}", activity.tallies[name])
                writer.array(f"sample/{index}", activity.sample[name])
