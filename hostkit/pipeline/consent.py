"""From the policy's decision to a final one: approvals, remembered or new, and tickets."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import attrs

from hostkit.catalog.catalog import Offer
from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.errors import ErrorKind, StorageError, ToolError
from hostkit.lifecycle.scope import Scope
from hostkit.permissions.approvals import Approval, ApprovalRequest, Approvals
from hostkit.permissions.asking import Asker, Question, refusal
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.tickets import Ticket, identity, resumed_before
from hostkit.pipeline.access import Access
from hostkit.pipeline.request import Caller, CallRequest, Outcome, ValidCall
from hostkit.runtime.digests import json_digest
from hostkit.runtime.store import Store
from hostkit.runtime.stores import open_store
from hostkit.tools.call import new_id
from hostkit.tools.tool import Tool

_CANNOT_WAIT = (
    "it needs approval, and a call that another tool makes cannot wait for one. "
    "Call it directly, so that the user is asked"
)


class Consent:
    """Gets a person's consent to a call: from an earlier approval, or by asking the approver."""

    def __init__(self) -> None:
        self._asker = Asker()
        self._stores: dict[str | None, Store] = {}

    def store(self, config: Config) -> Store:
        """The store that a config names. Raises `ConfigError` for one that cannot be used."""
        url = config.settings.store
        if url not in self._stores:
            self._stores[url] = open_store(url, config.folders, config.host_name)
        return self._stores[url]

    def approvals(self, access: Access) -> Approvals:
        return Approvals(self.store(access.config), access.config, access.user)

    async def close(self) -> None:
        for store in self._stores.values():
            await store.close()

    async def recall(self, request: CallRequest, valid: ValidCall, ask: Decision) -> Decision:
        """The allow of an earlier approval that covers the call, or else the ask."""
        return await self._question(request, valid, ask, None).recall() or ask

    async def settle(self, outcome: Outcome, valid: ValidCall, decision: Decision) -> Decision:
        """The final decision for a call that asks, is resumed, or must follow a pending one.

        If the call has to wait, its ticket is left in the outcome.
        """
        request = outcome.request
        ticket, answer = None, None
        if request.resume:
            ticket, answer = Ticket.parse(request.resume[0]), request.resume[1]
            # A no stands even if the rules would allow the call by now, and no yes can follow it.
            if reason := refusal(answer):
                await self._claim(ticket, outcome)
                return Decision(Action.DENY, reason, Layer.APPROVAL, decision.rule)
        if decision.action is Action.ASK:
            question = self._question(request, valid, decision, ticket)
            if ticket and answer is not Approval.LATER and ticket.call == _identity(request, valid):
                if not request.hold:  # First, so that a spent yes cannot be stored for always.
                    await self._claim(ticket, outcome)
                decision = await question.answered(answer)
            else:
                decision = await self._ask(request, question)
            if decision.action is Action.ASK:
                outcome.question, outcome.ticket = question.request, question.request.ticket
        if decision.allowed and request.hold:
            outcome.ticket = str(Ticket.issue(_identity(request, valid), request.id, ticket))
        elif decision.allowed and ticket and not outcome.claimed:
            await self._claim(ticket, outcome)
        return decision

    async def finish(self, outcome: Outcome) -> None:
        """A resumed call has ended."""
        if outcome.claimed:
            await outcome.claimed.finish(self.store(outcome.request.caller.access.config))

    async def _ask(self, request: CallRequest, question: Question) -> Decision:
        caller = request.caller
        if request.approved:
            return question.settled(Action.ALLOW, "the caller approved it")
        if decision := await question.recall():
            return decision
        if request.on_question:
            request.on_question(question.request)
        if caller.approver is None:
            # A resumed call can wait again, since somebody answered it once.
            return question.ask if request.resume else question.unanswered()
        with waiting_for_a_person(caller), caller.access.activity.asking():
            decision = await self._asker.ask(question, caller.approver, request.propagate)
        if decision.action is Action.ASK and caller.outer:
            return question.settled(Action.DENY, _CANNOT_WAIT)
        return decision

    async def _claim(self, ticket: Ticket, outcome: Outcome) -> None:
        request = outcome.request
        try:
            outcome.earlier_use = await ticket.claim(self.store(request.caller.access.config))
        except StorageError as error:
            outcome.store_failed = True
            text = f"{request.name} did not run, as it might have run already: {error}"
            raise ToolError(text, ErrorKind.UNAVAILABLE, retry_after=1) from None
        if outcome.earlier_use:
            raise ToolError(resumed_before(request.name), ErrorKind.UNAVAILABLE)
        outcome.claimed = ticket

    def _question(
        self, request: CallRequest, valid: ValidCall, ask: Decision, earlier: Ticket | None
    ) -> Question:
        call, caller = valid.call, request.caller
        access, secrets = caller.access, caller.access.secrets
        stored_forms = (
            valid.offer.verdict.stored_forms() if valid.offer and valid.offer.verdict else ()
        )
        coverage = attrs.evolve(
            access.policy.coverage(call, ask),
            project=os.path.realpath(access.config.base),
            settings=settings_behind(valid.offer, secrets),
            old_fingerprints=tuple(json_digest(definition) for definition, _ in stored_forms),
        )
        # A changed call is a new question, which an answer to the old one must not settle.
        this_call = _identity(request, valid)
        id = new_id() if earlier and earlier.call != this_call else call.id
        shown = ApprovalRequest(
            call.tool,
            secrets.mask_data(
                call.tool.schema.with_defaults(call.arguments), unmistakable_only=True
            ),
            secrets.mask(ask.reason),
            coverage.describe(secrets),
            id,
            call.user,
            str(Ticket.issue(this_call, id, earlier)),
            nested=bool(caller.outer),
        )
        stored = self.approvals(access)
        return Question(
            ask, shown, coverage, stored, caller.memory.approvals if caller.memory else None
        )


@contextmanager
def waiting_for_a_person(caller: Caller) -> Iterator[None]:
    """Stop the clock of every call that is waiting for this caller."""
    with ExitStack() as stack:
        for deadline in caller.outer:
            stack.enter_context(deadline.paused())
        yield


def settings_behind(offer: Offer[Tool] | None, secrets: Secrets) -> Any:
    """The settings of a tool's extension, without secrets. An approval holds only for these."""
    scope = offer.owner if offer else None
    return secrets.without_secrets(_plain(scope.settings) if isinstance(scope, Scope) else None)


def _identity(request: CallRequest, valid: ValidCall) -> str:
    return identity(valid.call, settings_behind(valid.offer, request.caller.access.secrets))


def _plain(settings: Any) -> Any:
    """Settings as plain data. Defaults are left out, so that a new key changes no approval."""
    if not attrs.has(type(settings)):
        return settings

    def is_set(field: "attrs.Attribute[Any]", value: object) -> bool:
        return bool(value != field.default) and value not in ([], {})

    return attrs.asdict(settings, filter=is_set)
