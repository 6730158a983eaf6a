"""The model file. `docs/formats.md` describes its layout."""

import json
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, JsonValue

from spikevox_neuro.converters.lowering.quantise import Floats, Quantised
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import legible
from spikevox_neuro.ir.storage import OpRecord, Reader, Writer, creating, format_kind
from spikevox_neuro.models import families  # noqa: F401 (registers them)
from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.models.model import LayerError, Model
from spikevox_neuro.models.tokenizer import Tokenizer

FORMAT, VERSION = "spikevox-model", 3
MODEL_FILE = format_kind("a model file", FORMAT)


class _Description(BaseModel):
    family: str
    config: dict[str, Any]
    graph: list[OpRecord] | None
    weights: dict[str, Literal["float", "codes", "transposed codes"]]
    has_tokenizer: bool
    baseline: str | None
    """A bundled name, or the path of a .h5 file from this file's folder."""
    layers: tuple[LayerError, ...]
    history: dict[str, JsonValue]


def save_model(model: Model, path: Path | str) -> None:
    """Write a model. An existing file is replaced only once the new one is whole."""
    path, baseline = Path(path), model.baseline
    if isinstance(baseline, Path):
        baseline = os.path.relpath(baseline, path.resolve().parent)
    if FAMILIES.get(model.config.family) is not type(model.config):
        raise InputError(
            f"A model file cannot hold {model.name}, of the family {model.config.family}."
        )
    with creating(path, MODEL_FILE, FORMAT, VERSION) as file:
        writer = Writer(file)
        description = _Description(
            family=model.config.family,
            config=model.config.model_dump(),
            graph=writer.graph(model.graph) if model.graph else None,
            weights={},
            has_tokenizer=model.tokenizer is not None,
            baseline=baseline,
            layers=model.layers,
            history=dict(model.history),
        )
        for name, value in model.stored().items():
            if isinstance(value, Quantised):
                writer.array(f"weights/{name}", value.codes)
                writer.array(f"steps/{name}", value.scales)
                if value.columns is not None:
                    writer.array(f"columns/{name}", value.columns)
                description.weights[name] = "transposed codes" if value.transposed else "codes"
            else:
                writer.array(f"weights/{name}", value)
                description.weights[name] = "float"
        if model.tokenizer:
            writer.text("tokenizer", model.tokenizer.definition)
        # pydantic's own JSON cannot hold a file name that is not UTF-8.
        writer.text("description", json.dumps(description.model_dump()))


def read_model(path: Path) -> Model:
    reader = Reader(path, FORMAT, VERSION)

    def weight(name: str, form: str) -> Floats | Quantised:
        values = reader.array(f"weights/{name}")
        if form == "float":
            return values.astype(np.float32, copy=False)
        columns = reader.array(f"columns/{name}") if reader.has(f"columns/{name}") else None
        return Quantised(values, reader.array(f"steps/{name}"), form == "transposed codes", columns)

    def stored() -> dict[str, Floats | Quantised]:
        with reader.blaming_file():
            return {name: weight(name, form) for name, form in description.weights.items()}

    with reader.blaming_file():
        content = json.loads(reader.text("description"))
        description = _Description.model_validate(
            content if reader.version > 2 else _upgraded(content)
        )
        if description.family not in FAMILIES:
            raise InputError(f"its family {description.family} is not registered")
        baseline: str | Path | None = description.baseline
        if baseline and Path(baseline).suffix:
            baseline = (path.resolve().parent / baseline).resolve()
        return Model(
            name=legible(path.stem),
            config=FAMILIES[description.family].model_validate(description.config),
            stored=stored,
            tokenizer=Tokenizer(reader.text("tokenizer")) if description.has_tokenizer else None,
            graph=reader.graph(description.graph) if description.graph else None,
            baseline=baseline,
            layers=description.layers,
            history=description.history,
            path=path,
        )


def _upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 had one config for all families, and a scorer's parameters in `history`."""
    config, history = dict(content["config"]), dict(content["history"])
    family = config["architecture"] + "-scorer" * bool(config.get("features"))
    config["experts"] = config.get("banks", 1)
    if reading := history.pop("reading", None):
        config["parameters"] = {**reading, "scale": reading["step"]}
    config = {key: config[key] for key in config.keys() & FAMILIES[family].model_fields}
    return dict(content, family=family, config=config, history=history, baseline=content["twin"])
