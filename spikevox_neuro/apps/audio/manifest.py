"""Recordings in JSON Lines or a folder. A bad row is reported alone, and stops no other."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from spikevox_neuro.errors import InputError, first_problem
from spikevox_neuro.files import numbered_lines, read_lines

_SUFFIXES = {"wav", "flac", "mp3", "m4a", "mp4", "aac", "ogg", "oga", "opus", "webm", "aif", "aiff"}


class GivenWord(BaseModel):
    text: str = ""
    phones: list[str] | None = None


class _Fields(BaseModel):
    audio: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    text: str | None = None
    words: list[GivenWord] | None = None


@dataclass(frozen=True)
class Row:
    line: int
    audio: Path
    text: str | None
    words: list[GivenWord] | None
    fields: dict[str, Any]
    """The whole row, with its keys in lower case."""


@dataclass(frozen=True)
class BadRow:
    line: int
    error: str


def read_manifest(path: Path) -> Iterator[Row | BadRow]:
    empty = True
    for number, line in numbered_lines(path):
        empty = False
        try:
            if not isinstance(fields := json.loads(line, object_hook=_lower_keys), dict):
                raise ValueError
            known = _Fields.model_validate(fields)
            audio = path.parent / known.audio.strip().replace("\\", "/")
            yield Row(number, audio, known.text, known.words, fields)
        except ValidationError as error:
            yield BadRow(number, f"{path.name}, line {number}: {first_problem(error)}.")
        except ValueError, RecursionError:
            yield BadRow(number, f"{path.name}, line {number} is not one JSON object.")
    if empty:
        raise InputError(f"{path} lists no recordings.")


def read_folder(folder: Path) -> Iterator[Row | BadRow]:
    """Its recordings in the order of their names, each with the prompt of a .txt of that name."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    prompts = {path.stem: path for path in files if path.suffix.lower() == ".txt"}
    recordings = [path for path in files if path.suffix.lower()[1:] in _SUFFIXES]
    if not recordings:
        raise InputError(f"{folder} holds no WAV, FLAC, MP3, M4A, Ogg or WebM file.")
    for number, path in enumerate(recordings, 1):
        try:
            text = "\n".join(read_lines(prompts[path.stem])) if path.stem in prompts else None
            yield Row(number, path, text, None, {"audio": path.name})
        except InputError as error:
            yield BadRow(number, str(error))


def good_rows(path: Path) -> list[Row]:
    """Every row, for work that needs them all."""
    rows = []
    for row in read_manifest(path):
        if isinstance(row, BadRow):
            raise InputError(row.error)
        rows.append(row)
    return rows


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}
