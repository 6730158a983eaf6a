"""The model file. `docs/formats.md` describes its layout."""

import json
import os
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, JsonValue

from spikevox_neuro.files import legible
from spikevox_neuro.ir.storage import OpRecord, Reader, Writer, creating, format_kind
from spikevox_neuro.models.config import ModelConfig
from spikevox_neuro.models.model import Floats, LayerError, Model, Quantised
from spikevox_neuro.models.tokenizer import Tokenizer

FORMAT, VERSION = "spikevox-model", 2
MODEL_FILE = format_kind("a model file", FORMAT)


class _Description(BaseModel):
    config: ModelConfig
    graph: list[OpRecord] | None
    weights: dict[str, Literal["float", "codes", "transposed codes"]]
    has_tokenizer: bool
    twin: str | None
    """A bundled name, or the path of a .h5 file from this file's folder."""
    layers: tuple[LayerError, ...]
    history: dict[str, JsonValue]


def save_model(model: Model, path: Path | str) -> None:
    """Write a model. An existing file is replaced only once the new one is whole."""
    path, twin = Path(path), model.twin
    if isinstance(twin, Path):
        twin = os.path.relpath(twin, path.resolve().parent)
    with creating(path, MODEL_FILE, FORMAT, VERSION) as file:
        writer = Writer(file)
        description = _Description(
            config=model.config,
            graph=writer.graph(model.graph) if model.graph else None,
            weights={},
            has_tokenizer=model.tokenizer is not None,
            twin=twin,
            layers=model.layers,
            history=dict(model.history),
        )
        for name, value in model.stored().items():
            if isinstance(value, Quantised):
                writer.array(f"weights/{name}", value.codes)
                writer.array(f"steps/{name}", value.steps)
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
        description = _Description.model_validate(json.loads(reader.text("description")))
        twin = description.twin
        return Model(
            name=legible(path.stem),
            config=description.config,
            stored=stored,
            tokenizer=Tokenizer(reader.text("tokenizer")) if description.has_tokenizer else None,
            graph=reader.graph(description.graph) if description.graph else None,
            twin=(path.resolve().parent / twin).resolve() if twin and Path(twin).suffix else twin,
            layers=description.layers,
            history=description.history,
            path=path,
        )
