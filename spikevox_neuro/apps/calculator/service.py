"""The calculator for many callers at once, and their live conversations."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from spikevox_neuro.apps.calculator.calculator import Calculator
from spikevox_neuro.apps.calculator.conversation import Conversation
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.errors import NotFoundError

MAX_CONVERSATIONS = 64
IDLE_S = 600
"""After this long unused, a conversation ends and the sound that it held is dropped."""


@dataclass
class _Open:
    conversation: Conversation
    used: float
    lock: threading.Lock = field(default_factory=threading.Lock)


class Calculating:
    """May be shared between threads. Conversations live in memory only."""

    def __init__(self, database: Database) -> None:
        self.database, self._lock = database, threading.Lock()
        self._open: dict[str, _Open] = {}

    def calculator(self, user: str | None) -> Calculator:
        return Calculator(user, self.database)

    def begin(self, user: str | None, rate: int) -> str:
        """A new conversation's id. If there are too many, the one idle longest ends."""
        calculator, key = self.calculator(user), secrets.token_urlsafe(16)
        conversation = Conversation(calculator, rate)
        calculator.recogniser().prepare()
        with self._lock:
            self._open[key] = _Open(conversation, time.monotonic())
            self._tidy()
        return key

    @contextmanager
    def conversation(self, key: str) -> Iterator[Conversation]:
        with self._lock:
            self._tidy()
            if key not in self._open:
                raise NotFoundError("This conversation has ended. Start listening again.")
            held = self._open[key]
            held.used = time.monotonic()
        with held.lock:
            yield held.conversation

    def end(self, key: str) -> None:
        with self.conversation(key), self._lock:
            self._open.pop(key, None)

    def delete(self, user: str) -> None:
        """The user's conversations end too, or their next "yes" would start a new profile."""
        calculator = self.calculator(user)
        calculator.delete()
        with self._lock:
            self._open = {
                key: held
                for key, held in self._open.items()
                if held.conversation.calculator.user != calculator.user
            }

    def _tidy(self) -> None:
        latest = sorted(self._open.items(), key=lambda item: item[1].used)[-MAX_CONVERSATIONS:]
        self._open = {key: held for key, held in latest if time.monotonic() - held.used < IDLE_S}
