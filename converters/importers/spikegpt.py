"""Importing the checkpoints of SpikeGPT's authors and of RWKV-4's, which have the same names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from spikevox_neuro.converters.importers.rwkv import check_version, rescaled
from spikevox_neuro.converters.importers.weight_files import as_floats, read_saved
from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.defaults import Dialect
from spikevox_neuro.errors import InputError

_CHARACTER_VOCABULARY = 77
_RESCALE_EVERY = 6
_MAX_NESTING = 2
_WRAPPERS = re.compile(r"\b(_orig_mod|_forward_module|_\w+_wrapped_module)\.")
"""What torch.compile, Lightning, FSDP and activation checkpointing put into a weight's name."""


def read_checkpoint(
    path: Path, dialect: Dialect | None
) -> tuple[dict[str, Any], dict[str, Floats], Dialect]:
    """The model's sizes, taken from its weights; those weights; and the dialect.

    The authors' inference script (`run`) and training code (`train`) compute different functions
    from one file. The default is `run`, or `train` for ffnPre files, which only it can load. The
    dialect `rwkv` has no neurons.
    """
    weights = _tensors(path)
    check_version(weights, str(path))
    ffn_pre = "blocks.0.ffnPre.key.weight" in weights
    if ffn_pre and dialect == "run":
        raise InputError(f"{path} has an ffnPre block, which exists only in the dialect train.")
    dialect = dialect or ("train" if ffn_pre else "run")
    for name in ("emb.weight", "blocks.0.ffn.key.weight"):
        if name not in weights or weights[name].ndim != 2:
            kind = "an RWKV-4" if dialect == "rwkv" else "a SpikeGPT"
            beside = (path.parent / "config.json").is_file()
            raise InputError(
                f"{path} is not {kind} checkpoint: it has no matrix {name}."
                + " For a Hugging Face model, give its folder." * beside
            )
    vocabulary, width = weights["emb.weight"].shape
    characters = vocabulary == _CHARACTER_VOCABULARY
    sizes = {
        "vocabulary": vocabulary,
        "width": width,
        "layers": len({name.split(".")[1] for name in weights if name.startswith("blocks.")}),
        "hidden": len(weights["blocks.0.ffn.key.weight"]),
        "binary_embedding": dialect == "train" or (dialect == "run" and characters),
        "halve_every": _RESCALE_EVERY if dialect == "run" else None,
        "ffn_pre": ffn_pre,
    }
    return sizes, rescaled(weights, _RESCALE_EVERY) if dialect == "run" else weights, dialect


def _tensors(path: Path) -> dict[str, Floats]:
    found = dict(_state_dicts(read_saved(path), set()))
    if len(found) > 1:
        raise InputError(f"{path} holds several models ({', '.join(found)}). Save one by itself.")
    return as_floats(next(iter(found.values()), {}), path)


def _state_dicts(saved: object, seen: set[int], *keys: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each model that a trainer saved beside its other state, under the model's own names."""
    if not isinstance(saved, dict) or len(keys) > _MAX_NESTING or id(saved) in seen:
        return
    seen.add(id(saved))
    named = {_WRAPPERS.sub("", str(name)): value for name, value in saved.items()}
    for name, value in named.items():
        if f".{name}".endswith(".emb.weight") and isinstance(value, torch.Tensor):
            prefix = name.removesuffix("emb.weight")
            own = {n.removeprefix(prefix): v for n, v in named.items() if n.startswith(prefix)}
            yield ".".join([*keys, prefix]).rstrip("."), own
        elif "optim" not in name:  # some optimisers keep their moments under the weights' names
            yield from _state_dicts(value, seen, *keys, name)
