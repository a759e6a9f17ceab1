"""The life of one extension, from its start to the end of its clean-up."""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from typing import TYPE_CHECKING

from hostkit.catalog.catalog import Undo
from hostkit.errors import Diagnostic, ExtensionError, Level, describe
from hostkit.lifecycle.extension import Extension, Prepared, State, Status
from hostkit.lifecycle.scope import Cleanup, Scope
from hostkit.runtime.deadlines import Deadline, Expired
from hostkit.text import clip, visible

if TYPE_CHECKING:
    from hostkit.lifecycle.lifecycle import Lifecycle

MAX_DIAGNOSTICS = 50_000
MAX_MESSAGE = 4_000

_log = logging.getLogger("hostkit")


class Record:
    """An extension, its status, and the task that owns it while it runs.

    One task both activates and cleans up, since some context managers, anyio's among them, must
    be left by the task that entered them.
    """

    def __init__(
        self, lifecycle: "Lifecycle", extension: Extension, position: int, parent: "Record | None"
    ) -> None:
        self._lifecycle = lifecycle
        self.extension = extension
        self.id = extension.id
        self.position = position
        self.parent = parent
        self.status = Status(State.STOPPED)
        self.diagnostics: deque[Diagnostic] = deque(maxlen=MAX_DIAGNOSTICS)
        self.prepared: Prepared | None = None
        self.scope: Scope | None = None
        self.task: asyncio.Task[None] | None = None
        # Set once a start has succeeded, or has failed and been cleaned up.
        self.settled = asyncio.Event()
        self.settled.set()
        self.activated_at = 0
        # It is down only because of another extension, and comes back when that changes.
        self.blocked = False
        self.interrupt: KeyboardInterrupt | None = None
        self._children: set[asyncio.Task[None]] = set()
        self._stop = asyncio.Event()
        self._stop_status = self.status
        self._spare: object = None
        self._activating = False
        self._state_is_its_own = False
        self._since = time.perf_counter()

    @property
    def serving(self) -> bool:
        return self.scope is not None and self.scope.serving

    @property
    def missed(self) -> bool:
        """Whether it is required, and is down."""
        return self.extension.required and (not self.serving or self.status.state is State.FAILED)

    @property
    def requires(self) -> tuple[str, ...]:
        return self.prepared.requires if self.prepared else ()

    def start(self, prepared: Prepared | None, before: Callable[[], Awaitable[None]]) -> None:
        """Begin to activate, once prepared and once `before` has returned."""
        self.prepared, self.blocked = prepared, False
        self.diagnostics.clear()
        self.settled.clear()
        self._stop.clear()
        self.set_state(State.STARTING)
        self.task = asyncio.create_task(self._live(before), name=f"hostkit {self.id}")

    def stop(self, status: Status, spare: object = None) -> None:
        """Begin to close. `task` ends when that is done."""
        if self.task is None:
            self.set_state(status.state, status.reason)
        elif not self._stop.is_set():
            self._stop_status, self._spare = status, spare
            self._stop.set()
            self._serve(False)
            if self._activating:
                self.task.cancel()

    def set_state(self, state: State, reason: str = "") -> None:
        self._state_is_its_own = True
        now, seconds = time.perf_counter(), self.status.seconds
        if self.status.state is State.STARTING and state is not State.STARTING:
            seconds = now - self._since
        elif state is State.STARTING is not self.status.state:
            self._since = now
        status = Status(state, self._tidy(reason), seconds)
        if status != self.status:
            self.status = status
            if state is State.FAILED:
                _log.warning("%s is not active: %s", self.extension.label, status.reason)
            self._lifecycle.status_changed(self)

    def report(self, level: Level | str, message: str) -> None:
        found = Diagnostic(self.id, Level(level), self._tidy(message))
        if not self.diagnostics or self.diagnostics[-1] != found:
            self.diagnostics.append(found)
        loud = found.level is Level.ERROR
        _log.log(logging.WARNING if loud else logging.INFO, "[%s] %s", self.id, found.message)

    def adopt(self, extension: Extension) -> Undo:
        child = self._lifecycle.adopt(extension, self)

        def release() -> None:
            self._lifecycle.release(child, self._spare)
            if child.task:
                self._children.add(child.task)
                child.task.add_done_callback(self._children.discard)

        return release

    def add_hooks(self, plugin: object) -> Undo:
        return self._lifecycle.hooks.add(self.id, plugin, self.position)

    def explain(self, error: Exception) -> str:
        """The reason to give for an error, whose traceback goes to the debug log."""
        if _log.isEnabledFor(logging.DEBUG):
            trace = "".join(traceback.format_exception(error))
            _log.debug("[%s] %s", self.id, self._lifecycle.config.secrets.mask(trace))
        return describe(error)

    async def _live(self, before: Callable[[], Awaitable[None]]) -> None:
        self.scope = scope = Scope(self, self._lifecycle.catalog)
        ending = None
        try:
            if not self._stop.is_set():
                await self._activate(scope, before)
                await self._stop.wait()
        except Exception as error:
            ending = Status(State.FAILED, self.explain(error))
        except KeyboardInterrupt as interrupt:
            # Raised from here it would tear the event loop down; the lifecycle's caller gets it.
            self.interrupt, ending = interrupt, Status(State.STOPPED, "it was interrupted")
        except asyncio.CancelledError:
            _uncancel()
            if not self._stop.is_set():
                ending = Status(State.FAILED, "its task was cancelled")
        self._stop.set()
        try:
            await self._close(scope)
        finally:
            ending = ending or self._stop_status
            self.scope = self.task = self._spare = None
            self.set_state(ending.state, ending.reason)
            self.settled.set()

    async def _activate(self, scope: Scope, before: Callable[[], Awaitable[None]]) -> None:
        self._activating = True
        try:
            self.prepared = self.prepared or await self._lifecycle.prepare(self.extension)
            await before()
            self._state_is_its_own = False
            timeout = self.prepared.timeout or inf
            try:
                with Deadline(self._lifecycle.deadlines, timeout):
                    await self.prepared.activate(scope)
            except Expired:
                raise ExtensionError(
                    f"activate timed out after {timeout:g} s. Move slow work to api.spawn, "
                    "or raise its activate_timeout."
                ) from None
        finally:
            self._activating = False
        self.activated_at = self._lifecycle.tick()
        self._serve(not self._stop.is_set())
        if not self._state_is_its_own:
            self.set_state(State.ACTIVE)
        self.settled.set()

    async def _close(self, scope: Scope) -> None:
        self._serve(False)
        drain = self._lifecycle.config.settings.timeouts.drain
        await self._clean(lambda: self._lifecycle.deadlines.drain([scope], drain, self._spare), inf)
        await scope.close(self._clean, self._spare)
        if self._children:
            await asyncio.wait(self._children)

    async def _clean(self, cleanup: Cleanup, seconds: float | None = None) -> None:
        """Run one step of clean-up. Whatever it does, the next one runs too."""
        timeout = seconds or self._lifecycle.config.settings.timeouts.destroy
        try:
            await self._lifecycle.deadlines.run(cleanup, timeout)
        except Exception as error:
            message = f"clean-up failed: {self.explain(error)}"
            self.report(Level.ERROR, message)
            self._stop_status = Status(self._stop_status.state, message)
        except KeyboardInterrupt as interrupt:
            self.interrupt = interrupt
        except asyncio.CancelledError:
            _uncancel()

    def _serve(self, serving: bool) -> None:
        if self.scope and self.scope.serving != serving:
            self.scope.serving = serving
            self._lifecycle.catalog.changed()

    def _tidy(self, text: str) -> str:
        return clip(visible(self._lifecycle.config.secrets.mask(text)), MAX_MESSAGE)


def _uncancel() -> None:
    if task := asyncio.current_task():
        task.uncancel()
