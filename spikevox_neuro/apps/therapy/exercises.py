"""Choosing exercises: a kind and a place in the word for each, candidates, and the best of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from spikevox_neuro.apps.speech.prompt import read_prompt
from spikevox_neuro.apps.therapy import selection, templates
from spikevox_neuro.apps.therapy.planning import Past
from spikevox_neuro.apps.therapy.result import Exercise
from spikevox_neuro.apps.therapy.sentences import SentenceWriter
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import sounds_of, words_in
from spikevox_neuro.apps.therapy.weights import LEVELS, Kind, Level, Position
from spikevox_neuro.simulators.backend import Backend

_TRIES_EACH, _MAX_ROUNDS = 5, 3
_FLUENT_SHARE = 0.5
_SHORTLIST = 12
_RETRY_EVERY = 5
"""One exercise in this many may be one that was failed."""

_INSTRUCTIONS: dict[Kind, str] = {
    "word": "Say the word slowly and listen for /{}/.",
    "pair": "Say both words. The first has /{}/; make them sound different.",
    "phrase": "Say the phrase in one breath, with a clear /{}/.",
    "sentence": "Say the sentence at an easy pace, with a clear /{}/ each time.",
}


class ExerciseMaker:
    """Makes one request's exercises. None repeats one in `history` unless that was failed."""

    def __init__(
        self,
        writer: SentenceWriter,
        backend: Backend,
        history: Sequence[Past],
        seed: int,
        repeat: bool = False,
    ) -> None:
        self._writer, self._backend, self._history = writer, backend, history
        self._random = np.random.default_rng([seed, len(history)])
        self._given = {_gist(past.exercise.text) for past in history}
        self._used = set() if repeat else set(self._given)
        self._experience = selection.Experience(
            selection.bag(p.exercise.text for p in history if p.accuracies and not p.failed),
            selection.bag(p.exercise.text for p in history if p.failed),
        )

    def make(self, plan: Sequence[tuple[Target, Level]], count: int) -> list[Exercise]:
        """The targets take turns. A sound with nothing new left gives fewer than were asked for."""
        done = Counter(past.exercise.level for past in self._history)
        made = self._retries(plan, count // _RETRY_EVERY)
        turns = Counter(plan[index % len(plan)] for index in range(count - len(made)))
        for (target, level), wanted in turns.items():
            first, row = done[level], LEVELS[level]
            done[level] += wanted
            kinds = [row.kinds[(first + step) % len(row.kinds)] for step in range(wanted)]
            pool: list[str] = []
            for step, kind in enumerate(kinds):
                if kind == "sentence" and not self._new(pool):
                    pool = self._sampled(target, level, kinds[step:].count(kind))
                position = row.positions[(first + step) % len(row.positions)]
                made += self._best(target, level, kind, position, pool)
        return made

    def _retries(self, plan: Sequence[tuple[Target, Level]], most: int) -> list[Exercise]:
        latest = {past.exercise.text: past for past in self._history}
        wanted = {(target.name, level) for target, level in plan}
        again = [p.exercise for p in latest.values() if p.failed]
        again = [one for one in again if (one.sound, one.level) in wanted][:most]
        self._used |= {_gist(one.text) for one in again}
        return [one.model_copy(update={"exercise_id": None, "repeated": True}) for one in again]

    def _sampled(self, target: Target, level: Level, wanted: int) -> list[str]:
        """The more fluent of the model's new sentences. Its prompt is a template."""
        examples = templates.sentences(target, level, 4, self._random) or ["Say this."]
        found: dict[str, float] = {}
        for attempt in range(_MAX_ROUNDS):
            tries = _TRIES_EACH * (min(wanted, 10) + 1) * (attempt + 1)
            sampled = self._writer.sample(
                self._backend, target, LEVELS[level], examples[0], tries, self._random
            )
            found |= {one.text: one.fluency for one in sampled if self._new([one.text])}
            if len(found) >= wanted or not sampled:
                break
        ranked = sorted(found, key=lambda text: -found[text])
        return ranked[: max(wanted, round(_FLUENT_SHARE * len(ranked)))]

    def _best(
        self, target: Target, level: Level, kind: Kind, position: Position, sampled: list[str]
    ) -> list[Exercise]:
        for found, source, candidates in self._candidates(target, level, kind, position, sampled):
            if new := self._new(candidates):
                drawn = [new[index] for index in self._random.permutation(len(new))[:_SHORTLIST]]
                text = max(
                    drawn,
                    key=lambda t: selection.suitability(t, target, LEVELS[level], self._experience),
                )
                self._used.add(_gist(text))
                return [_exercise(text, target, level, found, source, _gist(text) in self._given)]
        return []

    def _candidates(
        self, target: Target, level: Level, kind: Kind, position: Position, sampled: list[str]
    ) -> Iterator[tuple[Kind, Literal["model", "template"], list[str]]]:
        """Lists to try in turn: the kind asked for, then simpler ones."""
        if kind == "sentence":
            yield kind, "model", sampled
            yield kind, "template", templates.sentences(target, level, 40, self._random)
        if kind in ("sentence", "phrase"):
            yield "phrase", "template", templates.phrases(target, _SHORTLIST, self._random)
        for listed in templates.pairs(target) if kind == "pair" else ():
            yield kind, "template", _placed(listed, target, position)
            yield kind, "template", listed
        pictured, others = templates.words(target.sound)
        for listed in (_placed(pictured, target, position), pictured, others):
            yield "word", "template", listed

    def _new(self, texts: list[str]) -> list[str]:
        return [text for text in texts if _gist(text) not in self._used]


def _gist(text: str) -> str:
    """Sentences that differ only in their first word count as the same."""
    words = words_in(text.lower())
    return " ".join(words[1:] if text[-1] in ".?!" else words)


def _placed(texts: list[str], target: Target, position: Position) -> list[str]:
    return [text for text in texts if position in target.positions(sounds_of(words_in(text)[0]))]


def _exercise(
    text: str,
    target: Target,
    level: Level,
    kind: Kind,
    source: Literal["model", "template"],
    repeated: bool,
) -> Exercise:
    positions, letters = [], []
    for word in read_prompt(text):
        spans = word.letters(word.forms[0])
        positions += target.positions(word.forms[0])
        for at in target.places(word.forms[0]):
            first, last = spans[at], spans[at + len(target.sound) - 1]
            letters.append((word.start + first[0], word.start + last[1]))
    return Exercise(
        text=text,
        category=target.category,
        sound=target.name,
        ipa=target.ipa,
        level=level,
        kind=kind,
        source=source,
        positions=positions,
        letters=letters,
        complexity=round(selection.complexity(text), 3),
        repeated=repeated,
        instruction=_INSTRUCTIONS[kind].format(target.ipa),
    )
