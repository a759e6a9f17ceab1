"""What goes wrong with a server, in hostkit's own terms, so that no caller needs the SDK's."""

from typing import TYPE_CHECKING

from hostkit.config.secrets import Secrets
from hostkit.errors import ErrorKind
from hostkit.text import as_typed, clip, visible

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

MAX_QUOTED = 2000


class ServerFault(Exception):
    """A server's failure. `cause` follows its name in a sentence, as in "cannot be reached".

    `last_words` is the end of its error output, or the body of its refusal.
    """

    kind = ErrorKind.UNAVAILABLE
    retry_after: float | None = None

    def __init__(self, cause: str, last_words: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.last_words = last_words

    def explain(self, secrets: Secrets, during: str = "") -> str:
        """The message without its subject, masked and safe to show."""
        cause, words = (
            visible(clip(secrets.mask(text), MAX_QUOTED)) for text in (self.cause, self.last_words)
        )
        what, stop, advice = cause.rstrip(".").partition(". ")
        text = what + (during and f" during {during}") + stop + advice
        text += "" if text.endswith("?") else "."
        return f'{text} Its last words: "{words}".' if words else text


class Outage(ServerFault):
    """The server is down or cannot be reached, which may pass with no change of settings."""


class DroppedRequest(Outage):
    """One request broke off or met a server error. The next may well succeed."""


class RateLimited(DroppedRequest):
    """The server works, and asks for fewer requests."""


class BadAnswer(ServerFault):
    """The server is there, and answered with an error or with nonsense."""

    kind = ErrorKind.FAILED

    @classmethod
    def breach(cls, problem: str) -> "BadAnswer":
        return cls(f"sent an answer that breaks the protocol: {problem}")

    def explain(self, secrets: Secrets, during: str = "") -> str:
        return super().explain(secrets)


class SessionExpired(ServerFault):
    """The server has forgotten the session, so it did not run the request."""


class LoginNeeded(ServerFault):
    """The server refuses requests until a person logs in."""

    def __init__(self, server: str, user: str | None, challenge: "Challenge | None") -> None:
        command = ["hostkit", "login", server]
        if challenge and challenge.insufficient_scope:
            command += [f"--scope={scope}" for scope in challenge.scopes]
        advice = f"Run `{as_typed(*command)}`" if user is None else "The user has to sign in to it"
        super().__init__(f"needs a login. {advice}")
        self.challenge = challenge
