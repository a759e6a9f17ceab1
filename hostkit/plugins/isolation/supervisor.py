"""Standing in for an isolated plugin in the host, and keeping its process running."""

import asyncio
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from hostkit.errors import ErrorKind, ExtensionError, Level, ToolError, describe
from hostkit.lifecycle.extension import State
from hostkit.plugins.isolation.launcher import Launcher
from hostkit.plugins.isolation.process import PluginProcess, ProcessLost
from hostkit.plugins.isolation.stand_ins import RemoteCall, StandIns
from hostkit.plugins.link import ScopeLink
from hostkit.plugins.registration import Registration, as_json
from hostkit.runtime.deadlines import GRACE_SECONDS, TICK_SECONDS
from hostkit.runtime.processes import REST_SECONDS, BackOff
from hostkit.runtime.resources import Undo
from hostkit.tools.walk import Json

# The least pause before a plugin that other calls depend on is restarted unasked.
UNASKED_RESTART_SECONDS = 0.5


class Supervisor:
    """One activation of an isolated plugin, which goes on when a process is replaced."""

    def __init__(self, link: ScopeLink, launcher: Launcher, *, required: bool) -> None:
        self._link = link
        self._scope = link.scope
        self._launcher = launcher
        self._required = required
        self._process: PluginProcess | None = None
        self._is_up = False
        self._fault = ""
        self._back_off = BackOff()
        self._restart: asyncio.Task[None] | None = None
        self._hooks: Json = {}
        self._offered: dict[int, Undo] = {}
        # What an activation has registered so far. It is offered all at once, at the end.
        self._collected: dict[int, Json] = {}
        self._calls = StandIns(link, self._run, self._wake, lambda: self._is_up)
        # The answers to calls that are past their deadlines, and have a moment left to stop.
        self._overdue: set[asyncio.Future[Any]] = set()

    async def activate(self, process: PluginProcess) -> None:
        self._scope.defer(self._close)
        self._hooks = await self._activate(process)
        methods = {name: self._calls.hook(name, options) for name, options in self._hooks.items()}
        self._scope.register_hooks(SimpleNamespace(**methods))
        self._offer_collected()

    # The process's life.

    async def _activate(self, process: PluginProcess) -> Json:
        link, self._process, self._collected = self._link, process, {}
        process.on_loss = partial(self._lost, process)
        process.peer.methods = {
            "register": self._register,
            "withdraw": self._withdraw,
            "add_secret": link.add_secret,
            "variables": link.variables,
            "class_defaults": lambda found: link.note_settings_class(lambda: found),
            "log": lambda level, text, extra: link.log.log(level, "%s", text, extra=extra),
            "report": lambda level, text: self._scope.report(Level(level), text, loud=True),
            **self._calls.methods,
        }
        given = {
            "name": link.name,
            "settings": as_json(link.settings),
            "bases": link.bases,
            "hook_names": list(link.hook_names),
            "data_dir": str(link.data_dir),
            "log_level": link.log.getEffectiveLevel(),
            # Less than the host allows the whole, so that a step that hangs is reported.
            "destroy_timeout": link.config.settings.timeouts.destroy * 0.8,
        }
        hooks: Json = await process.peer.request("activate", given)
        return hooks

    def _offer_collected(self) -> None:
        while self._offered:
            self._offered.popitem()[1]()
        for id, data in self._collected.items():
            self._offer(id, data)
        self._is_up, self._scope.wake = True, None
        if self._process and self._process.end_reason:
            self._lost(self._process)

    def _lost(self, process: PluginProcess) -> None:
        if process is self._process and self._is_up and not self._scope.closed:
            self._went_down(process.end_reason)

    def _went_down(self, fault: str) -> None:
        self._is_up, self._fault, self._scope.wake = False, fault, self._wake
        self._back_off.failed()
        self._scope.set_state(State.FAILED, self._with_next_step(fault))
        if self._hooks or self._required:
            self._scope.spawn(self._restart_unasked())

    def _with_next_step(self, fault: str) -> str:
        when = "shortly" if self._hooks or self._required else "on the next call"
        return f"{fault} {self._back_off.resting or f'It restarts {when}.'}"

    async def _restart_unasked(self) -> None:
        await asyncio.sleep(REST_SECONDS if self._back_off.resting else UNASKED_RESTART_SECONDS)
        with suppress(ToolError):
            await self._wake()

    async def _wake(self) -> None:
        """Return once the process is up. Raises `ToolError` if it cannot be."""
        if self._overdue:  # A call sent now would be lost if they get the process killed.
            await asyncio.wait(self._overdue)
        if not self._is_up and not self._back_off.resting and not self._scope.closed:
            if self._restart is None or self._restart.done():
                self._restart = self._scope.spawn(self._replace_process())
            await asyncio.wait([self._restart])
        if not self._is_up:
            raise self._unavailable(self._fault)
        if not self._overdue:
            self._scope.wake = None

    async def _replace_process(self) -> None:
        self._scope.set_state(State.STARTING, "its process is restarting")
        try:
            if self._process:
                await self._process.end()
            await asyncio.sleep(self._back_off.pause)
            process = await self._launcher.acquire(self._link.config)
            activation = partial(self._activate, process)
            if await self._scope.deadlines.run(activation, self._launcher.timeout) != self._hooks:
                raise ExtensionError("its hooks have changed, so it must be reloaded.")
            self._scope.set_state(State.ACTIVE)
            self._offer_collected()
        except Exception as error:
            if self._process:
                self._process.abandon()
            self._went_down(f"it did not restart: {describe(error).rstrip('.')}.")

    async def _close(self) -> None:
        if (process := self._process) is None:
            return
        try:
            if process.is_usable:
                answer = process.peer.request("close", self._launcher.may_roll_back)
                # Code that did not stop when it was asked to may keep it from ever answering.
                is_stuck = self._overdue or not self._is_up
                try:
                    await asyncio.wait([answer], timeout=2 * GRACE_SECONDS if is_stuck else None)
                finally:
                    if answer.cancel():
                        process.kill_for("it did not stop")
                if not answer.cancelled() and (problems := answer.result()):
                    raise ExtensionError("; ".join(problems))
        finally:
            await self._launcher.release(process)

    def _unavailable(self, fault: str) -> ToolError:
        text = f'plugin "{self._link.name}" is down: {self._with_next_step(fault)}'
        return ToolError(text, ErrorKind.UNAVAILABLE)

    # What the host asks of the plugin.

    async def _run(self, call: RemoteCall, kind: str, name: str, given: Json) -> Any:
        if not (process := self._process) or not self._is_up:
            raise self._unavailable(self._fault)
        answer = process.peer.request("run", call.id, kind, name, given)
        try:
            value = await asyncio.shield(answer)
        except ProcessLost as loss:
            raise self._unavailable(str(loss)) from None
        except asyncio.CancelledError:
            process.peer.notify("cancel", call.id)
            self._await_stop(process, answer, name, call.seconds_left)
            raise
        self._back_off.reset()
        return value

    def _await_stop(
        self, process: PluginProcess, answer: asyncio.Future[Any], name: str, seconds_left: float
    ) -> None:
        """Kill the process if a cancelled call is still running shortly after its deadline."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def overdue() -> None:
            nonlocal timer
            self._overdue.add(answer)
            self._scope.wake = self._wake
            timer = loop.call_later(GRACE_SECONDS, kill)

        def kill() -> None:
            if not answer.done():
                process.kill_for(f"{name} ran past its deadline and would not stop")

        def stopped(_: object) -> None:
            timer.cancel()
            self._overdue.discard(answer)
            answer.exception()  # Otherwise asyncio would log that nobody retrieved it.

        # The pipeline's clock started a moment before this one.
        if seconds_left > TICK_SECONDS:
            timer = loop.call_later(seconds_left, overdue)
        else:
            overdue()
        answer.add_done_callback(stopped)

    # What the plugin asks of the host.

    def _register(self, id: int, data: Json) -> None:
        if self._is_up:
            self._offer(id, data)
        else:
            self._collected[id] = data

    def _offer(self, id: int, data: Json) -> None:
        registration = Registration.from_json(data, self._calls.handler, self._calls.expander)
        self._offered[id] = self._link.register(registration)

    def _withdraw(self, id: int) -> None:
        if not self._is_up:
            self._collected.pop(id, None)
        elif undo := self._offered.pop(id, None):
            undo()
