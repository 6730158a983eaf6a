"""wav2vec 2.0's forward pass for inference, in the fastest arithmetic that the CPU has.

Every convolution but one is a matrix product here, so that one class decides the precision.
A test compares it with the `transformers` model, whose import alone takes longer than an analysis.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from spikevox_neuro.apps.speech.wav2vec.int8 import Int8Product
from spikevox_neuro.apps.speech.wav2vec.sizes import (
    ALPHABET,
    CONVOLUTIONS,
    HEADS,
    LAYERS,
    WIDTH,
    Precision,
)
from spikevox_neuro.cpu import cpu_features
from spikevox_neuro.errors import InputError
from spikevox_neuro.models import hub

NAME, REVISION = "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
WEIGHTS_SHA256 = "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a"

_EPS = 1e-5
_FIRST_NORM = "feature_extractor.conv_layers.0.layer_norm"
_ROWS = 16
"""Products are padded to a multiple of this many rows."""
_CHUNK = 512
"""Rows convolved at a time, so that they stay in the cache."""


def best_precision() -> Precision:
    if cpu_features() & {"avx512bf16", "amx-bf16"}:
        return "bf16"
    return "int8" if "avx2" in cpu_features() else "fp32"


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None, precision: Precision) -> None:
        self._int8 = Int8Product(weight) if precision == "int8" else None
        if not self._int8:
            self._weight = weight.to(torch.bfloat16 if precision == "bf16" else torch.float32)
        self._bias = torch.zeros(len(weight)) if bias is None else bias

    def __call__(self, x: Tensor) -> Tensor:
        if self._int8:
            return self.centred(x)
        kind = self._weight.dtype
        return functional.linear(_padded(x).to(kind), self._weight, self._bias.to(kind))[: len(x)]

    def centred(self, x: Tensor) -> Tensor:
        """In fp32. The mean frame is a separate row, so the others' bits go to their deviations."""
        shared = x.mean(0, keepdim=True)
        rows = x.new_empty(len(x) + _ROWS - len(x) % _ROWS, x.shape[1])
        rows[0], rows[len(x) + 1 :] = shared, 0
        torch.sub(x, shared, out=rows[1 : len(x) + 1])
        if self._int8:
            sums = self._int8(rows)
        else:
            sums = functional.linear(rows.to(self._weight.dtype), self._weight).float()
        return sums[1 : len(x) + 1].add_(self._bias + sums[0])


class Wav2Vec:
    def __init__(self, folder: Path | None = None, precision: Precision | None = None) -> None:
        """`folder` holds model.safetensors and vocab.json; without it they are downloaded."""
        self.precision = precision or best_precision()
        try:
            weights, vocabulary = _files(folder)
            letters = json.loads(vocabulary.read_text(encoding="utf-8"))
            if letters != {letter: at for at, letter in enumerate(ALPHABET)}:
                raise ValueError("vocab.json has other letters")
            stored = load_file(weights)
        except InputError:
            raise
        except (OSError, SafetensorError, ValueError) as error:
            raise InputError(f"{folder or 'The cache'} does not hold {NAME}: {error}.") from None
        self._take({name.removeprefix("wav2vec2."): w for name, w in stored.items()})

    def _take(self, w: Mapping[str, Tensor]) -> None:
        def linear(*names: str) -> _Linear:
            weight, bias = (torch.cat([w[f"{n}.{k}"] for n in names]) for k in ("weight", "bias"))
            return _Linear(weight, bias, self.precision)

        def norm(name: str) -> tuple[Tensor, Tensor]:
            return w[f"{name}.weight"], w[f"{name}.bias"]

        self._type = torch.bfloat16 if self.precision == "bf16" else torch.float32
        kernels = [w[f"feature_extractor.conv_layers.{i}.conv.weight"] for i in range(7)]
        self._first, self._first_norm = kernels[0][:, 0], norm(_FIRST_NORM)
        self._convolutions = [
            _Linear(kernel.transpose(1, 2).flatten(1), None, self.precision)
            for kernel in kernels[1:]
        ]
        self._projection_norm = norm("feature_projection.layer_norm")
        self._projection = linear("feature_projection.projection")
        direction, gain = (w[f"encoder.pos_conv_embed.conv.weight_{part}"] for part in "vg")
        position = (gain * direction / direction.norm(dim=(0, 1), keepdim=True))[:, :, None]
        self._position = position.to(self._type, memory_format=torch.channels_last)
        self._position_bias = w["encoder.pos_conv_embed.conv.bias"]
        self._input_norm = norm("encoder.layer_norm")
        self._layers = [
            (
                linear(*(f"{at}.attention.{x}_proj" for x in "qkv")),
                linear(f"{at}.attention.out_proj"),
                norm(f"{at}.layer_norm"),
                linear(f"{at}.feed_forward.intermediate_dense"),
                linear(f"{at}.feed_forward.output_dense"),
                norm(f"{at}.final_layer_norm"),
            )
            for at in (f"encoder.layers.{index}" for index in range(LAYERS))
        ]
        self._head = _Linear(*norm("lm_head"), "fp32")

    @torch.inference_mode()
    def __call__(self, samples: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each layer's hidden states [frame, channel], the input's first, and letter logits."""
        x = self._first_layer(samples)
        for convolve, (size, stride) in zip(self._convolutions, CONVOLUTIONS[1:], strict=True):
            pieces = x.unfold(0, size, stride).transpose(1, 2).split(_CHUNK)
            x = torch.cat([functional.gelu(convolve(piece.flatten(1))) for piece in pieces])
        x = self._projection(_normed(x.float(), self._projection_norm))
        padding = 0, self._position.shape[-1] // 2
        image = _padded(x.to(self._type)).T[None, :, None]
        near = functional.conv2d(image, self._position, padding=padding, groups=16)[0, :, 0].T
        x = _normed(functional.gelu(near[: len(x)] + self._position_bias) + x, self._input_norm)
        states = [x]
        for qkv, output, norm, up, down, last_norm in self._layers:
            # The last layer's keys have a mean that is hundreds of times their deviations.
            q, k, v = qkv.centred(x).view(1, len(x), 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(q, k, v)[0].transpose(0, 1)
            x = _normed(x + output(attended.reshape(len(x), WIDTH)), norm)
            x = _normed(x + down(functional.gelu(up(x))), last_norm)
            states.append(x)
        return states, self._head(x)

    def _first_layer(self, samples: Tensor) -> Tensor:
        """Its norm over time folds into the kernel, given the covariance of ten samples."""
        samples = (samples - samples.mean()) / (samples.var(correction=0) + 1e-7).sqrt()
        windows = samples.unfold(0, *CONVOLUTIONS[0])
        windows = windows - windows.mean(0)
        exact, kernel = windows.double(), self._first.double()
        variance = (kernel @ (exact.T @ exact / len(exact)) * kernel).sum(1).float()
        gain, bias = self._first_norm
        folded = (self._first * (gain / (variance + _EPS).sqrt())[:, None]).T
        # High-pass kernels cancel most of their input, so these products need fp32.
        pieces = (torch.addmm(bias, piece, folded) for piece in windows.split(_CHUNK))
        return torch.cat([functional.gelu(piece).to(self._type) for piece in pieces])


def _files(folder: Path | None) -> tuple[Path, Path]:
    def file(name: str, revision: str | None) -> Path:
        return folder / name if folder else hub.download_once(NAME, name, revision)

    # The main branch comes first, because a mirror of the hub may serve no other revision.
    for revision in [None] if folder else [None, REVISION]:
        if _has_sha256(weights := file("model.safetensors", revision), WEIGHTS_SHA256):
            return weights, file("vocab.json", revision)
    raise InputError(
        f"{weights} is damaged, or is not the weights that the phone heads were trained on: "
        f"those of {NAME} at revision {REVISION}."
    )


def _has_sha256(path: Path, wanted: str) -> bool:
    """Hashing takes a second, so a match is remembered until the file changes."""
    status = path.stat()
    stamp = f"{wanted}-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    checked = platformdirs.user_cache_path("spikevox", False) / "checked" / stamp
    if checked.exists():
        return True
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != wanted:
            return False
    with suppress(OSError):
        checked.parent.mkdir(parents=True, exist_ok=True)
        checked.touch()
    return True


def _padded(x: Tensor) -> Tensor:
    """To one of a few lengths: oneDNN compiles, and keeps, a kernel for each length."""
    return functional.pad(x, (0, 0, 0, -len(x) % _ROWS)) if len(x) % _ROWS else x


def _normed(x: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], *norm, _EPS)
