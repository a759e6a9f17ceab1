"""One call from a client, and how its approvals, questions and progress reach that client."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from hostkit import Approval, ApprovalRequest, Decision, Elicitation, TextBlock, ToolError
from hostkit.adapters import CallOptions, ClientView, Json
from hostkit.bridges.server import asking

Context = ServerRequestContext[Any, Any]


class ServedCall:
    """A call that runs in a task of its own, so that it can outlast the request that began it.

    Before 2026-07-28 a server sends its question and waits. Since then it ends the request with the
    question, and the client repeats the request with the answer.
    """

    def __init__(self, context: Context, view: ClientView) -> None:
        # The request that is waiting for this call, if there is one in this process.
        self._context: Context | None = context
        self._view = view
        self._is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        self._modes = asking.modes_of(context.session.client_capabilities)
        if not (self._is_modern or context.session.can_send_request):
            self._modes.clear()
        self._pending: ApprovalRequest | None = None
        # The open questions, oldest first, by the futures of their answers.
        self._questions: dict[asyncio.Future[types.ElicitResult], types.ElicitRequestParams] = {}
        self._shown: asyncio.Future[types.ElicitResult] | None = None
        self._changed = asyncio.Event()
        self._task: asyncio.Task[Json]

    def options(self, *, approves: bool, elicits: bool) -> CallOptions:
        """The callbacks that this client can stand behind, of those that are wanted."""
        context = self._context
        wants_progress = context and context.meta and "progress_token" in context.meta
        return {
            "context": context,
            "on_progress": self._report if wants_progress else None,
            "approver": self._approve if approves and "form" in self._modes else None,
            "elicit": self._elicit if elicits and self._modes else None,
        }

    def start(self, work: Callable[[], Awaitable[Json]]) -> asyncio.Task[Json]:
        self._task = asyncio.create_task(self._run(work))
        return self._task

    def cancel(self) -> None:
        self._task.cancel()

    def answer(self, answer: types.ElicitResult | None, context: Context | None) -> None:
        """Answer the question that was shown. Without an answer, it stays open."""
        self._context = context
        if answer and self._shown and not self._shown.done():
            self._shown.set_result(answer)

    async def next_step(self) -> Json | types.ElicitRequestParams:
        """Wait for the call's result, or for a question that it needs answered first."""
        try:
            while not self._task.done():
                for answer, form in self._questions.items():
                    if not answer.done():
                        self._shown = answer
                        return form
                self._changed.clear()
                await self._changed.wait()
        except asyncio.CancelledError:
            # The SDK cancels a handler again at every await, which would break a tool's clean-up.
            # The task is cancelled only once.
            self.cancel()
            raise
        finally:
            self._context = None
        return self._task.result()

    async def _run(self, work: Callable[[], Awaitable[Json]]) -> Json:
        try:
            result = await work()
        except ToolError as error:
            if self._pending is None:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None
        finally:
            self._changed.set()
        if self._pending:
            return asking.input_required(asking.approval_form(self._pending), self._pending.ticket)
        return result | {"resultType": "complete"}

    async def _approve(self, request: ApprovalRequest) -> bool | Approval | Decision:
        # A call that has not begun needs nothing kept: any worker can resume it from its ticket.
        if self._is_modern and not request.nested:
            self._pending = request
            return Approval.LATER
        if answer := await self._ask(asking.approval_form(request)):
            return answer.action == "accept"
        return Decision("deny", f"nobody answered within {asking.ANSWER_SECONDS} s")

    async def _elicit(self, question: Elicitation) -> dict[str, Any] | bool | None:
        form = asking.question_form(question, self._view)
        answer = await self._ask(form) if form.mode in self._modes else None
        if answer is None or answer.action == "cancel":
            return None
        return answer.action == "accept" and (answer.content or True)

    async def _ask(self, form: types.ElicitRequestParams) -> types.ElicitResult | None:
        """The client's answer, or None if it does not come in time."""
        if self._is_modern or self._context is None:
            answer: asyncio.Future[types.ElicitResult] = asyncio.Future()
            self._questions[answer] = form
            self._changed.set()
            try:
                return await answer
            finally:
                del self._questions[answer]
        session, request_id = self._context.session, self._context.request_id
        try:
            async with asyncio.timeout(asking.ANSWER_SECONDS):
                if form.mode == "form":
                    return await session.elicit_form(
                        form.message, form.requested_schema, request_id
                    )
                id = form.elicitation_id or ""
                return await session.elicit_url(form.message, form.url, id, request_id)
        except TimeoutError:
            return None

    async def _report(self, done: float, total: float | None, message: str | None) -> None:
        if self._context:
            # A value that the SDK cannot write would end a stdio connection.
            await self._context.session.report_progress(
                float(done), total and float(total), message and TextBlock(message).text
            )
