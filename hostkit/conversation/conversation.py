"""A conversation: what one chat sees of the host, and what it remembers."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Unpack

from attrs import frozen

from hostkit.config.settings import Style
from hostkit.conversation.client import ClientView
from hostkit.conversation.commands import expand, find_command, typed_command
from hostkit.conversation.context import ModelContext
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.dialect import with_own_names
from hostkit.conversation.formats.mcp import with_clean_marks
from hostkit.conversation.paused import open_requests
from hostkit.conversation.prompts import Events
from hostkit.conversation.running import TurnRunner
from hostkit.conversation.search import Search
from hostkit.conversation.state import ConversationState
from hostkit.errors import Diagnostic, ErrorKind, HostkitError, Level, ToolError
from hostkit.permissions.approvals import ApprovalRequest, ApproverAnswer, as_answer
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.pipeline.access import Access
from hostkit.pipeline.pipeline import Pipeline
from hostkit.pipeline.request import Caller, CallOptions, CallRequest, Memory, Outcome, TurnOptions
from hostkit.runtime.store import Store
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool


@frozen
class HostConnection:
    """A conversation's connection to its host and its user."""

    pipeline: Pipeline
    search: Search
    loop: Callable[[], asyncio.AbstractEventLoop | None]
    caller: Callable[[Memory | None], Caller]
    # Waits until the latest changes to the user's extensions are in force.
    catch_up: Callable[[], Awaitable[None]]


class Conversation:
    """One chat's found tools, loaded skills, approvals, long outputs and paused turn."""

    def __init__(
        self,
        host: HostConnection,
        *,
        style: Style | str | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self._host = host
        access = self._access
        if state is None:
            self._state = ConversationState(
                style=access.config.settings.conversation.style, user=access.user
            )
        else:
            self._state = ConversationState.restore(state, access.user)
        self._state.style = Style(style or self._state.style)
        self._events = Events(self, self._state)
        self._resuming = asyncio.Lock()
        self._left_out: dict[str, list[Tool]] = {}
        self._latest: ModelContext | None = None

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def user(self) -> str | None:
        return self._state.user

    @property
    def data(self) -> dict[str, Any]:
        """JSON for plugins to keep, which is saved with the conversation."""
        return self._state.data

    @property
    def style(self) -> Style:
        return self._state.style

    @property
    def loop(self) -> asyncio.AbstractEventLoop | None:
        """The event loop on which to use this conversation; None unless its host is open."""
        return self._host.loop()

    @property
    def has_approver(self) -> bool:
        """Whether its user or its host has an approver, without which no call can pause."""
        return self._host.caller(None).approver is not None

    @property
    def store(self) -> Store:
        """Where its host keeps approvals and paused calls, which all of its workers share."""
        return self._host.pipeline.consent.store(self._access.config)

    def state(self) -> dict[str, Any]:
        """A JSON-ready copy of the conversation, for `conversation(state=...)`."""
        return self._state.save()

    def mask(self, text: str) -> str:
        """The text with its user's secrets masked."""
        return self._access.secrets.mask(text)

    def tools(self, limit: int = sys.maxsize) -> list[Tool]:
        """The menu as `Tool`s, for a framework that declares them itself. Run them with `call`."""
        return self._context.choose(limit)[0]

    def menu(self, format: str) -> list[Json]:
        """The provider's `tools` parameter. Ask for it again before each request."""
        provider = format_named(format)
        menu, self._left_out[format] = self._context.menu(provider)
        if provider.is_for_client:
            return [with_clean_marks(entry, self._access.secrets) for entry in menu]
        return menu

    def instructions(self) -> str:
        """Text for the system prompt: the skills, and what extensions say about their tools."""
        return self._context.instructions()

    def knows(self, name: str) -> bool:
        """Whether a tool of this name is the host's, even if it is unlisted, denied or gone."""
        context = self._context
        return name in self._state.order or bool(
            context.meta_tool(name) or context.view.offer(name)
        )

    def is_read_only(self, name: str, arguments: RawArguments = None) -> bool:
        """Whether a call only reads, so that it may run beside other such calls."""
        context = self._context
        try:
            name, _ = context.unwrapped(name, arguments)
        except ToolError:
            return False
        tool = context.meta_tool(name) or context.view.tool(name)
        return tool is not None and tool.read_only

    def diagnostics(self) -> list[Diagnostic]:
        """The resident tools that the latest menu in each format had no room for."""
        return [
            Diagnostic(
                tool.source,
                Level.WARNING,
                f'"{tool.name}" is not in the {format} menu, which holds at most '
                f"{format_named(format).max_tools} tools. A model can still find it by search.",
            )
            for format, tools in self._left_out.items()
            for tool in tools
        ]

    async def before_prompt(self, text: str) -> str:
        """What to send for the user's text: its command expanded, then what hooks add.

        Raises `ToolError` if the command fails or a hook refuses the prompt.
        """
        await self._begin()
        if typed := typed_command(text, self._access):
            text = await self.use_command(*typed)
        return await self._events.before_prompt(self._access, text)

    async def after_reply(self, text: str) -> str | None:
        """The text to send next if a hook wants the model to go on; None if the turn is over."""
        await self._begin()
        return await self._events.after_reply(self._access, text)

    async def close(self) -> None:
        """Tell plugins that the conversation has ended. Safe to repeat."""
        await self._host.catch_up()
        await self._events.end(self._access)

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> ToolResult:
        """`Host.call` with the meta tools, this chat's approvals and the cap on output."""
        result, _ = await self._call(name, arguments, options)
        return self._context.outputs.cap(result, for_client=options.get("by_user", False))

    async def check(
        self, name: str, arguments: RawArguments = None, *, context: Any = None
    ) -> Decision:
        """What `call` would decide, without asking and without running the tool."""
        await self._host.catch_up()
        try:
            request = self._request(name, arguments, {"context": context})
        except ToolError as error:
            return Decision(Action.DENY, str(error), Layer.PIPELINE)
        return await self._host.pipeline.check(request)

    async def use_skill(self, name: str) -> ToolResult:
        """Load a skill because the user asked, even one with `disable-model-invocation`."""
        if skill := self._context.view.skill(name):
            self._context.skills.admit(skill)
        return await self.call("load_skill", {"name": name})

    async def use_command(
        self, name: str, arguments: str = "", **options: Unpack[CallOptions]
    ) -> str:
        """The text of a command that the user has started. Raises `ToolError`.

        A skill is loaded by a call to `load_skill`, which gets the options.
        """
        result = await self._start_command(name, arguments, options)
        return result if isinstance(result, str) else self._context.outputs.cap(result).text

    def for_client(self, protocol_version: str) -> ClientView:
        """This conversation as an MCP client of that protocol version gets it."""
        return ClientView(
            protocol_version,
            lambda: self._access,
            lambda: self._context,
            self._host.catch_up,
            self._call,
            self._start_command,
        )

    async def run(
        self, format: str, tool_calls: Iterable[Any] | None, **options: Unpack[TurnOptions]
    ) -> list[Json]:
        """Run one turn's calls and return the messages that answer them: none, if there are none.

        Neighbouring calls to read-only tools run at once, and every other call in its turn.
        Raises `ApprovalPending` if an approver answers `Approval.LATER`.
        """
        requests = format_named(format).requests(tool_calls)
        if not requests:
            return []
        return await self._run_turn(self._runner(format, options).begin(requests))

    def pending(self) -> list[ApprovalRequest]:
        """The requests that the paused turn is waiting for."""
        return open_requests(self._state.paused, self._access.view) if self._state.paused else []

    async def resume(
        self, answers: Mapping[str, ApproverAnswer], **options: Unpack[TurnOptions]
    ) -> list[Json]:
        """Go on with the paused turn, and return the messages for all of its calls.

        `answers` go by the requests' ids. Raises `ApprovalPending` while any is still open.
        """
        async with self._resuming:
            turn, open_ids = self._state.paused, [request.id for request in self.pending()]
            if turn is None:
                raise HostkitError("This conversation has no turn that is waiting for approval.")
            for id in answers.keys() - open_ids:
                raise HostkitError(f'No request "{id}" is pending. See `pending()`.')
            answers = {id: as_answer(answer) for id, answer in answers.items()}
            return await self._run_turn(self._runner(turn.format, options).resume(turn, answers))

    @property
    def _access(self) -> Access:
        return self._host.caller(None).access

    @property
    def _context(self) -> ModelContext:
        access, latest = self._access, self._latest
        settings = access.config.settings.conversation
        if (
            latest is None
            or latest.view is not access.model_view
            or latest.settings is not settings
        ):
            latest = ModelContext(access.model_view, settings, self._host.search, self._state)
            self._latest = latest
        return latest

    async def _begin(self) -> None:
        await self._host.catch_up()
        if not self._events.under_way:
            await self._events.start(self._access)
            await self._host.catch_up()  # The user's extensions may have been replaced meanwhile.

    def _request(
        self, name: str, arguments: RawArguments, options: Mapping[str, Any]
    ) -> CallRequest:
        context = self._context
        name, arguments = context.unwrapped(name, arguments)
        if offer := context.view.offer(name):
            arguments = with_own_names(offer.item, arguments)
        caller = self._host.caller(self._state)
        return caller.request(context.meta_tool(name) or name, arguments, options)

    async def _call(
        self, name: str, arguments: RawArguments, options: Mapping[str, Any]
    ) -> tuple[ToolResult, Outcome | None]:
        """The result before the cap, and the outcome if the call reached the pipeline."""
        await self._begin()
        try:
            request = self._request(name, arguments, options)
        except ToolError as error:
            return ToolResult.failure(error.kind, str(error)), None
        outcome = await self._host.pipeline.run(request)
        result: ToolResult = outcome.result  # type: ignore[assignment]
        if result.error is not ErrorKind.DENIED and self._context.view.tool(request.name):
            self._state.touch(request.name)
        return result, outcome

    async def _start_command(
        self, name: str, arguments: str, options: Mapping[str, Any]
    ) -> str | ToolResult:
        """A command's text or, for a skill, the result of loading it. Raises `ToolError`."""
        await self._begin()
        access = self._access
        with access.activity:
            offer = await find_command(name, access)
            if not isinstance(item := offer.item, Skill):
                return await expand(item, offer.owner, arguments, access, self)  # type: ignore[arg-type]
        load = self._context.skills.load_for_user(item, arguments)
        # Rules and hooks get the name that the skill is listed under, as they do from a model.
        listed = access.view.skill(item.qualified_name) or item
        request = self._host.caller(self._state).request(load, {"name": listed.name}, options)
        result = await self._host.pipeline.call(request)
        if result.error:
            raise ToolError(result.text, result.error)
        return result

    def _runner(self, format: str, options: Mapping[str, Any]) -> TurnRunner:
        return TurnRunner(format, self._context, self._call, self.is_read_only, options)

    async def _run_turn(self, runner: TurnRunner) -> list[Json]:
        try:
            return await runner.run()
        finally:
            self._state.paused = runner.paused()
