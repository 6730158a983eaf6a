"""Candidate sentences from a language model on any backend (equations 9 and 10)."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from spikevox_neuro.apps.therapy.phrasing import phrasing
from spikevox_neuro.apps.therapy.steering import MIN_HITS, Steering, endings, steering
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import ENDS, is_fit, vocabulary
from spikevox_neuro.apps.therapy.weights import Difficulty
from spikevox_neuro.models.loading import tokenizer_of
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend, State

_DONE = -1


@dataclass(frozen=True)
class Sampled:
    text: str
    fluency: float
    """Nats a word by which the model prefers it to the same words drawn at random."""


@dataclass
class _Lane:
    """One sentence on its way. It is inside a word that may still be any of `edges`."""

    state: State
    needed: int = MIN_HITS
    ended: bool = False
    words: list[int] = field(default_factory=list)
    surprises: list[float] = field(default_factory=lambda: [0.0])
    edges: NDArray[np.int64] = field(init=False)
    pull: NDArray[np.float64] = field(init=False)
    endings: NDArray[np.float64] = field(init=False)
    depth: int = 0


class SentenceWriter:
    def __init__(self, model: Model) -> None:
        self._tokenizer = tokenizer = tokenizer_of(model)
        words, (lead,) = vocabulary(), tokenizer.encode(["a"])
        inside = tokenizer.encode([f"a{word}" if word in ENDS else f"a {word}" for word in words])
        spellings = [
            tokenizer.encode([_opening(w) for w in words]),
            [i[len(lead) :] for i in inside],
        ]
        longest = max(len(ids) for own in spellings for ids in own)
        self._tokens = np.array(
            [[ids + [_DONE] * (longest + 1 - len(ids)) for ids in own] for own in spellings]
        )
        """[first word or later, word, place]."""
        uses = np.bincount(phrasing().words, minlength=len(words)) + 1
        self._rarity = -np.log(uses / uses.sum())

    def sample(
        self,
        backend: Backend,
        target: Target,
        level: Difficulty,
        example: str,
        count: int,
        random: np.random.Generator,
    ) -> list[Sampled]:
        """Those of `count` tries that pass the filter. The model reads `example` first."""
        steer, graph, state = steering(target.sound), phrasing(), backend.new_state()
        (prompt,) = self._tokenizer.sequences([example])
        logits = backend.feed({"ids": prompt}, state)["logits"][-1:]
        starts = [graph.starts[n] for n in level.words if steer.ahead[graph.starts[n], MIN_HITS]]
        lanes = [_Lane(state.copy()) for _ in range(count if starts else 0)]
        for index, lane in enumerate(lanes):
            _enter(lane, starts[index % len(starts)], steer)
        rows, going = np.repeat(log_softmax(logits, axis=1), len(lanes), axis=0), lanes
        while going:
            tokens = [
                self._draw(lane, row, level.temperature, steer, random)
                for lane, row in zip(going, rows, strict=True)
            ]
            fed = [(lane, t) for lane, t in zip(going, tokens, strict=True) if not lane.ended]
            if going := [lane for lane, _ in fed]:
                given = {"ids": [token for _, token in fed]}
                rows = log_softmax(backend.feed(given, [lane.state for lane in going])["logits"], 1)
        found = (self._passed(lane) for lane in lanes)
        return list({one.text: one for one in found if one}.values())

    def _draw(
        self,
        lane: _Lane,
        log_p: NDArray[np.floating],
        temperature: float,
        steer: Steering,
        random: np.random.Generator,
    ) -> int:
        """The model's chance of a token times the mean pull of the sentences that it leads to."""
        graph = phrasing()
        spelling = self._tokens[min(1, len(lane.words))]
        tokens = spelling[graph.words[lane.edges], lane.depth]
        token = int(tokens[0])
        if len(tokens) > 1:
            chances = np.exp(log_p[tokens].astype(np.float64) / temperature)
            if (whole := tokens == _DONE).any():  # one word is the start of another
                chances[whole] = max(0.02, 1 - np.exp(log_p[np.unique(tokens[~whole])]).sum())
            pulls = lane.pull / np.bincount(tokens + 1, lane.endings)[tokens + 1]
            weights = (chances * pulls).cumsum()
            token = int(tokens[np.searchsorted(weights, random.random() * weights[-1])])
            own = tokens == token
            lane.edges, lane.pull, lane.endings = lane.edges[own], lane.pull[own], lane.endings[own]
        word, following = int(graph.words[lane.edges[0]]), graph.targets[lane.edges[0]]
        if token != _DONE:
            lane.depth += 1
            lane.surprises[-1] -= float(log_p[token])
            if following or spelling[word, lane.depth] != _DONE:
                return token
        lane.words.append(word)
        lane.needed, lane.ended = max(0, lane.needed - steer.hits[word]), not following
        if lane.ended:
            return token
        lane.surprises.append(0.0)
        _enter(lane, following, steer)
        return self._draw(lane, log_p, temperature, steer, random)

    def _passed(self, lane: _Lane) -> Sampled | None:
        *words, end = (vocabulary()[number] for number in lane.words)
        text = _opening(" ".join(words)) + end
        telling = [word for word in words if len(word) > 3 or word.istitle() or word == "is"]
        # A word or a pair that comes twice is the usual sign of two sentences run together.
        units = [*telling, *pairwise(words)]
        if len(set(units)) < len(units) or not is_fit(text):
            return None
        return Sampled(text, float(np.mean(self._rarity[lane.words] - lane.surprises)))


def _enter(lane: _Lane, state: int, steer: Steering) -> None:
    """Open the choice of the next word: any that leaves room for enough of the target sound."""
    graph = phrasing()
    first, last = graph.firsts[state : state + 2]
    words, targets = graph.words[first:last], graph.targets[first:last]
    pull = steer.pull[words] * steer.ahead[targets, np.maximum(0, lane.needed - steer.hits[words])]
    (open_,) = pull.nonzero()
    lane.edges, lane.pull, lane.depth = first + open_, pull[open_], 0
    lane.endings = endings()[targets[open_]]


def _opening(text: str) -> str:
    return text[0].upper() + text[1:]
