"""Running one turn's calls in their order, and pausing those that must wait for an approval."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from attrs import define

from hostkit.conversation.context import ModelContext
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.base import Reply, Request
from hostkit.conversation.paused import (
    finished_step,
    open_requests,
    saved_reply,
    unstarted_step,
    waiting_step,
)
from hostkit.conversation.state import Step, Turn
from hostkit.conversation.turns import Turns
from hostkit.errors import ApprovalPending, ErrorKind, StorageError
from hostkit.permissions.approvals import Approval, ApproverAnswer
from hostkit.permissions.tickets import Use, resumed_before
from hostkit.pipeline.request import Outcome
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json

MakeCall = Callable[
    [str, RawArguments, Mapping[str, Any]], Awaitable[tuple[ToolResult, Outcome | None]]
]


@define
class _Slot:
    """One call of the turn. It has a `step` once it has had to wait."""

    request: Request
    reply: Reply | None = None
    step: Step | None = None
    answer: ApproverAnswer = Approval.LATER
    read_only: bool = False
    waits: bool = False
    # Another resume of the same turn is running it, and will go on to the calls after it.
    runs_elsewhere: bool = False


class TurnRunner:
    """Runs the calls of one turn.

    A call that must follow a pending one is asked about at once, but runs only after it.
    """

    def __init__(
        self,
        format: str,
        context: ModelContext,
        call: MakeCall,
        is_read_only: Callable[[str, RawArguments], bool],
        options: Mapping[str, Any],
    ) -> None:
        self._format = format
        self._provider = format_named(format)
        self._context = context
        self._call = call
        self._is_read_only = is_read_only
        self._options = options
        self._slots: list[_Slot] = []
        self._finished = False
        self._store_problem: str | None = None

    def begin(self, requests: Sequence[Request]) -> Self:
        self._slots = [_Slot(request) for request in requests]
        return self

    def resume(self, turn: Turn, answers: Mapping[str, ApproverAnswer]) -> Self:
        for step in turn.steps:
            slot = _Slot(Request(**step.request), step=step)
            if step.result is not None:
                slot.reply = saved_reply(step, self._context.view)
            elif step.question:
                slot.answer = answers.get(step.question["id"], Approval.LATER)
            elif step.approved:
                slot.answer = True
            self._slots.append(slot)
        return self

    async def run(self) -> list[Json]:
        """The messages for the whole turn. Raises `ApprovalPending` if any call has to wait."""
        turns, due = Turns(), [at for at, slot in enumerate(self._slots) if not slot.reply]
        if len(due) == 1:  # A task would cost more than a quick tool does.
            await self._advance(due[0])
        else:
            async with asyncio.TaskGroup() as group:
                for at in due:
                    slot = self._slots[at]
                    slot.read_only = self._is_read_only(slot.request.name, slot.request.arguments)
                    group.create_task(
                        turns.take(partial(self._advance, at), read_only=slot.read_only)
                    )
        if self._store_problem:
            raise StorageError(self._store_problem)
        replies = [slot.reply for slot in self._slots if slot.reply]
        if len(replies) < len(self._slots) and (turn := self.paused()):
            raise ApprovalPending(open_requests(turn, self._context.view))
        self._finished = True
        return self._provider.messages(replies)

    def paused(self) -> Turn | None:
        """The turn as it can be resumed, unless it has ended or no call of it has had to wait."""
        if self._finished or not any(slot.step for slot in self._slots):
            return None
        steps = [
            finished_step(slot.reply) if slot.reply else slot.step or unstarted_step(slot.request)
            for slot in self._slots
        ]
        return Turn(self._format, steps)

    async def _advance(self, at: int) -> None:
        slot = self._slots[at]
        request, step = slot.request, slot.step
        ahead = [one for one in self._slots[:at] if not (one.read_only and slot.read_only)]
        hold = any(one.waits for one in ahead)
        if step and slot.answer is Approval.LATER and (step.question or hold):
            slot.waits = True
            return
        if any(one.runs_elsewhere for one in ahead):
            text = resumed_before(request.name)
            result, outcome = ToolResult.failure(ErrorKind.UNAVAILABLE, text), None
        elif request.problem:
            result, outcome = ToolResult.failure(ErrorKind.INVALID_ARGUMENTS, request.problem), None
        else:
            resume = (step.ticket, slot.answer) if step and step.ticket else None
            options = {**self._options, "provider_id": request.id, "resume": resume, "hold": hold}
            result, outcome = await self._call(request.name, request.arguments, options)
        slot.runs_elsewhere = outcome is not None and outcome.earlier_use is Use.RUNNING
        if outcome and outcome.store_failed:
            slot.waits, self._store_problem = True, result.text
        elif outcome and outcome.ticket:
            slot.step, slot.waits = waiting_step(request, outcome), True
        else:
            slot.reply = self._context.reply(self._provider, request, result)
