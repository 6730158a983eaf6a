"""Sampling tokens from any backend."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.simulators.backend import Backend

_PROMPT_AT_ONCE = 192


def sample(
    backend: Backend,
    prompt: Sequence[int],
    tokens: int,
    count: int = 1,
    temperature: float = 1.0,
    top_k: int | None = None,
    seed: int = 0,
    stop: int | None = None,
) -> list[list[int]]:
    """`count` continuations of `prompt`, each ending before `stop` or after `tokens` tokens.

    Each has its own random stream, so the first few do not depend on `count`.
    """
    counts = tokens, count, len(prompt), 1 if top_k is None else top_k
    if not (temperature >= 0 and min(counts) >= 1):
        raise InputError("Sampling needs a prompt, a temperature from 0, and counts from 1.")
    state = backend.new_state()
    for start in range(0, len(prompt), _PROMPT_AT_ONCE):
        last = backend.feed({"ids": prompt[start : start + _PROMPT_AT_ONCE]}, state)["logits"][-1]
    states = [state.copy() for _ in range(count)]
    streams = [np.random.default_rng([seed, index]) for index in range(count)]
    results: list[list[int]] = [[] for _ in range(count)]
    logits = dict.fromkeys(range(count), last)
    while True:
        going = []
        for index, row in logits.items():
            token = _draw(row, temperature, top_k, streams[index])
            if token != stop:
                results[index].append(token)
                going += [index] * (len(results[index]) < tokens)
        if not going:
            return results
        fed = backend.feed({"ids": [results[i][-1] for i in going]}, [states[i] for i in going])
        logits = dict(zip(going, fed["logits"], strict=True))


def _draw(
    logits: NDArray[np.floating], temperature: float, top_k: int | None, random: np.random.Generator
) -> int:
    if temperature == 0:
        return int(logits.argmax())
    least = np.partition(logits, -top_k)[-top_k] if top_k and top_k < len(logits) else -np.inf
    allowed = np.flatnonzero(logits >= least)
    weights = np.exp((logits[allowed] - logits.max()).astype(np.float64) / temperature).cumsum()
    return int(allowed[np.searchsorted(weights, random.random() * weights[-1], side="right")])
