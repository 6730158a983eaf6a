"""One user's calculator. The command line, the Python API and the server all use this."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.audio.decoding import Samples, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.adaptation import Utterance, adapt
from spikevox_neuro.apps.calculator.answers import Answer, answer_to, hear
from spikevox_neuro.apps.calculator.features import MAX_SECONDS, RATE, cepstra_of, has_speech
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.hmm import bundled_hmms
from spikevox_neuro.apps.calculator.parser import GrammarError, parse
from spikevox_neuro.apps.calculator.prompts import prompts
from spikevox_neuro.apps.calculator.recogniser import Recogniser
from spikevox_neuro.apps.calculator.voice_profile import VoiceProfile, read_profile
from spikevox_neuro.apps.store import voice_profiles
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.errors import InputError, NotFoundError

Audio = Path | str | bytes | Samples
"""A file, a file's bytes, or samples at 8 kHz."""

MAX_RECORDINGS = 2000
MAX_ADDED = 30
MAX_PROMPTS = 100
TAKES = range(2, 11)

_WORD_SECONDS = 10


@dataclass(frozen=True)
class Status:
    user: str
    learning: bool
    revision: int
    examples: int
    added: dict[str, str]
    """Each added word's meaning."""
    unheard: list[str]
    """Words of which the profile holds no recording."""


class Calculator:
    """Without a `user` it uses the bundled models and stores nothing."""

    def __init__(self, user: str | None = None, database: Database | None = None) -> None:
        self.user = "" if user is None else unicodedata.normalize("NFC", user.strip())
        if user is not None and not (0 < len(self.user) <= 100 and self.user.isprintable()):
            raise InputError("A user's name is 1 to 100 printable characters.")
        self._database = (database or Database()) if self.user else None

    def recognize(self, audio: Audio) -> Answer:
        return hear(self.recogniser(), _cepstra(audio))[1]

    def calculate(self, text: str) -> Answer:
        """The answer to typed words."""
        return answer_to(self.read(text), self._profile().added)

    def enroll(self, manifest: Path | str) -> Status:
        """Learn from every row of a manifest or, if one is wrong, from none."""
        self._require_learning()
        rows, examples, added = good_rows(Path(manifest)), [], self._profile().added
        if len(rows) > MAX_RECORDINGS:
            raise InputError(f"{manifest} has more than {MAX_RECORDINGS:,} rows. Split it.")
        for row in rows:
            try:
                if not row.text:
                    raise InputError("It needs the text that was said.")
                examples.append(utterance(_cepstra(row.audio), grammar.read_words(row.text, added)))
            except InputError as error:
                raise InputError(f"{Path(manifest).name}, line {row.line}: {error}") from None
        return self.teach(examples)

    def learn(self, audio: Audio, text: str | None = None) -> Status:
        """Correct a recording to `text`, or without one confirm what `recognize` heard."""
        cepstra = _cepstra(audio)
        words = self.read(text) if text is not None else hear(self.recogniser(), cepstra)[0]
        if not words:
            raise InputError("No words were recognised, so give the text that was said.")
        return self.teach([utterance(cepstra, words)])

    def teach(self, examples: Iterable[Utterance]) -> Status:
        def change(profile: VoiceProfile) -> VoiceProfile:
            known = {*grammar.WORDS, *profile.added}  # another process may have removed a word
            return profile.with_examples([e for e in examples if known.issuperset(e.words)])

        self._require_learning()
        return self._change(change)

    def add_word(self, word: str, meaning: str, takes: Sequence[Audio]) -> Status:
        """`meaning` is a word, an expression, or a phrase such as "times two point five four"."""
        self._require_learning()
        word, meant = grammar.normalised(word), _meaning(meaning, self._profile())
        if not grammar.can_add(word):
            raise InputError("A new word is up to 30 letters, and not one that the calculator has.")
        if len(takes) not in TAKES:
            raise InputError(f"Give {TAKES[0]} to {TAKES[-1]} recordings of the word said alone.")
        examples = [utterance(_cepstra(take, _WORD_SECONDS), (word,)) for take in takes]

        def change(profile: VoiceProfile) -> VoiceProfile:
            profile = profile.without_word(word)
            if len(profile.added) >= MAX_ADDED:
                raise InputError(f"A profile holds {MAX_ADDED} added words. Remove one first.")
            return replace(profile, added={**profile.added, word: meant}).with_examples(examples)

        return self._change(change)

    def remove_word(self, word: str) -> Status:
        word = grammar.normalised(word)
        if word not in self._profile().added:
            raise NotFoundError(f'{self.user} has added no word "{word}".')
        return self._change(lambda profile: profile.without_word(word))

    def undo(self) -> Status:
        """Forget what was learnt last."""

        def change(profile: VoiceProfile) -> VoiceProfile:
            if not profile.examples:
                raise NotFoundError(f"Nothing has been learnt from {self.user}.")
            last = profile.examples[-1].revision
            return profile.keeping([e for e in profile.examples if e.revision != last])

        return self._change(change)

    def set_learning(self, learning: bool) -> Status:
        """While it is off, nothing more is stored. What has been learnt stays in use."""
        return self._change(lambda profile: replace(profile, learning=learning))

    def delete(self) -> None:
        if not voice_profiles.delete(self._store(), self.user):
            raise NotFoundError(f"{self.user} has no voice profile.")
        _recogniser.cache_clear()

    def status(self) -> Status:
        profile = self._profile()
        added = {word: " ".join(meaning) for word, meaning in profile.added.items()}
        unheard = sorted(set(grammar.WORDS) - profile.word_counts.keys(), key=grammar.WORDS.index)
        learning = profile.learning and bool(self.user)
        return Status(self.user, learning, profile.revision, len(profile.examples), added, unheard)

    def prompts(self, count: int = 25) -> list[str]:
        """What to read aloud next."""
        if not 0 < count <= MAX_PROMPTS:
            raise InputError(f"Ask for 1 to {MAX_PROMPTS} prompts.")
        return [" ".join(words) for words in prompts(self._profile().word_counts, count)]

    def words(self) -> list[str]:
        """The vocabulary, with the user's own words last."""
        return [*grammar.WORDS, *self._profile().added]

    def read(self, text: str) -> Words:
        return grammar.read_words(text, self._profile().added)

    def recogniser(self) -> Recogniser:
        """Adapted again whenever the stored profile has changed, in any process."""
        return _recogniser(self._stored())

    def _stored(self) -> voice_profiles.Stored | None:
        return voice_profiles.load(self._database, self.user) if self._database else None

    def _profile(self) -> VoiceProfile:
        return read_profile(self._stored())

    def _store(self) -> Database:
        if not self._database:
            raise InputError("Name a user, whose profile will hold what is learnt.")
        return self._database

    def _require_learning(self) -> None:
        self._store()
        if not self._profile().learning:
            raise InputError(f"Learning is turned off for {self.user}.")

    def _change(self, change: Callable[[VoiceProfile], VoiceProfile]) -> Status:
        with self._store().writing():
            profile = self._profile()
            changed = change(replace(profile, revision=profile.revision + 1))
            voice_profiles.save(self._store(), self.user, changed.stored())
        return self.status()


def utterance(cepstra: Frames, words: Words) -> Utterance:
    """The words are not checked against the sound, since the user may say them unusually."""
    if not has_speech(cepstra):
        raise InputError("The recording holds no speech.")
    sizes = bundled_hmms().sizes
    if len(cepstra) < sum(sizes.get(word, 4) // 2 + 1 for word in words):
        raise InputError("The recording is too short for its words.")
    return Utterance(cepstra, words)


@lru_cache(maxsize=16)
def _recogniser(stored: voice_profiles.Stored | None) -> Recogniser:
    profile = read_profile(stored)
    return Recogniser(adapt(bundled_hmms(), profile.examples), profile.added)


def _cepstra(audio: Audio, max_seconds: int = MAX_SECONDS) -> Frames:
    if not isinstance(audio, np.ndarray):
        audio = decode(Path(audio) if isinstance(audio, str) else audio, RATE, max_seconds)
    elif audio.ndim != 1 or len(audio) > max_seconds * RATE or not np.isfinite(audio).all():
        raise InputError(f"Samples must be one row of numbers, {max_seconds} s or less at 8 kHz.")
    return cepstra_of(audio.astype(np.float32))


def _meaning(text: str, profile: VoiceProfile) -> Words:
    """A whole expression goes in brackets, so that it stays one value wherever it is said."""
    words = grammar.expanded(grammar.read_words(text, profile.added), profile.added)
    if len(words) > grammar.MAX_WORDS:
        raise InputError(f"A meaning may have at most {grammar.MAX_WORDS} words, spelt out.")
    with suppress(GrammarError):
        if len(words) > 1 and "equals" not in words and parse(words):
            words = ("open", *words, "close")
    if not any(word == "new word" for _, word, _ in grammar.arcs({"new word": words})):
        raise InputError(f'"{" ".join(words)}" can stand nowhere in a calculation.')
    return words
