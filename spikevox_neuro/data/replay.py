"""A stream of sequences that is read once and run several times, in constant memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from spikevox_neuro.data.sequences import NO_TARGET, InputSequence, Line, Steps

_VALUES_IN_MEMORY = 1 << 21


@contextmanager
def replayed(lines: Iterable[InputSequence]) -> Iterator[Callable[[], Iterator[InputSequence]]]:
    """What starts a pass over `lines`; only one may be under way. Most of a long stream is on disk.

    Reading the source anew would not do: a DataLoader may shuffle or augment at each pass.
    """
    kept: list[InputSequence] = []
    values = spilled = 0
    with tempfile.TemporaryFile() as file:
        for line in lines:
            values += np.size(own := np.asarray(line.values))
            if values <= _VALUES_IN_MEMORY or not len(line):
                kept.append(line)
            else:
                np.save(file, own, allow_pickle=False)
                np.save(file, [isinstance(line, Line), line.targets[-1]])
                spilled += 1

        def again() -> Iterator[InputSequence]:
            yield from kept
            file.seek(0)
            for _ in range(spilled):
                rows, (tokens, last) = np.load(file), np.load(file).tolist()
                if tokens:
                    yield Line(rows[:, 0].tolist(), last)
                else:
                    yield Steps(rows, None if last == NO_TARGET else last)

        yield again
