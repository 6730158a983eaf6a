"""Something to run when the user gives no input."""

from contextlib import suppress

import numpy as np

from spikevox_neuro.data.sequences import InputSequence, Line, Steps, from_inputs, from_text
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import has_tokenizer
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.sampling import sample
from spikevox_neuro.simulators.reference import ReferenceBackend

OWN_SAMPLES = "the model's own samples"

_SAMPLED_TOKENS, _SAMPLED_LENGTH = 512, 48
_RANDOM_RATE, _RANDOM_SEQUENCES, _RANDOM_STEPS = 0.1, 4, 128


def example_lines(model: Model) -> tuple[str, list[InputSequence]]:
    """What the input is, and the input: bundled sentences or features, if the model takes them."""
    with suppress(InputError):
        if has_tokenizer(model):
            return "the bundled sentences", [*from_text(model, BUNDLED / "sentences.txt")]
        if model.config.example:
            return "the bundled features", [*from_inputs(model, *model.config.example)]
    if model.reads_tokens:
        return OWN_SAMPLES, own_samples(model, _SAMPLED_TOKENS)
    random, signals = np.random.default_rng(0), model.config.inputs.values()
    ones = np.concatenate([np.full(s.width, min(1, s.high * s.scale)) for s in signals])
    drawn = random.random((_RANDOM_SEQUENCES, _RANDOM_STEPS, len(ones))) < _RANDOM_RATE
    return f"seeded random input, {_RANDOM_RATE:.0%} active", [*map(Steps, drawn * ones)]


def own_samples(model: Model, tokens: int) -> list[InputSequence]:
    """About `tokens` tokens that the float model samples, always the same."""
    first = model.tokenizer.line_break if model.tokenizer else None
    count, start = -(-tokens // _SAMPLED_LENGTH), [first or 0]
    sampled = sample(ReferenceBackend(model), start, _SAMPLED_LENGTH - 1, count)
    return [Line(start + ids) for ids in sampled]
