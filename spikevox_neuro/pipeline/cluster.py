"""Running jobs here or on a Dask cluster. A job is a pure function, so both give one result."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from typing import Any

from spikevox_neuro import __version__
from spikevox_neuro.errors import BackendError, InputError

WORKER_WAIT_S = 120
"""How long a cluster may be without any worker."""

_CONNECT_S, _POLL_S = 10, 1
_QUEUED_PER_THREAD = 2


class Workers:
    """With no client, jobs run here, one after another."""

    def __init__(self, client: Any = None, address: str = "") -> None:
        self._client, self._address = client, address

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

        calls, loop = iter(calls), self._client.loop.asyncio_loop
        keys: dict[Future[Result], Key] = {}
        room = _QUEUED_PER_THREAD * self._threads()
        while True:
            for key, arguments in islice(calls, room - len(keys)):
                sent = [a if isinstance(a, distributed.Future) else _Opaque(a) for a in arguments]
                fetching = _fetched(self._client.submit(_call, job, *sent, pure=False))
                keys[asyncio.run_coroutine_threadsafe(fetching, loop)] = key
            if not keys:
                return
            while not (done := wait(keys, _POLL_S, FIRST_COMPLETED).done):
                room = max(room, _QUEUED_PER_THREAD * self._threads())
            future = done.pop()
            try:
                yield keys.pop(future), future.result()
            except (distributed.KilledWorker, CancelledError) as error:
                raise BackendError(f"The cluster lost a job: {error}") from None

    def _threads(self) -> int:
        """Of all workers. If every one has gone, it waits for another."""
        began = None
        while not (threads := self._threads_now()):
            if began is None:
                began = time.monotonic()
                logging.getLogger(__name__).warning(
                    "Every Dask worker has gone. Waiting up to %g s for one to join %s.",
                    WORKER_WAIT_S,
                    self._address,
                )
            if time.monotonic() - began > WORKER_WAIT_S:
                raise BackendError(
                    f"The cluster at {self._address} has had no worker for {WORKER_WAIT_S:g} s. "
                    "Start one and run this again."
                )
            time.sleep(_POLL_S)
        if began is not None:
            _check_release(self._client, self._address)
        return threads

    def _threads_now(self) -> int:
        with suppress(OSError):
            if self._client.status == "running":
                return int(sum(self._client.nthreads().values()))
        raise BackendError(f"The Dask scheduler at {self._address} no longer answers.")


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
        _check_release(client, scheduler)
        yield Workers(client, scheduler)


def _check_release(client: Any, address: str) -> None:
    theirs = client.run(version, "spikevox-neuro", on_error="return")
    if set(map(str, theirs.values())) != {__version__}:
        raise InputError(
            f"The cluster at {address} needs workers, each with spikevox-neuro {__version__}."
        )


async def _fetched(future: Any) -> Any:
    """Dask calls a job done while its result is still on a worker, which may yet be lost."""
    return await future


class _Opaque:
    """Keeps Dask from searching every list and dataclass of a corpus for tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def _same(value: _Opaque) -> _Opaque:
    return value


def _call[Result](job: Callable[..., Result], *arguments: _Opaque) -> Result:
    return job(*(argument.value for argument in arguments))
