"""A host's tools, skills, hooks and commands in a pydantic-ai agent."""

import base64
import json
import sys
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

from hostkit import Approval, Tool, ToolError
from hostkit.adapters import ERROR_PREFIX, decode_arguments, schema, text_and_images
from hostkit.bridges.chat import Chat, ChatApprover
from hostkit.bridges.chats import MAX_TOOLS, Chats, ChatSource
from hostkit.bridges.extras import from_extra

with from_extra("pydantic-ai"):
    from pydantic_ai import (
        BinaryImage,
        CallToolsNode,
        DeferredToolRequests,
        ModelMessage,
        ModelRequest,
        ModelRequestNode,
        ModelResponse,
        RunContext,
        TextContent,
        ToolDenied,
        UserPromptNode,
        UserPromptPart,
    )
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.output import PendingModelResponse
    from pydantic_ai.result import StreamedRunResult
    from pydantic_ai.tools import ToolAnnotations, ToolDefinition
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
    from pydantic_graph import End

__all__ = ["HostkitCapability", "follow_up"]

_CONTROL = (ApprovalRequired, CallDeferred, ModelRetry, ToolFailed)
_FOLLOW_UP = "hostkit_follow_up"


class HostkitCapability(AbstractCapability[Any]):
    """Pass it in an agent's `capabilities`. A tool's `ToolContext.context` is the run's `deps`."""

    _toolset: "_Toolset"  # Only the copy that `for_run` makes has one.

    def __init__(
        self, host: ChatSource, *, approver: ChatApprover | None = None, max_tools: int = MAX_TOOLS
    ) -> None:
        self._chats = Chats(host, approver, max_tools)

    @classmethod
    def get_serialization_name(cls) -> None:
        """None, as an agent spec cannot hold a host."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        key = json.dumps([ctx.user_id, ctx.conversation_id or ctx.run_id])
        chat = await self._chats.open(key, ctx.deps)
        run = copy(self)
        run._toolset = _Toolset(chat)
        if waiting := _unanswered(ctx.messages):
            # A client may have sent the history, so tickets and approvals come from the store.
            await chat.load()
            run._toolset.unlisted = set(filter(chat.conversation.knows, waiting.values()))
        return run

    def get_toolset(self) -> AbstractToolset[Any] | None:
        return getattr(self, "_toolset", None)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        chat = self._toolset.chat
        if isinstance(node, ModelRequestNode):
            self._toolset.unlisted = set()
            chat.start_step()
        elif isinstance(node, UserPromptNode) and (answers := node.deferred_tool_results):
            held = {
                id: True
                for id, name in _unanswered(ctx.messages).items()
                if chat.was_held(id, name)
            }
            node.deferred_tool_results = replace(answers, approvals=held | answers.approvals)
        return node

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if isinstance(node, UserPromptNode):
            await self._begin(ctx, result)
        elif isinstance(result, End):
            await self._end(ctx, result.data.output)
        return result

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Make the unlisted tools that the model called callable, which a toolset cannot do."""
        toolset, manager = self._toolset, ctx.tool_manager
        if manager and (listed := manager.tools) is not None:
            called = {call.tool_name for call in response.tool_calls}
            if unlisted := set(filter(toolset.chat.conversation.knows, called - listed.keys())):
                # Listing them again puts them through the agent's own filters and wrappers.
                toolset.unlisted = unlisted
                found = await manager.toolset.get_tools(ctx)
                listed.update({name: found[name] for name in unlisted & found.keys()})
        return response

    async def _begin(self, ctx: RunContext[Any], first: object) -> None:
        """Handle what the run was given: a prompt, answers to approvals, or both."""
        if isinstance(first, CallToolsNode):
            for id, answer in (first.tool_call_results or {}).items():
                if isinstance(answer, ToolDenied):
                    await self._toolset.chat.refuse(id, answer.message, ctx.deps)
            if first.user_prompt is not None:
                first.user_prompt = await self._prompt(ctx, first.user_prompt)
        elif isinstance(first, ModelRequestNode):
            # This also finds a prompt that ends the history, which is how UI adapters pass one.
            first.request.parts = [
                replace(part, content=await self._prompt(ctx, part.content))
                if isinstance(part, UserPromptPart)
                else part
                for part in first.request.parts
            ]

    async def _prompt(self, ctx: RunContext[Any], content: Any) -> Any:
        if content == _follow_up(ctx.messages):
            return content
        return await self._toolset.chat.before_prompt(content, _text_of, str)

    async def _end(self, ctx: RunContext[Any], output: object) -> None:
        chat = self._toolset.chat
        if isinstance(output, DeferredToolRequests):
            # Nobody is asked about a held call. It is approved above, when the run is resumed.
            asked = [c for c in output.approvals if not chat.was_held(c.tool_call_id, c.tool_name)]
            output.approvals = asked or output.approvals  # A pause must show something.
            await chat.save()
        elif isinstance(output, PendingModelResponse):
            return
        elif reason := await chat.after_reply(output):
            ctx.enqueue(reason, priority="when_idle")
            # `run_stream` drops the queue. Its history does not have the response yet.
            if isinstance(request := ctx.messages[-1], ModelRequest):
                request.metadata = {**(request.metadata or {}), _FOLLOW_UP: reason}


def follow_up(result: StreamedRunResult[Any, Any]) -> str | None:
    """The next prompt, if a hook wanted the model to go on and `run_stream` could not."""
    return _follow_up(result.all_messages())


class _Toolset(AbstractToolset[Any]):
    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        # Names that the model has called, which must be callable even if the menu lacks them.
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
        chat, id = self.chat, ctx.tool_call_id or ""
        try:
            result = await chat.call(
                id,
                name,
                tool_args,
                step=(ctx.run_id, ctx.tool_call_approved),  # A handler may resume it in this run.
                answer=_answer(ctx),
                context=ctx.deps,
                provider_id=id,
                propagate=_CONTROL,
            )
        except (ModelRetry, ToolFailed) as error:
            error.message = chat.conversation.mask(error.message)  # The model will read it.
            error.args = (error.message,)
            raise
        if result is None:
            raise ApprovalRequired(dict(chat.asked[id]["request"]) or None)
        text, images = text_and_images(result)
        if not result.ok:
            # `ModelRetry` would end the run at the second failure in a row.
            raise ToolFailed(text.removeprefix(ERROR_PREFIX))
        pictures = [BinaryImage(base64.b64decode(i.data), media_type=i.mime_type) for i in images]
        return [text, *pictures] if pictures else text

    def _tool(self, definition: ToolDefinition, retries: int) -> ToolsetTool[Any]:
        return ToolsetTool(
            toolset=self, tool_def=definition, max_retries=retries, args_validator=_AnyObject()
        )


class _AnyObject:
    """Leaves validation to the pipeline, and keeps broken JSON off the run's retry budget."""

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        try:
            return decode_arguments(input if isinstance(input, str) else bytes(input))
        except ToolError as error:
            raise ToolFailed(str(error)) from None


def _definition(tool: Tool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=schema(tool),
        strict=False,
        sequential=not tool.read_only,
        annotations=ToolAnnotations(read_only=tool.read_only, destructive=tool.destructive or None),
    )


def _answer(ctx: RunContext[Any]) -> bool | Approval | None:
    if not ctx.tool_call_approved:
        return None
    metadata = ctx.tool_call_metadata
    lasting = metadata.get("approval") if isinstance(metadata, dict) else None
    return Approval(lasting) if lasting else True


def _text_of(part: object) -> str | None:
    if isinstance(part, TextContent):
        return part.content
    return part if isinstance(part, str) else None


def _follow_up(messages: list[ModelMessage]) -> str | None:
    """The reason to go on that was left on the request which the model answered last."""
    for message, request in pairwise(reversed(messages)):
        if isinstance(message, ModelResponse):
            return (request.metadata or {}).get(_FOLLOW_UP)
    return None


def _unanswered(messages: list[ModelMessage]) -> dict[str, str]:
    """The names of the calls in the model's last answer that have no result yet, by id."""
    answered: set[object] = set()
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            calls = [call for call in message.tool_calls if call.tool_call_id not in answered]
            return {call.tool_call_id: call.tool_name for call in calls}
        answered.update(getattr(part, "tool_call_id", None) for part in message.parts)
    return {}
