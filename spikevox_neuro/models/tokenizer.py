"""Text to token ids and back, for BPE tokenizers and the authors' character vocabularies."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import tokenizers

from spikevox_neuro.errors import InputError

LINE_BREAK = "<|line|>"
"""In our own tokenizers, the token that stands before and after every line."""

MAX_TEXT_LINE = 4_000_000
"""Characters in a line, and in one call of the library, which needs 200 bytes for each."""


class Tokenizer:
    """A Hugging Face `tokenizer.json`, as which a character vocabulary is also stored."""

    def __init__(self, definition: str) -> None:
        self.definition = definition
        try:
            self._inner = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"Not a tokenizer definition: {error}.") from None
        self._inner.no_padding()
        self._inner.no_truncation()
        self._inner.encode_special_tokens = True  # a user's "<|line|>" stays text
        self.line_break: int | None = self._inner.token_to_id(LINE_BREAK)
        self.size: int = self._inner.get_vocab_size()

    @classmethod
    def from_file(cls, path: Path) -> Tokenizer:
        """Read a `tokenizer.json`, or the authors' `vocab.json` of {"0": character, …}."""
        try:
            content = json.loads(path.read_bytes())  # the authors save theirs as UTF-16
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
        if isinstance(content, dict) and "model" in content:
            return cls(json.dumps(content))
        try:
            characters = {character: int(index) for index, character in content.items()}
            inner = tokenizers.Tokenizer(tokenizers.models.WordLevel(characters, "<|none|>"))
        except AttributeError, TypeError, ValueError, OverflowError:
            raise InputError(
                f"{path} is neither a tokenizer.json nor a vocabulary of id: character."
            ) from None
        inner.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(r"[\s\S]"), "isolated"
        )
        inner.decoder = tokenizers.decoders.Fuse()
        return cls(inner.to_str())

    @classmethod
    def train(cls, lines: Iterable[str], size: int) -> Tokenizer:
        """Learn a byte-level BPE of at most `size` tokens, which can spell any text."""
        inner = tokenizers.Tokenizer(tokenizers.models.BPE())
        inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True)
        inner.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size,
            special_tokens=[LINE_BREAK],
            initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        inner.train_from_iterator(map(_plain, lines), trainer)
        return cls(inner.to_str())

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        if (size := sum(map(len, lines))) > MAX_TEXT_LINE:
            if len(lines) == 1:
                raise InputError(f"A line has {size:,} characters; the limit is {MAX_TEXT_LINE:,}.")
            return self.encode(lines[: len(lines) // 2]) + self.encode(lines[len(lines) // 2 :])
        if self.line_break is not None:  # a foreign tokenizer keeps its own rules
            lines = list(map(_plain, lines))
        try:
            encodings = self._inner.encode_batch_fast(lines, add_special_tokens=False)
        except Exception as error:  # as above
            known = self._inner.get_vocab()
            unknown = next((c for line in lines for c in line if c not in known), None)
            cause = str(error) if unknown is None else f"{unknown!r} is not in the vocabulary"
            raise InputError(f"Cannot tokenize the text: {cause}.") from None
        return [encoding.ids for encoding in encodings]

    def sequences(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line as the model reads it: between line breaks, if the tokenizer has them."""
        edge = [] if self.line_break is None else [self.line_break]
        return [edge + ids + edge for ids in self.encode(lines)]

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._inner.decode(list(ids))
        return text if self.line_break is None else text.removeprefix(" ")


def _plain(line: str) -> str:
    """Text that looks the same gets the same tokens, however its accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", line).split())
