"""The files that a scorer was trained with: beside it if it was rebuilt, and else bundled."""

import hashlib
from pathlib import Path

from spikevox_neuro.apps.speech.phones import FrontEndName
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import ScorerConfig
from spikevox_neuro.models.model import Model

HEADS_FILE, ACOUSTIC_FILE = "phone-heads.safetensors", "spikevox-acoustic.h5"
DENSE_ACOUSTIC_FILE = "dense-acoustic.h5"
FLUENCY_FILES: dict[FrontEndName, str] = {
    "wav2vec": "fluency.json",
    "spiking": "acoustic-fluency.json",
}


def front_end_of(scorer: Model) -> FrontEndName:
    config = scorer.config
    return config.parameters.front_end if isinstance(config, ScorerConfig) else "wav2vec"


def acoustic_file(scorer: Model) -> Path:
    """Its phone heads, or its acoustic model."""
    name = HEADS_FILE
    if front_end_of(scorer) == "spiking":
        name = DENSE_ACOUSTIC_FILE if scorer.config.dense else ACOUSTIC_FILE
    if not isinstance(scorer.config, ScorerConfig):
        return _companion(scorer, name)
    for path in (_companion(scorer, name), BUNDLED / name):
        if sha256(path) == scorer.config.parameters.heads_sha256:
            return path
    raise InputError(f"{scorer.name} needs the {name} it was trained with beside it.")


def fluency_file(scorer: Model) -> Path:
    return _companion(scorer, FLUENCY_FILES[front_end_of(scorer)])


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _companion(scorer: Model, name: str) -> Path:
    beside = scorer.path.with_name(name) if scorer.path else None
    return beside if beside and beside.exists() else BUNDLED / name
