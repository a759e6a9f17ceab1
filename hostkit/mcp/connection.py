"""One live session with a server, in hostkit's terms."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import mcp_types as types
from mcp.client import ClientRequestContext, ClientSession, IncomingMessage
from mcp.client.subscriptions import listen
from mcp.shared.dispatcher import CallOptions, Dispatcher
from mcp.shared.exceptions import MCPError

import hostkit
from hostkit.mcp import convert
from hostkit.mcp.content import Prompt, PromptMessage, Resource
from hostkit.mcp.diagnosis import diagnose
from hostkit.mcp.faults import BadAnswer, ServerFault
from hostkit.mcp.link import Link
from hostkit.mcp.listing import Json, Listing, ToolReader
from hostkit.tools.context import ToolContext
from hostkit.tools.elicitation import Elicit, Elicitation, ask
from hostkit.tools.result import ResourceBlock, ToolResult

MAX_LISTED = 100_000
MAX_PAGES = 10_000
MAX_INPUT_ROUNDS = 10
_RESOURCE_CHECK_SECONDS = 2
_RELISTEN_SECONDS = (0.5, 30)
# The key under which a tool's result passes through the session unread.
_AS_SENT = "hostkit/result"

T = TypeVar("T")
_CHANGES = types.ToolListChangedNotification | types.ResourceListChangedNotification
logger = logging.getLogger("hostkit.mcp")


class Connection:
    """Its methods raise the SDK's exceptions; `diagnose` reads them."""

    def __init__(self, name: str, link: Link, host_name: str, elicit: Elicit | None) -> None:
        self.link = link
        self.changed = asyncio.Event()
        self._name = name
        self._lenient = _Lenient(link.dispatcher)
        self.session = ClientSession(
            dispatcher=self._lenient,
            client_info=types.Implementation(name=host_name, version=hostkit.__version__),
            elicitation_callback=partial(self._elicited, elicit) if elicit else None,
            message_handler=self._notified,
            validate_tool_results=False,
        )

    def diagnose(self, error: Exception) -> ServerFault:
        return diagnose(error, self._name, self.link)

    async def listing(self) -> Listing:
        reader = self._lenient.reader = ToolReader()
        try:
            kept = {tool.name for tool in await self._every(self.session.list_tools, "tools")}
        except Exception as error:
            raise self.diagnose(error) from None
        for name in sorted(reader.tools.keys() - kept):
            reader.leave_out(name, "an x-mcp-header annotation in its schema is not valid")
        instructions = self.session.instructions or ""
        return Listing(
            list(reader.tools.values()), instructions, await self._has_resources(), reader.notes
        )

    async def call(self, name: str, arguments: Json, context: ToolContext) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            context.progress(progress, total, message)

        progress = report if context.wants_progress else None
        try:
            result = await self._complete(self.session.call_tool, name, arguments, None, progress)
        except MCPError as error:
            if error.code == types.HEADER_MISMATCH:
                self.changed.set()
            raise
        return convert.tool_result(result.meta[_AS_SENT])

    async def resources(self) -> list[Resource]:
        listed = await self._every(self.session.list_resources, "resources")
        return list(dict.fromkeys(map(convert.resource, listed)))

    async def resource_templates(self) -> list[Resource]:
        listed = await self._every(self.session.list_resource_templates, "resource_templates")
        return list(dict.fromkeys(map(convert.resource, listed)))

    async def read_resource(self, uri: str) -> list[ResourceBlock]:
        result = await self._complete(self.session.read_resource, uri)
        return [convert.resource_block(part.model_dump(by_alias=True)) for part in result.contents]

    async def prompts(self) -> list[Prompt]:
        listed = await self._every(self.session.list_prompts, "prompts")
        return list(dict.fromkeys(map(convert.prompt, listed)))

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> list[PromptMessage]:
        result = await self._complete(self.session.get_prompt, name, arguments)
        messages = result.model_dump(by_alias=True)["messages"]
        return [PromptMessage(each["role"], convert.block(each["content"])) for each in messages]

    async def listen(self) -> None:
        """Since 2026-07-28 a server announces changes only on a stream that we keep open."""
        offers = self.session.discover_result.capabilities if self.session.discover_result else None
        tools = bool(offers and offers.tools and offers.tools.list_changed)
        resources = bool(offers and offers.resources and offers.resources.list_changed)
        pause, longest = _RELISTEN_SECONDS
        while tools or resources:
            with suppress(Exception):
                async with listen(
                    self.session, tools_list_changed=tools, resources_list_changed=resources
                ) as changes:
                    # Nothing is replayed, so whatever changed before this moment was missed.
                    self.changed.set()
                    async for _ in changes:
                        pause = _RELISTEN_SECONDS[0]
            await asyncio.sleep(pause)
            pause = min(pause * 2, longest)

    async def _has_resources(self) -> bool:
        """Frameworks declare resources for every server, so only a listed one counts."""
        capabilities = self.session.server_capabilities
        if not (capabilities and capabilities.resources):
            return False
        try:
            async with asyncio.timeout(_RESOURCE_CHECK_SECONDS):
                if (await self.session.list_resources()).resources:
                    return True
                return bool((await self.session.list_resource_templates()).resource_templates)
        except Exception as error:
            # An empty list is never slow to make.
            return isinstance(error, TimeoutError)

    async def _every(self, fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        """All pages of a list, which is empty on a server that does not offer it."""
        declared = getattr(self.session.server_capabilities, field.replace("_template", ""), None)
        items: list[Any] = []
        cursors: set[str | None] = set()
        cursor = None
        while cursor not in cursors:
            if len(cursors) >= MAX_PAGES or len(items) > MAX_LISTED:
                raise BadAnswer(f"lists over {MAX_LISTED:,} {field}, or {MAX_PAGES:,} pages")
            cursors.add(cursor)
            try:
                page = await fetch(params=types.PaginatedRequestParams(cursor=cursor))
            except MCPError as error:
                # "" is a cursor like any other, but some servers mean the end by it.
                is_end = cursor == "" or (cursor is None and declared is None)
                is_refusal = isinstance(self.diagnose(error), BadAnswer)
                if error.code == types.METHOD_NOT_FOUND or (is_end and is_refusal):
                    break
                raise
            items += getattr(page, field)
            cursor = page.next_cursor
        return items

    async def _complete(self, send: Callable[..., Awaitable[Any]], *request: Any) -> Any:
        """Send a request, and again with the answers for as long as the server has questions."""
        result = await send(*request, allow_input_required=True)
        rounds = 0
        while isinstance(result, types.InputRequiredResult):
            if (rounds := rounds + 1) > MAX_INPUT_ROUNDS:
                raise BadAnswer(f"still wants input after {MAX_INPUT_ROUNDS} rounds")
            questions = result.input_requests or {}
            answers = {key: await self._answer(key, questions[key]) for key in questions}
            await asyncio.sleep(0 if answers else 0.05 * rounds)
            result = await send(
                *request,
                input_responses=answers or None,
                request_state=result.request_state,
                allow_input_required=True,
            )
        return result

    async def _answer(self, key: str, question: types.InputRequest) -> types.InputResponse:
        context = ClientRequestContext(session=self.session, request_id=key)
        answer = await self.session.dispatch_input_request(context, question)
        if isinstance(answer, types.ErrorData):
            raise BadAnswer(f"needs input that this host cannot give: {answer.message}")
        return answer

    async def _elicited(
        self, elicit: Elicit, context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        if isinstance(params, types.ElicitRequestURLParams):
            question = Elicitation(self._name, params.message, url=params.url)
        else:
            question = Elicitation(self._name, params.message, params.requested_schema)
        try:
            return types.ElicitResult.model_validate(await ask(elicit, question))
        except Exception as error:
            # The exception's text is the host's own business, and may quote what the user typed.
            logger.error(
                "[mcp:%s] the elicit callback failed: %s", self._name, type(error).__name__
            )
            return types.ErrorData(code=types.INTERNAL_ERROR, message="The user could not be asked")

    async def _notified(self, message: IncomingMessage) -> None:
        if isinstance(message, _CHANGES):
            self.changed.set()


class _Lenient:
    """Tidies results on their way to the session, which would refuse a whole one for any flaw."""

    def __init__(self, dispatcher: Dispatcher[Any]) -> None:
        self.reader = ToolReader()
        self.run = dispatcher.run
        self.notify = dispatcher.notify
        self._send = dispatcher.send_raw_request

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        result = await self._send(method, params, opts)
        if method == "tools/list":
            # The session needs the schemas only to mirror arguments into HTTP headers.
            usable = self.reader.read(result.get("tools"))
            result["tools"] = [{"name": t.name, "inputSchema": t.input_schema} for t in usable]
        elif method == "tools/call" and result.get("resultType") != "input_required":
            kind = result.get("resultType") or "complete"
            result = {"resultType": kind, "content": [], "_meta": {_AS_SENT: result}}
        return result
