"""Reading users' text files, and naming things after files."""

import os
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from spikevox_neuro.errors import InputError, first_problem

MAX_LINE = 32_000_000
"""Characters: enough for a row with a number for each channel of the widest signal."""


def numbered_lines(path: Path, longest: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file that hold anything, stripped, with their line numbers."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > longest and line[-1] != "\n":
                    raise InputError(
                        f"{path}, line {number}: it passes the limit of {longest:,} characters. "
                        "Split it into several lines."
                    )
                if text := line.strip():
                    yield number, text
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_lines(path: Path, longest: int = MAX_LINE) -> list[str]:
    """The lines of a text file, of which there must be at least one."""
    lines = [text for _, text in numbered_lines(path, longest)]
    if not lines:
        raise InputError(f"{path} holds no text.")
    return lines


def legible(name: str | Path) -> str:
    r"""A file's name as valid text. A byte that is not UTF-8 becomes an escape such as \xe9."""
    return os.fsencode(name).decode(errors="backslashreplace")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not UTF-8 TOML: {error}.") from None


def read_settings[Settings: BaseModel](path: Path, kind: type[Settings]) -> Settings:
    """A user's TOML file, checked."""
    try:
        settings = kind.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}.") from None
    if not settings.model_fields_set:
        raise InputError(f"{path} sets nothing. Its keys are {', '.join(kind.model_fields)}.")
    return settings
