"""A call on its way in, and what became of it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypedDict

import msgspec

from hostkit.catalog.catalog import Offer
from hostkit.config.config import Config
from hostkit.permissions.approvals import ApprovalRequest, Approver, ApproverAnswer, as_answer
from hostkit.permissions.decision import Decision
from hostkit.permissions.tickets import Ticket, Use
from hostkit.pipeline.access import Access
from hostkit.runtime.deadlines import Deadline
from hostkit.tools.arguments import RawArguments, decode
from hostkit.tools.call import ToolCall, new_id
from hostkit.tools.context import OnProgress
from hostkit.tools.elicitation import Elicit
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Arguments, Tool


class Memory(Protocol):
    """The part of a conversation's state that the pipeline reads and adds to."""

    id: str
    # The keys of the approvals that were given for this conversation.
    approvals: set[str]
    # The tools and skills whose untrusted text it holds.
    untrusted: list[str]


class TurnOptions(TypedDict, total=False):
    """The keywords of `Conversation.run` and `resume`, and of every `call`."""

    # Reaches the tool and the hooks.
    context: Any
    on_progress: OnProgress | None
    # In place of the host's or the user's own.
    approver: Approver | None
    elicit: Elicit | None


class CallOptions(TurnOptions, total=False):
    """The keywords of `call`."""

    # Counts as the approver's yes if the call would ask. A denied call stays denied.
    approved: bool
    # A pending request's ticket, and the answer to it.
    resume: tuple[str, ApproverAnswer] | None
    # Exceptions that reach the caller when a tool or an approver raises them.
    propagate: tuple[type[BaseException], ...]
    # The id that the model's provider gave the call, for traces.
    provider_id: str | None
    # The call is the user's own act, so it may use a tool that no model is offered.
    by_user: bool
    # Is given the request just before an approver would be, whichever approver that is.
    on_question: Callable[[ApprovalRequest], None] | None
    # Is awaited once the call is permitted, before its tool starts.
    on_permit: Callable[[], Awaitable[None]] | None


class Caller(msgspec.Struct, frozen=True):
    """Who is calling: what they can reach, who answers for them, and their conversation."""

    access: Access
    approver: Approver | None = None
    elicit: Elicit | None = None
    memory: Memory | None = None
    # When a tool is calling another, the deadlines of the calls that wait for this one.
    outer: tuple[Deadline, ...] = ()

    def request(
        self, tool: str | Tool, arguments: RawArguments, options: Mapping[str, Any]
    ) -> "CallRequest":
        """A new call by this caller. `options` are `CallOptions` and, for a turn, `hold`."""
        if not options:
            return CallRequest(new_id(), self, tool, arguments)
        caller, rest = self, dict(options)
        approver, elicit = rest.pop("approver", None), rest.pop("elicit", None)
        if approver or elicit:
            approver, elicit = approver or self.approver, elicit or self.elicit
            caller = msgspec.structs.replace(self, approver=approver, elicit=elicit)
        if not rest.get("resume"):
            return CallRequest(new_id(), caller, tool, arguments, **rest)
        ticket, answer = rest["resume"]
        rest["resume"] = ticket, as_answer(answer)
        # A resumed call keeps its id, with which its ticket starts.
        return CallRequest(ticket.partition(".")[0], caller, tool, arguments, **rest)


class CallRequest(msgspec.Struct, frozen=True):
    """One call as it was made. `tool` is a name, or one of a conversation's meta tools."""

    id: str
    caller: Caller
    tool: str | Tool
    arguments: RawArguments
    resume: tuple[str, ApproverAnswer] | None = None
    context: Any = None
    on_progress: OnProgress | None = None
    approved: bool = False
    propagate: tuple[type[BaseException], ...] = ()
    provider_id: str | None = None
    by_user: bool = False
    on_question: Callable[[ApprovalRequest], None] | None = None
    on_permit: Callable[[], Awaitable[None]] | None = None
    # Settle its permission but do not run it, since an earlier call of its turn is pending.
    hold: bool = False

    @property
    def name(self) -> str:
        return self.tool if isinstance(self.tool, str) else self.tool.name


class ValidCall(msgspec.Struct, frozen=True):
    """A call whose tool was found and whose arguments are valid."""

    call: ToolCall
    # None for a meta tool.
    offer: Offer[Tool] | None
    # The arguments as JSON, and as the handler's own types.
    encoded: str
    keywords: Arguments
    # The config that was in force when it was prepared.
    config: Config

    def as_permitted(self) -> ToolCall:
        """The call with its arguments read again, since the tool is free to change its own."""
        return msgspec.structs.replace(self.call, arguments=decode(self.encoded))


class Outcome(msgspec.Struct):
    """How far a call got. The pipeline fills it in step by step.

    With no `result`, the call was cancelled, or `interrupted` by an exception to `propagate`.
    """

    request: CallRequest
    started: float
    valid: ValidCall | None = None
    decision: Decision | None = None
    result: ToolResult | None = None
    # For a pending call: its ticket, and its question unless it only waits for its turn.
    ticket: str | None = None
    question: ApprovalRequest | None = None
    interrupted: bool = False
    # The store could not say whether it has run, so its ticket is still good.
    store_failed: bool = False
    # A resumed call's ticket, once this attempt has claimed it in the store.
    claimed: Ticket | None = None
    # If another attempt claimed the ticket first: whether that one is running or has ended.
    earlier_use: Use | None = None

    @property
    def label(self) -> str:
        """`ok`, the kind of error, `cancelled` or `interrupted`."""
        if self.result:
            return self.result.error or "ok"
        return "interrupted" if self.interrupted else "cancelled"
