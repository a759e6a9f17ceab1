"""The order of calls that a framework hands to threads or tasks, which start in any order."""

import asyncio
import threading
from collections.abc import Hashable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from time import monotonic

from attrs import Factory, frozen

# An earlier call may never come: other middleware can answer it, or it ran before an interrupt.
ARRIVAL_SECONDS = 1.0
MAX_REMEMBERED = 1_000


@frozen
class _Call:
    arrived: futures.Future[None] = Factory(futures.Future)
    ended: futures.Future[None] = Factory(futures.Future)


class CallOrder:
    """Holds each call back until the ones that it must follow have ended."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls: dict[Hashable, _Call] = {}

    @contextmanager
    def present(self, key: Hashable) -> Iterator[None]:
        """Surrounds a call, its wait included."""
        with self._lock:
            if (call := self._call(key)).arrived.done():  # It is being tried again.
                call = self._calls[key] = _Call()
            call.arrived.set_result(None)
        try:
            yield
        finally:
            call.ended.set_result(None)

    def block_for(self, keys: Sequence[Hashable]) -> None:
        for event, seconds in self._awaited(keys):
            futures.wait([event], seconds)

    async def wait_for(self, keys: Sequence[Hashable]) -> None:
        for event, seconds in self._awaited(keys):
            await asyncio.wait([asyncio.wrap_future(event)], timeout=seconds)

    def _awaited(
        self, keys: Sequence[Hashable]
    ) -> Iterator[tuple[futures.Future[None], float | None]]:
        due = monotonic() + ARRIVAL_SECONDS
        # The last is likely to end last, and then it is the only one to wait for.
        for call in [self._call(key) for key in reversed(keys)]:
            if not call.arrived.done():
                yield call.arrived, max(0, due - monotonic())
            if call.arrived.done() and not call.ended.done():
                yield call.ended, None

    def _call(self, key: Hashable) -> _Call:
        with self._lock:
            if key not in self._calls:
                if len(self._calls) >= MAX_REMEMBERED:
                    del self._calls[next(iter(self._calls))]
                self._calls[key] = _Call()
            return self._calls[key]
