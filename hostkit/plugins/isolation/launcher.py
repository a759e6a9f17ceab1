"""Starting processes for an isolated plugin, each with the plugin imported."""

import asyncio
import inspect
import sys
from functools import partial
from pathlib import Path
from typing import Any, cast

from hostkit.config.config import Config
from hostkit.config.settings import PluginSettings
from hostkit.errors import ExtensionError
from hostkit.plugins.code import import_within
from hostkit.plugins.definition import Declaration
from hostkit.plugins.isolation import values
from hostkit.plugins.isolation.process import PluginProcess, ProcessLost
from hostkit.plugins.plugin import Plugin
from hostkit.tools.walk import Json

# How long the process that read the declaration waits to be used for the activation.
UNUSED_SECONDS = 1


class _UnusedProcess:
    """The process that read the declaration. It ends soon, and with the task that prepared it."""

    def __init__(self, process: PluginProcess, config: Config) -> None:
        self.config = config
        self._process = process
        self._timer = asyncio.get_running_loop().call_later(UNUSED_SECONDS, self._kill)
        self._task = cast(asyncio.Task[Any], asyncio.current_task())
        self._task.add_done_callback(self._kill)

    def take(self) -> PluginProcess:
        self._timer.cancel()
        self._task.remove_done_callback(self._kill)
        return self._process

    def _kill(self, _: object = None) -> None:
        # There is no activation to clean up, and the host may be about to close.
        self.take().kill_for("it was not needed")
        self._process.end_soon()


class Launcher:
    """`python` is the interpreter of another environment, in which `group` names the plugin."""

    def __init__(
        self,
        id: str,
        plugin: Plugin,
        table: PluginSettings,
        python: Path | None,
        group: str,
        *,
        fresh: bool,
    ) -> None:
        self._id = id
        self._plugin = plugin
        self._table = table
        self._python = python
        self._group = group
        self._fresh = fresh
        self._unused: _UnusedProcess | None = None
        self._declaration: Declaration | None = None
        # The plugin's source files, and when the latest process began to import them.
        self.files: list[str] = []
        self.started_at = 0

    async def declaration(self, config: Config, timeout: float) -> Declaration:
        """What the plugin declares, which only a process that has imported it can say."""
        if self._declaration is None:
            process, self._declaration = await self._launch(config, timeout)
            self._unused = _UnusedProcess(process, config)
        return self._declaration

    async def start(self, config: Config, timeout: float) -> PluginProcess:
        if self._unused and self._unused.config is config:
            process, self._unused = self._unused.take(), None
            if process.is_usable:
                return process
        return (await self._launch(config, timeout))[0]

    async def discard_unused(self) -> None:
        if unused := self._unused:
            self._unused = None
            await unused.take().end()

    async def _launch(self, config: Config, timeout: float) -> tuple[PluginProcess, Declaration]:
        request = self._request()
        request["fresh"] = self._fresh and self._declaration is None
        process = PluginProcess(self._id, self._python, self._table.memory_limit_mb, config.secrets)
        try:
            what = request.get("what", self._plugin.name)
            answer = await import_within(timeout, what, partial(process.load, request))
        except BaseException as error:
            process.kill_for("it did not start")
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
    if module is None or module.__name__ == "__main__" or not _is_in(module, definition):
        raise values.cannot_be_isolated(
            "is neither a module nor a class at the top of one that can be imported"
        )
    file = getattr(module, "__file__", None)
    return {"module": module.__name__, "attribute": definition.__name__, "file": file}


def _is_in(module: Any, cls: type) -> bool:
    return getattr(module, cls.__name__, None) is cls
