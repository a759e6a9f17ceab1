"""A host's tools and skills in an agent of the OpenAI Agents SDK."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from hostkit.bridges.chats import DIALECT, MAX_TOOLS, Chat, ChatApprover, Chats, Source
from hostkit.bridges.extras import from_extra
from hostkit.conversation.formats.dialect import data_url
from hostkit.tools.tool import Tool

with from_extra("openai-agents"):
    import agents
    from agents import RunContextWrapper
    from agents.tool_context import ToolContext

__all__ = ["HostkitAgent", "run_config"]

Context = TypeVar("Context")


@dataclass(kw_only=True)
class HostkitAgent(agents.Agent[Context]):
    """An `Agent` that has a host's tools too. `ToolContext.context` is the run's `context`."""

    host: Source
    approver: ChatApprover | None = None
    max_tools: int = MAX_TOOLS

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        self._chats = Chats(self.host, self.approver, self.max_tools)
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], Chat] = WeakKeyDictionary()

    async def get_system_prompt(self, run_context: RunContextWrapper[Context]) -> str | None:
        own = await super().get_system_prompt(run_context)
        ours = await self._chat(run_context).instructions()
        return "\n\n".join(filter(None, [own, ours])) or own

    async def get_all_tools(self, run_context: RunContextWrapper[Context]) -> list[agents.Tool]:
        chat = self._chat(run_context)
        own = await super().get_all_tools(run_context)
        taken = {tool.name for tool in own}
        return own + [_declare(tool, chat) for tool in await chat.tools() if tool.name not in taken]

    def _chat(self, run_context: RunContextWrapper[Any]) -> Chat:
        # The SDK tells an agent nothing of its session, so the run is all there is to go by.
        if run_context not in self._runs:
            self._runs[run_context] = self._chats.open(None, run_context.context)
        return self._runs[run_context]


def run_config(**settings: Any) -> agents.RunConfig:
    """A `RunConfig` under which a call to an unlisted tool goes back to the model.

    By default the SDK ends the run there, before any method or hook of the agent can step in.
    """
    settings.setdefault("tool_error_formatter", _advice)
    return agents.RunConfig(tool_not_found_behavior="return_error_to_model", **settings)


def _advice(error: agents.ToolErrorFormatterArgs[Any]) -> str | None:
    if error.kind != "tool_not_found":
        return None
    return (
        f"{DIALECT.error_prefix}That tool is not listed, so it did not run. If you have "
        "search_tools, search for its name and call it again."
    )


def _declare(tool: Tool, chat: Chat) -> agents.FunctionTool:
    return agents.FunctionTool(
        name=tool.name,
        description=tool.description,
        params_json_schema=DIALECT.schema(tool),
        on_invoke_tool=partial(_invoke, chat, tool.name),
        strict_json_schema=False,
    )


async def _invoke(chat: Chat, name: str, context: ToolContext[Any], arguments: str) -> Any:
    text, images = DIALECT.text_and_images(await chat.call(name, arguments, context.context))
    pictures = [agents.ToolOutputImage(image_url=data_url(image)) for image in images]
    return [agents.ToolOutputText(text=text), *pictures] if pictures else text
