"""Matching replies to requests over lines of JSON, for the SDK's `ClientSession`.

The SDK's own dispatcher hands each message through several tasks and models, which costs more than
the round trip itself. This one settles a future from the callback that read the line.
"""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from itertools import count
from types import SimpleNamespace
from typing import Any

import anyio
import msgspec
from anyio.abc import TaskStatus
from mcp.shared.dispatcher import (
    CallOptions,
    OnNotify,
    OnNotifyIntercept,
    OnRequest,
    ProgressFnT,
    coerce_request_id,
    run_notify_intercept,
)
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.jsonrpc_dispatcher import handler_exception_to_error_data
from mcp_types import CONNECTION_CLOSED, INTERNAL_ERROR, ErrorData, RequestId

MAX_OPEN_QUESTIONS = 100

Json = dict[str, Any]


class LineDispatcher:
    """It keeps no clock: the caller's deadline cancels a request, waiting to be written or not."""

    def __init__(self, write: Callable[[bytes], None], writable: asyncio.Event) -> None:
        self.writable = writable
        self._write = write
        self._ids = count(1)
        self._closed = False
        self._pending: dict[RequestId, asyncio.Future[Json | None]] = {}
        self._progress: dict[RequestId, ProgressFnT] = {}
        self._questions: dict[RequestId, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._handlers: tuple[OnRequest, OnNotify, OnNotifyIntercept | None] | None = None

    async def run(
        self,
        on_request: OnRequest,
        on_notify: OnNotify,
        on_notify_intercept: OnNotifyIntercept | None = None,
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
        self.writable.set()
        for reply in self._pending.values():
            if not reply.done():
                reply.set_result(None)
        for task in self._tasks:
            task.cancel()

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Json:
        opts = opts or {}
        # A request waits here, not in a buffer, so that one which is given up is never sent.
        while not self.writable.is_set():
            await self.writable.wait()
        if self._closed:
            return _result(None)
        id = opts.get("request_id") or next(self._ids)
        params = dict(params or {})
        if on_progress := opts.get("on_progress"):
            self._progress[id] = on_progress
            params["_meta"] = {**params.get("_meta", {}), "progressToken": id}
        reply = self._pending[id] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": id, "method": method, "params": params})
            return _result(await reply)
        except asyncio.CancelledError:
            if opts.get("cancel_on_abandon", True):
                await self.notify("notifications/cancelled", {"requestId": id})
            raise
        finally:
            del self._pending[id]
            self._progress.pop(id, None)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> None:
        self._send({"method": method, "params": params} if params else {"method": method})

    def receive(self, line: bytes | bytearray) -> None:
        """Act on one line. Whatever is not JSON-RPC is a server's stray printing."""
        try:
            parsed = _parse(line)
        except (ValueError, RecursionError):
            return
        # 2025-03-26 allows batches.
        for message in parsed if isinstance(parsed, list) else (parsed,):
            self._dispatch(message)

    def _dispatch(self, message: Any) -> None:
        match message:
            case {"method": str(method), "id": int(id) | str(id)}:
                self._asked(id, method, message.get("params"))
            case {"method": str(method)}:
                self._notified(method, message.get("params"))
            case {"id": int(id) | str(id)} if "result" in message or "error" in message:
                reply = self._pending.get(coerce_request_id(id))
                if reply and not reply.done():
                    reply.set_result(message)

    def _asked(self, id: RequestId, method: str, params: Any) -> None:
        has_room = len(self._questions) < MAX_OPEN_QUESTIONS and id not in self._questions
        if self._handlers and has_room:
            self._questions[id] = self._spawn(self._answer(self._handlers[0], id, method, params))
            self._questions[id].add_done_callback(lambda _: self._questions.pop(id))

    async def _answer(self, handler: OnRequest, id: RequestId, method: str, params: Any) -> None:
        try:
            answer: Json = {"result": await handler(_context(id), method, params)}
        except Exception as error:
            data = handler_exception_to_error_data(error)
            data = data or ErrorData(code=INTERNAL_ERROR, message="Internal error")
            answer = {"error": data.model_dump(mode="json", exclude_none=True)}
        await self.writable.wait()
        self._send({"id": id, **answer})

    def _notified(self, method: str, params: Any) -> None:
        if not self._handlers or not isinstance(params, dict | None):
            return
        match method, params:
            case "notifications/progress", {"progressToken": int(id) | str(id), **progress}:
                if report := self._progress.get(coerce_request_id(id)):
                    self._spawn(_report_progress(report, progress))
                return
            case "notifications/cancelled", {"requestId": int(id) | str(id)}:
                if question := self._questions.get(id):
                    question.cancel()
        _, on_notify, intercept = self._handlers
        if not run_notify_intercept(intercept, method, params):
            self._spawn(_deliver(on_notify, method, params))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _send(self, message: Json) -> None:
        self._write(msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n")


def _parse(line: bytes | bytearray) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # Bad bytes, a BOM, NaN or half an emoji: dropping the line would leave its call hanging.
        loose = json.loads(line.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))


def _result(reply: Json | None) -> Json:
    match reply:
        case None:
            raise ConnectionClosedError(CONNECTION_CLOSED, "Connection closed")
        case {"result": dict(result)}:
            return result
        case {"error": {"code": int(code), "message": str(message)} as error}:
            raise MCPError(code, message, error.get("data"))
    raise MCPError(INTERNAL_ERROR, "The reply is neither a result nor an error")


def _context(id: RequestId | None) -> Any:
    """A client session reads nothing else from a `DispatchContext`."""
    return SimpleNamespace(request_id=id)


async def _deliver(handler: OnNotify, method: str, params: Json | None) -> None:
    await handler(_context(None), method, params)


async def _report_progress(report: ProgressFnT, params: Mapping[Any, object]) -> None:
    with suppress(msgspec.ValidationError):
        values = params.get("progress"), params.get("total"), params.get("message")
        await report(*msgspec.convert(values, tuple[float, float | None, str | None]))
