"""Running one turn's calls in their order, and pausing those that must wait for an approval."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from attrs import define

from hostkit.conversation import calls, menu, paused
from hostkit.conversation.core import Core
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.base import Reply, Request
from hostkit.conversation.state import Step, Turn
from hostkit.conversation.turns import Turns
from hostkit.errors import ApprovalPending, ErrorKind, HostkitError, StorageError
from hostkit.permissions.approvals import Approval, ApproverAnswer, as_answer
from hostkit.permissions.tickets import Use, resumed_before
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json


async def run_turn(
    core: Core, format: str, tool_calls: Iterable[Any] | None, options: Mapping[str, Any]
) -> list[Json]:
    slots = [_Slot(request) for request in format_named(format).requests(tool_calls)]
    return await _TurnRunner(core, format, slots, options).run() if slots else []


async def resume_turn(
    core: Core, answers: Mapping[str, ApproverAnswer], options: Mapping[str, Any]
) -> list[Json]:
    if (turn := core.state.paused) is None:
        raise HostkitError("This conversation has no turn that is waiting for approval.")
    for id in answers.keys() - {step.question["id"] for step in turn.steps if step.question}:
        raise HostkitError(f'No request "{id}" is pending. See `pending()`.')
    slots = []
    for step in turn.steps:
        slots.append(slot := _Slot(Request(**step.request), step=step))
        if step.result is not None:
            slot.reply = paused.saved_reply(step, core.view)
        elif step.question:
            slot.answer = as_answer(answers.get(step.question["id"], Approval.LATER))
        elif step.approved:
            slot.answer = True
    return await _TurnRunner(core, turn.format, slots, options).run()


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


@define
class _TurnRunner:
    """Runs the calls of one turn.

    A call that must follow a pending one is asked about at once, but runs only after it.
    """

    _core: Core
    _format: str
    _slots: list[_Slot]
    _options: Mapping[str, Any]
    _store_problem: str | None = None

    async def run(self) -> list[Json]:
        """The messages for the whole turn. Raises `ApprovalPending` if any call has to wait."""
        core = self._core
        try:
            await self._advance_all()
            if self._store_problem:
                raise StorageError(self._store_problem)
        except BaseException:
            core.state.paused = self._saved()
            raise
        replies = [slot.reply for slot in self._slots if slot.reply]
        core.state.paused = self._saved() if len(replies) < len(self._slots) else None
        if core.state.paused:
            raise ApprovalPending(paused.open_requests(core.state.paused, core.view))
        return format_named(self._format).messages(replies)

    def _saved(self) -> Turn | None:
        """The turn as it can be resumed, if any call of it has had to wait."""
        if not any(slot.step for slot in self._slots):
            return None
        steps = [
            paused.finished_step(one.reply) if one.reply else one.step or paused.step(one.request)
            for one in self._slots
        ]
        return Turn(self._format, steps)

    async def _advance_all(self) -> None:
        turns, due = Turns(), [at for at, slot in enumerate(self._slots) if not slot.reply]
        if len(due) == 1:  # A task would cost more than a quick tool does.
            await self._advance(due[0])
            return
        async with asyncio.TaskGroup() as group:
            for at in due:
                slot, request = self._slots[at], self._slots[at].request
                slot.read_only = calls.is_read_only(self._core, request.name, request.arguments)
                group.create_task(turns.take(partial(self._advance, at), read_only=slot.read_only))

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
            result, outcome = await calls.call(self._core, request.name, request.arguments, options)
        slot.runs_elsewhere = outcome is not None and outcome.earlier_use is Use.RUNNING
        if outcome and outcome.store_failed:
            slot.waits, self._store_problem = True, result.text
        elif waiting := calls.waiting(outcome):
            slot.step, slot.waits = paused.waiting_step(request, waiting), True
        else:
            slot.reply = menu.reply(self._core, format_named(self._format), request, result)
