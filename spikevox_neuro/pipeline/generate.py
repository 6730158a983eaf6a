"""Generating text."""

import time
from dataclasses import dataclass

from spikevox_neuro.models.loading import has_tokenizer, tokenizer_of
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.sampling import sample
from spikevox_neuro.simulators.backend import Backend


@dataclass(frozen=True)
class Sample:
    text: str | None
    """The prompt and what followed it; None if the model has no tokenizer."""
    ids: list[int]
    """The tokens that were sampled."""


@dataclass(frozen=True)
class Generation:
    model: str
    backend: str
    seed: int
    samples: list[Sample]
    tokens_per_s: float


def generate(
    model: Model,
    backend: Backend,
    prompt: str = "",
    count: int = 1,
    tokens: int = 64,
    temperature: float = 0.8,
    top_k: int | None = 40,
    seed: int = 0,
) -> Generation:
    """Continue `prompt`. A model trained on lines stops at the end of the line."""
    tokenizer = (
        tokenizer_of(model) if prompt or has_tokenizer(model) or not model.reads_tokens else None
    )
    stop = tokenizer.line_break if tokenizer else None
    given = tokenizer.encode([prompt])[0] if tokenizer else []
    start = [stop, *given] if stop is not None else given or [0]
    began = time.perf_counter()
    sampled = sample(backend, start, tokens, count, temperature, top_k, seed, stop)
    speed = sum(map(len, sampled)) / (time.perf_counter() - began)
    samples = [Sample(tokenizer.decode(given + ids) if tokenizer else None, ids) for ids in sampled]
    return Generation(model.name, backend.name, seed, samples, speed)
