"""Keeping one server connected: starting it when needed, and starting it again, within reason."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from hostkit.config.servers import ServerSettings
from hostkit.errors import ErrorKind, Level, ToolError, describe
from hostkit.lifecycle.extension import State
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.context import ServerContext
from hostkit.mcp.faults import BadAnswer, LoginNeeded, ServerFault, SessionExpired
from hostkit.mcp.listing import Listing
from hostkit.runtime.processes import BackOff

if TYPE_CHECKING:
    from hostkit.mcp.connection import Connection

_RELIST_PAUSE_SECONDS = 0.1
_RELIST_WAIT_SECONDS = 1
_LINGER_SECONDS = 1
_STOPPED = "was stopped."

T = TypeVar("T")


class Supervisor:
    """Every listing that the server gives goes to `publish`, before any call relies on it."""

    publish: Callable[[Listing], Awaitable[None]]

    def __init__(
        self, name: str, settings: ServerSettings, scope: Scope, context: ServerContext
    ) -> None:
        self.name = name
        self.settings = settings
        self.context = context
        self.fault: ServerFault | None = None
        self._scope = scope
        self._connection: Connection | None = None
        self._attempt: asyncio.Future[str] | None = None
        self._holder: asyncio.Task[None] | None = None
        self._back_off = BackOff()
        self._relisted = asyncio.Event()
        self._relisted.set()
        scope.wake = self.wake

    def start(self, delay: float = 0) -> "asyncio.Future[str]":
        """Begin to connect, unless that is under way. The outcome is why it failed, or nothing."""
        if self._attempt is None or self._attempt.done():
            attempt = asyncio.get_running_loop().create_future()
            self._holder = self._scope.spawn(self._hold(attempt, self._holder, delay))
            self._holder.add_done_callback(lambda _: _settle(attempt, _STOPPED))
            self._attempt = attempt
            self._scope.set_state(State.STARTING)
        return self._attempt

    async def wake(self) -> None:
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
                    connection.link.loss.tell(fault)
                    if may_resend:
                        may_resend = False
                        continue
                raise self._failed_request(connection, fault, during) from None
            self._answered(connection)
            if connection.changed.is_set() or not self._relisted.is_set():
                await self._await_relisting()
            return answer

    def error(self, told: str, kind: ErrorKind = ErrorKind.UNAVAILABLE) -> ToolError:
        return ToolError(f'mcp "{self.name}" {told}', kind)

    async def reset(self) -> None:
        """Hang up and forgive every failure, as after a change of login."""
        if holder := self._holder:
            holder.cancel()
            await asyncio.wait([holder])
        self._back_off.reset()
        self.fault = None
        self._scope.set_state(State.IDLE, "It starts on the next call.")

    async def _connected(self) -> "Connection":
        while (connection := self._connection) is None or connection.link.loss:
            if connection:
                self._drop(connection)
            if self._scope.closed:
                raise self.error(_STOPPED)
            if self.fault and self._back_off.resting:
                raise self.error(self._with_outlook(self.fault))
            if reason := await asyncio.shield(self.start()):
                raise self.error(reason)
        return connection

    async def _hold(
        self, attempt: "asyncio.Future[str]", before: "asyncio.Task[None] | None", delay: float
    ) -> None:
        # The SDK's cancel scopes must exit in the task that entered them, so one task owns it all.
        if before and self.settings.command:
            await asyncio.wait([before])
        await asyncio.sleep(delay + self._back_off.pause)
        try:
            await self.context.import_sdk()
            from hostkit.mcp.connecting import Connector

            connector = Connector(
                self.name, self.settings, self.context.config, self.context.elicit
            )
            async with connector.connect() as (connection, listing):
                await self.publish(listing)
                await self._serve(connection, attempt)
        except Exception as error:
            if not attempt.done():
                fault = error if isinstance(error, ServerFault) else ServerFault(describe(error))
                _settle(attempt, self._went_down(fault))

    async def _serve(self, connection: "Connection", attempt: "asyncio.Future[str]") -> None:
        self._connection, self.fault, self._scope.wake = connection, None, None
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
        while True:
            await connection.changed.wait()
            connection.changed.clear()
            self._relisted.clear()
            try:
                async with asyncio.timeout(self.settings.connect_timeout):
                    listing = await connection.listing()
                await self.publish(listing)
            except Exception as error:
                fault = connection.diagnose(error)
                told = fault.told(self.context.config.secrets, "a new listing")
                self._scope.report(Level.WARNING, f"it {told} Its earlier tools stay.")
            finally:
                self._relisted.set()
            await asyncio.sleep(_RELIST_PAUSE_SECONDS)

    async def _await_relisting(self) -> None:
        """A call that changed the tools returns once they show, so the next menu has them."""
        self._relisted.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELIST_WAIT_SECONDS):
                await self._relisted.wait()
        self._relisted.set()

    def _answered(self, connection: "Connection") -> None:
        if connection is self._connection:
            self._back_off.reset()
            if self.fault:
                self.fault = None
                self._scope.set_state(State.ACTIVE)

    def _failed_request(
        self, connection: "Connection", fault: ServerFault, during: str
    ) -> ToolError:
        told = fault.told(self.context.config.secrets, during)
        if connection.link.loss:
            self._drop(connection)
            told = self._with_outlook(fault, during)
        elif isinstance(fault, BadAnswer):
            self._answered(connection)
        elif connection is self._connection:
            self.fault = fault
            self._scope.set_state(State.FAILED, f"it {told}")
        return self.error(told, fault.kind)

    def _drop(self, connection: "Connection") -> None:
        if connection is not self._connection:
            return
        self._connection, self._scope.wake = None, self.wake
        fault = connection.link.loss.fault
        if fault is None or isinstance(fault, SessionExpired):
            self._scope.set_state(State.IDLE, "It reconnects on the next call.")
        else:
            self._went_down(fault)

    def _went_down(self, fault: ServerFault) -> str:
        # A login elsewhere can cure this at any moment, and asking again starts no process.
        if not isinstance(fault, LoginNeeded):
            self._back_off.failed()
        self.fault = fault
        reason = self._with_outlook(fault)
        # A failure during activation is the activation's to report, since nothing will restart.
        if self._scope.serving or isinstance(fault, LoginNeeded):
            self._scope.set_state(State.FAILED, f"it {reason}")
        return reason

    def _with_outlook(self, fault: ServerFault, during: str = "") -> str:
        told = fault.told(self.context.config.secrets, during)
        if isinstance(fault, LoginNeeded):
            return told
        if resting := self._back_off.resting:
            return f"{told} {resting}"
        return (
            f"{told} It {'restarts' if self.settings.command else 'reconnects'} on the next call."
        )


def _settle(attempt: "asyncio.Future[str]", reason: str) -> None:
    if not attempt.done():
        attempt.set_result(reason)
