"""The calls of a paused turn, to their saved form and back."""

from typing import Any

import msgspec
from attrs import asdict

from hostkit.catalog.view import View
from hostkit.conversation.calls import Waiting
from hostkit.conversation.formats.base import Reply, Request
from hostkit.conversation.state import Step, Turn
from hostkit.errors import ErrorKind
from hostkit.permissions.approvals import ApprovalRequest
from hostkit.tools.result import ToolResult, block_fields, block_from, to_json
from hostkit.tools.tool import Tool


def step(request: Request, **fields: Any) -> Step:
    return Step(request=_as_json(asdict(request)), **fields)


def waiting_step(request: Request, waiting: Waiting) -> Step:
    ticket, asked, approved = waiting
    question = asked and asdict(asked, recurse=False) | {"tool": asked.tool.name}
    return step(request, ticket=ticket, question=question, approved=approved)


def finished_step(reply: Reply) -> Step:
    result = reply.result
    fields = {"structured": result.structured, "error": result.error, "meta": result.meta}
    saved = _as_json({"content": list(map(block_fields, result.content)), **fields})
    return step(reply.request, result=saved, found=[tool.name for tool in reply.found])


def saved_reply(step: Step, view: View) -> Reply:
    fields = _as_json(step.result)
    content = tuple(map(block_from, fields.pop("content")))
    error = fields.pop("error")
    result = ToolResult(content, error=error and ErrorKind(error), **fields)
    found = [tool for name in step.found if (tool := view.tool(name))]
    return Reply(Request(**step.request), result, found)


def open_requests(turn: Turn, view: View) -> list[ApprovalRequest]:
    questions = [_as_json(step.question) for step in turn.steps if step.question]
    return [ApprovalRequest(_tool(view, one.pop("tool")), **one) for one in questions]


def _tool(view: View, name: str) -> Tool:
    """The request for a tool that has gone meanwhile can still be shown and answered."""
    return view.tool(name) or Tool(name=name, handler=dict)


def _as_json(value: Any) -> dict[str, Any]:
    copy: dict[str, Any] = msgspec.json.decode(to_json(value))
    return copy
