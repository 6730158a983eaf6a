"""PyTorch and safetensors files, read as plain weights. Nothing in them is run."""

import pickle
import warnings
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.errors import InputError


def read_saved(path: Path) -> object:
    """Whatever the file holds: tensors, perhaps inside containers."""
    if path.suffix.lower() == ".safetensors":
        try:
            return load_file(path)
        except (SafetensorError, OSError) as error:
            raise InputError(f"{path} is truncated or not a safetensors file: {error}.") from None
    try:
        # torch warns of odd pickles just before it refuses them. Trainers save their arguments.
        with (
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals([Namespace]),
        ):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is not a file of plain weights. Nothing in it was run. "
            "Save a model with torch.save(model.state_dict(), …)."
        ) from None
    except Exception as error:  # a damaged archive fails in a dozen ways
        cause = str(error).split(". ")[0] or type(error).__name__
        raise InputError(f"{path} is truncated or not a PyTorch checkpoint: {cause}.") from None


def as_floats(state: object, path: Path) -> dict[str, Floats]:
    """A state dict from the file at `path`, in float32."""
    if not isinstance(state, Mapping) or not all(
        isinstance(value, torch.Tensor) and not value.is_sparse for value in state.values()
    ):
        raise InputError(f"{path} is not a checkpoint: it holds no plain state dict.")
    if sum(value.numel() for value in state.values()) > 2 * path.stat().st_size:
        raise InputError(f"{path} claims more weights than it holds.")
    return {str(name): value.detach().float().contiguous().numpy() for name, value in state.items()}
