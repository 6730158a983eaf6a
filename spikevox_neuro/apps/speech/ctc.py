"""Compiled searches over CTC phone posteriors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.jit import compiled

Array = NDArray[Any]

BAND = 3000
"""States searched at each frame: some 250 words, so that time and memory are linear in length."""

REACH, BESIDE = 40, 20
"""Frames on each side of a phone in which its neighbours still count, and an added sound."""


@compiled
def best_path(
    scores: Array, labels: Array, firsts: Array, sources: Array, costs: Array, ends: Array
) -> Array:
    """Viterbi: the state of each frame, starting from state 0.

    State s emits `scores[:, labels[s]]`, is entered from `sources[firsts[s]:firsts[s + 1]]` at
    those `costs`, and costs `ends[s]` to stop in. No source comes after its state.
    """
    frames, states = len(scores), len(labels)
    band = min(BAND, states)
    came, lows = np.zeros((frames, band), np.uint8), np.zeros(frames, np.int64)
    total = np.full(states, -np.inf)
    total[0], low = 0.0, 0
    for t in range(frames):
        lows[t], leader, leading = low, low, -np.inf
        for s in range(low + band - 1, low - 1, -1):  # backwards, so that one array is enough
            best = -np.inf
            for edge in range(firsts[s], firsts[s + 1]):
                if total[sources[edge]] - costs[edge] > best:
                    best = total[sources[edge]] - costs[edge]
                    came[t, s - low] = edge - firsts[s]
            total[s] = best + scores[t, labels[s]]
            if total[s] >= leading:
                leader, leading = s, total[s]
        moved = min(states - band, max(low, leader - band // 3))
        total[low:moved], low = -np.inf, moved
    path = np.empty(frames, np.int64)
    state = np.argmax(total - ends)
    for t in range(frames - 1, -1, -1):
        path[t] = state
        state = sources[firsts[state] + came[t, state - lows[t]]]
    return path


@compiled
def alternatives(p: Array, phones: Array, starts: Array, stops: Array) -> tuple[Array, int]:
    """For each phone, the likelihood of every phone in its place, and last of its omission.

    Each sums over all alignments of the phone and its two neighbours to the frames between the
    neighbours' neighbours. `p` is [frame, label], with the blank last. Like the next, it also
    returns how many frames it searched.
    """
    found, searched = np.zeros((len(phones), p.shape[1])), 0
    for i in range(len(phones)):
        first, before = _edge(phones, starts, stops, i, -1, REACH, len(p))
        last, after = _edge(phones, starts, stops, i, 1, REACH, len(p))
        found[i] = _between(p[first:last], before, after, phones[i])
        searched += last - first
    return found, searched


@compiled
def additions(p: Array, phones: Array, starts: Array, stops: Array) -> tuple[Array, int]:
    """[phone, before or after it, label]: the likelihood of each phone added, and last of none."""
    found, searched = np.zeros((len(phones), 2, p.shape[1])), 0
    for i in range(len(phones)):
        first, before = _edge(phones, starts, stops, i, -1, BESIDE, len(p))
        last, after = _edge(phones, starts, stops, i, 1, BESIDE, len(p))
        own_first = max(first, stops[i - 1] if i else 0)
        own_last = min(last, starts[i + 1] if i + 1 < len(phones) else last)
        found[i, 0] = _between(p[first:own_last], before, phones[i], -1)
        found[i, 1] = _between(p[own_first:last], phones[i], after, -1)
        searched += own_last - first + last - own_first
    return found, searched


@compiled
def _between(p: Array, before: int, after: int, expected: int) -> Array:
    """The likelihood of `before`, each phone or last none, and `after`; either may be −1."""
    size, blank = len(p), p.shape[1] - 1
    in_before, past_before = _forward(p, before)
    in_after, past_after = _forward(p[::-1], after)
    found = np.zeros(blank + 1)
    for label in range(blank):
        # A phone twice in a row is spoken once, so the expected one needs no blank between.
        join_before = label != before or label == expected
        join_after = label != after or label == expected
        held = 0.0
        for t in range(size):
            held = (held + past_before[t] + in_before[t] * join_before) * p[t, label]
            rest = size - 1 - t
            found[label] += held * (past_after[rest] + in_after[rest] * join_after)
    if after < 0:
        found[blank] = in_before[size] + past_before[size]
    for t in range(size):
        found[blank] += (in_before[t] + past_before[t]) * in_after[size - t]
    return found


@compiled
def _edge(
    phones: Array, starts: Array, stops: Array, i: int, side: int, reach: int, frames: int
) -> tuple[int, int]:
    """Where a phone's window ends on one side, and the neighbour inside it, or −1."""
    near, far = i + side, i + 2 * side
    if side < 0:
        limit = max(0, starts[i] - reach)
        if near < 0 or stops[near] <= limit:
            return limit, -1
        return max(limit, stops[far] if far >= 0 else 0), phones[near]
    limit = min(frames, stops[i] + reach)
    if near == len(phones) or starts[near] >= limit:
        return limit, -1
    return min(limit, starts[far] if far < len(phones) else frames), phones[near]


@compiled
def _forward(p: Array, phone: int) -> tuple[Array, Array]:
    """CTC forward probabilities of `phone` alone in t frames: ending in it, and in a blank."""
    inside, past = np.zeros(len(p) + 1), np.zeros(len(p) + 1)
    past[0], waiting = phone < 0, 1.0 * (phone >= 0)
    for t in range(len(p)):
        inside[t + 1] = (inside[t] + waiting) * p[t, phone]
        past[t + 1] = (past[t] + inside[t]) * p[t, -1]
        waiting *= p[t, -1]
    return inside, past
