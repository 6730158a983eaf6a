"""Importing the SpikeGPT authors' checkpoints."""

import pickle
import re
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.defaults import Dialect
from spikevox_neuro.errors import InputError

_CHARACTER_VOCABULARY = 77
_RESCALE_EVERY = 6
_MAX_NESTING = 2
_WRAPPERS = re.compile(r"\b(_orig_mod|_forward_module|_\w+_wrapped_module)\.")
"""What torch.compile, Lightning, FSDP and activation checkpointing put into a weight's name."""
_RESCALED = re.compile(r"blocks\.(\d{1,3})\.(att\.output|ffn\.value)\.weight")


def read_checkpoint(
    path: Path, dialect: Dialect | None
) -> tuple[dict[str, Any], dict[str, Floats], Dialect]:
    """The model's sizes, taken from its weights; those weights; and the dialect.

    The authors' inference script (`run`) and training code (`train`) compute different functions
    from one file. The default is `run`, or `train` for ffnPre files, which only it can load.
    """
    weights = _tensors(path)
    ffn_pre = "blocks.0.ffnPre.key.weight" in weights
    if ffn_pre and dialect == "run":
        raise InputError(f"{path} has an ffnPre block, which exists only in the dialect train.")
    dialect = dialect or ("train" if ffn_pre else "run")
    for name in ("emb.weight", "blocks.0.ffn.key.weight"):
        if name not in weights or weights[name].ndim != 2:
            raise InputError(f"{path} is not a SpikeGPT checkpoint: it has no matrix {name}.")
    vocabulary, width = weights["emb.weight"].shape
    sizes = {
        "vocabulary": vocabulary,
        "width": width,
        "layers": len({name.split(".")[1] for name in weights if name.startswith("blocks.")}),
        "hidden": len(weights["blocks.0.ffn.key.weight"]),
        "binary_embedding": dialect == "train" or vocabulary == _CHARACTER_VOCABULARY,
        "halve_every": _RESCALE_EVERY if dialect == "run" else None,
        "ffn_pre": ffn_pre,
    }
    for name in weights:
        if dialect == "run" and (match := _RESCALED.fullmatch(name)):
            weights[name] = weights[name] / 2 ** (int(match[1]) // _RESCALE_EVERY)
    return sizes, weights, dialect


def _tensors(path: Path) -> dict[str, Floats]:
    try:
        # torch warns of odd pickles just before it refuses them. Trainers save their arguments.
        with (
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals([Namespace]),
        ):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is not a file of plain weights. Nothing in it was run. "
            "Save a model with torch.save(model.state_dict(), …)."
        ) from None
    except Exception as error:  # a damaged archive fails in a dozen ways
        cause = str(error).split(". ")[0] or type(error).__name__
        raise InputError(f"{path} is truncated or not a PyTorch checkpoint: {cause}.") from None
    found = dict(_state_dicts(saved, set()))
    if len(found) > 1:
        raise InputError(f"{path} holds several models ({', '.join(found)}). Save one by itself.")
    content = next(iter(found.values()), {})
    if not all(isinstance(v, torch.Tensor) and not v.is_sparse for v in content.values()):
        raise InputError(f"{path} is not a SpikeGPT checkpoint: it holds no plain state dict.")
    if sum(value.numel() for value in content.values()) > 2 * path.stat().st_size:
        raise InputError(f"{path} claims more weights than it holds.")
    return {name: value.detach().float().contiguous().numpy() for name, value in content.items()}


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
