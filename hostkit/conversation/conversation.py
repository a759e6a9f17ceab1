"""A conversation: what one chat sees of the host, and what it remembers."""

import asyncio
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from hostkit.config.settings import Style
from hostkit.conversation import calls, events
from hostkit.conversation.client import ClientView
from hostkit.conversation.commands import start_command, typed_command
from hostkit.conversation.core import Core, HostConnection
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.mcp import with_clean_marks
from hostkit.conversation.instructions import instructions
from hostkit.conversation.menu import choose, provider_menu
from hostkit.conversation.outputs import capped
from hostkit.conversation.paused import open_requests
from hostkit.conversation.running import resume_turn, run_turn
from hostkit.conversation.skills import admit
from hostkit.conversation.state import ConversationState
from hostkit.errors import Diagnostic, Level, ToolError
from hostkit.permissions.approvals import ApprovalRequest, ApproverAnswer
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.pipeline.request import CallOptions, TurnOptions
from hostkit.runtime.store import Store
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class Conversation:
    """One chat's found tools, loaded skills, approvals, long outputs and paused turn."""

    def __init__(
        self,
        host: HostConnection,
        *,
        style: Style | str | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        access = host.caller(None).access
        if state is None:
            default = access.config.settings.conversation.style
            self._state = ConversationState(style=default, user=access.user)
        else:
            self._state = ConversationState.restore(state, access.user)
        self._state.style = Style(style or self._state.style)
        self._host = host
        self._core = Core(host, self._state, self)
        self._resuming = asyncio.Lock()
        self._left_out: dict[str, list[Tool]] = {}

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
    def untrusted(self) -> list[str]:
        """The sources of the untrusted text that it holds. Add any that you show the model."""
        return self._state.untrusted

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
        return self._host.pipeline.consent.store(self._core.access.config)

    def state(self) -> dict[str, Any]:
        """A JSON-ready copy of the conversation, for `conversation(state=...)`."""
        return self._state.save()

    def mask(self, text: str) -> str:
        """The text with its user's secrets masked."""
        return self._core.access.secrets.mask(text)

    def tools(self, limit: int = sys.maxsize) -> list[Tool]:
        """The menu as `Tool`s, for a framework that declares them itself. Run them with `call`."""
        return choose(self._core, limit)[0]

    def menu(self, format: str) -> list[Json]:
        """The provider's `tools` parameter. Ask for it again before each request."""
        provider = format_named(format)
        menu, self._left_out[format] = provider_menu(self._core, provider)
        if provider.is_for_client:
            return [with_clean_marks(entry, self._core.access.secrets) for entry in menu]
        return menu

    def instructions(self) -> str:
        """Text for the system prompt: the skills, and what extensions say about their tools."""
        return instructions(self._core)

    def knows(self, name: str) -> bool:
        """Whether a tool of this name is the host's, even if it is unlisted, denied or gone."""
        is_known = name in self._state.order or name in calls.META_TOOLS
        return is_known or self._core.view.offer(name) is not None

    def is_read_only(self, name: str, arguments: RawArguments = None) -> bool:
        """Whether a call only reads, so that it may run beside other such calls."""
        return calls.is_read_only(self._core, name, arguments)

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
        await events.begin(self._core)
        if typed := typed_command(text, self._core.access):
            text = await self.use_command(*typed)
        return await events.before_prompt(self._core, text)

    async def after_reply(self, text: str) -> str | None:
        """The text to send next if a hook wants the model to go on; None if the turn is over."""
        await events.begin(self._core)
        return await events.after_reply(self._core, text)

    async def close(self) -> None:
        """Tell plugins that the conversation has ended. Safe to repeat."""
        await events.end(self._core)

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> ToolResult:
        """`Host.call` with the meta tools, this chat's approvals and the cap on output."""
        result, _ = await calls.call(self._core, name, arguments, options)
        return capped(self._core, result, for_client=options.get("by_user", False))

    async def attempt(
        self, name: str, arguments: RawArguments, *, hold: bool, **options: Unpack[CallOptions]
    ) -> ToolResult | calls.Waiting:
        """As `call`, but a call that has to wait returns a `Waiting`, with its ticket.

        With `hold`, even a permitted call waits, so that it cannot overtake an earlier one.
        """
        result, outcome = await calls.call(self._core, name, arguments, {**options, "hold": hold})
        return calls.waiting(outcome) or capped(self._core, result)

    async def check(
        self, name: str, arguments: RawArguments = None, *, context: Any = None
    ) -> Decision:
        """What `call` would decide, without asking and without running the tool."""
        await self._host.catch_up()
        try:
            request = calls.call_request(self._core, name, arguments, {"context": context})
        except ToolError as error:
            return Decision(Action.DENY, str(error), Layer.PIPELINE)
        return await self._host.pipeline.check(request)

    async def use_skill(self, name: str) -> ToolResult:
        """Load a skill because the user asked, even one with `disable-model-invocation`."""
        if skill := self._core.view.skill(name):
            admit(self._core, skill)
        return await self.call("load_skill", {"name": name})

    async def use_command(
        self, name: str, arguments: str = "", **options: Unpack[CallOptions]
    ) -> str:
        """The text of a command that the user has started. Raises `ToolError`.

        A skill is loaded by a call to `load_skill`, which gets the options.
        """
        result = await start_command(self._core, name, arguments, options)
        return result if isinstance(result, str) else capped(self._core, result).text

    def for_client(self, protocol_version: str) -> ClientView:
        """This conversation as an MCP client of that protocol version gets it."""
        return ClientView(self._core, protocol_version)

    async def run(
        self, format: str, tool_calls: Iterable[Any] | None, **options: Unpack[TurnOptions]
    ) -> list[Json]:
        """Run one turn's calls and return the messages that answer them: none, if there are none.

        Neighbouring calls to read-only tools run at once, and every other call in its turn.
        Raises `ApprovalPending` if an approver answers `Approval.LATER`.
        """
        return await run_turn(self._core, format, tool_calls, options)

    def pending(self) -> list[ApprovalRequest]:
        """The requests that the paused turn is waiting for."""
        turn = self._state.paused
        return open_requests(turn, self._core.access.view) if turn else []

    async def resume(
        self, answers: Mapping[str, ApproverAnswer], **options: Unpack[TurnOptions]
    ) -> list[Json]:
        """Go on with the paused turn, and return the messages for all of its calls.

        `answers` go by the requests' ids. Raises `ApprovalPending` while any is still open.
        """
        async with self._resuming:
            return await resume_turn(self._core, answers, options)
