"""Starting processes for an isolated plugin, each with the plugin imported."""

import asyncio
import inspect
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

from attrs import Factory, define

from hostkit.config.config import Config
from hostkit.errors import ExtensionError
from hostkit.plugins.code import import_within
from hostkit.plugins.definition import Declaration
from hostkit.plugins.isolation import values
from hostkit.plugins.isolation.process import PluginProcess, ProcessLost
from hostkit.plugins.plugin import Plugin
from hostkit.runtime.forks import ForkServer
from hostkit.tools.walk import Json

# How long the process that read the declaration waits to be used for the activation.
UNUSED_SECONDS = 1


@define(eq=False, kw_only=True)
class Launcher:
    """Starts the processes of one plugin.

    With `python`, the interpreter of another environment, the plugin is looked up there by its name
    in the entry-point `group`. With `fresh`, the first process ignores cached bytecode.
    """

    _id: str
    _plugin: Plugin
    _python: Path | None
    _group: str
    _memory_limit_mb: int | None
    timeout: float
    _forks: ForkServer
    _fresh: bool
    # The plugin's source files, and when the latest process began to import them.
    files: list[str] = Factory(list)
    started_at: int = 0
    _declaration: Declaration | None = None
    # A process that has imported the plugin, and is waiting to activate it.
    _waiting: PluginProcess | None = None
    # Whether a reload is under way, which could still fail.
    may_roll_back: bool = False

    async def declaration(self, config: Config) -> Declaration:
        """What the plugin declares, which only a process that has imported it can say."""
        if self._declaration is None:
            self._waiting, self._declaration = await self._launch(config)
            _abandon_unless_claimed(self._waiting)
        return self._declaration

    async def acquire(self, config: Config) -> PluginProcess:
        """A process that is ready to activate the plugin. Pass it to `release` afterwards."""
        if (process := self._waiting) and process.secrets is config.secrets:
            self._waiting, process.is_claimed = None, True
            if process.is_usable:
                return process
        return (await self._launch(config))[0]

    async def release(self, process: PluginProcess) -> None:
        """End a process, or keep it during a reload."""
        if self.may_roll_back and process.is_usable and self._waiting is None:
            self._waiting = process
        else:
            await process.end()

    @asynccontextmanager
    async def kept_for_rollback(self) -> AsyncIterator[None]:
        """Keep the process that is released in this block, since only it still has the old code."""
        self.may_roll_back, self._waiting = True, None
        try:
            yield
        finally:
            self.may_roll_back, process, self._waiting = False, self._waiting, None
            if process:
                await process.end()

    async def _launch(self, config: Config) -> tuple[PluginProcess, Declaration]:
        request: Json = self._request() | {"fresh": self._fresh and self._declaration is None}
        process = PluginProcess(
            self._id, self._python, self._memory_limit_mb, config.secrets, self._forks
        )
        try:
            what = request.get("what", self._plugin.name)
            answer = await import_within(self.timeout, what, partial(process.load, request))
        except BaseException as error:
            process.abandon()
            await process.end()
            if isinstance(error, ProcessLost):
                raise ExtensionError(str(error)) from None
            raise
        self.files, self.started_at = answer["files"], process.started_at
        return process, Declaration(**answer["declaration"])

    def _request(self) -> Json:
        plugin = self._plugin
        if self._python:
            return {"plugin": plugin.name, "group": self._group}
        if code := plugin.code:
            if code.distribution:
                code.distribution.check_hostkit()
            code.make_findable()
            return {"module": code.module, "attribute": code.attribute, "what": code.label}
        if plugin.definition is None:
            raise ExtensionError(plugin.why_missing)
        return _by_name(plugin.definition)


def _by_name(definition: Any) -> Json:
    """How another process can import a class that the host was given."""
    module = sys.modules.get(definition.__module__) if inspect.isclass(definition) else None
    is_at_top = module and getattr(module, definition.__name__, None) is definition
    if not is_at_top or definition.__module__ == "__main__":
        raise values.cannot_be_isolated(
            "is neither a module nor a class at the top of one that can be imported"
        )
    file = getattr(module, "__file__", None)
    return {"module": definition.__module__, "attribute": definition.__name__, "file": file}


def _abandon_unless_claimed(process: PluginProcess) -> None:
    """Kill the process unless an activation claims it soon, and before the present task ends."""
    task = cast(asyncio.Task[Any], asyncio.current_task())

    def stop_waiting(_: object = None) -> None:
        timer.cancel()
        task.remove_done_callback(stop_waiting)
        if not process.is_claimed:
            process.abandon()

    timer = asyncio.get_running_loop().call_later(UNUSED_SECONDS, stop_waiting)
    task.add_done_callback(stop_waiting)
