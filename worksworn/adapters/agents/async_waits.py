"""Ways to wait that keep the host's event loop free and its cancellations safe."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")


async def load(module: str) -> None:
    """Import on another thread, so that the ``import`` statement that follows costs nothing."""
    await asyncio.to_thread(import_module, module)


async def on_its_own_thread(call: Callable[[], T]) -> T:
    """For a call that takes seconds: a few of those would fill the loop's own threads, which are the host's."""
    threads = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(threads.submit(call))
    finally:
        threads.shutdown(wait=False)


async def to_the_end(work: Awaitable[T]) -> T:
    """Finish bounded ``work`` however often the caller is cancelled, and only then be cancelled."""
    task = asyncio.ensure_future(work)
    cancelled: asyncio.CancelledError | None = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    result = task.result()
    if cancelled:
        raise cancelled
    return result
