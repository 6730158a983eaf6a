"""Running sequences through a backend, and scoring what it predicts."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.batches import Data, as_sequences
from spikevox_neuro.data.sequences import NO_TARGET, InputSequence
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.accuracy import AccuracyTally
from spikevox_neuro.pipeline.traces import tracing
from spikevox_neuro.simulators.backend import Backend, State

_LOGITS_AT_ONCE = 1 << 21
_STEPS_AT_ONCE = 192, 1536

_NAT = 2.0**20
"""Each token's NLL is rounded to 1 / _NAT, which makes the sum the same in any order."""


@dataclass(frozen=True)
class Chunk:
    """Some consecutive steps of a run."""

    values: Values
    given: NDArray[Any]
    """[step, channel]: the token, or the inputs' values."""
    targets: NDArray[np.int64]
    positions: NDArray[np.int64]
    """Each token's place in its own sequence."""


@dataclass(frozen=True)
class Score:
    model: str
    backend: str
    tokens: int
    """Tokens or time steps fed."""
    predicted: int
    """Tokens scored: all but the last of a sequence, unless a line break follows it."""
    nll: float
    perplexity: float | None
    tokens_per_s: float
    sequences: int = 0
    output_totals: list[float] | None = None
    """For a network that outputs spikes, each output channel's sum over the run."""
    accuracy: float | None = None
    """`correct` as a share of `labelled`."""
    labelled: int = 0
    correct: int = 0
    undecided: int = 0
    """Labelled samples whose outputs all have the same total. They count as wrong."""


def score(
    model: Model,
    backend: Backend,
    lines: Data,
    stepwise: bool = False,
    trace: Path | None = None,
) -> Score:
    """Perplexity or accuracy, and speed, in constant memory. `trace` stores logits and spikes."""
    tokens = predicted = sequences = 0
    nll, totals, tally = 0.0, None, AccuracyTally()
    fitting = _LOGITS_AT_ONCE // model.vocabulary if model.reads_tokens else 0
    max_steps = int(np.clip(fitting, *_STEPS_AT_ONCE))
    with tracing(trace, model, backend) if trace else nullcontext() as writer:
        began = time.perf_counter()
        read = writer.signals if writer else backend.outputs
        for chunk in chunks(backend, as_sequences(model, lines), read, max_steps, stepwise):
            if writer:
                writer.add(chunk.values, chunk.given, chunk.positions)
            if not model.reads_tokens:
                outputs = np.hstack([chunk.values[name] for name in backend.outputs])
                tally.add(outputs, chunk.targets, chunk.positions)
                if model.config.task == "spikes":
                    sums = outputs.sum(0, dtype=float)
                    totals = sums if totals is None else totals + sums
            elif (known := chunk.targets != NO_TARGET).any():
                losses = _token_nll(chunk.values["logits"], chunk.targets)[known]
                nll += float(np.rint(losses.astype(float) * _NAT).sum()) / _NAT
                predicted += int(known.sum())
            tokens += len(chunk.positions)
            sequences += int((chunk.positions == 0).sum())
        elapsed = time.perf_counter() - began
        if not tokens:
            raise InputError(f"There are no {'token' if model.reads_tokens else 'step'}s to run.")
        if not math.isfinite(nll):
            raise InputError(
                f"{model.name} overflows on {backend.name}: its logits are not finite."
            )
    scores = tokens, predicted, nll, _perplexity(nll, predicted), tokens / elapsed, sequences
    labelled, correct = tally.labelled, tally.correct
    return Score(
        model.name,
        backend.name,
        *scores,
        output_totals=None if totals is None else totals.tolist(),
        accuracy=correct / labelled if labelled else None,
        labelled=labelled,
        correct=correct,
        undecided=tally.undecided,
    )


def joined(a: Score, b: Score) -> Score:
    """The score of two parts of one run, at the speed of the first."""
    predicted, nll = a.predicted + b.predicted, a.nll + b.nll
    labelled, correct = a.labelled + b.labelled, a.correct + b.correct
    return replace(
        a,
        tokens=a.tokens + b.tokens,
        predicted=predicted,
        nll=nll,
        perplexity=_perplexity(nll, predicted),
        sequences=a.sequences + b.sequences,
        output_totals=a.output_totals and np.add(a.output_totals, b.output_totals or 0).tolist(),
        accuracy=correct / labelled if labelled else None,
        labelled=labelled,
        correct=correct,
        undecided=a.undecided + b.undecided,
    )


def chunks(
    backend: Backend,
    lines: Iterable[InputSequence],
    read: Sequence[str],
    max_steps: int,
    stepwise: bool = False,
) -> Iterator[Chunk]:
    """Feed the lines, `max_steps` steps at a time: short ones together, and long ones in pieces."""
    pieces: list[tuple[State, NDArray[Any], NDArray[np.int64], NDArray[np.int64]]] = []
    *edges, width = np.cumsum([signal.width for signal in backend.inputs.values()]).tolist()

    def run() -> Chunk:
        states, *columns = zip(*pieces, strict=True)
        lengths = [len(own) for own in columns[0]]
        given, targets, positions = map(np.concatenate, columns)
        inputs = dict(zip(backend.inputs, np.split(given, edges, axis=1), strict=True))
        if stepwise:
            owners = (state for state, n in zip(states, lengths, strict=True) for _ in range(n))
            steps = [
                backend.feed({name: x[t : t + 1] for name, x in inputs.items()}, state, read=read)
                for t, state in enumerate(owners)
            ]
            values = {name: np.concatenate([step[name] for step in steps]) for name in read}
        else:
            values = backend.feed(inputs, states, lengths, read)
        pieces.clear()
        return Chunk(values, given, targets, positions)

    room = max_steps
    for line in lines:
        rows, targets = np.asarray(line.values), line.targets
        if rows.shape[1:] != (width,):
            raise InputError(f"The model takes [steps, {width}] values, not {list(rows.shape)}.")
        state, start = backend.new_state(), 0
        while start < len(rows):
            stop = min(len(rows), start + room)
            pieces.append((state, rows[start:stop], targets[start:stop], np.arange(start, stop)))
            room, start = room - (stop - start), stop
            if not room:
                yield run()
                room = max_steps
    if pieces:
        yield run()


def _perplexity(nll: float, predicted: int) -> float | None:
    return math.exp(min(nll / predicted, 700)) if predicted else None


def _token_nll(logits: NDArray[np.floating], targets: NDArray[np.int64]) -> NDArray[np.floating]:
    """−log softmax(logits)[target] for each step. It overwrites the logits."""
    logits -= logits.max(axis=1, keepdims=True)
    chosen = logits[np.arange(len(logits)), targets]
    losses: NDArray[np.floating] = np.log(np.exp(logits, out=logits).sum(axis=1)) - chosen
    return losses
