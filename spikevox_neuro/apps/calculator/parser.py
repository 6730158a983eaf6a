"""Parsing words to an expression tree, by recursive descent.

From loosest to tightest: plus and minus; times and division; a sign or a function; a power; a
suffix such as "squared".
"""

from collections.abc import Sequence
from dataclasses import dataclass

from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.errors import InputError

_MAX_DEPTH = 40
_TRIGONOMETRY = ("sine", "cosine", "tangent")


class GrammarError(InputError):
    """The words are not a valid expression."""


@dataclass(frozen=True)
class Node:
    """A number in figures, a constant, or an operation on `parts`. A matrix's parts are rows."""

    kind: str
    parts: tuple[Node, ...] = ()
    figures: str = ""


def parse(words: Sequence[str]) -> list[Node]:
    """One tree for each expression. The last needs no "equals"."""
    if len(words) > grammar.MAX_WORDS:
        raise GrammarError(f"An expression may have at most {grammar.MAX_WORDS} words.")
    parser, trees = _Parser(words), list[Node]()
    while not trees or parser.next:
        trees.append(parser.sum())
        if parser.next:
            parser.need("equals")
    return trees


def _number(figures: str) -> Node:
    return Node("number", figures=figures)


class _Parser:
    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._place, self._depth = words, 0, 0

    @property
    def next(self) -> str:
        return self._words[self._place] if self._place < len(self._words) else ""

    def take(self, *words: str) -> str:
        word = self.next if self.next in words else ""
        self._place += bool(word)
        return word

    def need(self, word: str) -> None:
        if not self.take(word):
            raise self._missing(f'"{word}"')

    def sum(self) -> Node:
        node = self._product()
        while word := self.take("plus", "minus"):
            node = Node(word, (node, self._product()))
        return node

    def _product(self) -> Node:
        node = self._signed()
        while word := self.take("times", "over", "multiplied", "divided"):
            if word in ("multiplied", "divided"):
                self.need("by")
            kind = "times" if word in ("times", "multiplied") else "over"
            node = Node(kind, (node, self._signed()))
        return node

    def _signed(self) -> Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise GrammarError(f"An expression may be nested at most {_MAX_DEPTH} deep.")
        if self.take("minus"):
            node = Node("negative", (self._signed(),))
        else:
            node = self._function() or self._power()
        self._depth -= 1
        return node

    def _function(self) -> Node | None:
        if word := self.take(*grammar.FUNCTIONS):
            if word == "inverse" and (inverted := self.take(*_TRIGONOMETRY)):
                word = f"inverse {inverted}"
            return Node(word, (self._argument(),))
        if word := self.take("square", "cube"):
            self.need("root")
            return Node("root", (self._argument(), _number("2" if word == "square" else "3")))
        if self.take("natural"):
            self.need("log")
            return Node("log", (self._argument(), Node("e")))
        if not (word := self.take("log", "root")):
            return None
        if self.take("base"):
            base = self._primary()
            self.need("of")
            return Node(word, (self._signed(), base))
        argument, default = self._argument(), _number("10" if word == "log" else "2")
        return Node(word, (argument, self._primary() if self.take("base") else default))

    def _argument(self) -> Node:
        self.take("of")
        return self._signed()

    def _power(self) -> Node:
        node = self._primary()
        while word := self.take(*grammar.SUFFIXES):
            exponent = {"squared": "2", "cubed": "3"}.get(word)
            node = Node("power", (node, _number(exponent))) if exponent else Node(word, (node,))
        return Node("power", (node, self._signed())) if self.take(*grammar.POWERS) else node

    def _primary(self) -> Node:
        if word := self.take(*grammar.CONSTANTS):
            return Node(word)
        if self.take("ten"):
            return _number("10")
        if self.take("open"):
            return self._bracket()
        figures = "" if self.next == "point" else self._digits("a number")
        if self.take("point"):
            figures = f"{figures or 0}.{self._digits()}"
        if self.take("ten"):
            self.take(*grammar.POWERS)
            figures += f"e{'-' if self.take('minus') else ''}{self._digits()}"
        return _number(figures)

    def _digits(self, wanted: str = "a digit") -> str:
        figures = ""
        while word := self.take(*grammar.DIGITS):
            figures += str(grammar.DIGITS.index(word))
        if not figures:
            raise self._missing(wanted)
        return figures

    def _bracket(self) -> Node:
        rows = [[self.sum()]]
        while word := self.take("comma", "semicolon"):
            if word == "semicolon":
                rows.append([])
            rows[-1].append(self.sum())
        self.need("close")
        if len(rows) == len(rows[0]) == 1:
            return rows[0][0]
        return Node("matrix", tuple(Node("row", tuple(row)) for row in rows))

    def _missing(self, wanted: str) -> GrammarError:
        where = f'after "{self._words[self._place - 1]}"' if self._place else "first"
        found = f', not "{self.next}"' if self.next else ""
        return GrammarError(f"Expected {wanted} {where}{found}.")
