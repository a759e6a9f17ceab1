"""What a running tool may know about its call, and do through it."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from hostkit.errors import ErrorKind, ToolError
from hostkit.runtime.loops import result_of, submit
from hostkit.tools.arguments import RawArguments
from hostkit.tools.elicitation import Answer, Elicitation, ask
from hostkit.tools.result import ToolResult

OnProgress = Callable[[float, float | None, str | None], Awaitable[None] | None]

_ENDED = "This call has ended, so its context can no longer be used."
_log = logging.getLogger("hostkit")


class ToolContext:
    """Annotate a parameter with this class to receive it. The model never sees that parameter."""

    def __init__(
        self,
        context: Any = None,
        on_progress: OnProgress | None = None,
        mask: Callable[[str], str] = str,
        *,
        user: str | None = None,
        source: str = "",
        call: Callable[[str, RawArguments], Awaitable[ToolResult]] | None = None,
        elicit: Callable[[Elicitation], Awaitable[Answer]] | None = None,
        clock_stopped: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.context = context
        self.user = user
        # Whether the call was given up. A sync tool cannot be stopped, so it should poll this.
        self.cancelled = False
        # Time inside `with ctx.clock_stopped():` does not count against the call's deadline.
        self.clock_stopped = clock_stopped
        self._on_progress = on_progress
        self._mask = mask
        self._source = source
        self._call = call
        self._elicit = elicit
        self._loop = asyncio.get_running_loop() if on_progress or call or elicit else None
        self._loop_thread = threading.get_ident()
        self._closed = False
        self._deliveries: list[asyncio.Task[None]] = []
        self._waits: set[Future[Any]] = set()

    @property
    def wants_progress(self) -> bool:
        """Whether anybody listens to `progress`."""
        return self._on_progress is not None

    @property
    def can_elicit(self) -> bool:
        """Whether there is anybody to `ask`."""
        return self._elicit is not None

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tell the caller how far the work is. Safe from any thread."""
        if self._loop and self._on_progress:
            # A thread that was abandoned at its deadline may outlive the loop.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._queue, progress, total, message)

    def call(self, name: str, arguments: RawArguments = None) -> Any:
        """Call another tool, as the same user, and get its `ToolResult`.

        A tool of the same plugin can be named without its prefix. Await this in an async tool. In
        a sync tool it blocks.
        """
        return self._from_any_thread(lambda: self._nested_call(name, arguments))

    def ask(self, message: str, schema: Mapping[str, Any] | None = None) -> Any:
        """Have the user fill in a form, and get a mapping; or None if there is no answer.

        Await this in an async tool. In a sync tool it blocks.
        """
        if not isinstance(schema, Mapping | None):
            raise TypeError('ctx.ask takes a JSON Schema, such as {"properties": {...}}')
        form = {"type": "object", "properties": {}, **(schema or {})}
        return self._from_any_thread(lambda: self._fill_in(message, form))

    async def elicit(self, question: Elicitation) -> Answer:
        """Pass a question to the caller's `elicit` callback, with the call's clock stopped."""
        if self._elicit is None or self._closed:
            return None
        with self.clock_stopped():
            return await self._elicit(question)

    async def flush(self) -> None:
        """Wait until the caller has heard every report of progress so far."""
        await asyncio.sleep(0)
        if self._deliveries:
            await self._deliveries[-1]

    def close(self, *, cancelled: bool = False) -> None:
        """End the call: drop the reports still to come, and wake threads that wait in it."""
        self._on_progress, self._closed, self.cancelled = None, True, cancelled
        for delivery in self._deliveries:
            delivery.cancel()
        for wait in list(self._waits):
            wait.cancel()

    def _from_any_thread(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        if self._loop is None or threading.get_ident() == self._loop_thread:
            return work()
        self._waits.add(future := submit(self._loop, work))
        if self._closed:  # It was closed before the future could be found there.
            future.cancel()
        try:
            return result_of(future)
        except CancelledError:
            raise ToolError(_ENDED, ErrorKind.UNAVAILABLE) from None
        finally:
            self._waits.discard(future)

    async def _nested_call(self, name: str, arguments: RawArguments) -> ToolResult:
        if self._call is None or self._closed:
            raise ToolError(_ENDED, ErrorKind.UNAVAILABLE)
        return await self._call(name, arguments)

    async def _fill_in(self, message: str, form: dict[str, Any]) -> dict[str, Any] | None:
        question = Elicitation(self._source, self._mask(message), form)
        reply = await ask(self.elicit, question)
        if reply["action"] != "accept":
            return None
        try:
            return question.accept(reply["content"])
        except ToolError as error:
            problem = str(error).rpartition(". ")[0]  # Without the advice to call again.
            raise ToolError(f"The user's answer does not fit the form. {problem}.") from None

    def _queue(self, progress: float, total: float | None, message: str | None) -> None:
        before = self._deliveries[-1] if self._deliveries else None
        delivery = asyncio.create_task(self._deliver(before, progress, total, message))
        self._deliveries.append(delivery)
        delivery.add_done_callback(self._deliveries.remove)

    async def _deliver(
        self,
        before: Awaitable[None] | None,
        progress: float,
        total: float | None,
        message: str | None,
    ) -> None:
        if before:
            await before
        try:
            if self._on_progress:
                outcome = self._on_progress(progress, total, message and self._mask(message))
                if inspect.isawaitable(outcome):
                    await outcome
        except Exception as error:
            _log.warning("on_progress raised %s", self._mask(repr(error)))
