"""Running models off the event loop, a few at a time."""

from collections.abc import Callable

import anyio.to_thread
from anyio.lowlevel import RunVar

_AT_ONCE = 2
"""One analysis uses every core; the second place lets short requests pass a long one."""

_LIMITER: RunVar[anyio.CapacityLimiter] = RunVar("models")


async def on_worker[Result](work: Callable[[], Result]) -> Result:
    if _LIMITER.get(None) is None:
        _LIMITER.set(anyio.CapacityLimiter(_AT_ONCE))
    return await anyio.to_thread.run_sync(work, limiter=_LIMITER.get())
