"""A call to one of the host's tools, and its pause for an approval."""

from contextlib import suppress
from functools import cached_property, partial
from itertools import takewhile
from typing import Annotated, Any, Literal

from langchain.tools.tool_node import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

from hostkit import Action, Approval, ConfigError, Decision, StorageError, ToolResult
from hostkit.adapters import Json, block_on_host, text_and_images
from hostkit.bridges.chat import Chat, ChatAnswer
from hostkit.bridges.langchain.graph_state import in_thread, saved_snapshot, snapshot_update

ToolOutcome = ToolMessage | Command[Any]


class HostCall:
    """One call that is not to a tool of the agent's own."""

    def __init__(self, chat: Chat, request: ToolCallRequest) -> None:
        self.chat = chat
        self.in_thread = in_thread(request)
        # Whether it was given a tool that has not yet passed it to the chat.
        self.is_due = False
        self._request = request
        # Its step, while it is known to be waiting for an answer.
        self._waiting_in: str | None = None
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
            if (saved := saved_snapshot(request)) and saved["user"] != chat.conversation.user:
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
        self._waiting_in = self._message.id  # `_earlier_answer` interrupts again if it has none.
        answer, after = self._earlier_answer(), self._call_before()
        self.is_due = False
        while True:
            try:
                result = await chat.call(
                    self.id,
                    name,
                    arguments,
                    step=self._message.id,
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
            if chat.was_held(self.id, name):
                raise GraphInterrupt  # It asks nothing, and is run again with the resumed step.
            answer, after = self._ask(), None

    async def skip(self) -> None:
        """Give up its turn, as later middleware answered it or it still waits for an answer."""
        await self.chat.skip(self.id, self._call_before(), self._waiting_in)

    async def with_snapshot(self, outcome: ToolOutcome) -> ToolOutcome:
        """The outcome, with what the call changed in the chat."""
        update = await snapshot_update(self.chat, self._request)
        if update and isinstance(outcome, ToolMessage):
            return Command(update={"messages": [outcome], **update})
        return outcome

    def _earlier_answer(self) -> ChatAnswer | None:
        """LangGraph resumes a call by running it anew, and each `interrupt` gives an old answer."""
        if (asked := self.chat.asked.get(self.id)) is None:
            return None
        answers = [self._ask() for _ in range(asked["delays"])]
        return answers[-1] if answers else Approval.LATER

    def _ask(self) -> ChatAnswer:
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
                comes = chat.is_waiting(id) or (id in chat.asked and id in chat.order.arrived)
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


class HostTool(BaseTool):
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


_BLANK = HostTool(name="", description="")


def _answer(resume: object) -> ChatAnswer:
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


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _output(result: ToolResult) -> tuple[Any, Any]:
    """A tool message's content, and its artifact."""
    text, images = text_and_images(result)
    if not result.ok:
        raise ToolException(text)
    pictures = [{"type": "image", "base64": i.data, "mime_type": i.mime_type} for i in images]
    return [text_block(text), *pictures] if pictures else text, result.structured
