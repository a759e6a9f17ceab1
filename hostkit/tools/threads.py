"""Running blocking code where it can be abandoned."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[[], T], name: str) -> T:
    """Call `function` in a daemon thread of its own, with the caller's context variables.

    An executor would not do: a stuck call would hold one of its workers, and Python's exit.
    """
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[Callable[[], T]] = loop.create_future()

    def deliver(result: Callable[[], T]) -> None:
        if not outcome.done():
            outcome.set_result(result)

    def work() -> None:
        result = _capture(function)
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(deliver, result)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name=f"hostkit {name}", daemon=True).start()
    return (await outcome)()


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
