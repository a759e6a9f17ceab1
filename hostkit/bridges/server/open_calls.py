"""The calls that are under way, including those that wait for a client to bring an answer."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import mcp_types as types
from mcp import MCPError

from hostkit import StorageError
from hostkit.adapters import Json
from hostkit.bridges.server import asking
from hostkit.bridges.server.served_call import Context, ServedCall
from hostkit.bridges.server.workers import Workers

MAX_WAITING = 1_000
# How the state of a waiting call starts. Any other state is the ticket of an approval.
WAITING = "waiting/"

_GONE = "The call that asked has ended or has had its answer, so it was not run again."


class OpenCalls:
    """Takes each call as far as its next reply. With `workers`, any of them can bring an answer."""

    def __init__(self) -> None:
        self.workers: Workers | None = None
        # By state: the call, and the timer that gives it up.
        self._waiting: dict[str, tuple[ServedCall, asyncio.TimerHandle]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def begin(self, call: ServedCall, work: Callable[[], Awaitable[Json]]) -> Json:
        self._keep(call.start(work))
        return await self._reply(call)

    async def go_on(
        self, state: str, answer: types.ElicitResult | None, context: Context | None = None
    ) -> Json:
        """Give a waiting call its answer. A forwarded answer comes without `context`."""
        if state in self._waiting:
            call, timer = self._waiting.pop(state)
            timer.cancel()
            call.answer(answer, context)
            return await self._reply(call)
        try:
            reply = await self.workers.forward(state, answer) if self.workers else None
        except StorageError as error:
            text = f"The worker that runs this call cannot be reached: {error}"
            raise MCPError(types.INTERNAL_ERROR, text) from None
        if reply is None:
            raise MCPError(types.INVALID_PARAMS, _GONE)
        return reply

    def cancel_waiting(self) -> None:
        for state in list(self._waiting):
            self._give_up(state)

    async def _reply(self, call: ServedCall) -> Json:
        while not isinstance(step := await call.next_step(), dict):
            if len(self._waiting) < MAX_WAITING:
                return asking.input_required(step, await self._set_aside(call))
            call.answer(types.ElicitResult(action="cancel"), None)
        return step

    async def _set_aside(self, call: ServedCall) -> str:
        """Keep a call until its answer comes, and return the state by which it is found."""
        state, loop = WAITING + secrets.token_hex(16), asyncio.get_running_loop()
        self._waiting[state] = call, loop.call_later(asking.ANSWER_SECONDS, self._give_up, state)
        if self.workers and await self.workers.announce(state):
            is_waiting = partial(self._waiting.__contains__, state)
            self._keep(loop.create_task(self.workers.listen(state, is_waiting, self.go_on)))
        return state

    def _give_up(self, state: str) -> None:
        for part in self._waiting.pop(state):
            part.cancel()

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
