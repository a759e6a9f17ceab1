"""Registrations, context managers and tasks that end together, newest first."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any, TypeVar, cast

from hostkit.errors import ExtensionError, Level, describe
from hostkit.runtime.deadlines import contained
from hostkit.runtime.loops import result_of, submit

T = TypeVar("T")
Undo = Callable[[], None]
Cleanup = Callable[[], object]

HANDOVER_SECONDS = 30


class Resources:
    """What one activation holds. Make it on the event loop, and use it from any thread."""

    def __init__(self, label: str, report: Callable[[Level, str], None]) -> None:
        self._label = label
        self._report = report
        self._cleanups: dict[object, Cleanup] = {}
        self._requester: object = None
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        # What ended the activation, which its context managers are told.
        self.failure: BaseException | None = None
        self.closed = False

    def own(self, register: Callable[[], Undo]) -> Undo:
        """Make a registration, and return an undo that works once and at the latest on closing."""
        key = object()

        def do() -> None:
            self._check_open()
            self._cleanups[key] = register()

        def undo() -> None:
            if cleanup := self._cleanups.pop(key, None):
                cleanup()

        self._on_loop(do)
        return lambda: self._on_loop(undo)

    def defer(self, callback: Cleanup) -> None:
        """Call a sync or async function on closing."""
        if not callable(callback):
            raise ExtensionError("a clean-up must be a function. Pass it without calling it.")
        self.own(lambda: cast(Undo, callback))

    async def enter(self, manager: AbstractAsyncContextManager[T] | AbstractContextManager[T]) -> T:
        """Enter a sync or async context manager, and leave it on closing."""
        self._check_open()
        if not isinstance(manager, AbstractAsyncContextManager):
            value = manager.__enter__()
            self.defer(lambda: manager.__exit__(*self.exit_arguments()))
            return value
        value = await manager.__aenter__()
        if self.closed:
            await manager.__aexit__(*self.exit_arguments())
        self.defer(lambda: manager.__aexit__(*self.exit_arguments()))
        return value

    def exit_arguments(self) -> tuple[Any, Any, Any]:
        """For a context manager's `__exit__`, so that a failed activation is rolled back."""
        error = self.failure
        return (None, None, None) if error is None else (type(error), error, error.__traceback__)

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a task that is cancelled on closing. Its failure is reported."""
        if not asyncio.iscoroutine(coroutine):
            raise ExtensionError("spawn takes a coroutine: api.spawn(poll()).")
        return self._on_loop(partial(self._spawn, coroutine))

    async def close(self, run: Callable[[Cleanup], Awaitable[None]], requester: object) -> None:
        """Undo everything, newest first. The task that asked for this is not waited for."""
        self.closed = True
        self._requester = requester
        while self._cleanups:
            await run(self._cleanups.popitem()[1])

    def _on_loop(self, function: Callable[[], T]) -> T:
        """Call on the event loop, and wait for that: a plugin's sync code runs in other threads."""
        if threading.get_ident() == self._loop_thread or self._loop.is_closed():
            return function()
        result: T = result_of(submit(self._loop, function), HANDOVER_SECONDS)
        return result

    def _spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        if self.closed:
            coroutine.close()
        self._check_open()
        task = asyncio.create_task(
            self._in_background(coroutine), name=f"hostkit task of {self._label}"
        )
        self._cleanups[task] = partial(self._end, task)

        def forget(_: object) -> None:
            coroutine.close()  # A task that is cancelled before it starts never reaches it.
            self._cleanups.pop(task, None)
            if not task.cancelled() and (error := task.exception()):
                self._report(Level.ERROR, f"a background task failed: {describe(error)}")

        task.add_done_callback(forget)
        return task

    async def _in_background(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            return await self._watch(coroutine)
        except SystemExit as error:  # asyncio would let it end the event loop.
            raise contained(error) from error

    def _watch(self, coroutine: Coroutine[Any, Any, T]) -> Awaitable[T]:
        """A subclass may time a background task here."""
        return coroutine

    async def _end(self, task: asyncio.Task[Any]) -> None:
        task.cancel()
        if task is not self._requester:
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()

    def _check_open(self) -> None:
        if self.closed:
            raise ExtensionError(
                f"{self._label} is no longer active, so it cannot register anything."
            )
