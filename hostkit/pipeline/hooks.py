"""The hooks that every host has."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from hostkit.permissions.decision import Decision
from hostkit.runtime.markers import hookspec
from hostkit.tools.call import ToolCall
from hostkit.tools.result import ToolResult


class HookSpecs:
    """An implementation may be sync or async, and `None` means that it has no opinion."""

    @hookspec
    def plugin_activated(self, name: str) -> None:
        """A plugin has become active."""

    @hookspec
    def plugin_destroyed(self, name: str) -> None:
        """A plugin is gone."""

    @hookspec
    def tools_changed(self) -> None:
        """What the host offers has changed."""

    @hookspec
    def before_call(self, call: ToolCall) -> Mapping[str, Any] | None:
        """Return new arguments, which are validated again."""

    @hookspec
    def classify_call(self, call: ToolCall) -> Decision | None:
        """Return a verdict, which can tighten a rule's but never loosen it."""

    @hookspec
    def around_call(
        self, call: ToolCall, proceed: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult | None:
        """Return the result of a permitted call, which is usually `await proceed()`."""

    @hookspec
    def after_call(self, call: ToolCall, result: ToolResult) -> ToolResult | None:
        """Return a new result."""

    @hookspec
    def screen_text(self, text: str, source: str) -> str | None:
        """Return a reason to keep this text, and what it describes, from the model."""

    @hookspec
    def conversation_started(self, conversation: Any) -> None:
        """A new conversation is about to have its first prompt or call."""

    @hookspec
    def before_prompt(self, prompt: str, conversation: Any) -> str | None:
        """Return text to add after the user's prompt, or raise `ToolError` to refuse it."""

    @hookspec
    def after_reply(self, reply: str, conversation: Any) -> str | None:
        """Return a reason for the model to go on."""

    @hookspec
    def conversation_ended(self, conversation: Any) -> None:
        """A conversation has been closed."""
