"""Something to run when the user gives no input."""

from contextlib import suppress

import numpy as np

from spikevox_neuro.errors import InputError
from spikevox_neuro.lm.inputs import Steps
from spikevox_neuro.lm.loading import BUNDLED, has_tokenizer
from spikevox_neuro.lm.networks import Runnable, inputs_of, is_language_model
from spikevox_neuro.lm.sequences import Given, Line, from_inputs, from_text
from spikevox_neuro.models.model import Model

OWN_SAMPLES = "the model's own samples"

_SAMPLED_TOKENS = 512
_PHONES = 20
"""In a sequence of a scorer's features: about one sentence."""

_RANDOM_RATE, _RANDOM_SEQUENCES, _RANDOM_STEPS = 0.1, 4, 128


def example_lines(model: Runnable) -> tuple[str, list[Given]]:
    """What the input is, and the input: bundled sentences or features, if the model takes them."""
    if isinstance(model, Model) and is_language_model(model):
        if has_tokenizer(model):
            with suppress(InputError):
                return "the bundled sentences", [*from_text(model, BUNDLED / "sentences.txt")]
        from spikevox_neuro.lm.conversion import own_samples

        return OWN_SAMPLES, [*map(Line, own_samples(model, _SAMPLED_TOKENS))]
    if isinstance(model, Model):
        with suppress(InputError):
            return "the bundled features", [*from_inputs(model, BUNDLED / "features.csv", _PHONES)]
    random, signals = np.random.default_rng(0), inputs_of(model)
    ones = np.concatenate([np.full(s.width, min(1, s.high * s.scale)) for s in signals])
    drawn = random.random((_RANDOM_SEQUENCES, _RANDOM_STEPS, len(ones))) < _RANDOM_RATE
    return f"seeded random input, {_RANDOM_RATE:.0%} active", [*map(Steps, drawn * ones)]
