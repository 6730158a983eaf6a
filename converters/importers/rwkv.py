"""Importing RWKV-4 from Hugging Face's format, as transformers computes it for inference."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from spikevox_neuro.converters.importers.weight_files import as_floats, read_saved
from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import reading, validated

_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
"""In the order that transformers prefers."""

_MAX_JSON = 1 << 24
_AUTHORS_NAMES = {
    "embeddings": "emb",
    "pre_ln": "ln0",
    "attention": "att",
    "feed_forward": "ffn",
    "time_mix_key": "time_mix_k",
    "time_mix_value": "time_mix_v",
    "time_mix_receptance": "time_mix_r",
}
_OTHER_VERSIONS = {
    "RWKV-7": r"\.att\.(r_k|x_r)$",
    "RWKV-6": r"\.time_maa_",
    "RWKV-5": r"\.att\.(ln_x\.|time_faaaa)",
    "RWKV-4 with head attention (head_qk)": r"^head_[qk]\.",
    "RWKV-4 with tiny attention": r"\.tiny_",
    "RWKV-4 with a position embedding": r"\.pos_emb_",
}
"""Each by the name of a weight that only it has."""
_RESCALED = re.compile(r"blocks\.(\d{1,3})\.(att\.output|ffn\.value)\.weight")


class _Config(BaseModel):
    """What decides the function, with transformers' defaults."""

    model_config = ConfigDict(allow_inf_nan=False)

    vocab_size: int = 50_277
    hidden_size: int = 4096
    num_hidden_layers: int = 32
    attention_hidden_size: int | None = None
    intermediate_size: int | None = None
    layer_norm_epsilon: float = 1e-5
    rescale_every: int = 6
    tie_word_embeddings: bool = False


class _Index(BaseModel):
    weight_map: dict[str, str]


def read_pretrained(
    name: str, files: Collection[str], fetch: Callable[[str], Path]
) -> tuple[dict[str, Any], dict[str, Floats]]:
    """The sizes, and the weights under the authors' names. `fetch` gives one of the `files`."""
    if "config.json" not in files:
        raise InputError(f"{name} has no config.json, so it is not a Hugging Face model.")
    config = _read_config(name, fetch("config.json"))
    weights = {}
    for path in map(fetch, _weight_files(name, files, fetch)):
        for key, value in as_floats(read_saved(path), path).items():
            parts = key.removeprefix("rwkv.").split(".")
            weights[".".join(_AUTHORS_NAMES.get(part, part) for part in parts)] = value
    check_version(weights, name)
    if config.tie_word_embeddings and "emb.weight" in weights:
        weights.setdefault("head.weight", weights["emb.weight"])
    width, attention = config.hidden_size, config.attention_hidden_size
    every = config.rescale_every if config.rescale_every > 0 else None
    sizes = {
        "vocabulary": config.vocab_size,
        "width": width,
        "layers": config.num_hidden_layers,
        "hidden": config.intermediate_size or 4 * width,
        "halve_every": every,
        "attention_width": None if attention == width else attention,
        "norm_eps": config.layer_norm_epsilon,
    }
    return sizes, rescaled(weights, every) if every else weights


def check_version(weights: Iterable[str], name: str) -> None:
    for version, pattern in _OTHER_VERSIONS.items():
        if found := next((key for key in weights if re.search(pattern, key)), None):
            raise InputError(f"{name} is {version}, since it has {found}. Only RWKV-4 is read.")


def rescaled(weights: dict[str, Floats], every: int) -> dict[str, Floats]:
    """For a residual stream that is halved after `every` blocks, what is added to it is too."""
    return weights | {
        name: value * 0.5 ** (int(match[1]) // every)
        for name, value in weights.items()
        if (match := _RESCALED.fullmatch(name))
    }


def _read_config(name: str, path: Path) -> _Config:
    content = _read_json(path)
    if (kind := str(content.get("model_type", "unknown"))[:40]) != "rwkv":
        later = re.match(r"rwkv\W*(\d)", kind)
        what = f"RWKV-{later[1]}" if later else f"a model of the type {kind}"
        advice = "" if later else " A transformer can be the --baseline of profile."
        raise InputError(f"{name} is {what}. Only RWKV-4 (rwkv) is read.{advice}")
    if content.get("quantization_config"):
        raise InputError(f"{name} has a quantization_config. Give the model's float weights.")
    return validated(_Config, content, f"{path}: ")


def _weight_files(name: str, files: Collection[str], fetch: Callable[[str], Path]) -> list[str]:
    first = next((file for file in _WEIGHT_FILES if file in files), None)
    if first is None:
        raise InputError(f"{name} has no weights: none of {', '.join(_WEIGHT_FILES)}.")
    if not first.endswith(".json"):
        return [first]
    index = validated(_Index, _read_json(path := fetch(first)), f"{path}: ")
    shards = sorted(set(index.weight_map.values()))
    for shard in shards:
        if shard not in files:  # which also keeps an index from naming a file elsewhere
            raise InputError(f"{name} lacks {shard[:80]}, which {first} names.")
    return shards


def _read_json(path: Path) -> dict[str, Any]:
    with reading(path), path.open("rb") as file:
        text = file.read(_MAX_JSON)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a JSON object.")
    return content
