"""A host's tools, skills, hooks and commands in an agent made by LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import cached_property, partial
from itertools import takewhile
from typing import Annotated, Any, Literal, NotRequired, cast
from uuid import uuid4
from weakref import WeakKeyDictionary

from hostkit import (
    Action,
    Approval,
    ConfigError,
    Decision,
    StorageError,
    Tool,
    ToolError,
    ToolResult,
)
from hostkit.adapters import Json, block_on_host, schema, text_and_images
from hostkit.bridges.chat import Answer, Chat, ChatApprover, Snapshot
from hostkit.bridges.chats import MAX_TOOLS, Chats, ChatSource
from hostkit.bridges.extras import from_extra

with from_extra("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ModelRequest,
        ModelResponse,
    )
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
    from langchain.tools.tool_node import ToolCallRequest
    from langchain_core.messages import (
        AIMessage,
        BaseMessage,
        HumanMessage,
        RemoveMessage,
        SystemMessage,
        ToolMessage,
    )
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.errors import GraphBubbleUp
    from langgraph.types import Command, interrupt
    from pydantic import BaseModel, Field
    from pydantic_core import to_json

__all__ = ["HostkitMiddleware"]

_ToolOutcome = ToolMessage | Command[Any]


def _newer(one: Json, other: Json) -> Json:
    return other if other["revision"] >= one.get("revision", 0) else one


class _GraphState(AgentState[Any]):
    # The chat's key. A checkpointer keeps it for the thread; without one, it lasts for a run.
    hostkit_chat: NotRequired[Annotated[str, PrivateStateAttr]]
    # Only in a thread: the chat's snapshot, from which another process goes on.
    hostkit_snapshot: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, _newer]]


class HostkitMiddleware(AgentMiddleware[_GraphState, Any]):
    """Pass it in an agent's `middleware`. `ToolContext.context` is the run's `context`.

    It wraps calls and adds no node, since each node costs a step of the graph.
    """

    state_schema = _GraphState

    def __init__(
        self, host: ChatSource, *, approver: ChatApprover | None = None, max_tools: int = MAX_TOOLS
    ) -> None:
        self._chats = Chats(host, approver, max_tools)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ExtendedModelResponse:
        key = _key(request)
        step = _ModelStep(self._chats.open_blocking(key, request.runtime.context), key, request)
        wait = partial(block_on_host, step.chat.conversation)
        offer = wait(step.first_request)
        while offer:
            offer = wait(partial(step.next_request, handler(offer)))
        return step.response()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolOutcome]
    ) -> _ToolOutcome:
        if request.tool is not None:
            return handler(request)
        call = _HostCall(self._chats.open_blocking(_key(request), request.runtime.context), request)
        wait = partial(block_on_host, call.chat.conversation)
        try:
            outcome = handler(wait(call.routed))
        finally:
            if call.is_due:
                wait(call.skip)
        return wait(partial(call.with_snapshot, outcome)) if call.in_thread else outcome

    # These two are not `async def`, since LangChain's tracing takes two trips to a thread for each
    # call of one that is, even when it is off. That costs more than all the rest of the bridge.
    def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> Coroutine[Any, Any, ExtendedModelResponse]:
        return self._model_call(request, handler)

    def awrap_tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], Awaitable[_ToolOutcome]],
    ) -> Coroutine[Any, Any, _ToolOutcome]:
        return self._tool_call(request, handler)

    async def _model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ExtendedModelResponse:
        key = _key(request)
        step = _ModelStep(await self._chats.open(key, request.runtime.context), key, request)
        offer: ModelRequest[Any] | None = await step.first_request()
        while offer:
            offer = await step.next_request(await handler(offer))
        return step.response()

    async def _tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], Awaitable[_ToolOutcome]],
    ) -> _ToolOutcome:
        if request.tool is not None:
            return await handler(request)
        call = _HostCall(await self._chats.open(_key(request), request.runtime.context), request)
        try:
            outcome = await handler(await call.routed())
        finally:
            if call.is_due:
                await call.skip()
        return await call.with_snapshot(outcome) if call.in_thread else outcome


class _ModelStep:
    """One visit to the model node. It asks the model again while a hook wants it to go on."""

    def __init__(self, chat: Chat, key: str, request: ModelRequest[Any]) -> None:
        self.chat = chat
        self._request = request
        self._messages = request.messages
        # What the node writes. A message with a known id replaces the one in the history.
        self._written: list[BaseMessage] = []
        self._structured: Any = None
        self._update: Json = {} if "hostkit_chat" in request.state else {"hostkit_chat": key}

    async def first_request(self) -> ModelRequest[Any]:
        self.chat.start_step()
        await self.chat.restore(_saved(self._request))
        await self._take_prompts()
        return await self._offer()

    async def next_request(self, response: ModelResponse) -> ModelRequest[Any] | None:
        self._written += response.result
        self._structured = response.structured_response
        reply = _reply(response)
        if reply is not None and (reason := await self.chat.after_reply(reply)):
            self._written.append(HumanMessage(reason))
            self._messages = [*self._messages, *response.result, self._written[-1]]  # type: ignore[list-item]
            return await self._offer()
        if _in_thread(self._request):
            self._update |= await _snapshot_update(self.chat, self._request)
        return None

    def response(self) -> ExtendedModelResponse:
        command: Command[Any] | None = Command(update=self._update) if self._update else None
        return ExtendedModelResponse(ModelResponse(self._written, self._structured), command)

    async def _take_prompts(self) -> None:
        """Put the new prompt through the hooks.

        A refused prompt stays in a thread, since the run that it stopped could write nothing.
        So there, every prompt that has no answer yet is checked, and a refused one is dropped.
        """
        messages = self._messages
        prompts = list(takewhile(lambda one: isinstance(one, HumanMessage), reversed(messages)))
        prompts = prompts[::-1] if _in_thread(self._request) else prompts[:1]
        self._messages = messages[: len(messages) - len(prompts)]
        for prompt in prompts:
            try:
                content = await self.chat.before_prompt(prompt.content, _text_of, _text_block)
            except ToolError:
                if prompt is prompts[-1]:
                    raise
                self._written.append(RemoveMessage(prompt.id or ""))
                continue
            if content != prompt.content:
                prompt = prompt.model_copy(update={"content": content})
                self._written += [prompt] if prompt.id else []
            self._messages.append(prompt)

    async def _offer(self) -> ModelRequest[Any]:
        request = self._request
        taken = {getattr(tool, "name", None) for tool in request.tools}
        ours = [_declared(tool) for tool in await self.chat.tools() if tool.name not in taken]
        system = _extended(request.system_message, await self.chat.instructions())
        return request.override(
            messages=self._messages, tools=[*request.tools, *ours], system_message=system
        )


class _HostCall:
    """One call that is not to a tool of the agent's own."""

    def __init__(self, chat: Chat, request: ToolCallRequest) -> None:
        self.chat = chat
        self.in_thread = _in_thread(request)
        # Whether it was given a tool that has not yet passed it to the chat.
        self.is_due = False
        self._request = request
        messages = request.state["messages"]
        self._results = list(
            takewhile(lambda one: isinstance(one, ToolMessage), reversed(messages))
        )
        self._message = next(one for one in reversed(messages) if isinstance(one, AIMessage))
        self.id = self._id_of(request.tool_call["id"])

    async def routed(self) -> ToolCallRequest:
        """The request with a tool, so that later middleware, callbacks and streams see the call."""
        chat, request = self.chat, self._request
        if self.in_thread:
            if (saved := _saved(request)) and saved["user"] != chat.conversation.user:
                raise ConfigError("The paused run belongs to another user.")
            await chat.restore(saved)
            with suppress(StorageError):  # A call that needs the store will say that it is down.
                await chat.load()
        if not chat.conversation.knows(name := request.tool_call["name"]):
            return request
        self.is_due = True
        return request.override(tool=_BLANK.model_copy(update={"name": name, "call": self}))

    async def run(self, name: str, arguments: Json) -> ToolResult:
        chat, request = self.chat, self._request
        answer, after = self._earlier_answer(), self._call_before()
        self.is_due = False
        while True:
            try:
                result = await chat.call(
                    self.id,
                    name,
                    arguments,
                    after=after,
                    answer=answer,
                    context=request.runtime.context,
                    provider_id=request.tool_call["id"],
                    propagate=(GraphBubbleUp,),
                )
            except GraphBubbleUp:
                await self._save_if_possible()
                raise
            if result is not None:
                if chat.paused or answer is not None:
                    await self._save_if_possible()
                return result
            if self.in_thread:  # An interrupted node writes nothing, so its ticket needs the store.
                await chat.save()
            answer, after = self._ask(), None

    async def skip(self) -> None:
        """Give up its turn, as later middleware answered it or it still waits for an answer."""
        await self.chat.skip(self.id, self._call_before())

    async def with_snapshot(self, outcome: _ToolOutcome) -> _ToolOutcome:
        """The outcome, with what the call changed in the chat."""
        update = await _snapshot_update(self.chat, self._request)
        if update and isinstance(outcome, ToolMessage):
            return Command(update={"messages": [outcome], **update})
        return outcome

    def _earlier_answer(self) -> Answer | None:
        """LangGraph resumes a call by running it anew, and each `interrupt` gives an old answer."""
        if (asked := self.chat.asked.get(self.id)) is None:
            return None
        answers = [self._ask() for _ in range(asked["delays"])]
        return answers[-1] if answers else Approval.LATER

    def _ask(self) -> Answer:
        """Interrupt with the request, and with the keys of `HumanInTheLoopMiddleware` for UIs."""
        request = self.chat.asked[self.id]["request"]
        name = request["tool"]
        action = {"name": name, "args": request["arguments"], "description": request["reason"]}
        review = {"action_name": name, "allowed_decisions": ["approve", "reject"]}
        return _answer(
            interrupt(request | {"action_requests": [action], "review_configs": [review]})
        )

    def _call_before(self) -> str | None:
        """The id of the last call before this one that is due to reach the host."""
        chat, calls = self.chat, self._message.tool_calls
        earlier = list(takewhile(lambda call: call["id"] != self._request.tool_call["id"], calls))
        own = {tool.name for tool in self._request.runtime.tools}
        answered = {getattr(result, "tool_call_id", None) for result in self._results}
        for call in reversed(earlier):
            id, name = self._id_of(call["id"]), call["name"]
            if self.id in chat.asked:  # In a resumed step, only the calls that waited are made.
                waits = id in chat.asked and chat.asked[id]["arguments"] is not None
                comes = waits or (id in chat.asked and chat.has_arrived(id))
            else:
                comes = name not in own and chat.conversation.knows(name)
            if comes and call["id"] not in answered:
                return id
        return None

    def _id_of(self, call_id: str | None) -> str:
        """Some providers number the calls of each answer afresh, so their ids are not unique."""
        return f"{self._message.id}/{call_id}"

    async def _save_if_possible(self) -> None:
        if self.in_thread:
            with suppress(StorageError):
                await self.chat.save()


class _NoFields(BaseModel):
    pass


class _HostTool(BaseTool):
    """With a JSON Schema for `args_schema`, LangChain leaves validation to the pipeline."""

    args_schema: Json = {"type": "object"}
    handle_tool_error: bool = True
    response_format: Literal["content_and_artifact"] = "content_and_artifact"
    # None for a tool that is only shown to the model.
    call: Annotated[Any, Field(exclude=True, repr=False)] = None

    # Nothing is injected. LangChain would inspect each new tool, twice, to find that out.
    @cached_property
    def _injected_args_keys(self) -> frozenset[str]:
        return frozenset()

    def get_input_schema(self, config: Any = None) -> type[BaseModel]:
        return _NoFields

    def _run(self, /, **arguments: Any) -> tuple[Any, Any]:
        work = partial(self.call.run, self.name, arguments)
        return _output(block_on_host(self.call.chat.conversation, work))

    async def _arun(self, /, **arguments: Any) -> tuple[Any, Any]:
        return _output(await self.call.run(self.name, arguments))


_BLANK = _HostTool(name="", description="")
_declarations: WeakKeyDictionary[Tool, _HostTool] = WeakKeyDictionary()


def _declared(tool: Tool) -> _HostTool:
    if (declared := _declarations.get(tool)) is None:
        declared = _HostTool(name=tool.name, description=tool.description, args_schema=schema(tool))
        _declarations[tool] = declared
    return declared


def _key(request: ModelRequest[Any] | ToolCallRequest) -> str:
    return str(request.state.get("hostkit_chat") or uuid4())


def _in_thread(request: ModelRequest[Any] | ToolCallRequest) -> bool:
    info = request.runtime.execution_info
    return info is not None and info.thread_id is not None


def _saved(request: ModelRequest[Any] | ToolCallRequest) -> Snapshot | None:
    return cast("Snapshot | None", request.state.get("hostkit_snapshot"))


async def _snapshot_update(chat: Chat, request: ModelRequest[Any] | ToolCallRequest) -> Json:
    snapshot, saved = await chat.snapshot(), _saved(request)
    is_saved = saved and saved["revision"] == snapshot["revision"]
    return {} if is_saved else {"hostkit_snapshot": snapshot}


def _answer(resume: object) -> Answer:
    """What a `Command(resume=...)` means. Anything that is not plainly a yes is a no."""
    match resume:
        case bool() | Decision():
            return resume
        case {"decisions": [decision]}:
            return _answer(decision)
        case {"type": "approve"}:
            return True
        case str() if resume in tuple(Approval):
            return Approval(resume)
        case str(reason) | {"type": "reject", "message": str(reason)}:
            return Decision(Action.DENY, reason)
    return False


def _reply(response: ModelResponse) -> str | None:
    """The model's text, if its turn ends with this response."""
    if response.structured_response is not None:
        return to_json(response.structured_response, fallback=str).decode()
    match response.result:
        case [*_, AIMessage(tool_calls=[], invalid_tool_calls=[]) as message]:
            return str(message.text)
    return None


def _text_of(block: object) -> str | None:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
    return None


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _extended(message: SystemMessage | None, text: str) -> SystemMessage | None:
    if not text:
        return message
    if message is None:
        return SystemMessage(text)
    own = message.content
    content = f"{own}\n\n{text}" if isinstance(own, str) else [*own, _text_block(text)]
    return message.model_copy(update={"content": content})


def _output(result: ToolResult) -> tuple[Any, Any]:
    """A tool message's content, and its artifact."""
    text, images = text_and_images(result)
    if not result.ok:
        raise ToolException(text)
    pictures = [{"type": "image", "base64": i.data, "mime_type": i.mime_type} for i in images]
    return [_text_block(text), *pictures] if pictures else text, result.structured
