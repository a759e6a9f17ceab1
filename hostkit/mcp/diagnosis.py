"""Turning the SDK's many exceptions into one `ServerFault`."""

import json

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
)
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from hostkit.errors import StorageError, describe
from hostkit.mcp.context import ServerSpec
from hostkit.mcp.faults import (
    BadAnswer,
    DroppedRequest,
    LoginNeeded,
    Outage,
    ServerFault,
    SessionExpired,
)
from hostkit.mcp.http import http_fault
from hostkit.mcp.link import Link


def innermost(error: BaseException) -> BaseException:
    """Unwrap an exception, which each of the SDK's task groups wraps once more."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def diagnose(error: BaseException, spec: ServerSpec, link: Link | None = None) -> ServerFault:
    match error := innermost(error):
        case ServerFault():
            return error
        case SessionNotFoundError():
            return SessionExpired("has forgotten the session")
        case AuthorizationRequiredError():
            return LoginNeeded(spec.name, spec.config.user, error.challenge)
        case PreRegistrationRequiredError():
            return ServerFault(
                f"needs a client that is registered with {error.issuer}. "
                'Set "issuer" and "client_id" under its "oauth"'
            )
        case OAuthError():
            kind = Outage if isinstance(error, OAuthUnavailableError) else ServerFault
            cause = error.__cause__ if isinstance(error.__cause__, StorageError) else error
            return kind(f"could not be authorized: {cause}", error.description or "")
        case ConnectionClosedError() if link and (lost := link.loss.fault):
            return type(lost)(lost.cause, lost.last_words)
        case ConnectionClosedError(__cause__=httpx2.HTTPError() as cause):
            return http_fault(cause)
        case httpx2.HTTPError():
            return http_fault(error)
        case ConnectionClosedError():
            return DroppedRequest("broke off the connection")
        case MCPError():
            return BadAnswer(f"answered with error {error.code}: {_error_text(error)}")
        case ValidationError():
            # pydantic's own text quotes the input cut short, where no mask would recognise it.
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            return BadAnswer.breach(f"{place}: {first['msg']}")
    return ServerFault(f"cannot be used: {describe(error)}")


def _error_text(error: MCPError) -> str:
    """Many servers give a general message, and the real cause in `data`."""
    if not (data := error.data):
        return error.message
    details = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, default=str)
    return error.message if details in error.message else f"{error.message} ({details})"
