"""Reading a cohort's manifest: CSV, in the dialects that spreadsheets save."""

import csv
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from spikevox_neuro.errors import InputError

DEFAULT_TASK = "speech"
"""The task of a manifest that names none."""

_MAX_BYTES = 16 << 20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20
_ALIASES = {"audio": "file", "path": "file", "subject": "speaker", "gender": "sex"}
_COLUMNS = ("file", "speaker", "label", "task", "age", "sex")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "unknown", "-", "?")
_SEXES = {"f": "f", "female": "f", "woman": "f", "m": "m", "male": "m", "man": "m"}


@dataclass(frozen=True)
class CohortRow:
    line: int
    file: Path
    speaker: str
    label: str
    task: str
    age: float | None
    sex: str | None


def read_recordings(path: Path, labelled: bool = True) -> list[CohortRow]:
    """Names that differ only in case, spacing or Unicode form are the same name."""
    needed = _COLUMNS[:3] if labelled else _COLUMNS[:1]
    spellings: dict[tuple[str, str], str] = {}
    recordings = []
    for line, cells in _rows(path, needed):
        place = f"{path.name}, line {line}"
        for column in (*needed, *(["task"] if "task" in cells else [])):
            if not cells[column]:
                raise InputError(f"{place} has no {column}.")
        for column in {"speaker", "label", "task"} & cells.keys():
            name = " ".join(unicodedata.normalize("NFKC", cells[column]).split())
            cells[column] = spellings.setdefault((column, name.casefold()), name)
        file = path.parent / cells["file"].replace("\\", "/")
        if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on too long a name
            raise InputError(f"{place}: the file {file} is missing.")
        sex = cells.get("sex", "").lower()
        recordings.append(
            CohortRow(
                line,
                file,
                cells.get("speaker") or cells["file"],
                cells.get("label", ""),
                cells.get("task", DEFAULT_TASK),
                _age(cells.get("age", ""), place),
                None if sex in _MISSING else _SEXES.get(sex, sex),
            )
        )
    if not recordings:
        raise InputError(f"{path} lists no recordings.")
    _check_agreement(path, recordings)
    return recordings


def _rows(path: Path, needed: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    lines = _lines(path)
    try:
        start, separator, header = _header(path, lines, needed)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
        for row in reader:
            line, cells = start + 1 + reader.line_num, [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise InputError(f"{path.name}, line {line} has more cells than the header.")
            if any(cells) and [_column(cell) for cell in cells] != header:
                yield line, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}.") from None


def _lines(path: Path) -> list[str]:
    """Unstripped, because a leading tab is an empty cell."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than {_MAX_BYTES >> 20} MB.")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return text.split("\n")


def _header(path: Path, lines: list[str], needed: Collection[str]) -> tuple[int, str, list[str]]:
    """The header is the first line that names the columns, so a title may stand above it."""
    for (index, text), separator in product(enumerate(lines[:_HEADER_WITHIN]), _SEPARATORS):
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        header = [_column(cell) for cell in cells]
        if set(needed) <= set(header) and (len(header) > 1 or not re.search("[,;\t|]", text)):
            if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                raise InputError(f"{path} has two columns that give the {twice[0]}.")
            return index, separator, header
    raise InputError(f"{path} needs a header with the columns {', '.join(needed)}.")


def _column(cell: str) -> str:
    name = cell.strip().lower()
    return _ALIASES.get(name, name)


def _age(cell: str, place: str) -> float | None:
    if cell.lower() in _MISSING:
        return None
    with suppress(ValueError):
        if 0 <= (years := float(cell.replace(",", "."))) < 150:
            return years
    raise InputError(f'{place}: the age "{cell[:20]}" is not a number of years.')


def _check_agreement(path: Path, recordings: list[CohortRow]) -> None:
    """Either fault would put one voice on both sides of a split."""
    by_speaker: dict[str, CohortRow] = {}
    by_file: dict[Path, CohortRow] = {}
    for row in recordings:
        first = by_speaker.setdefault(row.speaker, row)
        if first.label != row.label:
            raise InputError(
                f"{path.name}: the speaker {row.speaker} is {first.label or 'unlabelled'} on line "
                f"{first.line} and {row.label or 'unlabelled'} on line {row.line}."
            )
        if (first := by_file.setdefault(row.file.resolve(), row)) is not row:
            raise InputError(
                f"{path.name} lists {row.file.name} twice, on lines {first.line} and {row.line}."
            )
