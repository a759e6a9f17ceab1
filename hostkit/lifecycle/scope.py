"""Everything that one extension has registered, and the undoing of it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any, Protocol, TypeVar, cast

from hostkit.catalog import names
from hostkit.catalog.catalog import Catalog, Undo
from hostkit.errors import ExtensionError, Level, describe
from hostkit.lifecycle.extension import Extension, State
from hostkit.runtime.deadlines import contained
from hostkit.tools.functions import ToolLike, as_tool
from hostkit.tools.skill import Skill

T = TypeVar("T")
Cleanup = Callable[[], object]

HANDOVER_SECONDS = 30


class Keeper(Protocol):
    """What a scope needs from the record of its extension."""

    extension: Extension

    def set_state(self, state: State, reason: str = "") -> None: ...
    def report(self, level: Level | str, message: str) -> None: ...
    def adopt(self, extension: Extension) -> Undo: ...
    def add_hooks(self, plugin: object) -> Undo: ...


class Scope:
    """One activation of an extension. What it registers is undone in reverse when it closes."""

    def __init__(self, keeper: Keeper, catalog: Catalog) -> None:
        self._keeper = keeper
        self._catalog = catalog
        self._cleanups: dict[object, Cleanup] = {}
        self._spare: object = None
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self.id = keeper.extension.id
        self.origin = keeper.extension.origin
        self.rank = (int(self.origin), self.id)
        self.namespace = tuple(self.id.split(":", 1))
        self.closed = False
        # From the end of activation to the start of closing. Only then is anything offered.
        self.serving = False
        # While set, a call into this namespace awaits it first, and then looks its tool up.
        self.wake: Callable[[], Awaitable[None]] | None = None
        self.handle: Any = None
        self.set_state = keeper.set_state
        self.report = keeper.report

    @property
    def prefix(self) -> str:
        return names.prefix(self.namespace)

    def register_tools(self, tools: Iterable[ToolLike]) -> Undo:
        """Register all of the tools, or none."""
        return self.own(lambda: self._catalog.add_tools(self, map(as_tool, tools)))

    def register_skills(self, skills: Iterable[Skill]) -> Undo:
        return self.own(lambda: self._catalog.add_skills(self, skills))

    def register_instructions(self, text: str) -> Undo:
        return self.own(lambda: self._catalog.add_instructions(self, text))

    def register_hooks(self, plugin: object) -> Undo:
        return self.own(lambda: self._keeper.add_hooks(plugin))

    def adopt(self, extension: Extension) -> Undo:
        """Start a child, which has its own status, fails alone and ends with this scope."""
        return self.own(lambda: self._keeper.adopt(extension))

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
            self.defer(partial(manager.__exit__, None, None, None))
            return value
        value = await manager.__aenter__()
        if self.closed:
            await manager.__aexit__(None, None, None)
        self.defer(partial(manager.__aexit__, None, None, None))
        return value

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a task that is cancelled on closing. Its failure is reported."""
        if not asyncio.iscoroutine(coroutine):
            raise ExtensionError("spawn takes a coroutine: api.spawn(poll()).")
        return self._on_loop(partial(self._spawn, coroutine))

    async def close(self, run: Callable[[Cleanup], Awaitable[None]], spare: object) -> None:
        """Undo everything, newest first. `spare` is the task that asked, and is not waited for."""
        self.closed = True
        self._spare = spare
        while self._cleanups:
            await run(self._cleanups.popitem()[1])

    def _on_loop(self, function: Callable[[], T]) -> T:
        """Call on the event loop, and wait for that: a plugin's sync tools run in other threads."""
        if threading.get_ident() == self._thread or self._loop.is_closed():
            return function()
        outcome: Future[T] = Future()

        def call() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function())
                except Exception as error:
                    outcome.set_exception(error)

        self._loop.call_soon_threadsafe(call)
        if not wait([outcome], HANDOVER_SECONDS).done and outcome.cancel():
            raise ExtensionError(
                f"the event loop did not answer within {HANDOVER_SECONDS} s. "
                "Is it waiting for this thread?"
            )
        return outcome.result()

    def _spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        if self.closed:
            coroutine.close()
        self._check_open()
        task = asyncio.create_task(_contain(coroutine), name=f"hostkit {self.id} task")
        self._cleanups[task] = partial(self._end, task)

        def forget(_: object) -> None:
            coroutine.close()  # A task that is cancelled before it starts never reaches it.
            self._cleanups.pop(task, None)
            if not task.cancelled() and (error := task.exception()):
                self.report(Level.ERROR, f"a background task failed: {describe(error)}")

        task.add_done_callback(forget)
        return task

    async def _end(self, task: asyncio.Task[Any]) -> None:
        task.cancel()
        if task is not self._spare:
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()

    def _check_open(self) -> None:
        if self.closed:
            label = self._keeper.extension.label
            raise ExtensionError(f"{label} is no longer active, so it cannot register anything.")


async def _contain(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        return await coroutine
    except SystemExit as error:  # asyncio would let it end the event loop.
        raise contained(error) from error
