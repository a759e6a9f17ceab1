"""One live session with a server, in hostkit's terms."""

import asyncio
import logging
import re
from contextlib import suppress
from functools import partial
from typing import Any

import mcp_types as types
from mcp.client import ClientRequestContext, IncomingMessage
from mcp.client.subscriptions import listen
from mcp.shared.exceptions import MCPError

from hostkit.mcp import convert
from hostkit.mcp.content import Prompt, PromptMessage, Resource
from hostkit.mcp.context import ServerSpec
from hostkit.mcp.diagnosis import diagnose
from hostkit.mcp.faults import BadAnswer, ServerFault
from hostkit.mcp.link import Link
from hostkit.mcp.listing import ServerListing, read_tools, typed
from hostkit.mcp.questions import NobodyToAsk, Questions
from hostkit.mcp.sdk import ProgressFnT, SessionAdapter
from hostkit.tools.context import ToolContext
from hostkit.tools.elicitation import Elicitation
from hostkit.tools.result import ResourceBlock, ToolResult
from hostkit.tools.walk import Json
from hostkit.version import __version__

MAX_LISTED = 100_000
MAX_PAGES = 10_000
MAX_INPUT_ROUNDS = 10
_RESOURCE_CHECK_SECONDS = 2
_PROMPT_LIST_SECONDS = 5
_RELISTEN_SECONDS = (0.5, 30)
# For a `ttlMs` of 0, which SDKs send by default and which would mean listing without a pause.
_UNSTATED_FRESH_SECONDS = 30

_CHANGES = (
    types.ToolListChangedNotification
    | types.PromptListChangedNotification
    | types.ResourceListChangedNotification
)
# Refusals that suggest that the tool is gone or has changed.
_OUTDATED_CODES = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.HEADER_MISMATCH)
_UNKNOWN_TOOL = re.compile(r"(?i)(unknown|no such) tool|\btool\b.{0,150} (not found|disabled)")

logger = logging.getLogger("hostkit.mcp")


class Connection:
    """A session with a server. It raises the SDK's exceptions, which `diagnose` can explain."""

    def __init__(self, spec: ServerSpec, link: Link) -> None:
        self.link = link
        # Set when the listing should be fetched again.
        self.changed = asyncio.Event()
        # How long the last listing stays fresh, if its server says so and announces no changes.
        self.fresh_seconds: float | None = None
        self._spec = spec
        self._questions = Questions(spec)
        self._sdk = SessionAdapter(
            link.dispatcher,
            self._questions.can_elicit,
            spec.config.secrets,
            client_info=types.Implementation(name=spec.config.host_name, version=__version__),
            elicitation_callback=self._on_elicitation,
            message_handler=self._on_message,
        )
        self.session = self._sdk.session

    def diagnose(self, error: Exception) -> ServerFault:
        return diagnose(error, self._spec, self.link)

    async def listing(self) -> ServerListing:
        self.fresh_seconds = None
        try:
            listed = await self._all_pages("tools/list", "tools")
        except Exception as error:
            raise self.diagnose(error) from None
        tools, notes = await read_tools(listed, self._sdk.mirror_headers)
        prompts, has_resources = await self._prompts_if_any(), await self._has_resources()
        return ServerListing(tools, prompts, self.session.instructions or "", has_resources, notes)

    async def call(self, name: str, arguments: Json, context: ToolContext) -> ToolResult:
        params = {"name": name, "arguments": arguments}
        progress = partial(_report_progress, context) if context.wants_progress else None
        try:
            sent = await self._request("tools/call", params, context, progress)
        except MCPError as error:
            if error.code in _OUTDATED_CODES or _UNKNOWN_TOOL.search(error.message[:200]):
                self.changed.set()
            raise
        result = convert.tool_result(sent)
        if result.error and _UNKNOWN_TOOL.search(result.text[:200]):
            self.changed.set()
        return result

    async def resources(self) -> list[Resource]:
        return convert.resources(await self._all_pages("resources/list", "resources"))

    async def resource_templates(self) -> list[Resource]:
        listed = await self._all_pages("resources/templates/list", "resourceTemplates")
        return convert.resources(listed)

    async def read_resource(self, uri: str, context: ToolContext) -> list[ResourceBlock]:
        sent = await self._request("resources/read", {"uri": uri}, context)
        types.ReadResourceResult.model_validate({"contents": sent.get("contents")})
        return list(map(convert.resource_block, sent["contents"]))

    async def prompts(self) -> list[Prompt]:
        return convert.prompts(await self._all_pages("prompts/list", "prompts"))

    async def get_prompt(
        self, name: str, arguments: dict[str, str], context: ToolContext
    ) -> list[PromptMessage]:
        sent = await self._request("prompts/get", {"name": name, "arguments": arguments}, context)
        prompt = types.GetPromptResult.model_validate({"messages": sent.get("messages")})
        messages = prompt.model_dump(by_alias=True, exclude_none=True)["messages"]
        return [PromptMessage(each["role"], convert.block(each["content"])) for each in messages]

    async def listen(self) -> None:
        """Keep open the stream on which a server of 2026-07-28 or later announces changes."""
        tools, prompts, resources = map(self._announces, ("tools", "prompts", "resources"))
        pause, longest = _RELISTEN_SECONDS
        while self.session.discover_result and (tools or prompts or resources):
            with suppress(Exception):
                async with listen(
                    self.session,
                    tools_list_changed=tools,
                    prompts_list_changed=prompts,
                    resources_list_changed=resources,
                ) as changes:
                    # Nothing is replayed, so a change before this moment would be missed.
                    self.changed.set()
                    async for _ in changes:
                        pause = _RELISTEN_SECONDS[0]
            await asyncio.sleep(pause)
            pause = min(pause * 2, longest)

    def _capability(self, kind: str) -> Any:
        return getattr(self.session.server_capabilities, kind, None)

    def _announces(self, kind: str) -> bool:
        return bool(getattr(self._capability(kind), "list_changed", False))

    async def _prompts_if_any(self) -> list[Prompt]:
        """Its prompts, or none if listing them fails, so that its tools are still offered."""
        if self._capability("prompts") is None:
            return []
        try:
            async with asyncio.timeout(_PROMPT_LIST_SECONDS):
                return await self.prompts()
        except Exception as error:
            cause = self.diagnose(error).explain(self._spec.config.secrets)
            logger.warning("[mcp:%s] its prompts are not offered: it %s", self._spec.name, cause)
            return []

    async def _has_resources(self) -> bool:
        """Whether it lists a resource or a template. Frameworks declare them for every server."""
        if self._capability("resources") is None:
            return False
        try:
            async with asyncio.timeout(_RESOURCE_CHECK_SECONDS):
                if (await self._sdk.request("resources/list", {})).get("resources"):
                    return True
                templates = await self._sdk.request("resources/templates/list", {})
                return bool(templates.get("resourceTemplates"))
        except Exception as error:
            # A slow answer means a long list.
            return isinstance(error, TimeoutError)

    async def _all_pages(self, method: str, field: str) -> list[Any]:
        """The items of a list as they were sent. It is empty on a server that does not offer it."""
        kind = method.partition("/")[0]
        items: list[Any] = []
        cursors: set[str | None] = set()
        cursor = None
        while cursor not in cursors:
            cursors.add(cursor)
            try:
                page = await self._sdk.request(method, {} if cursor is None else {"cursor": cursor})
            except MCPError as error:
                # "" is a cursor like any other, but some servers mean the end by it.
                is_end = cursor == "" or (cursor is None and self._capability(kind) is None)
                is_refusal = isinstance(self.diagnose(error), BadAnswer)
                if error.code == types.METHOD_NOT_FOUND or (is_end and is_refusal):
                    break
                raise
            if not isinstance(page.get(field), list | None):
                raise BadAnswer.breach(f"{field} is not a list")
            items += page.get(field) or ()
            if len(cursors) > MAX_PAGES or len(items) > MAX_LISTED:
                raise BadAnswer(f"lists over {MAX_LISTED:,} {field}, or {MAX_PAGES:,} pages")
            if kind != "resources" and not self._announces(kind):
                self._note_lifetime(page.get("ttlMs"))
            if not isinstance(cursor := page.get("nextCursor"), str | None):
                raise BadAnswer.breach("nextCursor is not text")
        return items

    def _note_lifetime(self, milliseconds: object) -> None:
        if isinstance(milliseconds, int | float) and milliseconds < 1e12:
            seconds = milliseconds / 1000 if milliseconds > 0 else _UNSTATED_FRESH_SECONDS
            self.fresh_seconds = min(seconds, self.fresh_seconds or seconds)

    async def _request(
        self, method: str, params: Json, caller: ToolContext, progress: ProgressFnT | None = None
    ) -> Json:
        """Send a request, and again with the answers for as long as the server has questions."""
        with self._questions.request(caller):
            try:
                result = await self._sdk.request(method, params, progress)
            except MCPError as error:
                wants_visit = error.code == types.URL_ELICITATION_REQUIRED
                if not (wants_visit and await self._user_visits_pages(error.data)):
                    raise
                result = await self._sdk.request(method, params, progress)
            rounds = 0
            while result.get("resultType") == "input_required":
                if (rounds := rounds + 1) > MAX_INPUT_ROUNDS:
                    raise BadAnswer(f"still wants input after {MAX_INPUT_ROUNDS} rounds")
                answers = await self._answers(result)
                await asyncio.sleep(0 if "inputResponses" in answers else 0.05 * rounds)
                result = await self._sdk.request(method, params | answers, progress)
            return result

    async def _answers(self, result: Json) -> Json:
        """Answer the questions in an `input_required` result, as parameters for the next try."""
        asked = types.InputRequiredResult.model_validate(result, by_name=False)
        params: Json = {} if asked.request_state is None else {"requestState": asked.request_state}
        for key, question in (asked.input_requests or {}).items():
            context = ClientRequestContext(session=self.session, request_id=key)
            answer = await self.session.dispatch_input_request(context, question)
            if isinstance(answer, types.ErrorData):
                raise BadAnswer(f"needs input that this host cannot give: {answer.message}")
            dumped = answer.model_dump(by_alias=True, mode="json", exclude_none=True)
            params.setdefault("inputResponses", {})[key] = dumped
        return params

    async def _user_visits_pages(self, refusal: object) -> bool:
        """Whether the user agrees to open each page that the server's refusal asks for."""
        pages = typed(refusal, "elicitations", list) or []
        for page in pages[:MAX_INPUT_ROUNDS]:
            if not (url := typed(page, "url", str)):
                return False
            message = typed(page, "message", str) or ""
            answer = await self._ask(Elicitation(self._spec.name, message, url=url))
            if getattr(answer, "action", None) != "accept":
                return False
        return bool(pages)

    async def _on_elicitation(
        self, context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        name = self._spec.name
        if isinstance(params, types.ElicitRequestURLParams):
            return await self._ask(Elicitation(name, params.message, url=params.url))
        return await self._ask(Elicitation(name, params.message, params.requested_schema))

    async def _ask(self, question: Elicitation) -> types.ElicitResult | types.ErrorData:
        try:
            return types.ElicitResult.model_validate(await self._questions.ask(question))
        except NobodyToAsk as error:
            return types.ErrorData(code=types.INVALID_REQUEST, message=str(error))
        except Exception as error:
            # The exception's text stays out of the answer and the log: it may quote the user.
            name = self._spec.name
            logger.error("[mcp:%s] the elicit callback failed: %s", name, type(error).__name__)
            return types.ErrorData(code=types.INTERNAL_ERROR, message="The user could not be asked")

    async def _on_message(self, message: IncomingMessage) -> None:
        if isinstance(message, _CHANGES):
            self.changed.set()


async def _report_progress(
    caller: ToolContext, progress: float, total: float | None, message: str | None
) -> None:
    caller.progress(progress, total, message)
