"""The pronunciation scorers: features in place of tokens, and a readout layer beside the head."""

from torch import Tensor, nn

from spikevox_neuro.models.modules.layers import State, Tap
from spikevox_neuro.models.modules.spike_driven import SpikeDrivenLM
from spikevox_neuro.models.modules.spikegpt import LIFLayer
from spikevox_neuro.models.modules.transformer import Transformer


class SpikingScorer(SpikeDrivenLM):
    def __init__(self, features: int, readout: int, *sizes: int) -> None:
        super().__init__(*sizes)
        self.emb = nn.Linear(features, self.head.in_features)
        self.drive, self.readout = nn.Linear(self.head.in_features, readout), LIFLayer()
        self.head_in.count.fan_out += readout

    def read_out(self, x: Tensor, state: State) -> Tensor:
        spikes = self.head_in(self.ln_out(x))
        self.readout(self.drive(spikes), state)
        logits: Tensor = self.head(spikes)
        return logits


class DenseScorer(Transformer):
    def __init__(self, features: int, readout: int, *sizes: int) -> None:
        super().__init__(*sizes)
        self.emb = nn.Linear(features, self.head.in_features)
        self.drive, self.readout = nn.Linear(self.head.in_features, readout), SoftReadout()

    def read_out(self, x: Tensor, state: State) -> Tensor:
        h = self.ln_out(x)
        self.readout(self.drive(h))
        logits: Tensor = self.head(h)
        return logits


class SoftReadout(nn.Module):
    """A sigmoid stands in for a spike, and its input for the membrane."""

    def __init__(self) -> None:
        super().__init__()
        self.membrane = Tap()

    def forward(self, drive: Tensor) -> Tensor:
        fired: Tensor = self.membrane(drive).sigmoid()
        return fired
