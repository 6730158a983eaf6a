"""Reading a user's TOML file into a checked model."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from spikevox_neuro.errors import InputError, first_problem


def read_settings[Settings: BaseModel](path: Path, kind: type[Settings]) -> Settings:
    try:
        settings = kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not UTF-8 TOML: {error}.") from None
    if not settings.model_fields_set:
        raise InputError(f"{path} sets nothing. Its keys are {', '.join(kind.model_fields)}.")
    return settings
