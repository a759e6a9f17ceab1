"""Matching replies to requests over lines of JSON, for the SDK's `ClientSession`.

The SDK's own dispatcher hands each message through several tasks and models, which costs more than
the round trip itself. This one settles a future from the callback that read the line.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
import msgspec
from anyio.abc import TaskStatus
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import RequestId

from hostkit.mcp import sdk
from hostkit.mcp.faults import BadAnswer
from hostkit.mcp.lines import UnreadableReply, messages_in
from hostkit.tools.walk import Json

MAX_OPEN_QUESTIONS = 100

# None stands for a connection that closed.
RawReply = Json | UnreadableReply | None
_encoder = msgspec.json.Encoder()


class LineDispatcher:
    """The SDK's `Dispatcher` for stdio. It has no time-out, since each caller has a deadline."""

    def __init__(self, write: Callable[[bytearray], None], writable: asyncio.Event) -> None:
        self._write = write
        self._writable = writable
        self._last_id = 0
        self._closed = False
        self._pending: dict[RequestId, asyncio.Future[RawReply]] = {}
        self._progress: dict[RequestId, sdk.ProgressFnT] = {}
        self._questions: dict[RequestId, asyncio.Future[None]] = {}
        self._tasks: set[asyncio.Future[None]] = set()
        self._handlers: tuple[sdk.OnRequest, sdk.OnNotify, sdk.OnNotifyIntercept | None] | None
        self._handlers = None
        # Subscriptions. They stay unanswered, so an error without an id is never blamed on one.
        self._streams: set[RequestId] = set()
        # Failures that came without an id, and the requests that they may belong to.
        self._unclaimed: list[RawReply] = []
        self._suspects: set[RequestId] = set()
        # One item for each notification that the server may still answer with an error: the id of
        # the last request before it. A reply to a later request shows that no such error will come.
        self._notifications: list[int] = []

    async def run(
        self,
        on_request: sdk.OnRequest,
        on_notify: sdk.OnNotify,
        on_notify_intercept: sdk.OnNotifyIntercept | None = None,
        *,
        task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED,
    ) -> None:
        self._handlers = on_request, on_notify, on_notify_intercept
        task_status.started()
        try:
            await anyio.sleep_forever()
        finally:
            self.close()

    def close(self) -> None:
        """Fail every request, now and later."""
        self._closed = True
        self._handlers = None
        self._writable.set()
        for reply in self._pending.values():
            if not reply.done():
                reply.set_result(None)
        for task in self._tasks:
            task.cancel()

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: sdk.CallOptions | None = None
    ) -> Json:
        opts = opts or {}
        # A request waits here, not in a buffer, so that one which is given up is never sent.
        while not self._writable.is_set() and not self._closed:
            await self._writable.wait()
        if self._closed:
            return _result(None)
        self._last_id += 1
        id = opts.get("request_id") or self._last_id
        params, meta = dict(params or {}), _trace_context()
        if on_progress := opts.get("on_progress"):
            self._progress[id], meta["progressToken"] = on_progress, id
        if meta:
            params["_meta"] = params.get("_meta", {}) | meta
        if method == "subscriptions/listen":
            self._streams.add(id)
        reply = self._pending[id] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": id, "method": method, "params": params})
            return _result(await reply)
        except asyncio.CancelledError:
            if id in self._suspects:  # The failure may have been this request's.
                self._unclaimed, self._suspects = [], set()
            if opts.get("cancel_on_abandon", True):
                await self.notify("notifications/cancelled", {"requestId": id})
            raise
        finally:
            del self._pending[id]
            self._progress.pop(id, None)
            self._streams.discard(id)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: sdk.CallOptions | None = None
    ) -> None:
        self._notifications.append(self._last_id)
        self._send({"method": method, "params": params} if params else {"method": method})

    def receive(self, line: bytes | bytearray) -> None:
        """Handle one line of the server's output, skipping whatever is not JSON-RPC."""
        for message in messages_in(line):
            match message:
                case {"id": int(id) | str(id)} if _is_reply(message):
                    self._replied(sdk.coerce_request_id(id), message)
                case {"method": str(method), "id": int(id) | str(id)}:
                    self._asked(id, method, message.get("params"))
                case {"method": str(method)}:
                    self._notified(method, message.get("params"))
                case UnreadableReply(id=int(id)):
                    self._replied(id, message)
                case UnreadableReply() | {"jsonrpc": _, "error": {"code": types.PARSE_ERROR}}:
                    self._failed_without_id(message)
                case {"jsonrpc": _, "error": _} if self._notifications:
                    # Some servers answer a notification that they do not know with an error.
                    self._notifications.pop(0)
                case {"jsonrpc": _, "error": _}:
                    self._failed_without_id(message)

    def _replied(self, id: RequestId, message: RawReply) -> None:
        if (reply := self._pending.get(id)) and not reply.done():
            reply.set_result(message)
        if self._notifications and isinstance(id, int):
            self._notifications = [before for before in self._notifications if before >= id]
        if id in self._suspects:
            self._suspects.remove(id)
            self._assign_unclaimed()

    def _failed_without_id(self, message: RawReply) -> None:
        waiting = {id for id, reply in self._pending.items() if not reply.done()} - self._streams
        if waiting:
            self._unclaimed.append(message)
            self._suspects |= waiting
            self._assign_unclaimed()

    def _assign_unclaimed(self) -> None:
        """Pair the errors that came without an id with the requests that they must belong to.

        That is certain once there are as many such errors as unanswered suspects.
        """
        if len(self._suspects) <= len(self._unclaimed):
            blamed = zip(sorted(self._suspects, key=str), self._unclaimed, strict=False)
            self._unclaimed, self._suspects = [], set()
            for id, message in blamed:
                self._replied(id, message)

    def _asked(self, id: RequestId, method: str, params: Any) -> None:
        has_room = len(self._questions) < MAX_OPEN_QUESTIONS and id not in self._questions
        if self._handlers and has_room:
            self._questions[id] = self._spawn(self._answer(self._handlers[0], id, method, params))
            self._questions[id].add_done_callback(lambda _: self._questions.pop(id))

    async def _answer(
        self, handler: sdk.OnRequest, id: RequestId, method: str, params: Any
    ) -> None:
        try:
            answer: Json = {"result": await handler(sdk.dispatch_context(id), method, params)}
        except Exception as error:
            data = sdk.handler_exception_to_error_data(error)
            data = data or types.ErrorData(code=types.INTERNAL_ERROR, message="Internal error")
            answer = {"error": data.model_dump(mode="json", exclude_none=True)}
        await self._writable.wait()
        self._send({"id": id, **answer})

    def _notified(self, method: str, params: Any) -> None:
        if not self._handlers or not isinstance(params, dict | None):
            return
        match method, params:
            case "notifications/progress", {"progressToken": int(id) | str(id), **progress}:
                if report := self._progress.get(sdk.coerce_request_id(id)):
                    self._spawn(_report_progress(report, progress))
                return
            case "notifications/cancelled", {"requestId": int(id) | str(id)}:
                if question := self._questions.get(id):
                    question.cancel()
        _, on_notify, intercept = self._handlers
        if not sdk.run_notify_intercept(intercept, method, params):
            self._spawn(on_notify(sdk.dispatch_context(None), method, params))

    def _spawn(self, work: Awaitable[None]) -> asyncio.Future[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _send(self, message: Json) -> None:
        line = bytearray()
        _encoder.encode_into({"jsonrpc": "2.0", **message}, line)
        line += b"\n"
        self._write(line)


def _trace_context() -> Json:
    """`traceparent` and related entries, if the request is made within a span."""
    entries: Json = {}
    trace = sys.modules.get("opentelemetry.trace")
    if trace and trace.get_current_span().get_span_context().is_valid:
        from opentelemetry.propagate import inject

        inject(entries)
    return entries


def _is_reply(message: Json) -> bool:
    is_request = isinstance(message.get("method"), str)
    return not is_request and ("result" in message or "error" in message)


def _result(reply: RawReply) -> Json:
    match reply:
        case {"result": dict(result)} if isinstance(reply, dict) and not reply.get("error"):
            return result
        case None:
            raise ConnectionClosedError(types.CONNECTION_CLOSED, "Connection closed")
        case UnreadableReply():
            raise BadAnswer(f"sent an answer that {reply.problem}")
        case {"error": {"code": int(code), "message": str(message)} as error}:
            raise MCPError(code, message, error.get("data"))
        case {"error": error} if error:
            raise MCPError(types.INTERNAL_ERROR, "A malformed error", error)
    raise BadAnswer("sent an answer that is neither a result nor an error")


async def _report_progress(report: sdk.ProgressFnT, params: Mapping[Any, object]) -> None:
    with suppress(msgspec.ValidationError):
        values = params.get("progress"), params.get("total"), params.get("message")
        await report(*msgspec.convert(values, tuple[float, float | None, str | None]))
