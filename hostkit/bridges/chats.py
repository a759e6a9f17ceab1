"""Finding the chat that a framework's run belongs to."""

import inspect
import threading
from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from hostkit import Conversation, ExtensionError, Host, SyncConversation, SyncHost, SyncUser, User
from hostkit.bridges.chat import Chat, ChatApprover

ChatOrigin = Host | SyncHost | User | SyncUser | Conversation | SyncConversation
ChatSource = ChatOrigin | Callable[[Any], ChatOrigin | Awaitable[ChatOrigin]]
"""A host, a user or a conversation, or a function from a run's context to one of those."""

MAX_CHATS = 1_000
MAX_TOOLS = 100  # OpenAI takes 128, and the agent may have tools of its own.
MIN_TOOLS = 10  # The meta tools need room, and so does what a search finds.


class Chats:
    """One bridge's recent chats. Safe from any thread."""

    def __init__(self, source: ChatSource, approver: ChatApprover | None, max_tools: int) -> None:
        if isinstance(source, type) or not (isinstance(source, ChatOrigin) or callable(source)):
            raise TypeError(
                "A bridge takes a host, a conversation, or a function that returns one, not "
                f"{type(source).__name__}. A user can stand in for the host."
            )
        if max_tools < MIN_TOOLS:
            raise ValueError(f"max_tools must be at least {MIN_TOOLS}, or search has no room.")
        self._source = source
        self._approver = approver
        self._max_tools = max_tools
        self._recent: dict[Hashable, Chat] = {}  # The most recently used is last.
        self._lock = threading.Lock()

    async def open(self, key: str | None, context: Any) -> Chat:
        """The chat of a run. `key` is the framework's name for it; without one, it is new."""
        origin = self._source(context) if callable(self._source) else self._source
        return self._chat(key, await origin if inspect.isawaitable(origin) else origin)

    def open_blocking(self, key: str, context: Any) -> Chat:
        """`open` for a run that cannot await."""
        origin = self._source(context) if callable(self._source) else self._source
        # With an async host, the thread that such a run stalls may be the host's own.
        if inspect.iscoroutine(origin) or isinstance(origin, Host | User | Conversation):
            if inspect.iscoroutine(origin):
                origin.close()
            raise ExtensionError(
                "A blocking run cannot use a Host or an async function. Await the async form, "
                "such as ainvoke, or open a SyncHost."
            )
        return self._chat(key, origin)

    def _chat(self, key: str | None, origin: object) -> Chat:
        if isinstance(origin, SyncHost | SyncUser | SyncConversation):
            origin = origin.inner
        if not isinstance(origin, Host | User | Conversation):
            raise TypeError(
                f"The bridge's function returned {type(origin).__name__}. It must return a host, "
                "a user or a conversation."
            )
        if key is None:
            return Chat(origin, "", self._approver, self._max_tools)
        # A service makes a new `User` for each request, so a user is known by their id.
        place = (origin.id if isinstance(origin, User) else origin, key)
        with self._lock:
            chat = self._recent.pop(place, None)
            chat = self._recent[place] = chat or Chat(origin, key, self._approver, self._max_tools)
            if len(self._recent) > MAX_CHATS:
                del self._recent[next(iter(self._recent))]
        chat.origin = origin
        return chat
