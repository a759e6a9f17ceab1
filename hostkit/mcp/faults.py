"""What goes wrong with a server, in our own terms, so that no caller needs the SDK's."""

import shlex
from typing import TYPE_CHECKING

from hostkit.config.secrets import Secrets
from hostkit.errors import ErrorKind
from hostkit.text import clip, visible

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

MAX_QUOTED = 2000


class ServerFault(Exception):
    """`cause` continues a sentence about the server; `last_words` are the server's own."""

    kind = ErrorKind.UNAVAILABLE

    def __init__(self, cause: str, last_words: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.last_words = last_words

    def told(self, secrets: Secrets, during: str = "") -> str:
        """The whole message but for its subject, safe to show."""
        cause, words = (
            visible(clip(secrets.mask(text), MAX_QUOTED)) for text in (self.cause, self.last_words)
        )
        what, stop, advice = cause.rstrip(".").partition(". ")
        text = what + (during and f" during {during}") + stop + advice
        text += "" if text.endswith("?") else "."
        return f'{text} Its last words: "{words}".' if words else text


class BadAnswer(ServerFault):
    """The server is there, and answered with an error or with nonsense."""

    kind = ErrorKind.FAILED

    def told(self, secrets: Secrets, during: str = "") -> str:
        return super().told(secrets)


class SessionExpired(ServerFault):
    """The server has forgotten the session, so it did not run the request."""


class LoginNeeded(ServerFault):
    """Only a person can go on from here."""

    def __init__(self, server: str, challenge: "Challenge | None") -> None:
        command = ["hostkit", "login", server]
        if challenge and challenge.insufficient_scope:
            command += [f"--scope={scope}" for scope in challenge.scopes]
        super().__init__(f"needs a login. Run `{shlex.join(command)}`")
        self.challenge = challenge
