"""A cache bounded in bytes, for threads that may all want the same value at once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any


class Cache[T]:
    """Forgets the least recently used values past `limit` bytes, but keeps the newest whatever its size."""

    def __init__(self, limit: int, weigh: Callable[[Any], int] = lambda array: array.nbytes) -> None:
        self.limit, self.size, self._weigh = limit, 0, weigh
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._making: dict[Hashable, Future[T]] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value under `key`. If it is absent, one caller makes it and any others wait for that."""
        mine: Future[T] = Future()
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
            making = self._making.setdefault(key, mine)
        if making is not mine:
            return making.result()
        try:
            value = make()
            self._keep(key, value)
            mine.set_result(value)
            return value
        except BaseException as error:
            mine.set_exception(error)
            raise
        finally:
            del self._making[key]

    def _keep(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._values[key] = value
            self.size += self._weigh(value)
            while self.size > self.limit and len(self._values) > 1:
                self.size -= self._weigh(self._values.popitem(last=False)[1])
