"""All that hostkit uses of the MCP SDK and httpx2 beyond their documented interfaces.

A minor release of either may change these, so both are capped. Check this file to raise a cap.
"""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import httpx2
import msgspec
from httpx2._utils import get_environment_proxies
from mcp.client import ClientSession
from mcp.client._memory import InMemoryTransport
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared import inbound
from mcp.shared.dispatcher import (
    CallOptions,
    Dispatcher,
    OnNotify,
    OnNotifyIntercept,
    OnRequest,
    ProgressFnT,
    coerce_request_id,
    run_notify_intercept,
)
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher, handler_exception_to_error_data
from mcp_types import CLIENT_CAPABILITIES_META_KEY

from hostkit.config.secrets import Secrets
from hostkit.tools.walk import Json

__all__ = [
    "MCP_SESSION_ID",
    "CallOptions",
    "Dispatcher",
    "InMemoryTransport",
    "JSONRPCDispatcher",
    "OnNotify",
    "OnNotifyIntercept",
    "OnRequest",
    "ProgressFnT",
    "coerce_request_id",
    "get_environment_proxies",
    "handler_exception_to_error_data",
    "run_notify_intercept",
]

_LOGGERS = (
    "client",
    "httpx2",
    "httpcore2.http11",
    "mcp.client.oauth",
    "mcp.client.sse",
    "mcp.client.streamable_http",
    "mcp.shared.jsonrpc_dispatcher",
)
_log_secrets: ContextVar[Secrets | None] = ContextVar("log_secrets", default=None)


class SessionAdapter:
    """The SDK's `ClientSession`, and a way to make requests that skips the session's models.

    Those take a third of a call's time, refuse a whole list for one flaw, and validate a long one
    without pausing. To the session, this object is the dispatcher.
    """

    def __init__(
        self,
        dispatcher: Dispatcher[Any],
        can_elicit: Callable[[], bool],
        secrets: Secrets,
        **session_options: Any,
    ) -> None:
        self.run = dispatcher.run
        self.notify = dispatcher.notify
        self._send = dispatcher.send_raw_request
        self._can_elicit = can_elicit
        self._secrets = secrets
        self.session = ClientSession(dispatcher=self, **session_options)

    def mirror_headers(self, tool: str, schema: Json) -> str | None:
        """Copy this tool's `x-mcp-header` arguments into HTTP headers, or return why not."""
        self.session._x_mcp_header_maps.pop(tool, None)
        if not self.session.discover_result or b"x-mcp-header" not in msgspec.json.encode(schema):
            return None
        if problem := inbound.find_invalid_x_mcp_header(schema):
            return f"an x-mcp-header annotation in its schema is not valid: {problem}"
        self.session._x_mcp_header_maps[tool] = inbound.x_mcp_header_map(schema)
        return None

    def request(
        self, method: str, params: Json, on_progress: ProgressFnT | None = None
    ) -> Awaitable[Json]:
        """Send a request as the session would, and give the result as the server sent it."""
        params = dict(params)
        request = {"method": method, "params": params}
        opts: CallOptions = {"on_progress": on_progress} if on_progress else {}
        self.session._stamp(request, opts)
        headers = self.session._headers_for_params(request, params, None)
        opts["headers"] = opts.get("headers", {}) | headers
        return self.send_raw_request(method, params, opts)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        if params and not self._can_elicit():
            params = _without_elicitation(params)
        # The SDK sends a request, and logs it, in the context of its caller.
        token = _log_secrets.set(self._secrets)
        try:
            return await self._send(method, params, opts)
        finally:
            _log_secrets.reset(token)


def dispatch_context(request_id: object) -> Any:
    """A stand-in for a `DispatchContext`, of which a client session reads only the id."""
    return SimpleNamespace(request_id=request_id)


def message_kind(request: httpx2.Request) -> str:
    """What the SDK sends in this HTTP request, such as "request" or "background"."""
    return str(request.extensions.get("mcp.message_kind", "request"))


@contextmanager
def masked_logs(secrets: Secrets) -> Iterator[None]:
    """Mask what the SDK and its HTTP client log in this context: URLs and whole messages."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_mask_record)
    token = _log_secrets.set(secrets)
    try:
        yield
    finally:
        _log_secrets.reset(token)


def _mask_record(record: logging.LogRecord) -> bool:
    if (secrets := _log_secrets.get()) is not None:
        message = record.getMessage()
        if record.exc_info and record.exc_info[0]:
            # Not the traceback: pydantic cuts its input short there, so no mask would match.
            message += f" ({record.exc_info[0].__name__})"
        record.msg, record.args, record.exc_info = secrets.mask(message), None, None
    return True


def _without_elicitation(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Take elicitation out of the declared capabilities, for a caller who cannot be asked."""
    if "capabilities" in params:
        return _drop_elicitation(params, "capabilities")
    if CLIENT_CAPABILITIES_META_KEY in params.get("_meta", ()):
        return {**params, "_meta": _drop_elicitation(params["_meta"], CLIENT_CAPABILITIES_META_KEY)}
    return params


def _drop_elicitation(holder: Mapping[str, Any], key: str) -> Json:
    return {**holder, key: {k: v for k, v in holder[key].items() if k != "elicitation"}}
