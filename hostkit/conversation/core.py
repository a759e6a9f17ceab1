"""What all the parts of one conversation work on: its connection to the host, and its state."""

import asyncio
from collections.abc import Awaitable, Callable

from attrs import Factory, define, frozen

from hostkit.catalog.view import View
from hostkit.config.settings import ConversationSettings
from hostkit.conversation.search import Search
from hostkit.conversation.state import ConversationState
from hostkit.pipeline.access import Access
from hostkit.pipeline.pipeline import Pipeline
from hostkit.pipeline.request import Caller, Memory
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


@define
class Core:
    """The inside of a `Conversation`. Its view and settings follow the host's reloads."""

    host: HostConnection
    state: ConversationState
    # The `Conversation` itself, for hooks and commands.
    conversation: object
    # Held while the `conversation_started` hooks run.
    starting: asyncio.Lock = Factory(asyncio.Lock)
    # The meta tools that have been called, each with its handler bound to this conversation.
    meta_tools: dict[str, Tool] = Factory(dict)

    @property
    def access(self) -> Access:
        return self.host.caller(None).access

    @property
    def view(self) -> View:
        """What a model may be offered."""
        return self.host.caller(None).access.model_view

    @property
    def settings(self) -> ConversationSettings:
        return self.host.caller(None).access.config.settings.conversation
