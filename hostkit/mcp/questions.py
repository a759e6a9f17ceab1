"""Deciding whom to put a server's question to."""

import time
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from hostkit.mcp.context import ServerSpec
from hostkit.tools.context import ToolContext
from hostkit.tools.elicitation import Elicitation, ask

# How long after a request is given up its server may still ask something about it.
_ABANDONED_SECONDS = 60

_sending: ContextVar[tuple["Questions", ToolContext] | None] = ContextVar("request", default=None)


class NobodyToAsk(Exception):
    """A question has no recipient. The message is for the server."""


class Questions:
    """The open requests of one connection, whose callers may be asked.

    A question arrives in the context of its request wherever the transport can tell which that is.
    An older server on stdio or SSE names no request, so its question is put only if all the
    requests that it may be about are one user's.
    """

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._open: dict[ToolContext, None] = {}
        # When each user last gave up a request.
        self._abandoned: dict[str | None, float] = {}
        self._has_served_others = False

    @contextmanager
    def request(self, caller: ToolContext) -> Iterator[None]:
        """Let the server ask this caller for the length of the block."""
        self._open[caller] = None
        self._has_served_others |= caller.user != self._spec.config.user
        token = _sending.set((self, caller))
        try:
            yield
        except CancelledError:
            self._abandoned = self._recently_abandoned() | {caller.user: time.monotonic()}
            raise
        finally:
            _sending.reset(token)
            del self._open[caller]

    def can_elicit(self) -> bool:
        """Whether to tell the server, in the message that is being sent, that it may ask."""
        if caller := self._known_caller():
            return caller.can_elicit
        # An older server is told once, on connecting, before its user's callback is known.
        return self._spec.elicit is not None or self._spec.config.user is not None

    async def ask(self, question: Elicitation) -> dict[str, Any]:
        """The answer to a question that has just arrived. Raises `NobodyToAsk`."""
        callers = self._possible_callers()
        elicit = next((caller.elicit for caller in callers if caller.can_elicit), None)
        with ExitStack() as stack:
            for caller in callers:
                stack.enter_context(caller.clock_stopped())
            if elicit:
                return await ask(elicit, question)
        if callers or self._has_served_others or self._spec.elicit is None:
            raise NobodyToAsk("Elicitation not supported")
        return await ask(self._spec.elicit, question)

    def _known_caller(self) -> ToolContext | None:
        sending = _sending.get()
        return sending[1] if sending and sending[0] is self else None

    def _possible_callers(self) -> list[ToolContext]:
        """Newest first, since a server usually asks as soon as it has a request."""
        if caller := self._known_caller():
            return [caller]
        if len({caller.user for caller in self._open} | self._recently_abandoned().keys()) > 1:
            raise NobodyToAsk("Several users are calling, and the question names none of them")
        return list(reversed(self._open))

    def _recently_abandoned(self) -> dict[str | None, float]:
        since = time.monotonic() - _ABANDONED_SECONDS
        return {user: when for user, when in self._abandoned.items() if when > since}
