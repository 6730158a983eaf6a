"""Phone heads: small CTC networks on wav2vec 2.0's layers, with statistics of correct phones."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from spikevox_neuro.apps.speech.embeddings import Embeddings, PhoneStatistics
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.phones import BLANK, PHONES
from spikevox_neuro.apps.speech.scoring import SENTENCE_SCORES
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.apps.speech.wav2vec.encoding import Encoding
from spikevox_neuro.apps.speech.wav2vec.sizes import (
    ALPHABET,
    JOINT,
    KEPT_LAYERS,
    NARROW,
    SPAN,
    WIDTH,
    counts,
)
from spikevox_neuro.errors import InputError
from spikevox_neuro.outputs import FileKind, write_file

_FORMAT = {"format": "spikevox-phone-heads", "version": "2"}
_FIRST_FORMAT = _FORMAT | {"version": "1"}
"""It lacks `whole` and `talk`."""
HEADS_KIND = FileKind.holding("a file of phone heads", _FORMAT["format"].encode())
_CHUNK_FRAMES = 2048


class PhoneHeads(nn.Module):
    """A linear head on each kept layer, and a joint one on all layers of three frames."""

    def __init__(self) -> None:
        super().__init__()
        layers, labels = len(KEPT_LAYERS), BLANK + 1
        self.down = nn.ModuleList(nn.Linear(WIDTH, NARROW, bias=False) for _ in KEPT_LAYERS)
        self.single = nn.ModuleList(nn.Linear(NARROW, labels) for _ in KEPT_LAYERS)
        self.near = nn.Linear(SPAN * layers * NARROW, JOINT)
        self.joint = nn.Linear(JOINT, labels)
        self.dropout = nn.Dropout(0.2)
        self.mean: Tensor = nn.Buffer(torch.ones(layers, WIDTH))
        self.spread: Tensor = nn.Buffer(torch.ones(layers, WIDTH))
        # The fields of its PhoneStatistics.
        self.good: Tensor = nn.Buffer(torch.ones(len(PHONES), layers, WIDTH))
        self.ridge: Tensor = nn.Buffer(torch.ones(layers, WIDTH))
        self.confusion: Tensor = nn.Buffer(torch.ones(len(PHONES), labels))
        self.whole: Tensor = nn.Buffer(torch.zeros(layers * WIDTH + 1, len(SENTENCE_SCORES)))
        self.talk: Tensor = nn.Buffer(torch.zeros(layers * WIDTH + 1))

    def standardised(self, layers: Tensor) -> Tensor:
        return (layers - self.mean).div_(self.spread)

    def narrowed(self, x: Tensor) -> list[Tensor]:
        return [down(x[:, index]) for index, down in enumerate(self.down)]

    def forward(self, x: Tensor) -> Tensor:
        """Standardised [frame, layer, channel] to logits [frame, head, label], the joint first."""
        narrow = self.narrowed(x)
        padded = functional.pad(self.dropout(torch.cat(narrow, 1)), (0, 0, SPAN // 2, SPAN // 2))
        near = torch.cat([padded[shift : shift + len(x)] for shift in range(SPAN)], 1)
        joint = self.joint(self.dropout(functional.gelu(self.near(near))))
        singles = [head(own) for head, own in zip(self.single, narrow, strict=True)]
        return torch.stack([joint, *singles], 1)

    @torch.inference_mode()
    def acoustics(self, encoding: Encoding) -> Acoustics:
        layers, chunks = torch.from_numpy(encoding.layers), []
        for start in range(0, len(layers), _CHUNK_FRAMES):
            first = max(0, start - 1)  # the joint head reads one frame to each side
            logits = self(self.standardised(layers[first : start + _CHUNK_FRAMES + 1]))
            chunks.append(logits[start - first :][:_CHUNK_FRAMES].log_softmax(2))
        buffers = self.good, self.ridge, self.confusion, self.whole, self.talk
        return Acoustics(
            log_p=torch.cat(chunks).numpy(),
            level=encoding.level,
            transcript=Transcript.of(encoding.letters, ALPHABET),
            embeddings=Embeddings(encoding.layers, self.mean.numpy(), self.spread.numpy()),
            statistics=PhoneStatistics(*(buffer.numpy() for buffer in buffers)),
            counts=counts(encoding.level),
        )

    def save(self, path: Path) -> None:
        halves = {name: w.half().contiguous() for name, w in self.state_dict().items()}
        write_file(path, save(halves, _FORMAT), HEADS_KIND)

    @classmethod
    def load(cls, path: Path) -> PhoneHeads:
        with torch.random.fork_rng(devices=[]), safe_open(path, "pt") as file:
            if (found := file.metadata()) not in (_FORMAT, _FIRST_FORMAT):
                raise InputError(f"{path} is {found}; this release reads {_FORMAT}.")
            heads = cls()
            weights = heads.state_dict()
            names = weights.keys() - ({"whole", "talk"} if found == _FIRST_FORMAT else set())
            heads.load_state_dict(weights | {name: file.get_tensor(name) for name in names})
        return heads.eval().requires_grad_(False)
