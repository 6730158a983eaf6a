"""The small networks that turn wav2vec 2.0's frames into phones, and what good phones look like."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from spikevox_neuro.apps.speech.acoustic_shape import WIDTH
from spikevox_neuro.apps.speech.frames import KEPT_LAYERS
from spikevox_neuro.apps.speech.phones import BLANK, PHONES
from spikevox_neuro.errors import InputError
from spikevox_neuro.outputs import FileKind, write_file

_FORMAT = {"format": "spikevox-phone-heads", "version": "1"}
HEADS_KIND = FileKind.holding("a file of phone heads", _FORMAT["format"].encode())
_NARROW, _JOINT, _SPAN = 64, 256, 3


class PhoneHeads(nn.Module):
    """A linear head on each kept layer, and a joint one on all of them and their neighbours."""

    mean: Tensor
    spread: Tensor
    good: Tensor
    """[phone, layer, channel]: the mean standardised frame of well-spoken phones."""
    ridge: Tensor
    """[layer, channel]: the direction in which a phone's difference from that lowers its score."""
    confusion: Tensor
    """[phone, alternative]: the log share of belief that each gets when the phone was right."""

    def __init__(self) -> None:
        super().__init__()
        layers, labels = len(KEPT_LAYERS), BLANK + 1
        self.down = nn.ModuleList(nn.Linear(WIDTH, _NARROW, bias=False) for _ in KEPT_LAYERS)
        self.single = nn.ModuleList(nn.Linear(_NARROW, labels) for _ in KEPT_LAYERS)
        self.near, self.joint = (
            nn.Linear(_SPAN * layers * _NARROW, _JOINT),
            nn.Linear(_JOINT, labels),
        )
        self.dropout = nn.Dropout(0.2)
        for name, shape in {
            "mean": (layers, WIDTH),
            "spread": (layers, WIDTH),
            "good": (len(PHONES), layers, WIDTH),
            "ridge": (layers, WIDTH),
            "confusion": (len(PHONES), labels),
        }.items():
            self.register_buffer(name, torch.ones(shape))

    def standardised(self, layers: Tensor) -> Tensor:
        return (layers - self.mean).div_(self.spread)

    def forward(self, x: Tensor) -> Tensor:
        """Standardised [frame, layer, channel] to logits [frame, head, label], the joint first."""
        narrow = [down(x[:, index]) for index, down in enumerate(self.down)]
        padded = functional.pad(self.dropout(torch.cat(narrow, 1)), (0, 0, _SPAN // 2, _SPAN // 2))
        near = torch.cat([padded[step : step + len(x)] for step in range(_SPAN)], 1)
        joint = self.joint(self.dropout(functional.gelu(self.near(near))))
        singles = [head(own) for head, own in zip(self.single, narrow, strict=True)]
        return torch.stack([joint, *singles], 1)

    def save(self, path: Path) -> None:
        halves = {name: w.half().contiguous() for name, w in self.state_dict().items()}
        write_file(path, save(halves, _FORMAT), HEADS_KIND)

    @classmethod
    def load(cls, path: Path) -> PhoneHeads:
        with torch.random.fork_rng(devices=[]), safe_open(path, "pt") as file:
            if (found := file.metadata()) != _FORMAT:
                raise InputError(f"{path} is {found}; this release reads {_FORMAT}.")
            heads = cls()
            heads.load_state_dict({name: file.get_tensor(name) for name in heads.state_dict()})
        return heads.eval().requires_grad_(False)
