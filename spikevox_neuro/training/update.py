"""One update of the weights, for every family that is trained."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from spikevox_neuro.models.modules.layers import BlockStack
from spikevox_neuro.training.optimiser import optimisers, step
from spikevox_neuro.training.sparsity import ROUND_FROM, STARTING_RATE, RateControl, rounded_weights


class Updater:
    def __init__(
        self, model: BlockStack, learning_rate: float, rate: float, pretrained: bool = False
    ) -> None:
        """`rate` is the target in accumulates per synapse, if the model has spike counts."""
        self._model, self.optimisers = model, optimisers(model, learning_rate)
        self.control = RateControl(model, rate, 0.0 if pretrained else STARTING_RATE)
        self.rate = 0.0
        """Accumulates per synapse in the last update."""

    @contextmanager
    def updating(self, steps: int, progress: float) -> Iterator[None]:
        """The block runs `steps` time steps and calls `backward`. `progress` runs from 0 to 1."""
        rounding = self.control.neurons and progress > ROUND_FROM
        with self.control.watching(), rounded_weights(self._model) if rounding else nullcontext():
            yield
        step(self._model, self.optimisers, progress)
        self.rate = self.control.adjust(steps, progress)
