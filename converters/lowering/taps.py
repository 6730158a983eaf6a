"""Reading a float model's inner values. They have the names of the integer graph's signals."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from torch import Tensor, nn


def tap_names(model: nn.Module) -> list[str]:
    """The modules that return one value [batch, time, channel]. A LIF's inner neuron does not."""
    return [
        name
        for name, module in model.named_modules()
        if name and not name.endswith(".neuron") and not isinstance(module, nn.ModuleList)
    ]


@contextmanager
def tapping(
    model: nn.Module, names: Collection[str], receive: Callable[[str, Tensor], None]
) -> Iterator[None]:
    """Inside the block, `receive` gets each named value as the model computes it."""

    def hook(name: str, module: nn.Module, inputs: object, output: Tensor) -> None:
        receive(name, output)

    with ExitStack() as hooks:
        for name in names:
            hooks.enter_context(
                model.get_submodule(name).register_forward_hook(partial(hook, name))
            )
        yield
