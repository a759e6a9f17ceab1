"""Reaching the main thread from another, for the few things that Python allows only there."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
MainThreadWork = Callable[[], None]

# One inbox for each `lending` block that the main thread is in. The innermost is last.
_inboxes: list[SimpleQueue[MainThreadWork]] = []
_lock = threading.Lock()


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def lending() -> Iterator[Callable[[Future[Any]], Any]]:
    """Yield a function that waits for a future. The main thread serves others while it waits."""
    if not is_main_thread():
        yield Future.result
        return
    inbox: SimpleQueue[MainThreadWork] = SimpleQueue()

    def wait(future: "Future[Any]") -> Any:
        future.add_done_callback(lambda _: inbox.put(lambda: None))
        while not future.done():
            inbox.get()()
        return future.result()

    _inboxes.append(inbox)
    try:
        yield wait
    finally:
        with _lock:
            _inboxes.remove(inbox)
        while not inbox.empty():
            inbox.get()()


def main_thread_caller() -> Callable[[Callable[[], T]], T]:
    """A function with which a worker of the running loop calls something on the main thread.

    If the main thread neither runs this loop nor is lent, the worker makes the call itself.
    """
    loop = asyncio.get_running_loop() if is_main_thread() else None

    def call(function: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def job() -> None:
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)

        with _lock:
            if is_lent := bool(_inboxes):
                _inboxes[-1].put(job)
        if not is_lent:
            if loop is None:
                return function()
            loop.call_soon_threadsafe(job)
        return outcome.result()

    return call
