"""All that hostkit uses of the MCP SDK and httpx2 beyond their documented interfaces.

A minor release of either may change these, so both are capped. Check this file to raise a cap.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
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
from mcp_types import CLIENT_CAPABILITIES_META_KEY, InputRequiredResult, InputResponses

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

_AS_SENT = "hostkit/result"
_COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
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
    """Stands between the SDK's `ClientSession` and a dispatcher.

    The session refuses a whole list for one flaw, and validates a long one without pausing. So
    it is given an empty list that carries the real one, which `as_sent` takes out again.
    """

    def __init__(
        self, dispatcher: Dispatcher[Any], can_elicit: Callable[[], bool], secrets: Secrets
    ) -> None:
        self._secrets = secrets
        self.run = dispatcher.run
        self.notify = dispatcher.notify
        self._send = dispatcher.send_raw_request
        self._can_elicit = can_elicit
        self._header_maps: dict[str, dict[tuple[str, ...], str]] = {}

    def mirror_headers(self, tool: str, schema: Json) -> str | None:
        """Copy this tool's `x-mcp-header` arguments into HTTP headers, or return why not."""
        self._header_maps.pop(tool, None)
        if b"x-mcp-header" not in msgspec.json.encode(schema):
            return None
        if not (problem := inbound.find_invalid_x_mcp_header(schema)):
            self._header_maps[tool] = inbound.x_mcp_header_map(schema)
        return problem

    async def call_tool(
        self,
        session: ClientSession,
        params: Json,
        on_progress: ProgressFnT | None,
        *,
        input_responses: InputResponses | None = None,
        request_state: str | None = None,
        allow_input_required: bool = True,
    ) -> Json | InputRequiredResult:
        """Like the session's own, but without its models, which take a third of a call's time."""
        params = dict(params)
        if input_responses:
            params["inputResponses"] = {
                key: answer.model_dump(by_alias=True, mode="json", exclude_none=True)
                for key, answer in input_responses.items()
            }
        if request_state is not None:
            params["requestState"] = request_state
        request: Json = {"method": "tools/call", "params": params}
        opts: CallOptions = {"on_progress": on_progress} if on_progress else {}
        session._stamp(request, opts)
        headers = session._headers_for_params(request, params, None)
        if mirrored := self._header_maps.get(params["name"]):
            headers |= inbound.mcp_param_headers(mirrored, params["arguments"])
        opts["headers"] = opts.get("headers", {}) | headers
        result = await self.send_raw_request("tools/call", request["params"], opts)
        if allow_input_required and result.get("resultType") == "input_required":
            return InputRequiredResult.model_validate(result, by_name=False)
        return result

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        if params and not self._can_elicit():
            params = _without_elicitation(params)
        # The SDK sends a request, and logs it, in the context of its caller.
        token = _log_secrets.set(self._secrets)
        try:
            result = await self._send(method, params, opts)
        finally:
            _log_secrets.reset(token)
        if method not in _LISTS:
            return result
        return {_LISTS[method]: [], "_meta": {_AS_SENT: result}, **_COMPLETE}


def as_sent(result: Any) -> Json:
    """The server's own result, from the one that `SessionAdapter` gave the session."""
    sent: Json = result.meta[_AS_SENT]
    return sent


def dispatch_context(request_id: object) -> Any:
    """A client session reads nothing else from a `DispatchContext`."""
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
    """The session declares elicitation for every request, but not every caller can be asked."""

    def without(holder: Mapping[str, Any], key: str) -> Json:
        return {**holder, key: {k: v for k, v in holder[key].items() if k != "elicitation"}}

    if "capabilities" in params:
        return without(params, "capabilities")
    if CLIENT_CAPABILITIES_META_KEY in params.get("_meta", ()):
        return {**params, "_meta": without(params["_meta"], CLIENT_CAPABILITIES_META_KEY)}
    return params
