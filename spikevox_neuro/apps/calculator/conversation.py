"""The calculator by voice alone: calculate, then "yes", "no" or "cancel"; or "practice"."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import Literal

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.answers import Answer, answer_to, hear
from spikevox_neuro.apps.calculator.arithmetic import Result
from spikevox_neuro.apps.calculator.calculator import Calculator, utterance
from spikevox_neuro.apps.calculator.endpointing import Endpointer
from spikevox_neuro.apps.calculator.features import cepstra_of
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.errors import InputError

Kind = Literal["answer", "unheard", "confirmed", "cancelled", "prompt", "note"]

_ASK = 'Is that what you said? Say "yes" or "no".'
_MAX_ALTERNATIVES, _MAX_MISHEARD, _MIN_SIMILARITY = 3, 3, 0.6


@dataclass(frozen=True)
class Reply:
    kind: Kind
    message: str
    answer: Answer | None = None
    prompt: str | None = None
    """What to read aloud next."""


@dataclass
class _Attempt:
    cepstra: Frames
    words: Words
    offered: list[Words] = field(default_factory=list)


class Conversation:
    """Use it from one thread at a time. Only what the user confirms or reads is learnt."""

    def __init__(self, calculator: Calculator, rate: int) -> None:
        self.calculator, self.endpointer = calculator, Endpointer(rate)
        self._attempt: _Attempt | None = None
        self._misheard: list[_Attempt] = []
        self._prompt: Words = ()
        self._last: Result | None = None
        """The result before the one that awaits confirmation."""
        self._result: Result | None = None

    def feed(self, samples: Samples) -> list[Reply]:
        self.endpointer.add(samples)
        return list(self._replies())

    def command(self, word: str) -> Reply:
        """One of the spoken commands, perhaps from a button."""
        if word == "practice":
            return self._next_prompt("Read this aloud.")
        if word == "cancel" or (word == "no" and self._prompt):
            self._attempt, self._misheard, self._prompt, self._result = None, [], (), self._last
            return Reply("cancelled", "Cancelled. Say a calculation.")
        if word not in grammar.COMMANDS:
            raise InputError(f"The commands are {', '.join(grammar.COMMANDS)}.")
        if not self._attempt or not self._attempt.words:
            return Reply("note", 'Say a calculation first, and end it with "equals".')
        if word == "yes":
            return self._confirm(self._attempt, self._attempt.words)
        return self._offer_another(self._attempt)

    def correct(self, text: str) -> Reply:
        """What the last recording really said. "equals" may be left out."""
        if not self._attempt:
            raise InputError("There is no recording to correct. Say a calculation first.")
        words = self.calculator.read(text)
        if not self._ends(words) and not grammar.command_in(words):
            words += ("equals",)
        return self._confirm(self._attempt, words)

    def _replies(self) -> Iterator[Reply]:
        while True:
            recogniser = self.calculator.recogniser()
            sound = self.endpointer.take(recogniser, reading=bool(self._prompt))
            if sound is None:
                return
            cepstra = cepstra_of(sound)
            words, answer = hear(recogniser, cepstra, self._result)
            meant = grammar.expanded(words, recogniser.added)
            if self._prompt and (meant != ("cancel",) or self._prompt == meant):
                yield self._read(cepstra)
            elif command := grammar.command_in(meant):
                yield self.command(command)
            elif self._ends(words):
                self._attempt, self._last = _Attempt(cepstra, words), self._result
                yield self._ask(answer, _ASK)
            else:
                # A cough or a bystander must not take the place of a result that awaits its "yes".
                reason = 'End a calculation with "equals".' if words else answer.message
                if self._attempt and self._attempt.words:
                    yield Reply("note", f'{reason} The last result still awaits "yes" or "no".')
                else:
                    self._attempt, self._last = _Attempt(cepstra, ()), self._result
                    yield Reply("unheard", f'{reason} Say it again, or say "practice".')

    def _ends(self, words: Words) -> bool:
        return grammar.expanded(words, self.calculator.recogniser().added)[-1:] == ("equals",)

    def _ask(self, answer: Answer, message: str) -> Reply:
        self._result = self._last if answer.result is None else answer.result
        return Reply("answer", message, answer)

    def _offer_another(self, attempt: _Attempt) -> Reply:
        recogniser = self.calculator.recogniser()
        if not attempt.offered:
            self._misheard = [*self._misheard, _Attempt(attempt.cepstra, attempt.words)]
            del self._misheard[:-_MAX_MISHEARD]
        attempt.offered.append(attempt.words)
        if len(attempt.offered) <= _MAX_ALTERNATIVES:
            refused = {_without_of(words) for words in attempt.offered}
            for path in recogniser.hypotheses(recogniser.scores(attempt.cepstra)):
                if _without_of(path.words) not in refused and self._ends(path.words):
                    attempt.words = path.words
                    answer = answer_to(path.words, recogniser.added, self._last)
                    return self._ask(answer, 'Was it this? Say "yes" or "no", or say it again.')
        attempt.words, self._result = (), self._last
        return Reply("unheard", "Please say it again.")

    def _confirm(self, attempt: _Attempt, words: Words) -> Reply:
        """Similar attempts that were misrecognised are learnt too: they are the most useful."""
        answer = answer_to(words, self.calculator.recogniser().added, self._last)
        message = "Confirmed. Learning is off, so nothing was kept."
        if self.calculator.status().learning:
            examples = [utterance(attempt.cepstra, words)]
            for other in self._misheard:
                similar = SequenceMatcher(None, other.words, words).ratio() >= _MIN_SIMILARITY
                if similar and other.cepstra is not attempt.cepstra:
                    examples.append(replace(examples[0], cepstra=other.cepstra))
            self.calculator.teach(examples)
            message = "Confirmed and learnt."
        self._attempt, self._misheard = None, []
        self._result = self._last = self._last if answer.result is None else answer.result
        return Reply("confirmed", message, answer)

    def _read(self, cepstra: Frames) -> Reply:
        try:
            if not self.calculator.recogniser().matches_prompt(cepstra, self._prompt):
                raise InputError("That did not sound like it.")
            self.calculator.teach([utterance(cepstra, self._prompt)])
        except InputError as error:
            if self.calculator.status().learning:
                return Reply("prompt", f"{error} Read it again.", prompt=" ".join(self._prompt))
        return self._next_prompt('Learnt. Read the next, or say "cancel" to stop.')

    def _next_prompt(self, message: str) -> Reply:
        if not self.calculator.status().learning:
            self._prompt = ()
            return Reply("cancelled", "Practice needs a user whose learning is on.")
        (text,) = self.calculator.prompts(1)
        self._attempt, self._prompt = None, self.calculator.read(text)
        return Reply("prompt", message, prompt=text)


def _without_of(words: Words) -> Words:
    return tuple(word for word in words if word != "of")
