"""Reading users' text files, and naming things after files."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spikevox_neuro.errors import InputError, first_problem

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_LINE = 32_000_000
"""Characters: enough for a row with a number for each channel of the widest signal."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read or decode `path` into one message."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def numbered_lines(path: Path, longest: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """The non-blank lines of a UTF-8 file, stripped, with their line numbers."""
    with reading(path), path.open(encoding="utf-8-sig") as file:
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
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def validated[Settings: BaseModel](kind: type[Settings], content: object, prefix: str) -> Settings:
    """`content` as `kind`, or else an error that names its first problem after `prefix`."""
    from pydantic import ValidationError  # every command imports this file

    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{prefix}{first_problem(error)}.") from None


def read_settings[Settings: BaseModel](path: Path, kind: type[Settings]) -> Settings:
    """A user's TOML file, validated."""
    settings = validated(kind, read_toml(path), f"{path}: ")
    if not settings.model_fields_set:
        raise InputError(f"{path} sets nothing. Its keys are {', '.join(kind.model_fields)}.")
    return settings
