"""Settles an ask: from memory if it can, and otherwise with a person, one question at a time."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from hostkit.config.config import Config
from hostkit.errors import StorageError, describe
from hostkit.permissions.approvals import (
    Approval,
    ApprovalRequest,
    ApprovalStore,
    Approver,
    Coverage,
    StoredApproval,
)
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.rules import spell
from hostkit.runtime.threads import in_thread
from hostkit.tools.call import ToolCall
from hostkit.tools.tool import Tool

_log = logging.getLogger("hostkit.permissions")
_question: ContextVar[object] = ContextVar("question", default=None)


async def consult(callback: Callable[[Any], Any], argument: object) -> object:
    """Calls an approver or classifier. A sync one may block, so it gets a thread."""
    if inspect.iscoroutinefunction(callback):
        return await callback(argument)
    answer = await in_thread(lambda: callback(argument), "permissions")
    return await answer if inspect.isawaitable(answer) else answer


class Asker:
    def __init__(self, config: Config) -> None:
        self._secrets = config.secrets
        self._store = ApprovalStore(config.folders)
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._open: set[object] = set()

    async def settle(
        self,
        call: ToolCall,
        ask: Decision,
        coverage: Coverage,
        approver: Approver | None,
        remembered: set[str] | None,
    ) -> Decision:
        key = coverage.key
        if self.recalls(key, remembered):
            return settled(ask, Action.ALLOW, "a remembered approval covers it")
        if approver is None:
            return _unanswered(call.tool, ask)
        if _question.get() in self._open:
            return settled(ask, Action.DENY, "it needs approval, and the approver itself called it")
        # One chat's unanswered question must not hold up another chat that has its own approver.
        async with self._turn(remembered), self._turn(getattr(approver, "__self__", approver)):
            if self.recalls(key, remembered):
                return settled(ask, Action.ALLOW, "a remembered approval covers it")
            request = ApprovalRequest(
                call.tool,
                self._secrets.mask_data(call.arguments, unmistakable_only=True),
                self._secrets.mask(ask.reason),
                coverage.describe(self._secrets),
            )
            try:
                answer = await self._put(approver, request)
            except Exception as error:
                return settled(ask, Action.DENY, f"the approver failed ({describe(error)})")
            if answer is Approval.ALWAYS:
                await self._keep(key, request)
            elif answer is Approval.CONVERSATION and remembered is not None:
                remembered.add(key)
        if answer is True or isinstance(answer, Approval):
            return settled(ask, Action.ALLOW, "the user approved it")
        if not answer:
            return settled(ask, Action.DENY, "the user declined it")
        return settled(ask, Action.DENY, "the approver returned neither a bool nor an Approval")

    def recalls(self, key: str, remembered: set[str] | None) -> bool:
        if remembered and key in remembered:
            return True
        try:
            # Read every time, so that revoking takes effect in a host that is running.
            return key in self._store.all()
        except StorageError as error:
            _log.warning("No stored approval counts: %s", error)
            return False

    def _turn(self, asked: object) -> asyncio.Lock:
        lock = asyncio.Lock()
        return lock if asked is None else self._turns.setdefault(id(asked), lock)

    async def _put(self, approver: Approver, request: ApprovalRequest) -> object:
        self._open.add(question := object())
        token = _question.set(question)
        try:
            return await consult(approver, request)
        finally:
            _question.reset(token)
            self._open.remove(question)

    async def _keep(self, key: str, request: ApprovalRequest) -> None:
        tool = request.tool
        approval = StoredApproval(tool.name, tool.source, tool.fingerprint, request.remembers)
        try:
            await in_thread(lambda: self._store.add(key, approval), "approvals")
        except StorageError as error:
            _log.warning("The approval of %s counts only this once: %s", tool.name, error)


def settled(ask: Decision, action: Action, reason: str) -> Decision:
    return Decision(action, reason, Layer.APPROVAL, ask.rule)


def _unanswered(tool: Tool, ask: Decision) -> Decision:
    reason = f"it needs approval, and there is nobody to ask: {ask.reason}"
    if ask.layer is Layer.DEFAULT:
        reason += f". The user can allow it with `allow = [{spell(tool.name)}]` in [permissions]"
    return Decision(Action.DENY, reason, ask.layer, ask.rule)
