"""A request to the model: its prompt, its instructions and its tools."""

from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
)
from langgraph.types import Command

from hostkit import Tool, ToolError
from hostkit.adapters import Json, schema
from hostkit.bridges.chat import Chat
from hostkit.bridges.langchain.graph_state import in_thread, saved_snapshot, snapshot_update
from hostkit.bridges.langchain.tool_call import HostTool, text_block

_declarations: WeakKeyDictionary[Tool, HostTool] = WeakKeyDictionary()


class ModelStep:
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
        await self.chat.restore(saved_snapshot(self._request))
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
        if in_thread(self._request):
            self._update |= await snapshot_update(self.chat, self._request)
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
        prompts = prompts[::-1] if in_thread(self._request) else prompts[:1]
        self._messages = messages[: len(messages) - len(prompts)]
        for prompt in prompts:
            try:
                content = await self.chat.before_prompt(prompt.content, _text_of, text_block)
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


def _declared(tool: Tool) -> HostTool:
    if (declared := _declarations.get(tool)) is None:
        declared = HostTool(name=tool.name, description=tool.description, args_schema=schema(tool))
        _declarations[tool] = declared
    return declared


def _reply(response: ModelResponse) -> object:
    """The model's text or structured output, if its turn ends with this response."""
    if response.structured_response is not None:
        return response.structured_response
    match response.result:
        case [*_, AIMessage(tool_calls=[], invalid_tool_calls=[]) as message]:
            return str(message.text)
    return None


def _text_of(block: object) -> str | None:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
    return None


def _extended(message: SystemMessage | None, text: str) -> SystemMessage | None:
    if not text:
        return message
    if message is None:
        return SystemMessage(text)
    own = message.content
    content = f"{own}\n\n{text}" if isinstance(own, str) else [*own, text_block(text)]
    return message.model_copy(update={"content": content})
