"""The middleware, in its blocking and its async form."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain.tools.tool_node import ToolCallRequest

from hostkit.adapters import block_on_host
from hostkit.bridges.chat import ChatApprover
from hostkit.bridges.chats import MAX_TOOLS, Chats, ChatSource
from hostkit.bridges.langchain.graph_state import GraphState, chat_key
from hostkit.bridges.langchain.model_step import ModelStep
from hostkit.bridges.langchain.tool_call import HostCall, ToolOutcome

AskModel = Callable[[ModelRequest[Any]], ModelResponse]
AskModelAsync = Callable[[ModelRequest[Any]], Awaitable[ModelResponse]]
RunTool = Callable[[ToolCallRequest], ToolOutcome]
RunToolAsync = Callable[[ToolCallRequest], Awaitable[ToolOutcome]]


class HostkitMiddleware(AgentMiddleware[GraphState, Any]):
    """Pass it in an agent's `middleware`. `ToolContext.context` is the run's `context`.

    It wraps calls and adds no node, since each node costs a step of the graph.
    """

    state_schema = GraphState

    def __init__(
        self, host: ChatSource, *, approver: ChatApprover | None = None, max_tools: int = MAX_TOOLS
    ) -> None:
        self._chats = Chats(host, approver, max_tools)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: AskModel
    ) -> ExtendedModelResponse:
        key = chat_key(request)
        step = ModelStep(self._chats.open_blocking(key, request.runtime.context), key, request)
        wait = partial(block_on_host, step.chat.conversation)
        offer = wait(step.first_request)
        while offer:
            offer = wait(partial(step.next_request, handler(offer)))
        return step.response()

    def wrap_tool_call(self, request: ToolCallRequest, handler: RunTool) -> ToolOutcome:
        if request.tool is not None:
            return handler(request)
        chat = self._chats.open_blocking(chat_key(request), request.runtime.context)
        call, wait = HostCall(chat, request), partial(block_on_host, chat.conversation)
        try:
            outcome = handler(wait(call.routed))
        finally:
            if call.is_due:
                wait(call.skip)
        return wait(partial(call.with_snapshot, outcome)) if call.in_thread else outcome

    # These two are not `async def`, since LangChain's tracing takes two trips to a thread for each
    # call of one that is, even when it is off. That costs more than all the rest of the bridge.
    def awrap_model_call(
        self, request: ModelRequest[Any], handler: AskModelAsync
    ) -> Coroutine[Any, Any, ExtendedModelResponse]:
        return self._model_call(request, handler)

    def awrap_tool_call(
        self, request: ToolCallRequest, handler: RunToolAsync
    ) -> Coroutine[Any, Any, ToolOutcome]:
        return self._tool_call(request, handler)

    async def _model_call(
        self, request: ModelRequest[Any], handler: AskModelAsync
    ) -> ExtendedModelResponse:
        key = chat_key(request)
        step = ModelStep(await self._chats.open(key, request.runtime.context), key, request)
        offer: ModelRequest[Any] | None = await step.first_request()
        while offer:
            offer = await step.next_request(await handler(offer))
        return step.response()

    async def _tool_call(self, request: ToolCallRequest, handler: RunToolAsync) -> ToolOutcome:
        if request.tool is not None:
            return await handler(request)
        call = HostCall(await self._chats.open(chat_key(request), request.runtime.context), request)
        try:
            outcome = await handler(await call.routed())
        finally:
            if call.is_due:
                await call.skip()
        return await call.with_snapshot(outcome) if call.in_thread else outcome
