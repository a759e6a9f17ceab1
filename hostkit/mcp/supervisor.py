"""Keeping one server connected: starting it when needed, and starting it again after a failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, TypeVar

from hostkit.errors import ErrorKind, Level, ToolError, describe
from hostkit.lifecycle.extension import State
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.content import PromptMessage
from hostkit.mcp.context import ServerSpec, import_sdk
from hostkit.mcp.faults import (
    BadAnswer,
    DroppedRequest,
    LoginNeeded,
    Outage,
    RateLimited,
    ServerFault,
    SessionExpired,
)
from hostkit.mcp.registrar import Registrar
from hostkit.runtime.deadlines import Deadline, Expired
from hostkit.runtime.processes import BackOff
from hostkit.runtime.threads import consult
from hostkit.tools.context import ToolContext

if TYPE_CHECKING:
    from hostkit.mcp.connection import Connection

# The pauses between tries of a server that is down at the start. The last one repeats.
RETRY_SECONDS = (1, 2, 4, 8, 15, 30)
# A command is tried only a few times, since each start can have effects, such as opening a window.
COMMAND_RETRIES = 3
# This many dropped requests in a row mark a connected server as failed.
MAX_DROPPED = 3
_RELIST_PAUSE_SECONDS = 0.1
_RELIST_WAIT_SECONDS = 1
_LINGER_SECONDS = 1
_STOPPED = "was stopped."

T = TypeVar("T")
# An attempt to connect. Its result is why it failed, or "".
Attempt = asyncio.Future[str]


class ServerSupervisor:
    """Holds a server's connection, and registers its tools before any call may use it."""

    def __init__(self, spec: ServerSpec, scope: Scope) -> None:
        self.spec = spec
        self.registrar = Registrar(spec, scope, self.request, self.get_prompt)
        # Why the server is failed, if it is.
        self.fault: ServerFault | None = None
        self._scope = scope
        self._connection: Connection | None = None
        self._has_connected = False
        self._attempt: Attempt | None = None
        self._holder: asyncio.Task[None] | None = None
        self._back_off = BackOff()
        self._dropped = 0
        self._relisted = asyncio.Event()
        self._relisted.set()
        scope.wake = self.wake

    def start(self, delay: float = 0) -> Attempt:
        """Begin to connect, and keep trying in the background while the server is down."""
        attempt = self._connect(delay)
        self._scope.spawn(self._retry_start(attempt))
        return attempt

    def set_idle(self) -> None:
        self._scope.set_state(State.IDLE, "It starts on the next call.")

    async def wake(self) -> None:
        """Connect, unless that has been done. Raises `ToolError`."""
        await self._connected()

    async def request(self, send: Callable[["Connection"], Awaitable[T]], during: str) -> T:
        """Send on the live connection, and once more only if it is known not to have run."""
        may_resend = True
        while True:
            connection = await self._connected()
            try:
                answer = await send(connection)
            except ToolError:
                raise
            except Exception as error:
                fault = connection.diagnose(error)
                if isinstance(fault, SessionExpired):
                    connection.link.loss.record(fault)
                    if may_resend:
                        may_resend = False
                        continue
                failure = self._request_failed(connection, fault, during)
                if isinstance(fault, BadAnswer) and connection.changed.is_set():
                    await self._await_relisting()
                raise failure from None
            self._answered(connection)
            if connection.changed.is_set() or not self._relisted.is_set():
                await self._await_relisting()
            return answer

    async def request_with_deadline(
        self, send: Callable[["Connection", ToolContext], Awaitable[T]], method: str
    ) -> T:
        """Make a request that is no tool call, and so gets no deadline from the pipeline."""
        await self.wake()
        config, elicit = self.spec.config, self.spec.elicit
        seconds = self.spec.settings.timeout or config.settings.timeouts.call
        deadline = Deadline(self._scope.deadlines, seconds)
        context = ToolContext(
            user=config.user,
            elicit=partial(consult, elicit) if elicit else None,
            clock_stopped=deadline.paused,
        )
        try:
            with deadline:
                return await self.request(lambda connection: send(connection, context), method)
        except Expired:
            cause = f"did not answer {method} within {seconds:g} s."
            raise self._error(cause, ErrorKind.TIMEOUT) from None

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> list[PromptMessage]:
        return await self.request_with_deadline(
            lambda connection, context: connection.get_prompt(name, arguments, context),
            "prompts/get",
        )

    async def reset(self) -> None:
        """Disconnect, and forget the listing and every failure, as after a change of login."""
        if holder := self._holder:
            holder.cancel()
            await asyncio.wait([holder])
        self._back_off.reset()
        self.fault = None
        self.set_idle()
        await self.registrar.forget()

    def _error(self, cause: str, kind: ErrorKind = ErrorKind.UNAVAILABLE) -> ToolError:
        return ToolError(f'mcp "{self.spec.name}" {cause}', kind)

    def _connect(self, delay: float = 0, *, in_background: bool = False) -> Attempt:
        """Begin an attempt, or join the one that is under way."""
        if self._attempt is None or self._attempt.done():
            attempt = asyncio.get_running_loop().create_future()
            holding = self._hold(attempt, self._holder, delay, in_background=in_background)
            self._holder = self._scope.spawn(holding)
            self._holder.add_done_callback(lambda _: _settle(attempt, _STOPPED))
            self._attempt = attempt
            if not in_background:
                self._scope.set_state(State.STARTING)
        return self._attempt

    async def _retry_start(self, first: Attempt) -> None:
        await asyncio.shield(first)
        forever = chain(RETRY_SECONDS, repeat(RETRY_SECONDS[-1]))
        for pause in forever if self.spec.settings.url else RETRY_SECONDS[:COMMAND_RETRIES]:
            if not self._is_down_since_start():
                return
            await asyncio.sleep(max(pause, (self.fault and self.fault.retry_after) or 0))
            if self._is_down_since_start():
                await asyncio.shield(self._connect(in_background=True))

    def _is_down_since_start(self) -> bool:
        return isinstance(self.fault, Outage) and not self._has_connected

    async def _connected(self) -> "Connection":
        while (connection := self._connection) is None or connection.link.loss:
            if connection:
                self._drop(connection)
            if self._scope.closed:
                raise self._error(_STOPPED)
            if self.fault and self._back_off.resting:
                raise self._error(self._explain_with_next_step(self.fault))
            if reason := await asyncio.shield(self._connect()):
                raise self._error(reason)
        return connection

    async def _hold(
        self,
        attempt: Attempt,
        previous: "asyncio.Task[None] | None",
        delay: float,
        *,
        in_background: bool,
    ) -> None:
        # The SDK's cancel scopes must exit in the task that entered them, so one task owns it all.
        if previous and not self.spec.settings.url:
            await asyncio.wait([previous])
        await asyncio.sleep(delay + self._back_off.pause)
        try:
            await import_sdk()
            from hostkit.mcp.connector import Connector

            async with Connector(self.spec).connect() as (connection, listing):
                await self.registrar.publish(listing)
                await self._serve(connection, attempt)
        except Exception as error:
            if not attempt.done():
                fault = error if isinstance(error, ServerFault) else ServerFault(describe(error))
                # Failed background tries must not add up to a crash loop, which refuses calls.
                _settle(attempt, self._went_down(fault, backs_off=not in_background))

    async def _serve(self, connection: "Connection", attempt: Attempt) -> None:
        self._connection, self.fault, self._scope.wake = connection, None, None
        self._has_connected = True
        self._scope.set_state(State.ACTIVE)
        _settle(attempt, "")
        followers = [
            asyncio.create_task(f) for f in (connection.listen(), self._relist(connection))
        ]
        try:
            await connection.link.loss.wait()
        except asyncio.CancelledError:
            if self._connection is connection:
                self._connection, self._scope.wake = None, self.wake
            raise
        finally:
            self._drop(connection)
            for follower in followers:
                follower.cancel()
            await asyncio.wait(followers)
        if isinstance(connection.link.loss.fault, SessionExpired):
            # Calls still in flight get to hear their own refusal, which lets them be sent again.
            await asyncio.sleep(_LINGER_SECONDS)

    async def _relist(self, connection: "Connection") -> None:
        """Fetch the listing again whenever it has changed or gone stale."""
        stale_in = connection.fresh_seconds
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(stale_in):
                    await connection.changed.wait()
                self._relisted.clear()
            connection.changed.clear()
            began = time.monotonic()
            try:
                async with asyncio.timeout(self.spec.settings.connect_timeout):
                    listing = await connection.listing()
                await self.registrar.publish(listing)
                # However short its lifetime, listing must not take up most of the time.
                fresh = connection.fresh_seconds
                stale_in = fresh and max(fresh, 5 * (time.monotonic() - began))
            except Exception as error:
                fault = connection.diagnose(error)
                if isinstance(fault, SessionExpired):
                    connection.link.loss.record(fault)
                    return
                cause = fault.explain(self.spec.config.secrets, "a new listing")
                self._scope.report(Level.WARNING, f"it {cause} Its earlier tools stay.")
                stale_in = stale_in and max(stale_in, min(stale_in * 2 + 1, RETRY_SECONDS[-1]))
            finally:
                self._relisted.set()
            await asyncio.sleep(_RELIST_PAUSE_SECONDS)

    async def _await_relisting(self) -> None:
        """Hold back a call that changed the tools until they show, so the next menu has them."""
        self._relisted.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELIST_WAIT_SECONDS):
                await self._relisted.wait()
        self._relisted.set()

    def _answered(self, connection: "Connection") -> None:
        if connection is self._connection:
            self._back_off.reset()
            self._dropped = 0
            if self.fault:
                self.fault = None
                self._scope.set_state(State.ACTIVE)

    def _request_failed(
        self, connection: "Connection", fault: ServerFault, during: str
    ) -> ToolError:
        cause = fault.explain(self.spec.config.secrets, during)
        if connection.link.loss:
            self._drop(connection)
            cause = self._explain_with_next_step(fault, during)
        elif isinstance(fault, BadAnswer | RateLimited):
            self._answered(connection)
        elif connection is self._connection:
            self._dropped += 1
            if self._dropped >= MAX_DROPPED or not isinstance(fault, DroppedRequest):
                self.fault = fault
                self._scope.set_state(State.FAILED, f"it {cause}")
        error = self._error(cause, fault.kind)
        error.retry_after = fault.retry_after
        return error

    def _drop(self, connection: "Connection") -> None:
        if connection is not self._connection:
            return
        self._connection, self._scope.wake = None, self.wake
        fault = connection.link.loss.fault
        if fault is None or isinstance(fault, SessionExpired):
            self._scope.set_state(State.IDLE, "It reconnects on the next call.")
        else:
            self._went_down(fault)

    def _went_down(self, fault: ServerFault, *, backs_off: bool = True) -> str:
        # A missing login needs no back-off: it may come at any moment, and asking is cheap.
        if backs_off and not isinstance(fault, LoginNeeded):
            self._back_off.failed()
        self.fault = fault
        reason = self._explain_with_next_step(fault)
        # A failure during activation is for the activation to report.
        if self._scope.serving:
            self._scope.set_state(State.FAILED, f"it {reason}")
        return reason

    def _explain_with_next_step(self, fault: ServerFault, during: str = "") -> str:
        cause = fault.explain(self.spec.config.secrets, during)
        if isinstance(fault, LoginNeeded):
            return cause
        verb = "reconnects" if self.spec.settings.url else "restarts"
        return f"{cause} {self._back_off.resting or f'It {verb} on the next call.'}"


def _settle(attempt: Attempt, reason: str) -> None:
    if not attempt.done():
        attempt.set_result(reason)
