"""What the bridge keeps in the state of a LangGraph run."""

from typing import Annotated, Any, NotRequired, cast
from uuid import uuid4

from langchain.agents.middleware import AgentState, ModelRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools.tool_node import ToolCallRequest

from hostkit.adapters import Json
from hostkit.bridges.chat import Chat, Snapshot

GraphRequest = ModelRequest[Any] | ToolCallRequest


def _newer(one: Json, other: Json) -> Json:
    return other if other["revision"] >= one.get("revision", 0) else one


class GraphState(AgentState[Any]):
    # The chat's key. A checkpointer keeps it for the thread; without one, it lasts for a run.
    hostkit_chat: NotRequired[Annotated[str, PrivateStateAttr]]
    # Only in a thread: the chat's snapshot, from which another process goes on.
    hostkit_snapshot: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, _newer]]


def chat_key(request: GraphRequest) -> str:
    return str(request.state.get("hostkit_chat") or uuid4())


def in_thread(request: GraphRequest) -> bool:
    """Whether the run belongs to a LangGraph thread, whose state a checkpointer keeps."""
    info = request.runtime.execution_info
    return info is not None and info.thread_id is not None


def saved_snapshot(request: GraphRequest) -> Snapshot | None:
    return cast("Snapshot | None", request.state.get("hostkit_snapshot"))


async def snapshot_update(chat: Chat, request: GraphRequest) -> Json:
    snapshot, saved = await chat.snapshot(), saved_snapshot(request)
    is_saved = saved and saved["revision"] == snapshot["revision"]
    return {} if is_saved else {"hostkit_snapshot": snapshot}
