"""`calc`: the spoken calculator."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError

if TYPE_CHECKING:
    from spikevox_neuro.apps.audio.decoding import Samples
    from spikevox_neuro.apps.calculator.calculator import Calculator, Status

_USER = click.option("--user", required=True, help="Whose voice profile to use.")
_ANYONE = click.option("--user", help="Whose voice profile to use.  [default: nobody's]")
_AUDIO = click.argument("audio", nargs=-1, required=True, type=click.Path(path_type=Path))


@click.group()
def calc() -> None:
    """A spoken calculator that learns its user's voice."""


@calc.command()
@_ANYONE
@_AUDIO
@options.json
def recognize(user: str | None, audio: tuple[Path, ...], as_json: bool) -> None:
    """Calculate what each recording says, one line each."""
    from spikevox_neuro.apps.calculator.report import answer_line

    calculator, failures = _calculator(user), []
    if user and not calculator.status().examples:
        _say(f"Nothing has been learnt from {calculator.user}; using the starting models.", True)
    for path in audio:
        try:
            answer = calculator.recognize(path)
            fields, line = asdict(answer), answer_line(answer)
        except InputError as error:
            if len(audio) == 1:
                raise
            failures.append(str(error))
            fields, line = {"error": str(error)}, str(error)
        if as_json:
            options.print_json({"audio": str(path), **fields})
        else:
            _say(f"{path}: {line}")
    if failures:
        raise InputError(f"{len(failures)} of {len(audio)} recordings failed. {failures[0]}")


@calc.command()
@_ANYONE
@click.argument("audio", type=click.Path(allow_dash=True, path_type=Path), default="-")
@click.option("--rate", default=16_000, help="Of the samples on standard input.")
@options.json
def listen(user: str | None, audio: Path, rate: int, as_json: bool) -> None:
    """Calculate, confirm and correct by voice alone.

    AUDIO is a recording of a whole conversation, or - for 16-bit mono samples on standard input.
    """
    from spikevox_neuro.apps.calculator.conversation import Conversation
    from spikevox_neuro.apps.calculator.report import answer_line

    conversation = Conversation(_calculator(user), rate)
    for samples in _stream(audio, rate):
        for reply in conversation.feed(samples):
            if as_json:
                options.print_json(reply)
            else:
                answer = answer_line(reply.answer) if reply.answer else None
                _say("\n".join(filter(None, [answer, reply.message, reply.prompt])))


@calc.command("type")
@_ANYONE
@click.argument("text", nargs=-1, required=True)
@options.json
def type_command(user: str | None, text: tuple[str, ...], as_json: bool) -> None:
    """Calculate typed words."""
    from spikevox_neuro.apps.calculator.report import answer_line

    answer = _calculator(user).calculate(" ".join(text))
    if answer.result is None:
        raise InputError(answer.message)
    if as_json:
        options.print_json(answer)
    else:
        _say(answer_line(answer))


@calc.command()
@_ANYONE
@click.option("--count", default=25)
def prompts(user: str | None, count: int) -> None:
    """Print what to read aloud so that every word is learnt."""
    _say("\n".join(_calculator(user).prompts(count)))


@calc.command()
@_USER
@click.option("--manifest", required=True, type=options.FILE, help="JSON Lines of audio and text.")
@options.json
def enroll(user: str, manifest: Path, as_json: bool) -> None:
    """Learn a user's voice from recordings and their words."""
    _show(_calculator(user).enroll(manifest), as_json)


@calc.command()
@_USER
@click.argument("audio", type=options.FILE)
@click.option("--text", help="What was said.  [default: what was recognised]")
@options.json
def learn(user: str, audio: Path, text: str | None, as_json: bool) -> None:
    """Confirm or correct one recording, and learn from it."""
    _show(_calculator(user).learn(audio, text), as_json)


@calc.command()
@_USER
@options.json
def undo(user: str, as_json: bool) -> None:
    """Forget what was learnt last."""
    _show(_calculator(user).undo(), as_json)


@calc.command("add-word")
@_USER
@click.argument("word")
@_AUDIO
@click.option("--means", required=True, help="A word, an expression or a phrase.")
@options.json
def add_word(user: str, word: str, audio: tuple[Path, ...], means: str, as_json: bool) -> None:
    """Add a word from two to ten recordings of it."""
    _show(_calculator(user).add_word(word, means, audio), as_json)


@calc.command("remove-word")
@_USER
@click.argument("word")
@options.json
def remove_word(user: str, word: str, as_json: bool) -> None:
    """Remove an added word."""
    _show(_calculator(user).remove_word(word), as_json)


@calc.command()
@_ANYONE
def words(user: str | None) -> None:
    """List the vocabulary."""
    _say("\n".join(_calculator(user).words()))


@calc.command()
@_USER
@click.option(
    "--learning", type=options.choice("on", "off"), help="Whether to store anything more."
)
@options.json
def profile(user: str, learning: str | None, as_json: bool) -> None:
    """Show a user's profile, or turn its learning on or off."""
    calculator = _calculator(user)
    _show(calculator.set_learning(learning == "on") if learning else calculator.status(), as_json)


@calc.command()
@options.json
def users(as_json: bool) -> None:
    """List the users who have a profile."""
    from spikevox_neuro.apps.store import voice_profiles
    from spikevox_neuro.apps.store.database import Database

    names = voice_profiles.users(Database())
    if as_json:
        options.print_json({"users": names})
    else:
        _say("\n".join(names) or "No user has a profile yet.")


@calc.command()
@_USER
def delete(user: str) -> None:
    """Delete a user's profile."""
    _calculator(user).delete()
    _say(f"Deleted the profile of {user}.")


def _calculator(user: str | None) -> Calculator:
    from spikevox_neuro.apps.calculator.calculator import Calculator

    return Calculator(user)


def _stream(audio: Path, rate: int) -> Iterator[Samples]:
    import numpy as np

    from spikevox_neuro.apps.audio.decoding import decode
    from spikevox_neuro.apps.calculator.listening import LONGEST_WAIT_S, from_pcm

    if str(audio) == "-":
        stdin = sys.stdin.buffer
        if stdin.isatty():
            raise InputError("Give a recording, or pipe samples in: arecord -t raw -f S16 -r 16000")
        while data := stdin.read(rate // 10 * 2):
            yield from_pcm(data[: len(data) // 2 * 2])
    else:
        samples = decode(audio, rate)
        yield from np.split(samples, range(rate, len(samples), rate))
    yield np.zeros((LONGEST_WAIT_S + 2) * rate, np.float32)  # lets the last utterance end


def _show(status: Status, as_json: bool) -> None:
    from spikevox_neuro.apps.calculator.report import status_summary
    from spikevox_neuro.reporting.document import show

    if as_json:
        options.print_json(status)
    else:
        show(status_summary(status))


def _say(text: str, aside: bool = False) -> None:
    from spikevox_neuro.reporting.document import printable

    click.echo(printable(text), err=aside)
