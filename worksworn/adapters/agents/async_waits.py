"""Asyncio functions that avoid blocking the host's event loop, and that protect cleanup from cancellation."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")


async def import_in_thread(module: str) -> None:
    """Import a module on another thread, so that a later ``import`` statement does not block the event loop."""
    await asyncio.to_thread(import_module, module)


async def run_in_new_thread(call: Callable[[], T]) -> T:
    """Run a slow call on a dedicated thread, so that it does not occupy the host's default thread pool."""
    threads = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(threads.submit(call))
    finally:
        threads.shutdown(wait=False)


async def run_to_completion(work: Awaitable[T]) -> T:
    """Await ``work`` even if the caller is cancelled, then re-raise the cancellation. ``work`` must be bounded."""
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
