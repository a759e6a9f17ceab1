"""The protocol's methods, each answered from a conversation."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerMiddleware
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import ListenHandler, ServerEvent, ToolsListChanged
from mcp_types.version import LATEST_MODERN_VERSION, MODERN_PROTOCOL_VERSIONS
from opentelemetry import trace

from hostkit import Conversation, Host, Style, Tool, User, __version__
from hostkit.adapters import ClientView, Json, describe
from hostkit.bridges.server import asking
from hostkit.bridges.server.changes import Changes
from hostkit.bridges.server.open_calls import WAITING, OpenCalls
from hostkit.bridges.server.served_call import Context, ServedCall
from hostkit.bridges.server.untrusted import remembering_untrusted

# The SDK drops these for a handshake-era client. No list may be cached, as any can change.
_LIST: Json = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}

_log = logging.getLogger("hostkit")


class HostServer(Server[None]):
    """A low-level SDK server for a host. While it runs it keeps the host open, if nobody else does.

    `key` seals questions, and must be shared by all that answer one client. `one_client` and
    `sessions` describe the transport, and so decide which requests share a conversation.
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
        self._one_client = one_client
        self._sessions = sessions
        # The conversations that outlast a request, by their connection.
        self._conversations: dict[object, Conversation] = {}
        self._names_headers = WeakKeyDictionary[Tool, bool]()
        self._listen = ListenHandler(Changes(host, partial(self._view, LATEST_MODERN_VERSION)))
        # Whom the present request is from.
        self.caller: ContextVar[Host | User] = ContextVar("caller", default=host)
        self.calls = OpenCalls()
        # An older MCP server is told once, as it connects, whether it may put questions.
        host.elicit = host.elicit or _dismiss
        super().__init__(
            host.config.host_name,
            version=__version__,
            lifespan=lambda _: self._serving(),
            get_tool_input_schema=self._input_schema,
            on_subscriptions_listen=self._listen,
        )
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list)
        self.add_request_handler("prompts/list", types.PaginatedRequestParams, self._list)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call)
        self.add_request_handler("prompts/get", types.GetPromptRequestParams, self._call)
        if sessions:
            self.add_notification_handler(
                "notifications/initialized", types.NotificationParams, self._relay_changes
            )
        self.seal_with(key or secrets.token_bytes(32))
        [tracing] = self.middleware
        self.middleware[:] = [partial(_traced, tracing), self._around]

    def seal_with(self, key: bytes) -> None:
        """Seal the state of each question with this key, for the user who is asked."""
        security = RequestStateSecurity(
            keys=[key],
            ttl=asking.ANSWER_SECONDS,
            bind_principal=lambda _: getattr(self.caller.get(), "id", None),
        )
        self._seal = RequestStateBoundary(security, default_audience=self.name)

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *more: Any, **options: Any
    ) -> InitializationOptions:
        ours = NotificationOptions(tools_changed=self._sessions, prompts_changed=self._sessions)
        return super().create_initialization_options(notification_options or ours, *more, **options)

    def stop_waiting(self) -> None:
        """End what waits for a client: subscriptions, and calls whose question has no answer."""
        self._listen.close()
        self.calls.cancel_waiting()

    async def end_conversations(self) -> None:
        """Plugins hear of a conversation's end only while the host is open."""
        for connection in list(self._conversations):
            await self._end(connection)

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        async with self._host.opened():
            watching = [asyncio.create_task(self._watch_files())] if self._watch else []
            try:
                yield
            finally:
                self.stop_waiting()
                for task in watching:
                    task.cancel()
                await asyncio.gather(*watching, self.end_conversations(), return_exceptions=True)

    async def _watch_files(self) -> None:
        try:
            await self._host.watch()
        except Exception as error:
            reason = self._host.config.secrets.mask(describe(error))
            _log.error("changes are no longer followed: %s", reason)

    async def _around(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Add the caller's instructions to a greeting, and seal the state of a question."""
        if ctx.method not in ("initialize", "server/discover"):
            return await self._seal(ctx, call_next)
        result, text = await call_next(ctx), self._view(ctx.protocol_version).instructions()
        return result | {"instructions": text} if text and isinstance(result, dict) else result

    async def _list(self, context: Context, params: object) -> Json:
        view = self._view(context.protocol_version)
        await view.settled()
        is_tools = context.method == "tools/list"
        return _LIST | ({"tools": view.tools()} if is_tools else {"prompts": view.prompts()})

    async def _call(self, context: Context, params: asking.AskingParams) -> Json:
        state, answer = params.request_state, asking.answer_in(params)
        if state and state.startswith(WAITING):
            return await self.calls.go_on(state, answer, context)
        caller, host, lasting = self.caller.get(), self._host, self._lasting_conversation(context)
        conversation = lasting or caller.conversation(style=Style.REVEAL)
        view = conversation.for_client(context.protocol_version)
        call = ServedCall(context, view)
        # The application's own callbacks are asked in place of the client.
        options = call.options(
            approves=not (caller.approver or host.approver),
            elicits=(caller.elicit or host.elicit) in (None, _dismiss),
        )
        if state and answer:
            options["resume"] = state, answer.action == "accept"
        is_tool = context.method == "tools/call"
        method: Callable[..., Awaitable[Json]] = view.call if is_tool else view.prompt
        work = partial(method, params.name, params.arguments, **options)
        if lasting:
            return await self.calls.begin(call, work)

        async def only_call() -> Json:
            try:
                if not (options["approver"] or conversation.has_approver):
                    return await work()  # With nobody to ask, honest calls would be refused.
                tool = caller.tool(params.name) if is_tool else None
                async with remembering_untrusted(conversation, context, tool):
                    return await work()
            finally:
                await conversation.close()

        return await self.calls.begin(call, only_call)

    def _lasting_conversation(self, context: Context) -> Conversation | None:
        """The conversation of the request's client, if the transport can tell clients apart."""
        if self._one_client:
            connection = None
        elif self._sessions and context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            connection = context.session._connection  # The SDK gives a handler no other way to it.
        else:
            return None
        if connection not in self._conversations:
            self._conversations[connection] = self.caller.get().conversation(style=Style.REVEAL)
            if connection:
                connection.exit_stack.push_async_callback(self._end, connection)
        return self._conversations[connection]

    async def _end(self, connection: object) -> None:
        if conversation := self._conversations.pop(connection, None):
            await conversation.close()

    def _view(self, protocol_version: str) -> ClientView:
        """For lists and instructions, which are the same in all of a caller's conversations."""
        return self.caller.get().conversation().for_client(protocol_version)

    async def _relay_changes(self, context: Context, params: object) -> None:
        """Tell a handshake-era client of changes. The SDK cancels this with the connection."""
        events: asyncio.Queue[ServerEvent] = asyncio.Queue()
        changes = Changes(self._host, partial(self._view, context.protocol_version))
        unsubscribe = changes.subscribe(events.put_nowait)
        try:
            while True:
                if isinstance(await events.get(), ToolsListChanged):
                    await context.session.send_tool_list_changed()
                else:
                    await context.session.send_prompt_list_changed()
        finally:
            unsubscribe()

    def _input_schema(self, name: str) -> Json | None:
        """The schema against which the SDK checks an HTTP call's headers, if it names any."""
        tool = self.caller.get().tool(name)
        if tool and tool not in self._names_headers:
            self._names_headers[tool] = "x-mcp-header" in repr(tool.input_schema)
        return tool.input_schema if tool and self._names_headers[tool] else None


async def _traced(sdk: ServerMiddleware[None], ctx: Context, call_next: CallNext) -> HandlerResult:
    """The SDK's middleware reads `traceparent` only from `_meta`, and costs time even if idle."""
    if "traceparent" in (ctx.meta or ()) or trace.get_current_span().get_span_context().is_valid:
        return await sdk(ctx, call_next)
    if ctx.request is not None and "traceparent" in (headers := ctx.request.headers):
        parent = {name: headers.get(name) for name in ("traceparent", "tracestate")}
        return await sdk(ctx.with_meta(parent), call_next)
    is_idle = isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    return await (call_next(ctx) if is_idle else sdk(ctx, call_next))


async def _dismiss(question: object) -> None:
    """For a question that no client's call has caused, and so nobody can be asked."""
