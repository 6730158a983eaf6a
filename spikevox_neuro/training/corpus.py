"""Lines of text to seeded batches that need no padding."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.models.tokenizer import Tokenizer
from spikevox_neuro.training.recipe import Recipe

Batch = list[NDArray[np.int32]]
"""The sequences of one update, as blocks [sequence, token] that each have one length."""

_BLOCKS_PER_BATCH = 8
_LINES_AT_ONCE = 20_000


def renamed(lines: Sequence[str], rules: Sequence[str]) -> list[str]:
    """Apply rules such as "Tom=Tom,Ben,Sam". The draw is fixed, so baselines see the same text."""
    result = list(lines)
    random = np.random.default_rng(0)
    for rule in rules:
        word, _, listed = rule.partition("=")
        names = [name.strip() for name in listed.split(",")]
        if not word or not all(names):
            raise InputError(f"The renaming {rule!r} is not of the form WORD=A,B,C.")
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        draws = random.integers(len(names), size=len(result))
        result = [
            names[draw].join(pattern.split(line)) if word in line else line
            for line, draw in zip(result, draws, strict=True)
        ]
    return result


def batches(lines: Sequence[str], tokenizer: Tokenizer, recipe: Recipe) -> list[Batch]:
    """Every update of the run, in order."""
    by_length: dict[int, list[list[int]]] = defaultdict(list)
    for some in batched(lines, _LINES_AT_ONCE, strict=False):
        for ids in tokenizer.sequences(some):
            for start in range(0, len(ids) - 1, recipe.context):
                piece = ids[start : start + recipe.context + 1]
                by_length[len(piece)].append(piece)
    if not by_length:
        raise InputError("No line of the text has two tokens, so there is nothing to predict.")
    tables = [np.array(by_length[length], dtype=np.int32) for length in sorted(by_length)]
    random = np.random.default_rng(recipe.seed)
    passes = [_one_pass(tables, recipe, random) for _ in range(int(np.ceil(recipe.passes)))]
    updates = max(1, round(recipe.passes * len(passes[0])))
    return [batch for one_pass in passes for batch in one_pass][:updates]


def _one_pass(
    tables: list[NDArray[np.int32]], recipe: Recipe, random: np.random.Generator
) -> list[Batch]:
    """Each update takes one block from every band of lengths.

    An update made of one length alone would teach the model that all lines end there.
    """
    blocks: Batch = []
    for table in tables:
        tokens = table.size - len(table)
        pieces = min(len(table), -(-tokens * _BLOCKS_PER_BATCH // recipe.batch_tokens))
        blocks += np.array_split(random.permutation(table), pieces)
    updates: list[Batch] = [[] for _ in range(-(-len(blocks) // _BLOCKS_PER_BATCH))]
    for start in range(0, len(blocks), len(updates)):
        band = blocks[start : start + len(updates)]
        for index, block in zip(random.permutation(len(updates)), band, strict=False):
            updates[index].append(block)
    return updates
