"""Putting an ask to the client's user.

Before 2026-07-28 the server sends a request and waits. Since then it ends the call with a question
and a state, and the client calls again with the answer and that state. The SDK seals the state,
binds it to the request's name and arguments, and lets it expire. We bind it to what was shown.
"""

import asyncio
import json
import secrets
from functools import partial
from hashlib import sha256
from time import monotonic
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from hostkit.conversation.instructions import one_line
from hostkit.errors import HostkitError
from hostkit.permissions.approvals import ApprovalRequest, Approver
from hostkit.text import visible

ANSWER_SECONDS = 600

_KEY = "approval"
# Accepting is the answer, so the form has no fields.
_FORM: dict[str, Any] = {"type": "object", "properties": {}}

Context = ServerRequestContext[Any, Any]
Params = types.CallToolRequestParams | types.GetPromptRequestParams


class Question(BaseException):
    """Ends a call's first round. An `Exception` would count as the approver's failure."""

    def __init__(self, request: ApprovalRequest) -> None:
        form = types.ElicitRequestFormParams(message=_message(request), requested_schema=_FORM)
        self.result = types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)},
            request_state=f"{_digest(request)}.{secrets.token_hex(16)}",
        )


class Asking:
    """Makes the approver for each request."""

    def __init__(self) -> None:
        # Each state that has run its call, and when the SDK starts to refuse it anyway.
        self._spent: dict[str, float] = {}

    def approver(self, context: Context, params: Params) -> Approver | None:
        """None where the client cannot be asked."""
        capabilities = context.session.client_capabilities
        modes = capabilities.elicitation if capabilities else None
        if modes is None or (modes.form is None and modes.url is not None):
            return None
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return partial(self._read_answer, params)
        return partial(_elicit, context) if context.session.can_send_request else None

    async def _read_answer(self, params: Params, request: ApprovalRequest) -> bool:
        if declined(params):
            return False
        state = params.request_state or ""
        if _action(params) == "accept" and state.startswith(f"{_digest(request)}."):
            return self._spend(state, request)
        raise Question(request)

    def _spend(self, state: str, request: ApprovalRequest) -> bool:
        if state in self._spent:
            raise Question(request)
        now = monotonic()
        while self._spent and self._spent[oldest := next(iter(self._spent))] < now:
            del self._spent[oldest]
        self._spent[state] = now + ANSWER_SECONDS
        return True


def declined(params: Params) -> bool:
    """Whether a request brings a no to the question of the round before."""
    return _action(params) in ("decline", "cancel")


def _action(params: Params) -> str | None:
    answer = (params.input_responses or {}).get(_KEY)
    return answer.action if isinstance(answer, types.ElicitResult) else None


async def _elicit(context: Context, request: ApprovalRequest) -> bool:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            answer = await context.session.elicit_form(_message(request), _FORM, context.request_id)
    except TimeoutError:
        raise HostkitError(f"nobody answered within {ANSWER_SECONDS} s") from None
    return answer.action == "accept"


def _message(request: ApprovalRequest) -> str:
    # Nothing is cut short, and as JSON no value can pass for a line of ours.
    arguments = visible(json.dumps(request.arguments, indent=2, ensure_ascii=False))
    name = request.tool.name
    return f"Run {name} once?\nIt needs approval: {one_line(request.reason)}.\n{arguments}"


def _digest(request: ApprovalRequest) -> str:
    """Covers the arguments as hooks left them, which the SDK's binding cannot."""
    tool = request.tool
    shown = [tool.source, tool.name, tool.fingerprint, request.arguments]
    return sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()
