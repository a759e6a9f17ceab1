"""Deciding whom to put a server's question to."""

import time
from contextvars import ContextVar, Token
from types import TracebackType

from attrs import define

from hostkit.tools.elicitation import Elicit

# How long after a request is given up its server may still ask something about it.
_ABANDONED_SECONDS = 60

_current: ContextVar["OpenRequest | None"] = ContextVar("hostkit_mcp_request", default=None)


class NobodyToAsk(Exception):
    """A question has no recipient. The message is for the server."""


class Questions:
    """The open requests of one connection, whose callers may be asked.

    A question reaches us in the context of its request wherever the transport can tell which that
    is. An older server on stdio or SSE names no request, so its question is put only if all the
    requests that it may be about are one user's.
    """

    def __init__(self, owner: str | None, elicit: Elicit | None) -> None:
        self.open: dict[OpenRequest, None] = {}
        # When each user last gave up a request.
        self.abandoned: dict[str | None, float] = {}
        self.has_served_others = False
        self.owner = owner
        self._elicit = elicit

    def can_elicit(self) -> bool:
        """Whether to tell the server, in the request being sent, that it may ask."""
        if (request := _current.get()) in self.open:
            return bool(request and request.elicit)
        # An older server is told once, on connecting, before any user's own callback is known.
        return self._elicit is not None or self.owner is not None

    def recipient(self) -> Elicit:
        """The callback for the question that has just arrived. Raises `NobodyToAsk`."""
        request = _current.get()
        if request and request.questions is self:
            elicit = request.elicit if request in self.open else None
        else:
            elicit = self._only_candidate()
        if elicit is None:
            raise NobodyToAsk("Elicitation not supported")
        return elicit

    def abandon(self, user: str | None) -> None:
        self.abandoned = {**self._recently_abandoned(), user: time.monotonic()}

    def _only_candidate(self) -> Elicit | None:
        if not self.open:
            return None if self.has_served_others else self._elicit
        if len({request.user for request in self.open} | self._recently_abandoned().keys()) > 1:
            raise NobodyToAsk(
                "Several users are calling, and the question does not say whose it is"
            )
        return next((each.elicit for each in reversed(self.open) if each.elicit), None)

    def _recently_abandoned(self) -> dict[str | None, float]:
        since = time.monotonic() - _ABANDONED_SECONDS
        return {user: when for user, when in self.abandoned.items() if when > since}


@define(eq=False)
class OpenRequest:
    """A context manager around one request, for as long as its caller may be asked."""

    questions: Questions
    user: str | None
    elicit: Elicit | None
    _token: Token["OpenRequest | None"] | None = None

    def __enter__(self) -> None:
        self.questions.open[self] = None
        self.questions.has_served_others |= self.user != self.questions.owner
        self._token = _current.set(self)

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        del self.questions.open[self]
        if self._token:
            _current.reset(self._token)
        if kind and not issubclass(kind, Exception):
            self.questions.abandon(self.user)
