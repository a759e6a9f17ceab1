"""Settling an ask: from memory if that can be done, and otherwise with a person."""

import asyncio
import logging
from contextvars import ContextVar
from weakref import WeakValueDictionary

from attrs import frozen

from hostkit.errors import StorageError, describe
from hostkit.permissions.approvals import (
    Approval,
    ApprovalRequest,
    Approvals,
    Approver,
    Coverage,
    StoredApproval,
)
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.rules import spell
from hostkit.runtime.threads import consult

USER_APPROVED = "the user approved it"

_log = logging.getLogger("hostkit.permissions")
_being_asked: ContextVar["Question | None"] = ContextVar("being asked", default=None)


@frozen(eq=False)
class Question:
    """A call that the policy wants approved, and the places where an approval of it is kept."""

    ask: Decision
    request: ApprovalRequest
    coverage: Coverage
    stored: Approvals
    # The keys of the conversation's own approvals, if the call has a conversation.
    remembered: set[str] | None

    async def recall(self) -> Decision | None:
        """The allow that an earlier approval gives, if there is one."""
        keys = self.coverage.keys()
        try:
            # Read every time, so that revoking takes effect in a host that is running.
            if keys & (self.remembered or set()) or keys & (await self.stored.all()).keys():
                return self.settled(Action.ALLOW, "a remembered approval covers it")
        except StorageError as error:
            _log.warning("No stored approval counts: %s", error)
        return None

    async def answered(self, answer: object) -> Decision:
        """What an answer decides, which for `LATER` is still the ask."""
        if answer is Approval.LATER:
            return self.ask
        if reason := refusal(answer):
            return self.settled(Action.DENY, reason)
        if answer is Approval.ALWAYS:
            await self._store()
        elif answer is Approval.CONVERSATION and self.remembered is not None:
            self.remembered.add(self.coverage.key)
        return self.settled(Action.ALLOW, USER_APPROVED)

    def settled(self, action: Action, reason: str) -> Decision:
        return Decision(action, reason, Layer.APPROVAL, self.ask.rule)

    def unanswered(self) -> Decision:
        ask, name = self.ask, self.request.tool.name
        reason = f"it needs approval, and there is nobody to ask: {ask.reason}"
        if ask.layer is Layer.DEFAULT:
            reason += f". The user can allow it with `allow = [{spell(name)}]` in [permissions]"
        return Decision(Action.DENY, reason, ask.layer, ask.rule)

    async def _store(self) -> None:
        tool, covers, project = self.request.tool, self.request.remembers, self.coverage.project
        approval = StoredApproval(tool.name, tool.source, tool.fingerprint, covers, project=project)
        try:
            await self.stored.add(self.coverage.key, approval)
        except StorageError as error:
            _log.warning("The approval of %s counts only this once: %s", tool.name, error)


def refusal(answer: object) -> str | None:
    """Why an approver's answer is a no, if it is one."""
    if isinstance(answer, Decision):
        return None if answer.allowed else answer.reason or "the user declined it"
    if answer is True or isinstance(answer, Approval):
        return None
    if answer:
        return "the approver returned neither a bool, an Approval nor a Decision"
    return "the user declined it"


class Asker:
    """Puts questions to approvers: one at a time in each conversation, and to each person."""

    def __init__(self) -> None:
        self._turns: WeakValueDictionary[tuple[str | None, int], asyncio.Lock]
        self._turns = WeakValueDictionary()
        self._open: set[Question] = set()

    async def ask(
        self, question: Question, approver: Approver, propagate: tuple[type[BaseException], ...]
    ) -> Decision:
        """An approver that raises has denied, unless its exception is one to `propagate`."""
        if _being_asked.get() in self._open:
            reason = "it needs approval, and the approver itself called it"
            return question.settled(Action.DENY, reason)
        user, person = question.request.user, getattr(approver, "__self__", approver)
        async with self._turn(user, question.remembered), self._turn(user, person):
            if decision := await question.recall():  # The question before it may have settled it.
                return decision
            self._open.add(question)
            token = _being_asked.set(question)
            try:
                answer = await consult(approver, question.request)
            except propagate:
                raise
            except Exception as error:
                return question.settled(Action.DENY, f"the approver failed ({describe(error)})")
            finally:
                _being_asked.reset(token)
                self._open.remove(question)
            return await question.answered(answer)

    def _turn(self, user: str | None, asked: object) -> asyncio.Lock:
        lock = asyncio.Lock()
        return lock if asked is None else self._turns.setdefault((user, id(asked)), lock)
