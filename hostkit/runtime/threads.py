"""Running blocking code where it can be abandoned.

An executor would not do: a stuck call would hold one of its workers, and Python's exit.
"""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")


class _Worker(threading.Thread):
    """Does jobs until it is sent None, or until one says that nobody is left to send more."""

    def __init__(self, name: str) -> None:
        super().__init__(name=f"hostkit {name}", daemon=True)
        self.jobs: SimpleQueue[Callable[[], bool] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while (job := self.jobs.get()) and job():
            del job  # Or an idle thread would keep an unloaded plugin alive.


class Threads:
    """As many daemon threads as there are calls. Up to `keep` idle ones wait for the next."""

    def __init__(self, name: str, keep: int) -> None:
        self._name = name
        self._keep = keep
        self._idle: list[_Worker] = []

    async def run(self, function: Callable[[], T]) -> T:
        """Call `function` with the caller's context variables."""
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Callable[[], T]] = loop.create_future()
        worker = self._idle.pop() if self._idle else _Worker(self._name)

        def deliver(result: Callable[[], T]) -> None:
            if len(self._idle) < self._keep:
                self._idle.append(worker)
            else:
                worker.jobs.put(None)
            if not outcome.done():
                outcome.set_result(result)

        def job() -> bool:
            result = _capture(function)
            try:
                loop.call_soon_threadsafe(deliver, result)
            except RuntimeError:  # The loop has closed.
                return False
            return True

        worker.jobs.put(partial(contextvars.copy_context().run, job))
        return (await outcome)()

    def close(self) -> None:
        """End the idle threads now, and the others when their calls return."""
        self._keep = 0
        while self._idle:
            worker = self._idle.pop()
            worker.jobs.put(None)
            worker.join()


async def in_thread(function: Callable[[], T], name: str) -> T:
    """Call `function` in a daemon thread of its own."""
    return await Threads(name, keep=0).run(function)


def _capture(function: Callable[[], T]) -> Callable[[], T]:
    # A future cannot carry every exception (StopIteration, for one), so it carries a replay.
    try:
        value = function()
    except BaseException as error:
        failure = error

        def replay() -> T:
            raise failure

        return replay
    return lambda: value
