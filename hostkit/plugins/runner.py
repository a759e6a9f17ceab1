"""Running a plugin's own code, on the event loop or, for a blocking plugin, on its thread."""

import inspect
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from types import FunctionType
from typing import Any
from weakref import WeakSet

from hostkit.errors import ExtensionError
from hostkit.runtime.resources import Resources
from hostkit.runtime.threads import Lane


class Runner:
    """Where one activation's `activate` and clean-ups run. Make it on the event loop."""

    def __init__(self, resources: Resources, thread: Lane | None) -> None:
        self.resources = resources
        self._thread = thread
        self._loop_thread = threading.get_ident()
        self._in_plain_def = False
        # The functions behind the tools and commands that the plugin has registered.
        self.registered = WeakSet[FunctionType]()

    async def call(self, function: Callable[[], Any]) -> Any:
        """Call a function as far as its first `await`, if it has one."""
        if self._thread:
            return await self._thread.run(function, "its activate")
        self._in_plain_def = True
        try:
            return function()
        finally:
            self._in_plain_def = False

    def defer(self, callback: Callable[[], object]) -> None:
        if self._thread and callable(callback):
            callback = partial(_clean_up, self._thread, callback)
        self.resources.defer(callback)

    def enter(self, manager: Any) -> Any:
        """The manager's value if the caller is a plain `def`, and otherwise an awaitable of it."""
        if threading.get_ident() == self._loop_thread and not self._in_plain_def:
            return self.resources.enter(manager)
        if not isinstance(manager, AbstractContextManager):
            raise ExtensionError(
                f"a plain `def` cannot enter {type(manager).__name__}. "
                "For an async context manager, write `async def` and `await api.enter(...)`."
            )
        value = manager.__enter__()

        def leave() -> object:
            return manager.__exit__(*self.resources.exit_arguments())

        try:
            self.defer(leave)
        except ExtensionError:  # The plugin ended meanwhile.
            leave()
            raise
        return value


async def _clean_up(thread: Lane, callback: Callable[[], object]) -> None:
    if inspect.isawaitable(outcome := await thread.clean_up(callback)):
        await outcome
