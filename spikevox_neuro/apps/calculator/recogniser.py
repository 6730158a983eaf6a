"""From cepstra to words, with the runners-up and a verdict on whether it was a calculation."""

import heapq
from collections.abc import Iterator, Mapping
from itertools import count, islice, takewhile

import numpy as np

from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.features import loud
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.models import OTHER, PAUSE, Floats, WordModels
from spikevox_neuro.apps.calculator.parser import GrammarError, parse
from spikevox_neuro.apps.calculator.viterbi import NEVER, WORD_COST, Alignment, Network, Span
from spikevox_neuro.ir.counts import Count

_BEHIND_GENERAL, _BEHIND_BEST, _COMMAND_LENIENCE = 0.8, 4.8, 1.0
_EQUALS_LENIENCE = 1.5
"""Other talk seldom decodes to words that end in "equals"."""
_READING_LENIENCE = 8.0
_MAX_SEARCHES = 60
_OFFSET_FRAMES = 50
_ROOM_COST = 1.0


class Recogniser:
    def __init__(self, models: WordModels, added: Mapping[str, Words]) -> None:
        self.models, self.added = models, added
        self._network = Network(models, grammar.arcs(added), grammar.ENDS)

    def prepare(self) -> None:
        """Compile the search now, so that the first words do not wait for it."""
        self.best(np.zeros((1, len(self.models.state_means)), np.float32))

    def scores(self, cepstra: Frames) -> Floats:
        """[frame, state]: how far each state falls short of the frame's best, in nats.

        A first pass finds how far this recording lies from the models, and that is taken out.
        """
        models, pause = self.models, self.models.states[PAUSE][0]
        features = models.features(cepstra)
        room = _room_scores(features, cepstra, models.usual_variances)

        def scored(x: Floats) -> Floats:
            scores = models.scores(x)
            scores[:, pause] = np.maximum(scores[:, pause], room)
            scores -= scores.max(axis=1, keepdims=True)
            return scores

        first = self.best(scored(features), unfinished=True)
        assert first
        spoken = first.states != pause
        misses = features[spoken] - models.state_means[first.states[spoken]]
        return scored(features - misses.sum(axis=0) / (len(misses) + _OFFSET_FRAMES))

    def best(self, scores: Floats, unfinished: bool = False) -> Alignment | None:
        return self._network.best(scores, unfinished=unfinished)

    def ranked(self, scores: Floats) -> Iterator[Alignment]:
        """Different wordings, the best first. Each forbids a word of an earlier one."""
        first, order = self.best(scores), count()
        if not first:
            return
        waiting: list[tuple[float, int, Alignment, tuple[Span, ...]]] = [
            (0, next(order), first, ())
        ]
        seen, searches = {first.words}, 0
        while waiting:
            _, _, path, forbidden = heapq.heappop(waiting)
            yield path
            doubtful = sorted(path.spans, key=lambda span: _fit(scores, path, span))
            for span in doubtful[: min(12, _MAX_SEARCHES - searches)]:
                searches += 1
                other = self._best_without(scores, (*forbidden, span))
                if other and other.words and other.words not in seen:
                    seen.add(other.words)
                    heapq.heappush(waiting, (-other.score, next(order), other, (*forbidden, span)))

    def wordings(self, scores: Floats) -> Iterator[Alignment]:
        """As `ranked`, without those that do not parse, unless the best is far ahead."""
        ranked = self.ranked(scores)
        first = next(ranked, None)
        if not first:
            return
        if self._parses(first.words):
            yield first
        else:
            near = takewhile(lambda path: path.score > first.score - WORD_COST, ranked)
            yield next((path for path in islice(near, 5) if self._parses(path.words)), first)
        yield from (path for path in ranked if self._parses(path.words))

    def misfit(self, cepstra: Frames, scores: Floats, path: Alignment) -> float:
        """Above 0, the recording is taken for other talk. In nats a frame of speech.

        The path must do about as well as the model of speech in general. That model does not
        learn the user's voice, so the path must also stay near the best of all states.
        """
        if not path.spans:
            return np.inf
        pause = self.models.states[PAUSE][0]
        spoken = (path.states != pause) | (loud(cepstra) & (scores[:, pause] < -3))
        # One word's cost is forgiven, or a short word could never pass.
        own = (path.score - scores[~spoken, pause].sum() + WORD_COST) / spoken.sum()
        general = scores[spoken][:, [pause, *self.models.states[OTHER]]].max(axis=1)
        meant = grammar.expanded(path.words, self.added)
        lenience = _COMMAND_LENIENCE if meant[0] in grammar.COMMANDS else 0
        lenience += _EQUALS_LENIENCE if len(meant) > 2 and meant[-1] == "equals" else 0
        rivals = general.mean() - _BEHIND_GENERAL, np.maximum(general, -4).mean() - _BEHIND_BEST
        return float(max(rivals) - own - lenience)

    def could_say(self, cepstra: Frames, words: Words) -> bool:
        """Far more lenient than `misfit`: it stops only what is plainly something else."""
        scores = self.scores(cepstra)
        path = Network.saying(self.models, words).best(scores)
        return path is not None and self.misfit(cepstra, scores, path) < _READING_LENIENCE

    def count(self, frames: int) -> Count:
        """The operations of both passes from cepstra to the best wording."""
        gaussians, width = self.models.weights.size, self.models.means.shape[2]
        return Count(
            macs=frames * (self.models.projection.size + 2 * gaussians * (2 * width + 1)),
            multiplies=3 * frames * width,
            adds=2
            * frames
            * (gaussians + len(self.models.state_means) + self._network.adds_per_frame),
        )

    def _parses(self, words: Words) -> bool:
        meant = grammar.expanded(words, self.added)
        try:
            parse(meant)
        except GrammarError:
            return not meant or bool(grammar.command_in(meant))
        return True

    def _best_without(self, scores: Floats, spans: tuple[Span, ...]) -> Alignment | None:
        scores = scores.copy()
        for span in spans:
            scores[(span.start + span.stop) // 2, self.models.states[span.word]] = NEVER
        return self.best(scores)


def _room_scores(features: Floats, cepstra: Frames, variances: Floats) -> Floats:
    """A pause may also sound like this recording's quietest frames."""
    quiet = features[cepstra[:, 0] <= np.percentile(cepstra[:, 0], 10)].mean(axis=0)
    scores = -((features - quiet) ** 2 / variances + np.log(variances)).sum(axis=1) / 2
    return np.asarray(scores - _ROOM_COST, np.float32)


def _fit(scores: Floats, path: Alignment, span: Span) -> float:
    return float(
        scores[np.arange(span.start, span.stop), path.states[span.start : span.stop]].mean()
    )
