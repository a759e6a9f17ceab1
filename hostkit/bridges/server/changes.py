"""Telling a client when its lists change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from mcp.server.subscriptions import PromptsListChanged, ServerEvent, ToolsListChanged

from hostkit import Host
from hostkit.adapters import ClientView

# The host does not announce changes to a user's own extensions, so they are looked for this often.
_LOOK_SECONDS = 2


class Changes:
    """A subscription bus for the SDK, on which each client hears only of its own lists."""

    def __init__(self, host: Host, view: Callable[[], ClientView]) -> None:
        self._host = host
        self._view = view

    def subscribe(self, listener: Callable[[ServerEvent], None]) -> Callable[[], None]:
        view, stale = self._view(), asyncio.Event()
        tools, prompts = view.tools(), view.prompts()

        async def follow() -> None:
            nonlocal tools, prompts
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await stale.wait()
                stale.clear()
                await view.settled()
                if self._host.loop is None:  # It is closing, and so its lists are emptying.
                    return
                if tools != (tools := view.tools()):
                    listener(ToolsListChanged())
                if prompts != (prompts := view.prompts()):
                    listener(PromptsListChanged())

        task, unsubscribe = asyncio.create_task(follow()), self._host.subscribe(stale.set)

        def stop() -> None:
            unsubscribe()
            task.cancel()

        return stop

    async def publish(self, event: ServerEvent) -> None:
        """The SDK's bus has this method, but here events come only from comparing lists."""
