"""Reading the SDK's many exceptions as one `ServerFault`."""

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, PreRegistrationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import CONNECTION_CLOSED, PARSE_ERROR
from pydantic import ValidationError

from hostkit.errors import describe
from hostkit.mcp.faults import BadAnswer, LoginNeeded, ServerFault, SessionExpired
from hostkit.mcp.http import http_fault
from hostkit.mcp.link import Link


def innermost(error: BaseException) -> BaseException:
    """Each of the SDK's task groups wraps an exception once more."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def diagnose(error: BaseException, server: str, link: Link | None) -> ServerFault:
    match error := innermost(error):
        case ServerFault():
            return error
        case SessionNotFoundError():
            return SessionExpired("has forgotten the session")
        case AuthorizationRequiredError():
            return LoginNeeded(server, error.challenge)
        case PreRegistrationRequiredError():
            return ServerFault(
                f"needs a client that is registered with {error.issuer}. "
                'Set "issuer" and "client_id" under its "oauth"'
            )
        case OAuthError():
            return ServerFault(f"could not be authorized: {error}", error.description or "")
        case ConnectionClosedError() if link and link.loss.fault:
            return ServerFault(link.loss.fault.cause, link.loss.fault.last_words)
        case ConnectionClosedError(__cause__=httpx2.HTTPError() as cause):
            return http_fault(cause)
        case httpx2.HTTPError():
            return http_fault(error)
        case ConnectionClosedError():
            return ServerFault("broke off the connection")
        case MCPError() if error.code == CONNECTION_CLOSED and error.message.startswith("SSE "):
            return ServerFault(f"broke off the connection ({error.message})")
        case MCPError() if error.code == PARSE_ERROR and error.message.startswith(
            "Failed to parse"
        ):
            return BadAnswer("sent an answer that is not JSON-RPC")
        case MCPError():
            return BadAnswer(f"answered with error {error.code}: {error.message}")
        case ValidationError():
            # pydantic's own text quotes the input cut short, where no mask would recognise it.
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            return BadAnswer(f"sent an answer that breaks the protocol: {place}: {first['msg']}")
    return ServerFault(f"cannot be used: {describe(error)}")
