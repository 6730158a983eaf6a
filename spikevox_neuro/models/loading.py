"""Finding a model by name, and its tokenizer and baseline."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.defaults import BUNDLED, Dialect
from spikevox_neuro.errors import InputError, first_problem
from spikevox_neuro.files import legible, reading
from spikevox_neuro.models import hub
from spikevox_neuro.models.families.spikegpt import RWKVConfig, SpikeGPTConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.storage import read_model
from spikevox_neuro.models.tokenizer import Tokenizer

NOTES = logging.getLogger("spikevox_neuro.notes")
"""Says what was assumed about each model that is read."""

_NEOX_VOCABULARY, _NEOX_TOKENIZER = 50_277, "EleutherAI/pythia-160m"
"""The published SpikeGPT and RWKV-4 use GPT-NeoX's tokenizer, which a `.pth` does not include."""


def bundled_models() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.h5"))


def is_nir(source: str | Path) -> bool:
    return str(source).lower().endswith(".nir")


def is_netx(source: str | Path) -> bool:
    return str(source).lower().endswith(".net")


def load_model(
    source: str | Path, dialect: Dialect | None = None, tokenizer: str | Path | None = None
) -> Model:
    """Open a bundled name, a `.h5` or `.net` file, a checkpoint, or a Hugging Face RWKV-4.

    The last two may be on the hub.
    """
    name = str(source)
    if is_nir(name):
        raise InputError(f"{name} is a NIR graph, which is for run, profile, map and compare.")
    if is_netx(name):
        from spikevox_neuro.models.netx import netx_model

        if dialect or tokenizer:
            raise InputError("A NetX file has no dialect and no tokenizer.")
        return log_notes(netx_model(Path(name)))
    if name in bundled_models():
        model = _from_file(name, BUNDLED / f"{name}.h5", dialect)
    elif hub.is_hub_name(name):
        model = _from_hub(name, dialect, tokenizer is None)
    elif name and (folder := Path(name)).is_dir():
        with reading(folder):
            files = [path.name for path in folder.iterdir() if path.is_file()]
        model = _pretrained(name, files, folder.joinpath, dialect, tokenizer is None)
    else:
        model = _from_file(name, Path(name), dialect)
    if tokenizer is None:
        return model
    model = replace(model, tokenizer=load_tokenizer(tokenizer))
    tokenizer_of(model)
    return model


def log_notes(model: Model) -> Model:
    for note in model.notes:
        NOTES.warning("%s: %s", model.name, note)
    return model


def _from_hub(name: str, dialect: Dialect | None, with_tokenizer: bool) -> Model:
    """A repository's checkpoint if it has one, and else its model in Hugging Face's format."""
    files = None if ":" in name else hub.listed(name, "*.pth", "*.safetensors", "*.bin")
    if files and "config.json" in files and not any(file.endswith(".pth") for file in files):
        return _pretrained(name, files, partial(hub.download, name), dialect, with_tokenizer)
    return _from_file(name, hub.download(name, "*.pth", files), dialect)


def _from_file(name: str, path: Path, dialect: Dialect | None) -> Model:
    if not path.is_file():
        raise InputError(f"{name} is neither a file nor one of {', '.join(bundled_models())}.")
    if path.suffix.lower() not in (".h5", ".hdf5"):
        return log_notes(_from_checkpoint(path, dialect))
    model = read_model(path)
    if dialect and dialect != model.history.get("dialect"):
        raise InputError(f"A dialect is chosen when a checkpoint is read; {name} is converted.")
    return model


def _from_checkpoint(path: Path, dialect: Dialect | None) -> Model:
    from spikevox_neuro.converters.importers.spikegpt import read_checkpoint

    sizes, weights, used = read_checkpoint(path, dialect)
    model = _checked(legible(path.stem), str(path), sizes, weights, used)
    if used == "rwkv":
        return model
    note = (
        f"Read as SpikeGPT in the dialect {used}{' (assumed; see --dialect)' * (not dialect)}. "
        "Plain RWKV-4 weights have the same names, and need --dialect rwkv."
    )
    return replace(model, notes=(note,))


def _pretrained(
    source: str,
    files: Collection[str],
    fetch: Callable[[str], Path],
    dialect: Dialect | None,
    with_tokenizer: bool,
) -> Model:
    from spikevox_neuro.converters.importers.rwkv import read_pretrained

    if dialect not in (None, "rwkv"):
        raise InputError(f"{source} is no checkpoint of SpikeGPT, so it has no dialect {dialect}.")
    sizes, weights = read_pretrained(source, files, fetch)
    model = _checked(legible(Path(source).resolve().name), source, sizes, weights, "rwkv")
    if with_tokenizer and "tokenizer.json" in files:
        return replace(model, tokenizer=Tokenizer.from_file(fetch("tokenizer.json")))
    return model


def _checked(
    name: str, source: str, sizes: dict[str, Any], weights: dict[str, Floats], dialect: Dialect
) -> Model:
    family, kind = (
        (RWKVConfig, "an RWKV-4") if dialect == "rwkv" else (SpikeGPTConfig, "a SpikeGPT")
    )
    try:
        config = family(**sizes)
        config.loaded(weights)
    except (ValidationError, InputError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else str(error)
        raise InputError(f"{source} is not {kind} checkpoint. {cause}") from None
    model = Model(name, config, lambda: weights, history={"dialect": dialect})
    model.weights()  # refuses NaN now rather than at first use
    return model


def load_tokenizer(source: str | Path) -> Tokenizer:
    """Of a JSON file, a Hugging Face name or folder, a `.h5` model or a bundled one."""
    name = str(source)
    if name in bundled_models() or name.lower().endswith(".h5"):
        return tokenizer_of(load_model(name))
    path = hub.download(name, "tokenizer.json") if hub.is_hub_name(name) else Path(name)
    return Tokenizer.from_file(path / "tokenizer.json" if path.is_dir() else path)


def has_tokenizer(model: Model) -> bool:
    return model.reads_tokens and bool(model.tokenizer or model.vocabulary == _NEOX_VOCABULARY)


def tokenizer_of(model: Model) -> Tokenizer:
    vocabulary = model.vocabulary
    if not has_tokenizer(model):
        raise InputError(f"{model.name} has no tokenizer. Name one with --tokenizer, or give ids.")
    tokenizer = model.tokenizer or load_tokenizer(_NEOX_TOKENIZER)
    if tokenizer.size > vocabulary:
        raise InputError(
            f"The tokenizer has {tokenizer.size:,} tokens; {model.name} knows {vocabulary:,}."
        )
    return tokenizer


def baseline_of(model: Model) -> Model | None:
    """The trained dense model to compare with. A dense model is its own."""
    if model.config.dense:
        return model
    if model.baseline is None:
        return None
    path = Path(model.baseline)
    if model.baseline not in bundled_models() and not (path.suffix == ".h5" and path.is_file()):
        raise InputError(f"{model.name}'s baseline {path} is neither bundled nor a .h5 file.")
    baseline = load_model(model.baseline)
    if not baseline.config.dense or baseline.config.inputs != model.config.inputs:
        raise InputError(
            f"The baseline {baseline.name} is not a dense model with {model.name}'s inputs."
        )
    return baseline


def with_baseline(model: Model, baseline: str | Path | None) -> Model:
    """The model naming `baseline`, a bundled name or a `.h5` file, after checking that it fits."""
    if baseline is None:
        return model
    bundled = str(baseline) in bundled_models()
    model = replace(model, baseline=str(baseline) if bundled else Path(baseline).resolve())
    baseline_of(model)
    return model
