"""A host's tools and skills in a pydantic-ai agent."""

import base64
import sys
from copy import copy
from typing import Any, Self

from hostkit.bridges.chats import DIALECT, MAX_TOOLS, Chat, ChatApprover, Chats, Source
from hostkit.bridges.extras import from_extra
from hostkit.conversation.outputs import as_text
from hostkit.errors import ToolError
from hostkit.tools.arguments import decode
from hostkit.tools.tool import Tool

with from_extra("pydantic-ai"):
    from pydantic_ai import BinaryImage, ModelResponse, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.tools import ToolAnnotations, ToolDefinition
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

__all__ = ["HostkitCapability"]


class HostkitCapability(AbstractCapability[Any]):
    """Pass it in an agent's `capabilities`. A tool's `ToolContext.context` is the run's `deps`."""

    def __init__(
        self, host: Source, *, approver: ChatApprover | None = None, max_tools: int = MAX_TOOLS
    ) -> None:
        self._chats = Chats(host, approver, max_tools)
        self._toolset: _Toolset | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """None, as an agent spec cannot hold a host."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        key = (ctx.user_id, ctx.conversation_id) if ctx.conversation_id else None
        run = copy(self)
        run._toolset = _Toolset(self._chats.open(key, ctx.deps))
        return run

    def get_toolset(self) -> AbstractToolset[Any] | None:
        return self._toolset

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Make the unlisted tools that the model called callable, which a toolset cannot do."""
        toolset, manager = self._toolset, ctx.tool_manager
        if toolset and manager and (listed := manager.tools) is not None:
            called = {call.tool_name for call in response.tool_calls}
            if unlisted := set(filter(toolset.chat.knows, called - listed.keys())):
                # Listing them again puts them through the agent's own filters and wrappers.
                toolset.unlisted = unlisted
                try:
                    found = await manager.toolset.get_tools(ctx)
                finally:
                    toolset.unlisted = set()
                listed.update({name: found[name] for name in unlisted & found.keys()})
        return response


class _Toolset(AbstractToolset[Any]):
    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.unlisted: set[str] = set()

    @property
    def id(self) -> None:
        return None

    @property
    def label(self) -> str:
        return "hostkit"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        return await self.chat.instructions() or None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        # pydantic-ai may refuse an unlisted tool itself, and counts each refusal as a retry.
        unlisted = {
            name: self._tool(ToolDefinition(name=name, sequential=True), sys.maxsize)
            for name in self.unlisted
        }
        tools = await self.chat.tools()
        return unlisted | {t.name: self._tool(_definition(t), ctx.max_retries) for t in tools}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if name == "search_tools" and isinstance(queries := tool_args.get("queries"), list):
            # pydantic-ai announces a new tool by writing such a call into the history, for its
            # own tool of this name, and a model follows the examples in its history.
            tool_args = {"query": " ".join(map(str, queries))}
        result = await self.chat.call(name, tool_args, ctx.deps)
        if not result.ok:
            # `ModelRetry` would end the run at the second failure in a row.
            raise ToolFailed("\n".join(map(as_text, DIALECT.parts(result))))
        text, images = DIALECT.text_and_images(result)
        pictures = [BinaryImage(base64.b64decode(i.data), media_type=i.mime_type) for i in images]
        return [text, *pictures] if pictures else text

    def _tool(self, definition: ToolDefinition, retries: int) -> ToolsetTool[Any]:
        return ToolsetTool(
            toolset=self, tool_def=definition, max_retries=retries, args_validator=_AnyObject()
        )


def _definition(tool: Tool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=DIALECT.schema(tool),
        strict=False,
        sequential=not tool.read_only,
        annotations=ToolAnnotations(read_only=tool.read_only, destructive=tool.destructive or None),
    )


class _AnyObject:
    """Leaves validation to the pipeline, and keeps broken JSON off the run's retry budget."""

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        try:
            return decode(input if isinstance(input, str) else bytes(input))
        except ToolError as error:
            raise ToolFailed(str(error)) from None
