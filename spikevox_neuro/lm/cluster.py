"""Running jobs here or on a Dask cluster. A job is a pure function, so both give one result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from typing import Any

from spikevox_neuro import __version__
from spikevox_neuro.errors import BackendError, InputError

_CONNECT_S = 10
_QUEUED_PER_THREAD = 2


class Workers:
    """With no client, jobs run here, one after another."""

    def __init__(self, client: Any = None) -> None:
        self._client = client

    def shared(self, value: object) -> Any:
        """An argument of many jobs. It is a task, so it outlives the worker that holds it."""
        return self._client.submit(_same, _Opaque(value), pure=False) if self._client else value

    def results[Key, Result](
        self, job: Callable[..., Result], calls: Iterable[tuple[Key, tuple[Any, ...]]]
    ) -> Iterator[tuple[Key, Result]]:
        """Each call's key and result as they finish. `calls` is read only a little ahead."""
        if self._client is None:
            yield from ((key, job(*arguments)) for key, arguments in calls)
            return
        import distributed

        calls, running = iter(calls), distributed.as_completed()
        keys: dict[Any, Key] = {}
        room = _QUEUED_PER_THREAD * max(1, sum(self._client.nthreads().values()))
        while True:
            for key, arguments in islice(calls, room - len(keys)):
                sent = [a if isinstance(a, distributed.Future) else _Opaque(a) for a in arguments]
                future = self._client.submit(_call, job, *sent, pure=False)
                keys[future] = key
                running.add(future)
            if not keys:
                return
            future = next(running)
            try:
                yield keys.pop(future), future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise BackendError(f"The cluster lost a job: {error}") from None


@contextmanager
def workers_at(scheduler: str | None) -> Iterator[Workers]:
    """`scheduler` is a Dask scheduler's address, such as tcp://host:8786."""
    if scheduler is None:
        yield Workers()
        return
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'spikevox-neuro[cluster]'.") from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}.") from None
    with client:
        theirs = client.run(version, "spikevox-neuro", on_error="return")
        if set(map(str, theirs.values())) != {__version__}:
            raise InputError(
                f"The cluster at {scheduler} needs workers, each with spikevox-neuro {__version__}."
            )
        yield Workers(client)


class _Opaque:
    """Keeps Dask from searching every list and dataclass of a corpus for tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def _same(value: _Opaque) -> _Opaque:
    return value


def _call[Result](job: Callable[..., Result], *arguments: _Opaque) -> Result:
    return job(*(argument.value for argument in arguments))
