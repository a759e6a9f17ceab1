"""Importing other people's modules: one at a time, in a thread that can be abandoned.

Two threads that enter one library by different modules, such as `numpy` and `numpy.typing`, can
each be given the other's half-made module. So the whole process has one queue for imports.
"""

import asyncio
import re
import sys
import threading
import traceback
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, TypeVar

from hostkit.runtime.main_thread import main_thread_caller
from hostkit.runtime.threads import in_thread

T = TypeVar("T")

_NEEDS_MAIN_THREAD = re.compile(r"main[ _]?thread|no current event loop", re.IGNORECASE)

# Whoever is first in the queue may import. Hosts on several event loops may wait here.
_queue: deque[Future[None]] = deque()
_lock = threading.Lock()


def is_imported(name: str) -> bool:
    """Whether a module has been imported to its end."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return name in sys.modules and not getattr(spec, "_initializing", False)


@asynccontextmanager
async def turn() -> AsyncIterator[None]:
    """Wait until nobody else is importing. The block must limit its own time."""
    ticket: Future[None] = Future()
    ticket.set_running_or_notify_cancel()  # From here on, a waiter's cancellation leaves it alone.
    with _lock:
        _queue.append(ticket)
        is_first = _queue[0] is ticket
    try:
        if not is_first:
            await asyncio.wrap_future(ticket)
        yield
    finally:
        with _lock:
            had_turn = _queue[0] is ticket
            _queue.remove(ticket)
            if had_turn and _queue:
                _queue[0].set_result(None)


async def run_import(load: Callable[[], T], name: str) -> T:
    """Call `load` in a thread, where whatever loads on the main thread loads too.

    The caller must hold the `turn`.
    """
    on_main_thread = main_thread_caller()
    importer: list[threading.Thread] = []

    def attempt() -> T:
        importer.append(threading.current_thread())
        try:
            return load()
        except Exception as error:
            cause = "".join(traceback.format_exception(error, limit=-1))
            if not importer or not _NEEDS_MAIN_THREAD.search(cause):
                raise
        # The last resort, since nothing can time an import out on the main thread.
        return on_main_thread(load)

    with _signal_handlers_forwarded(importer, on_main_thread):
        try:
            return await in_thread(attempt, f"import {name}")
        finally:
            importer.clear()  # An import that was abandoned has no claim on the main thread.


@contextmanager
def _signal_handlers_forwarded(
    threads: list[threading.Thread], on_main_thread: Callable[[Callable[[], Any]], Any]
) -> Iterator[None]:
    """Let these threads call `signal.signal`, which works only on the main thread.

    That function looks up `_signal.signal` at each call, so no module keeps the stand-in.
    """
    native: Any = sys.modules["_signal"]
    original = native.signal

    def forward(*arguments: Any) -> Any:
        call = partial(original, *arguments)
        return on_main_thread(call) if threading.current_thread() in threads else call()

    native.signal = forward
    try:
        yield
    finally:
        native.signal = original
