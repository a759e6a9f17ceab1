"""Tickets, which let a call that waited for approval be run later, anywhere, at most once."""

import time
from contextlib import suppress
from enum import StrEnum
from typing import Self

from attrs import astuple, frozen

from hostkit.errors import ErrorKind, StorageError, ToolError
from hostkit.runtime.digests import json_digest
from hostkit.runtime.store import Store
from hostkit.tools.call import ToolCall

VALID_DAYS = 90

_DAY = 24 * 3600
_KEPT_SECONDS = (VALID_DAYS + 1) * _DAY


class Use(StrEnum):
    """How far the call of a claimed ticket is."""

    RUNNING = "running"
    ENDED = "ended"


@frozen
class Ticket:
    """What it takes to resume one pending call.

    It is not signed, so whoever can write one can approve: keep it on the server.
    """

    request_id: str
    # The id of the call's first request. Whoever claims this in the store runs the call.
    claim_key: str
    issued: int
    # The `identity` of the call that was asked about.
    call: str

    @classmethod
    def issue(cls, call: str, request_id: str, earlier: "Ticket | None") -> Self:
        claim_key = earlier.claim_key if earlier else request_id
        return cls(request_id, claim_key, int(time.time()), call)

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

    async def claim(self, store: Store) -> Use | None:
        """None for the first caller in any process, and for the others how far that one is.

        Raises `StorageError`.
        """
        if await store.compare_and_set(self._key, None, Use.RUNNING, _KEPT_SECONDS):
            return None
        return Use(await store.record(self._key) or Use.ENDED)

    async def finish(self, store: Store) -> None:
        """Record that the call has ended, so that those after it in its turn may start."""
        with suppress(StorageError):
            await store.compare_and_set(self._key, Use.RUNNING, Use.ENDED, _KEPT_SECONDS)

    @property
    def _key(self) -> str:
        return f"tickets/{self.claim_key}"


def resumed_before(name: str) -> str:
    """What a model is told of a call that another resume has taken."""
    return f"{name} was resumed before, so it was not run again. Do not repeat it."


def identity(call: ToolCall, settings: object) -> str:
    """A hash of the user, the tool's definition, its extension's settings and the arguments."""
    tool = call.tool
    parts = [call.user, tool.source, tool.name, tool.fingerprint, settings, call.arguments]
    return json_digest(parts)[:32]
