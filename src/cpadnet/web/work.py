"""Heavy work for requests, dropped when the page no longer waits for it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import ClientDisconnect, Request


class Queue:
    """A few lasting threads. That bounds memory, since the allocator keeps some for each thread."""

    def __init__(self, threads: int) -> None:
        self._pool, self._turns = ThreadPoolExecutor(threads), asyncio.Semaphore(threads)

    async def run[T](self, request: Request, work: Callable[[], T]) -> T:
        async with self._turns:
            if await request.is_disconnected():
                raise ClientDisconnect
            return await asyncio.wrap_future(self._pool.submit(work))

    async def stream[T](self, work: Callable[[int], T], items: Iterable[int]) -> AsyncIterator[T]:
        """Results in order. When the page hangs up, the server cancels this, and so each item not begun."""
        waiting = deque(self._pool.submit(work, item) for item in items)
        try:
            while waiting:
                yield await asyncio.wrap_future(waiting.popleft())
        finally:
            for result in waiting:
                result.cancel()
