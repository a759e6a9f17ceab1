"""The protocol's methods, answered from a host."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import ListenHandler, ServerEvent, ToolsListChanged

from hostkit import __version__
from hostkit.bridges.server.asking import ANSWER_SECONDS, Context
from hostkit.bridges.server.calls import Calls
from hostkit.bridges.server.offering import Offering
from hostkit.bridges.server.skills import Skills, prompt_result
from hostkit.bridges.server.tools import Shapes
from hostkit.errors import ErrorKind, ToolError, describe
from hostkit.host import Host
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json

Answer = Json | types.InputRequiredResult

# The SDK drops these for a handshake-era client. No list may be cached, as any can change.
_COMPLETE = {"resultType": "complete"}
_LIST: Json = {**_COMPLETE, "ttlMs": 0, "cacheScope": "private"}

_log = logging.getLogger("hostkit")


class HostServer(Server[None]):
    """A low-level SDK server for a host. While it runs it keeps the host open, if nobody else does.

    `key` seals questions, and must be shared by all that answer one client. `one_client` and
    `sessions` describe the transport: without sessions, a handshake-era client hears of no change.
    """

    def __init__(
        self,
        host: Host,
        *,
        watch: bool = False,
        key: bytes | None = None,
        one_client: bool = False,
        sessions: bool = True,
    ) -> None:
        self._host = host
        self._watch = watch
        self._sessions = sessions
        self._shapes = Shapes()
        self._skills = Skills(host, one_client=one_client)
        self._offering = Offering(host, self._skills, self._shapes)
        self._calls = Calls(host)
        self._listen = ListenHandler(self._offering.changes)
        super().__init__(
            host.config.host_name,
            version=__version__,
            lifespan=lambda _: self._serving(),
            get_tool_input_schema=self._input_schema,
            on_subscriptions_listen=self._listen,
        )
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        self.add_request_handler("prompts/list", types.PaginatedRequestParams, self._list_prompts)
        self.add_request_handler("prompts/get", types.GetPromptRequestParams, self._get_prompt)
        if sessions:
            self.add_notification_handler(
                "notifications/initialized", types.NotificationParams, self._relay_changes
            )
        security = RequestStateSecurity(keys=[key or secrets.token_bytes(32)], ttl=ANSWER_SECONDS)
        self.middleware.append(RequestStateBoundary(security, default_audience=self.name))

    @property
    def instructions(self) -> str | None:
        """What the host's skills and servers say now."""
        return self._offering.instructions()

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """The SDK's constructor assigns this."""

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *more: Any, **options: Any
    ) -> InitializationOptions:
        ours = NotificationOptions(tools_changed=self._sessions, prompts_changed=self._sessions)
        return super().create_initialization_options(notification_options or ours, *more, **options)

    def end_subscriptions(self) -> None:
        """End each `subscriptions/listen` in good order, as none would end by itself."""
        self._listen.close()

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        async with opened(self._host):
            await self._offering.lists()
            jobs = [self._offering.follow, *([self._host.watch] if self._watch else [])]
            tasks = [asyncio.create_task(self._beside(job)) for job in jobs]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _beside(self, job: Callable[[], Awaitable[None]]) -> None:
        """Run a job whose failure is no reason to stop serving."""
        try:
            await job()
        except Exception as error:
            reason = self._host.config.secrets.mask(describe(error))
            _log.error("changes are no longer followed: %s", reason)

    async def _list_tools(self, context: Context, params: object) -> Json:
        return _LIST | {"tools": list((await self._offering.lists()).tools.values())}

    async def _list_prompts(self, context: Context, params: object) -> Json:
        return _LIST | {"prompts": list((await self._offering.lists()).prompts)}

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Answer:
        tool = self._skills.tool(params.name) or params.name
        outcome = await self._calls.run(context, params, tool, params.arguments or {})
        if not isinstance(outcome, ToolResult):
            return outcome
        listed = self._host.catalog.tool(params.name)
        if listed is None and outcome.error is ErrorKind.UNKNOWN_TOOL:
            raise MCPError(types.INVALID_PARAMS, outcome.text)
        return self._shapes.result(listed, outcome) | _COMPLETE

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> Answer:
        try:
            tool = self._skills.starter(params.name)
        except ToolError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        outcome = await self._calls.run(context, params, tool, {"name": params.name})
        if not isinstance(outcome, ToolResult):
            return outcome
        if not outcome.ok:
            raise MCPError(types.INVALID_PARAMS, outcome.text)
        return prompt_result(outcome, params.arguments or {}) | _COMPLETE

    async def _relay_changes(self, context: Context, params: object) -> None:
        """Tell a handshake-era client of changes. The SDK cancels this with the connection."""
        session = context.session
        events: asyncio.Queue[ServerEvent] = asyncio.Queue()
        unsubscribe = self._offering.changes.subscribe(events.put_nowait)
        try:
            while True:
                if isinstance(await events.get(), ToolsListChanged):
                    await session.send_tool_list_changed()
                else:
                    await session.send_prompt_list_changed()
        finally:
            unsubscribe()

    def _input_schema(self, name: str) -> Json | None:
        """Without this, the SDK lists every tool to check the headers of each HTTP call."""
        tool = self._host.catalog.tool(name)
        return tool.input_schema if tool else None


@asynccontextmanager
async def opened(host: Host) -> AsyncIterator[None]:
    """Open a host and close it again, unless it is open already."""
    async with AsyncExitStack() as stack:
        if not host.lifecycle.open:
            await stack.enter_async_context(host)
        yield
