"""Tickets, which let a call that waited for approval be run later, anywhere, at most once."""

import time
from typing import Self

from attrs import astuple, frozen

from hostkit.errors import ErrorKind, ToolError
from hostkit.permissions.approvals import digest
from hostkit.runtime.store import Store
from hostkit.tools.call import ToolCall

VALID_DAYS = 90

_DAY = 24 * 3600


@frozen
class Ticket:
    """It is not signed, so whoever can write one can approve: keep it on the server."""

    request_id: str
    # The id of the call's first request. Whoever claims this in the store runs the call.
    claim_key: str
    issued: int
    # A hash of the user, the tool's definition and the arguments that were asked about.
    call: str

    @classmethod
    def issue(cls, call: ToolCall, request_id: str, earlier: "Ticket | None") -> Self:
        claim_key = earlier.claim_key if earlier else request_id
        return cls(request_id, claim_key, int(time.time()), _identity(call))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ToolError` for text that is no ticket, and for a ticket that has expired."""
        try:
            request_id, claim_key, issued, call = text.split(".")
            ticket = cls(request_id, claim_key, int(issued), call)
        except ValueError:
            raise ToolError("The ticket of this call is not valid.", ErrorKind.DENIED) from None
        if time.time() > ticket.issued + VALID_DAYS * _DAY:
            message = f"This call waited for over {VALID_DAYS} days, so it did not run."
            raise ToolError(message, ErrorKind.DENIED)
        return ticket

    def __str__(self) -> str:
        return ".".join(map(str, astuple(self)))

    def is_for(self, call: ToolCall) -> bool:
        return self.call == _identity(call)

    async def claim(self, store: Store) -> bool:
        """True only the first time, in any process. Raises `StorageError`."""
        return await store.claim(self.claim_key, (VALID_DAYS + 1) * _DAY)


def _identity(call: ToolCall) -> str:
    tool = call.tool
    return digest(call.user, tool.source, tool.name, tool.fingerprint, call.arguments)[:32]
