"""Approvals and tools' questions as MCP elicitations, and what the client's answers mean."""

import json
import secrets

import mcp_types as types

from hostkit import ApprovalRequest, Elicitation
from hostkit.adapters import ClientView, Json, visible

ANSWER_SECONDS = 600

AskingParams = types.CallToolRequestParams | types.GetPromptRequestParams

_KEY = "approval"


def modes_of(capabilities: types.ClientCapabilities | None) -> set[str]:
    """How a client can ask its user: by a `form`, by a `url`, both or neither."""
    modes = capabilities.elicitation if capabilities else None
    if modes is None:
        return set()
    return {mode for mode in ("form", "url") if getattr(modes, mode) is not None} or {"form"}


def approval_form(request: ApprovalRequest) -> types.ElicitRequestParams:
    """Accepting is the answer, so the form has no fields."""
    # Nothing is cut short, and as JSON no value can pass for a line of ours.
    arguments = visible(json.dumps(request.arguments, indent=2, ensure_ascii=False))
    reason = visible(" ".join(request.reason.split()))
    message = f"Run {request.tool.name} once?\nIt needs approval: {reason}.\n{arguments}"
    return _form(message, {})


def question_form(question: Elicitation, view: ClientView) -> types.ElicitRequestParams:
    """A tool's or a server's question, with known secrets masked."""
    message, schema, url = view.cleaned([question.message, question.schema, question.url])
    if url is None:
        return _form(message, schema or {})
    return types.ElicitRequestURLParams(
        message=message, url=url, elicitation_id=secrets.token_hex(16)
    )


def input_required(form: types.ElicitRequestParams, state: str) -> Json:
    """The result that ends a request with a question. The SDK seals the state."""
    requests: types.InputRequests = {_KEY: types.ElicitRequest(params=form)}
    result = types.InputRequiredResult(input_requests=requests, request_state=state)
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


def answer_in(params: AskingParams) -> types.ElicitResult | None:
    """The answer that a request brings to the question of the request before it."""
    answer = (params.input_responses or {}).get(_KEY)
    return answer if isinstance(answer, types.ElicitResult) else None


def _form(message: str, schema: Json) -> types.ElicitRequestParams:
    schema = {"type": "object", "properties": {}, **schema}
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)
