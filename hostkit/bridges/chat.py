"""A conversation as a framework uses it: calls in order, approvals that wait, and snapshots."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import wraps
from hashlib import sha256
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar, Unpack

from pydantic_core import to_json

from hostkit import (
    Action,
    Approval,
    ApprovalRequest,
    ConfigError,
    Conversation,
    Decision,
    Host,
    Tool,
    ToolResult,
    User,
)
from hostkit.adapters import CallOptions, Json, Turns, Waiting, on_host
from hostkit.bridges.order import CallOrder

P = ParamSpec("P")
T = TypeVar("T")

ChatAnswer = bool | Approval | Decision
ChatApprover = Callable[[ApprovalRequest, Any], ChatAnswer | Awaitable[ChatAnswer]]
"""An approver that is also given the run's context, so that it knows whom to ask."""

MAX_QUESTIONS = 1_000
SNAPSHOT_VERSION = 1
STORED_SECONDS = 91 * 24 * 3600  # A day longer than a ticket is valid.


class AskedCall(TypedDict):
    """A call that was left waiting. It is kept afterwards, to refuse a second run."""

    name: str
    # As the model gave them. None once the call has been answered.
    arguments: Any
    ticket: str
    # The `ApprovalRequest` as JSON, for the application to show. It is empty for a call that is
    # held, which only waits for an earlier one.
    request: Json
    # Whether a held call has the approver's yes.
    approved: bool
    # How many times the approver has said `LATER`, as it does again if the tool has changed.
    delays: int


class Snapshot(TypedDict):
    """What another process needs to go on with a chat."""

    version: int
    # Microseconds since 1970, but never less than that of an earlier snapshot.
    revision: int
    user: str | None
    # None if the application gave the conversation, and so saves it.
    state: Json | None
    asked: dict[str, AskedCall]


def _on_host(
    method: Callable[Concatenate["Chat", P], Awaitable[T]],
) -> Callable[Concatenate["Chat", P], Awaitable[T]]:
    @wraps(method)
    def moved(chat: "Chat", /, *arguments: P.args, **keywords: P.kwargs) -> Awaitable[T]:
        if chat.conversation.loop is asyncio.get_running_loop():
            return method(chat, *arguments, **keywords)
        return on_host(chat.conversation, lambda: method(chat, *arguments, **keywords))

    return moved


class Chat:
    """Its async methods may be awaited on any event loop, and run on the host's."""

    def __init__(
        self,
        origin: Host | User | Conversation,
        key: str,
        approver: ChatApprover | None,
        max_tools: int,
    ) -> None:
        self.origin = self._made_from = origin
        self.conversation = origin if isinstance(origin, Conversation) else origin.conversation()
        self.asked: dict[str, AskedCall] = {}
        self.order = CallOrder()
        self.revision = 0
        # Whether a call has had to wait since the model last answered.
        self.paused = False
        self._key = key
        self._approver = approver
        self._max_tools = max_tools
        self._turns = Turns()
        self._running = 0
        self._latest: Snapshot | None = None

    @_on_host
    async def can_pause(self) -> bool:
        return self._approver is not None or self._current().has_approver

    @_on_host
    async def tools(self) -> list[Tool]:
        return self._current().tools(self._max_tools)

    @_on_host
    async def instructions(self) -> str:
        return self._current().instructions()

    @_on_host
    async def before_prompt(
        self, content: Any, text_of: Callable[[Any], str | None], part_of: Callable[[str], Any]
    ) -> Any:
        """What to send for a prompt, which is text or a list of the framework's parts."""
        if isinstance(content, str):
            return await self._current().before_prompt(content)
        typed = "\n".join(text for part in content if (text := text_of(part)))
        sent = await self._current().before_prompt(typed)
        if not sent.startswith(typed):  # It was a command.
            return [part_of(sent), *(part for part in content if text_of(part) is None)]
        added = sent.removeprefix(typed).lstrip()
        return [*content, part_of(added)] if added else content

    @_on_host
    async def after_reply(self, output: object) -> str | None:
        """The reason to go on after a run's output, which is text or else is shown as JSON."""
        text = output if isinstance(output, str) else to_json(output, fallback=str).decode()
        return await self._current().after_reply(text)

    @_on_host
    async def call(
        self,
        id: str,
        name: str,
        arguments: Any,
        *,
        step: object = None,
        after: str | None = None,
        answer: ChatAnswer | None = None,
        may_hold: bool = True,
        **options: Unpack[CallOptions],
    ) -> ToolResult | None:
        """Make a call in its turn. None means that it waits, under `asked[id]`.

        `after` is the id of the call before it, if they may arrive out of order. An `answer`
        resumes an earlier try of this call. If it `may_hold`, it does not overtake a waiting call
        of the same `step`, unless a person has answered for it.
        """
        if ask := self._approver:
            options["approver"] = lambda request: ask(request, options.get("context"))
        if answer is not None and (earlier := self.asked.get(id)):
            if earlier["request"]:
                may_hold = False
            elif answer is not False and not isinstance(answer, Decision):
                answer = earlier["approved"] or Approval.LATER  # Nobody was asked for this yes.
            options["resume"] = earlier["ticket"], answer
        order, read_only = self.order, self.conversation.is_read_only(name, arguments)

        async def in_turn() -> "ToolResult | None":
            hold = may_hold and order.follows_waiting(id, step, read_only)
            if result := await self._attempt(id, name, arguments, hold, options):
                order.waiting.pop(id, None)
            else:
                order.waiting[id] = step, read_only
            return result

        await order.queue(id, after)
        return await self._turns.take(in_turn, read_only=read_only)

    @_on_host
    async def skip(self, id: str, after: str | None, waiting_in: object) -> None:
        """Give up a call's turn. `waiting_in` is its step if it still waits, and else None."""
        await self.order.queue(id, after)
        self.order.waiting[id] = waiting_in, False

    async def refuse(self, id: str, reason: str | None, context: Any) -> None:
        """Send a call that the framework has refused through the pipeline, for the audit trail."""
        if self.is_waiting(id):
            name, arguments = self.asked[id]["name"], self.asked[id]["arguments"]
            answer = Decision(Action.DENY, reason) if reason else False
            await self.call(id, name, arguments, answer=answer, context=context)

    def is_waiting(self, id: str) -> bool:
        return id in self.asked and self.asked[id]["arguments"] is not None

    def was_held(self, id: str, name: str) -> bool:
        """Whether this call had to wait only for an earlier one."""
        return id in self.asked and self.asked[id]["name"] == name and not self.asked[id]["request"]

    def start_step(self) -> None:
        """Forget the order of the calls in the model's previous answer."""
        self.order, self.paused = CallOrder(), False

    @_on_host
    async def snapshot(self) -> Snapshot:
        """The chat as JSON. Its revision stays the same for as long as the chat does."""
        state = None if self.conversation is self.origin else self.conversation.state()
        latest = self._latest
        if not latest or (latest["state"], latest["asked"]) != (state, self.asked):
            self.revision = max(self.revision + 1, time.time_ns() // 1000)
            latest = self._latest = Snapshot(
                version=SNAPSHOT_VERSION,
                revision=self.revision,
                user=self.conversation.user,
                state=state,
                asked=dict(self.asked),
            )
        return latest

    @_on_host
    async def restore(self, snapshot: Snapshot | None) -> None:
        """Go on from a snapshot, if it is newer than what this process knows."""
        if not snapshot or snapshot["revision"] <= self.revision:
            return
        if snapshot["version"] != SNAPSHOT_VERSION:
            raise ConfigError("This run was saved by a newer hostkit. Upgrade to resume it.")
        if snapshot["user"] != self.conversation.user:
            # Nothing of another user's is taken, but the next snapshot must replace theirs.
            self.revision, self._latest = snapshot["revision"], None
            return
        if snapshot["state"] and not isinstance(self.origin, Conversation):
            self.conversation = self.origin.conversation(state=snapshot["state"])
        self.asked |= snapshot["asked"]
        self.revision, self._latest = snapshot["revision"], snapshot

    @_on_host
    async def save(self) -> None:
        """Put a snapshot in the host's store. Raises `StorageError`."""
        store, key = self.conversation.store, self._stored_key()
        while True:
            stored = await store.record(key)
            if stored:  # Another process may have added a ticket, which must not be lost.
                self.asked = json.loads(stored)["asked"] | self.asked
            text = json.dumps(await self.snapshot())
            if await store.compare_and_set(key, stored, text, STORED_SECONDS):
                return

    @_on_host
    async def load(self) -> None:
        """Go on from the snapshot in the host's store, if any. Raises `StorageError`."""
        if stored := await self.conversation.store.record(self._stored_key()):
            snapshot = json.loads(stored)
            self.asked = snapshot["asked"] | self.asked
            await self.restore(snapshot)

    def _stored_key(self) -> str:
        return "runs/" + sha256(ascii((self.conversation.user, self._key)).encode()).hexdigest()

    def _current(self) -> Conversation:
        """The conversation, moved to the latest `User`, whose rules and approver may differ."""
        origin = self.origin
        if origin is not self._made_from and not self._running and isinstance(origin, User):
            self.conversation = origin.conversation(state=self.conversation.state())
            self._made_from = origin
        return self.conversation

    async def _attempt(
        self, id: str, name: str, arguments: Any, hold: bool, options: CallOptions
    ) -> ToolResult | None:
        conversation, on_permit = self._current(), options.get("on_permit")
        earlier = self.asked[id] if options.get("resume") else None
        unanswered: list[ApprovalRequest] = []

        async def permitted() -> None:
            unanswered.clear()
            if on_permit:
                await on_permit()

        options = options | {"on_question": unanswered.append, "on_permit": permitted}
        self._running += 1
        try:
            outcome = await conversation.attempt(name, arguments, hold=hold, **options)
        except options.get("propagate", ()):
            self.paused = True
            for request in unanswered:  # The approver raised the framework's own interrupt.
                self._keep(id, name, arguments, Waiting(request.ticket, request, False), delays=0)
            raise
        finally:
            self._running -= 1
        if isinstance(outcome, Waiting):
            self.paused = True
            delays = (earlier["delays"] if earlier else 0) + bool(outcome.request)
            self._keep(id, name, arguments, outcome, delays)
            return None
        if earlier:
            self.asked[id] = earlier | {"arguments": None}
        return outcome

    def _keep(self, id: str, name: str, arguments: Any, waiting: Waiting, delays: int) -> None:
        ticket, request, approved = waiting
        self.asked[id] = AskedCall(
            name=name,
            arguments=arguments,
            ticket=ticket,
            request=_shown(request) if request else {},
            approved=approved,
            delays=delays,
        )
        while len(self.asked) > MAX_QUESTIONS:
            del self.asked[next(iter(self.asked))]


def _shown(request: ApprovalRequest) -> Json:
    fields = ("id", "user", "arguments", "reason", "remembers")
    return {"tool": request.tool.name} | {field: getattr(request, field) for field in fields}
