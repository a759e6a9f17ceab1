"""What the framework bridges share: whose chat a run is, and the way to its host's event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from hostkit.conversation.conversation import Conversation
from hostkit.conversation.formats.dialect import Dialect
from hostkit.conversation.formats.gemini import Gemini
from hostkit.conversation.turns import Turns
from hostkit.errors import ExtensionError
from hostkit.host import Host
from hostkit.permissions.approvals import Approval, ApprovalRequest
from hostkit.sync import SyncConversation, SyncHost
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool

T = TypeVar("T")

AnyConversation = Conversation | SyncConversation
Source = Host | SyncHost | AnyConversation | Callable[[Any], AnyConversation]
"""A host, one chat's conversation, or a function from a run's context to its conversation."""

ChatApprover = Callable[[ApprovalRequest, Any], bool | Approval | Awaitable[bool | Approval]]
"""An approver that is also given the run's context, so that it knows whom to ask."""

MAX_CHATS = 1_000
MAX_TOOLS = 100  # OpenAI takes 128, and the agent may have tools of its own.
MIN_TOOLS = 10  # The meta tools need room, and so does what a search finds.


class _AnyProvider(Dialect):
    """A framework can switch providers at any step, so each limit is the narrowest."""

    image_types = Gemini.image_types
    takes_any_parameter_name = False
    error_prefix = "Error: "


DIALECT = _AnyProvider()


class Chats:
    """Finds each run's conversation. Safe from any thread."""

    def __init__(self, source: Source, approver: ChatApprover | None, max_tools: int) -> None:
        if isinstance(source, type) or not (
            isinstance(source, Host | SyncHost | AnyConversation) or callable(source)
        ):
            raise TypeError(
                "A bridge takes a host, a conversation, or a function that returns a "
                f"conversation, not {type(source).__name__}."
            )
        if max_tools < MIN_TOOLS:
            raise ValueError(f"max_tools must be at least {MIN_TOOLS}, or search has no room.")
        self._source = source
        self._approver = approver
        self._max_tools = max_tools
        self._kept: dict[Hashable, Conversation] = {}  # The most recently used is last.
        self._lock = threading.Lock()

    def open(self, key: Hashable | None, context: Any) -> "Chat":
        """`key` is the framework's name for the chat, if it has one."""
        found: object = self._source(context) if callable(self._source) else self._source
        may_block = isinstance(found, SyncHost | SyncConversation)
        if isinstance(found, SyncHost | SyncConversation):
            found = found.inner
        if isinstance(found, Host) and not callable(self._source):
            found = found.conversation() if key is None else self._kept_for(key, found)
        if not isinstance(found, Conversation):
            raise TypeError(
                f"The bridge's function returned {type(found).__name__}. It must be sync, and "
                "return a conversation that host.conversation() made."
            )
        return Chat(found, self._approver, self._max_tools, may_block=may_block)

    def _kept_for(self, key: Hashable, host: Host) -> Conversation:
        with self._lock:
            conversation = self._kept.pop(key) if key in self._kept else host.conversation()
            self._kept[key] = conversation
            if len(self._kept) > MAX_CHATS:
                del self._kept[next(iter(self._kept))]
            return conversation


class Chat:
    """A conversation as one run uses it, from any event loop or thread."""

    def __init__(
        self,
        conversation: Conversation,
        approver: ChatApprover | None,
        max_tools: int,
        *,
        may_block: bool,
    ) -> None:
        self._conversation = conversation
        self._approver = approver
        self._max_tools = max_tools
        self._may_block = may_block
        self._turns = Turns()
        self.knows = conversation.knows
        self.is_read_only = conversation.is_read_only

    async def tools(self) -> list[Tool]:
        return await self._on_host(_at_once, self._conversation.tools, self._max_tools)

    async def instructions(self) -> str:
        return await self._on_host(_at_once, self._conversation.instructions)

    async def call(self, name: str, arguments: RawArguments, context: Any) -> ToolResult:
        """Call in turn: frameworks start all of a step's calls at once."""
        return await self._on_host(self._call, name, arguments, context)

    def wait(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T:
        """Run one of the methods above for a caller that cannot await."""
        # With an async host, the thread that this would stall may be the host's own.
        if not self._may_block:
            raise ExtensionError(
                "A blocking run cannot use a Host. Await the async form, such as ainvoke, "
                "or open a SyncHost."
            )
        future = self._submit(work, *arguments)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C in the caller stops the work too.

    async def _call(self, name: str, arguments: RawArguments, context: Any) -> ToolResult:
        ask = self._approver
        approver = (lambda request: ask(request, context)) if ask else None
        call = partial(self._conversation.call, name, arguments, context=context, approver=approver)
        return await self._turns.take(call, read_only=self.is_read_only(name, arguments))

    def _on_host(
        self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Any
    ) -> Awaitable[T]:
        if self._conversation.loop is asyncio.get_running_loop():
            return work(*arguments)
        return asyncio.wrap_future(self._submit(work, *arguments))

    def _submit(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> Future[T]:
        loop = self._conversation.loop
        if loop is None or not loop.is_running():
            raise ExtensionError(
                "The host is not open. Run the agent inside `async with Host(...)` "
                "or `with SyncHost(...)`."
            )
        if loop is _running_loop():
            raise ExtensionError("A blocking run cannot start from async code that its host runs.")
        return asyncio.run_coroutine_threadsafe(work(*arguments), loop)


async def _at_once(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
