"""Activating a definition, which is the same in the host's process and in one of its own."""

import inspect
import re
from typing import Any

from hostkit.errors import ExtensionError, describe
from hostkit.plugins.api import HostLink, PluginApi
from hostkit.plugins.definition import Definition
from hostkit.plugins.omissions import omissions
from hostkit.plugins.runner import Runner
from hostkit.runtime.threads import Lane

_NEEDS_THE_LOOP = re.compile(r"no (running|current) event loop|only works in main thread")


async def activate(definition: Definition, target: Any, link: HostLink) -> None:
    """Run the plugin's `activate`. `target` is the definition's own object, or a copy of it."""
    thread = None
    if definition.is_blocking and definition.thread_safe:
        thread = Lane(link.name)
        link.resources.defer(thread.close)
    elif definition.is_blocking:
        thread = link.own_thread()
    runner = Runner(link.resources, thread)
    api = PluginApi(link, runner, definition.file and definition.file.parent)

    def start() -> tuple[Any, Any]:
        plugin = target() if isinstance(target, type) else target
        return plugin, plugin.activate(api)

    try:
        plugin, outcome = await runner.call(start)
    except (RuntimeError, ValueError) as error:
        if thread and _NEEDS_THE_LOOP.search(str(error)):
            raise ExtensionError(
                f"{describe(error)}. This plugin runs on a thread of its own. "
                "To run on the event loop, write `async def activate`."
            ) from error
        raise
    if inspect.isawaitable(outcome):
        await outcome
    if callable(destroy := getattr(plugin, "destroy", None)):
        runner.defer(destroy)
    if thread and definition.hooks:
        # Hooks that are waiting for the thread have their turn before it ends.
        runner.defer(lambda: None)
    link.register_hooks(plugin)
    for message in omissions(plugin, link.hook_names, runner.registered):
        link.warn(message)
