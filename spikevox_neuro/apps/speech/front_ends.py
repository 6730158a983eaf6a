"""The scorer that each front end has unless another is named."""

from spikevox_neuro.apps.speech.phones import SCORERS, FrontEndName
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.errors import InputError


def bundled_front_ends() -> list[FrontEndName]:
    return [name for name, scorer in SCORERS.items() if (BUNDLED / f"{scorer}.h5").exists()]


def is_compared_alone(front_end: FrontEndName) -> bool:
    """Whether a comparison runs no other beside it. Adding wav2vec 2.0 would need a download."""
    return front_end == "spiking" or "spiking" not in bundled_front_ends()


def bundled_scorer(front_end: FrontEndName | None) -> str:
    if (front_end := front_end or "wav2vec") not in bundled_front_ends():
        raise InputError(
            f"The front end {front_end} has no bundled weights. Build them with train-scorer "
            f"--front-end {front_end}, and name the {SCORERS[front_end]}.h5 that it writes."
        )
    return SCORERS[front_end]
