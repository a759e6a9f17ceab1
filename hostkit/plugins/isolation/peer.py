"""Requests and answers between a host and a plugin's process, one JSON array to a line.

[id, method, arguments]    a request, or with the id null a notice, which gets no answer
[id, null, value]          its answer
[id, false, error]         its failure
"""

import asyncio
import traceback
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from itertools import count
from typing import Any

import msgspec

from hostkit.errors import (
    ConfigError,
    DefinitionError,
    ErrorKind,
    ExtensionError,
    HostkitError,
    ToolError,
    describe,
)
from hostkit.runtime.deadlines import contained

MAX_MESSAGE_BYTES = 64_000_000

# The errors that keep their class, so that a plugin can catch them. The most specific is first.
_KEPT = {one.__name__: one for one in (DefinitionError, ConfigError, ExtensionError)}

PendingReply = asyncio.Future[Any] | Future[Any]


class Peer:
    """One end. Either end may ask, and `methods` answer what the other one asks."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.methods: Mapping[str, Callable[..., Any]] = {}
        self._write = write
        self._ids = count()
        self._open: dict[int, PendingReply] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._loss: Callable[[], Exception] | None = None

    def notify(self, method: str, *arguments: Any) -> None:
        self._send(None, method, arguments)

    def request(self, method: str, *arguments: Any) -> asyncio.Future[Any]:
        answer = asyncio.get_running_loop().create_future()
        self.send_request(answer, method, arguments)
        return answer

    def send_request(self, answer: PendingReply, method: str, arguments: Any) -> None:
        """Send a request that will settle `answer`."""
        if self._loss:
            raise self._loss()
        self._open[id := next(self._ids)] = answer
        try:
            self._send(id, method, arguments)
        except BaseException:
            del self._open[id]
            raise

    def receive(self, line: bytes | bytearray) -> None:
        id, method, content = msgspec.json.decode(line)
        if method:
            self._dispatch(id, method, content)
        elif (answer := self._open.pop(id, None)) and not answer.done():
            if method is None:
                answer.set_result(content)
            else:
                answer.set_exception(_decode_error(content))

    def lose(self, make_error: Callable[[], Exception]) -> None:
        """The other end is gone: fail every open request, and cancel the work that it asked for."""
        self._loss = make_error
        while self._open:
            if not (answer := self._open.popitem()[1]).done():
                answer.set_exception(make_error())
        for task in self._tasks:
            task.cancel()

    def _dispatch(self, id: int | None, method: str, arguments: list[Any]) -> None:
        try:
            outcome = self.methods[method](*arguments)
            if not asyncio.iscoroutine(outcome):
                return self._answer(id, None, outcome)
        except Exception as error:
            return self._answer(id, False, _encode_error(error))
        self._tasks.add(task := asyncio.create_task(self._finish(id, outcome)))
        return task.add_done_callback(self._tasks.discard)

    async def _finish(self, id: int | None, work: Coroutine[Any, Any, Any]) -> None:
        try:
            value = await work
            try:
                self._answer(id, None, value)
            except HostkitError as error:
                raise HostkitError(f"it did run, but {error}") from None
        except BaseException as error:  # Whatever ends the work, the other end gets an answer.
            failure = error if isinstance(error, Exception) else contained(error)
            self._answer(id, False, _encode_error(failure))

    def _answer(self, id: int | None, method: bool | None, content: Any) -> None:
        if id is not None:
            self._send(id, method, content)

    def _send(self, id: int | None, method: str | bool | None, content: Any) -> None:
        try:
            line = msgspec.json.encode((id, method, content))
        except (TypeError, ValueError) as error:
            raise HostkitError(f"only JSON passes to or from an isolated plugin: {error}") from None
        if len(line) >= MAX_MESSAGE_BYTES:
            megabytes = MAX_MESSAGE_BYTES // 1_000_000
            raise HostkitError(f"at most {megabytes} MB pass to or from an isolated plugin at once")
        if not self._loss:
            self._write(line + b"\n")


def well_formed(text: str) -> str:
    """Escape lone surrogates, which JSON in UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def _encode_error(error: Exception) -> dict[str, Any]:
    return {
        "class": next((name for name, one in _KEPT.items() if isinstance(error, one)), None),
        "text": well_formed(describe(error)),
        "for_model": [error.kind, error.retry_after] if isinstance(error, ToolError) else None,
        "traceback": well_formed("".join(traceback.format_exception(error))),
    }


def _decode_error(data: dict[str, Any]) -> Exception:
    error: Exception
    if data["for_model"]:
        kind, retry_after = data["for_model"]
        error = ToolError(data["text"], ErrorKind(kind), retry_after=retry_after)
    else:
        error = _KEPT.get(data["class"], HostkitError)(data["text"])
    error.add_note(data["traceback"])
    return error
