"""The calls of a paused turn, to their saved form and back."""

from typing import Any

import msgspec
from attrs import asdict

from hostkit.catalog.view import View
from hostkit.conversation.formats.base import Reply, Request
from hostkit.conversation.state import Step, Turn
from hostkit.errors import ErrorKind
from hostkit.permissions.approvals import ApprovalRequest
from hostkit.permissions.asking import USER_APPROVED
from hostkit.pipeline.request import Outcome
from hostkit.tools.result import ToolResult, block_fields, block_from, to_json
from hostkit.tools.tool import Tool


def unstarted_step(request: Request) -> Step:
    return Step(request=_as_json(asdict(request)))


def waiting_step(request: Request, outcome: Outcome) -> Step:
    step, decision = unstarted_step(request), outcome.decision
    step.ticket = outcome.ticket
    step.approved = decision is not None and decision.reason == USER_APPROVED
    if question := outcome.question:
        step.question = asdict(question, recurse=False) | {"tool": question.tool.name}
    return step


def finished_step(reply: Reply) -> Step:
    step = unstarted_step(reply.request)
    result = reply.result
    blocks = list(map(block_fields, result.content))
    fields = {"structured": result.structured, "error": result.error, "meta": result.meta}
    step.result = _as_json({"content": blocks, **fields})
    step.found = [tool.name for tool in reply.found]
    return step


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
