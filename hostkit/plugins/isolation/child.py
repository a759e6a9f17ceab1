"""The program that an isolated plugin runs in. It imports as little of hostkit as it can."""

import asyncio
import gc
import inspect
import logging
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from hostkit.errors import Level, describe
from hostkit.plugins.activation import activate
from hostkit.plugins.definition import Definition, hook_methods
from hostkit.plugins.isolation import values
from hostkit.plugins.isolation.calls import ChildCalls
from hostkit.plugins.isolation.loading import load
from hostkit.plugins.isolation.peer import well_formed
from hostkit.plugins.isolation.pipes import HostPipes
from hostkit.plugins.log import PluginLog
from hostkit.plugins.registration import Registration, as_json
from hostkit.runtime.deadlines import Deadlines, contained
from hostkit.runtime.hook_arguments import unknown_argument
from hostkit.runtime.resources import Cleanup, Resources, Undo
from hostkit.runtime.template import fork_on_request
from hostkit.runtime.threads import Lane
from hostkit.tools.command import takes_conversation
from hostkit.tools.walk import Json


def main() -> None:
    fork_on_request()
    pipes = HostPipes()
    # With no event loop running yet, whatever a script can import loads.
    definition = load(pipes)
    asyncio.run(_serve(pipes, definition))


async def _serve(pipes: HostPipes, definition: Definition) -> None:
    """The plugin is activated once, or again if a reload to newer code has failed."""
    pipes.peer.methods = {"activate": lambda given: ChildLink(pipes, definition, given).activate()}
    pipes.listen()
    await asyncio.Event().wait()


class RemoteLog(PluginLog):
    """Sends each message to the host, which knows the secrets to mask."""

    def __init__(self, name: str, level: int, pipes: HostPipes) -> None:
        super().__init__(name)
        self.logger.setLevel(level or logging.DEBUG)
        self._pipes = pipes

    def emit(self, level: int, text: str, options: dict[str, Any]) -> None:
        if self._pipes.in_fork:
            sys.stderr.write(text + "\n")
        else:
            self._pipes.peer.notify("log", level, well_formed(text), as_json(options.get("extra")))


class ToPluginLog(logging.Handler):
    """Passes the warnings and errors of other loggers, such as a library's, to the plugin's log."""

    def __init__(self, log: PluginLog) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._log.log(record.levelno, "%s: %s", record.name, self.format(record))
        except Exception:
            self.handleError(record)


class ChildLink:
    """The `HostLink` of an isolated plugin, for one activation from its start to its end."""

    def __init__(self, pipes: HostPipes, definition: Definition, given: Json) -> None:
        self.name: str = given["name"]
        self.bases: dict[str, str] = given["bases"]
        self.hook_names: Collection[str] = given["hook_names"]
        self.data_dir = Path(given["data_dir"])
        self.settings = values.restore_defaults(given["settings"], definition.declaration.defaults)
        self.log: PluginLog = RemoteLog(self.name, given["log_level"], pipes)
        logging.lastResort = ToPluginLog(self.log)
        self.resources = Resources(f'plugin "{self.name}"', self._report)
        self._pipes = pipes
        self._peer = peer = pipes.peer
        self._calls = ChildCalls(peer)
        self._ids = count()
        self._hooks: dict[str, Json] = {}
        self._activated = asyncio.get_running_loop().create_future()
        self._life = asyncio.create_task(self._live(definition, given["destroy_timeout"]))
        peer.methods = {**peer.methods, **self._calls.methods, "close": self._close}

    async def activate(self) -> dict[str, Json]:
        """Wait for the activation, and answer with the plugin's hooks."""
        await self._activated
        return self._hooks

    def own_thread(self) -> Lane:
        self._calls.thread = thread = Lane(self.name)
        self.resources.defer(thread.close)
        return thread

    def register(self, registration: Registration) -> Undo:
        if registration.server and not isinstance(registration.server[1], Mapping):
            raise values.cannot_be_isolated("registers a server object")
        for command in registration.commands:
            if takes_conversation(command.expand):
                raise values.cannot_be_isolated(
                    f"has the command /{command.name}, which takes the conversation"
                )
        id = next(self._ids)
        # Until it is active the host only collects them, so there is no answer to wait for.
        send = self._pipes.ask if self._activated.done() else self._peer.notify

        def withdraw() -> None:
            if not self.resources.closed:
                self._pipes.ask("withdraw", id)
            forget()

        # The host may call a tool as soon as it has it.
        forget = self.resources.own(partial(self._calls.add, registration))
        try:
            send("register", id, registration.to_json())
        except BaseException:
            forget()
            raise
        return withdraw

    def register_hooks(self, plugin: object) -> None:
        self._hooks = hook_methods(plugin)
        for attribute, options in self._hooks.items():
            if (hook := options["name"]) not in values.HOOKS:
                raise values.cannot_be_isolated(f'has the hook "{hook}"')
            method, offered = getattr(plugin, attribute), values.HOOKS[hook][0]
            if error := unknown_argument(hook, method, offered):
                raise error
            self._calls.hooks[attribute] = hook, method, set(inspect.signature(method).parameters)

    def warn(self, message: str) -> None:
        self._report(Level.WARNING, message)

    def provide(self, name: str, value: object) -> Undo:
        raise values.cannot_be_isolated(f'provides the service "{name}"')

    def service(self, name: str) -> Any:
        raise values.cannot_be_isolated(f'needs the service "{name}"')

    def add_secret(self, value: str, lasting: bool) -> None:
        self._peer.notify("add_secret", well_formed(value), lasting)

    def variables(self, prefixes: list[str]) -> Mapping[str, str]:
        found: dict[str, str] = self._pipes.ask("variables", prefixes)
        return found

    def note_settings_class(self, read_defaults: Callable[[], Json]) -> None:
        # They are only for listings. A factory that fails may be one that the settings override.
        with suppress(Exception):
            self._peer.notify("class_defaults", as_json(read_defaults()))

    async def _live(self, definition: Definition, destroy_timeout: float) -> list[str]:
        """Activate, wait to be cancelled, and clean up. anyio needs one task to do all three."""
        try:
            await activate(definition, definition.target, self)
        except BaseException as error:
            self.resources.failure = error
            self._activated.set_exception(
                error if isinstance(error, Exception) else contained(error)
            )
        else:
            self._activated.set_result(None)
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        while (task := asyncio.current_task()) and task.cancelling():
            task.uncancel()
        problems = []

        async def clean(cleanup: Cleanup) -> None:
            try:
                await Deadlines().run(cleanup, destroy_timeout)
            except Exception as error:
                problems.append(well_formed(describe(error)))

        await self.resources.close(clean, None)
        return problems

    async def _close(self, is_kept: bool) -> list[str]:
        """Clean up, and answer with what went wrong. With `is_kept`, the process will live on."""
        if not self.resources.closed:
            self._life.cancel()
        problems = await self._life
        if is_kept:  # Its successor may need a lock or a port that the plugin's object holds.
            self._calls.hooks.clear()
            gc.collect()
        return problems

    def _report(self, level: Level, message: str) -> None:
        self._peer.notify("report", level, well_formed(message))
