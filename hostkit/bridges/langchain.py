"""A host's tools and skills in an agent made by LangChain's `create_agent`."""

import threading
from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import Annotated, Any, Literal, NotRequired
from uuid import uuid4
from weakref import WeakValueDictionary

from hostkit.bridges.chats import DIALECT, MAX_TOOLS, Chat, ChatApprover, Chats, Source
from hostkit.bridges.extras import from_extra
from hostkit.bridges.order import CallOrder
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool

with from_extra("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ModelRequest,
        ModelResponse,
    )
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
    from langchain.tools.tool_node import ToolCallRequest
    from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.types import Command
    from pydantic import Field

__all__ = ["HostkitMiddleware"]

_Answer = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    # Names the chat. A checkpointer keeps it for the thread; without one, it lasts for a run.
    hostkit_chat: NotRequired[Annotated[str, PrivateStateAttr]]


class HostkitMiddleware(AgentMiddleware[_State, Any]):
    """Pass it in an agent's `middleware`. `ToolContext.context` is the run's `context`."""

    state_schema = _State

    def __init__(
        self, host: Source, *, approver: ChatApprover | None = None, max_tools: int = MAX_TOOLS
    ) -> None:
        self._chats = Chats(host, approver, max_tools)
        self._busy: WeakValueDictionary[str, Chat] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._order = CallOrder()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ExtendedModelResponse:
        key, chat = self._chat(request)
        offer = _offering(request, chat, chat.wait(chat.tools), chat.wait(chat.instructions))
        return _naming(key, request, handler(offer))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ExtendedModelResponse:
        key, chat = self._chat(request)
        offer = _offering(request, chat, await chat.tools(), await chat.instructions())
        return _naming(key, request, await handler(offer))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        routed = self._routed(request)
        with self._order.present(_place(request, request.tool_call["id"])):
            self._order.block_for(_earlier(routed))
            return handler(routed)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        routed = self._routed(request)
        with self._order.present(_place(request, request.tool_call["id"])):
            await self._order.wait_for(_earlier(routed))
            return await handler(routed)

    def _chat(self, request: ModelRequest[Any] | ToolCallRequest) -> tuple[str, Chat]:
        key = str(request.state.get("hostkit_chat") or uuid4())
        return key, self._chats.open(key, request.runtime.context)

    def _routed(self, request: ToolCallRequest) -> ToolCallRequest:
        """Go on as a tool, so that later middleware, callbacks and streams see the call."""
        if request.tool is not None:
            return request
        key, chat = self._chat(request)
        if not chat.knows(name := request.tool_call["name"]):
            return request
        with self._lock:  # Each call of a step is a task of its own, and they must take turns.
            chat = self._busy.setdefault(key, chat)
        tool = _HostTool(name=name, description="", chat=chat, context=request.runtime.context)
        return request.override(tool=tool)


class _HostTool(BaseTool):
    """With a JSON Schema for `args_schema`, LangChain leaves validation to the pipeline."""

    args_schema: dict[str, Any] = {"type": "object"}
    handle_tool_error: bool = True
    response_format: Literal["content_and_artifact"] = "content_and_artifact"
    chat: Annotated[Any, Field(exclude=True, repr=False)]
    context: Annotated[Any, Field(exclude=True, repr=False)]

    def _run(self, /, **arguments: Any) -> tuple[Any, Any]:
        return _output(self.chat.wait(self.chat.call, self.name, arguments, self.context))

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Any]:
        return _output(await self.chat.call(self.name, arguments, self.context))


def _place(request: ToolCallRequest, call_id: str | None) -> tuple[object, ...]:
    """Some providers number the calls of each answer afresh, so an id alone will not do."""
    return (request.state.get("hostkit_chat"), len(request.state["messages"]), call_id)


def _earlier(request: ToolCallRequest) -> list[tuple[object, ...]]:
    """The calls to the host that come before this one in its step, and may not overlap with it."""
    if not isinstance(request.tool, _HostTool):
        return []
    chat, messages, this = request.tool.chat, request.state["messages"], request.tool_call
    calls = next((one.tool_calls for one in messages[::-1] if isinstance(one, AIMessage)), [])
    reads = chat.is_read_only(this["name"], this["args"])
    return [
        _place(request, call["id"])
        for call in takewhile(lambda call: call["id"] != this["id"], calls)
        if chat.knows(call["name"])
        and not (reads and chat.is_read_only(call["name"], call["args"]))
    ]


def _naming(key: str, request: ModelRequest[Any], response: ModelResponse) -> ExtendedModelResponse:
    """Save a chat's name with its first answer. `before_agent` would cost a step of the graph."""
    named = "hostkit_chat" in request.state
    return ExtendedModelResponse(response, None if named else Command(update={"hostkit_chat": key}))


def _offering(
    request: ModelRequest[Any], chat: Chat, tools: list[Tool], instructions: str
) -> ModelRequest[Any]:
    taken = {getattr(tool, "name", None) for tool in request.tools}
    ours = [
        _HostTool(
            name=tool.name,
            description=tool.description,
            args_schema=DIALECT.schema(tool),
            chat=chat,
            context=request.runtime.context,
        )
        for tool in tools
        if tool.name not in taken
    ]
    system = _extended(request.system_message, instructions)
    return request.override(tools=[*request.tools, *ours], system_message=system)


def _extended(message: SystemMessage | None, text: str) -> SystemMessage | None:
    if not text:
        return message
    if message is None:
        return SystemMessage(text)
    own = message.content
    content = f"{own}\n\n{text}" if isinstance(own, str) else [*own, {"type": "text", "text": text}]
    return message.model_copy(update={"content": content})


def _output(result: ToolResult) -> tuple[Any, Any]:
    """A tool message's content, and its artifact."""
    text, images = DIALECT.text_and_images(result)
    if not result.ok:
        raise ToolException(text)
    pictures = [{"type": "image", "base64": i.data, "mime_type": i.mime_type} for i in images]
    return [{"type": "text", "text": text}, *pictures] if pictures else text, result.structured
