"""What the workers of one app share through the store: a key, and the answers to questions.

A tool that has asked goes on running in its worker, while the answer may reach any other. So each
open question has a record, which holds `_ASKED`, then the answer, and then the call's next reply.
"""

import asyncio
import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp_types import ElicitResult

from hostkit import Host, StorageError
from hostkit.adapters import Json
from hostkit.bridges.server import asking

_KEY = "serve/key"
_ASKED = "asked"
_POLL_SECONDS = 0.25
# A worker that has not renewed a record for this long is taken to have died.
_LEASE_SECONDS = 30

_log = logging.getLogger("hostkit")


class Workers:
    """One worker's way to reach the others."""

    def __init__(self, host: Host) -> None:
        self._store = host.conversation().store

    async def key(self) -> bytes:
        """A random key, which the first worker to need it makes for all."""
        own = secrets.token_hex(32)
        try:
            await self._store.compare_and_set(_KEY, None, own, None)
            return (await self._store.record(_KEY) or own).encode()
        except StorageError as error:
            _log.warning("No other worker can take the answers to this one's questions: %s", error)
            return own.encode()

    async def announce(self, state: str) -> bool:
        """Say that a call is waiting here. False if the store is down."""
        try:
            return await self._replace(state, None, _ASKED, asking.ANSWER_SECONDS)
        except StorageError as error:
            _log.warning("No other worker can take the answer to a question: %s", error)
            return False

    async def listen(
        self,
        state: str,
        is_waiting: Callable[[], bool],
        go_on: Callable[[str, ElicitResult | None], Awaitable[Json]],
    ) -> None:
        """While a call waits here, look for a forwarded answer, and send back the call's reply."""
        record, reply = _ASKED, None
        while record == _ASKED and is_waiting():
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StorageError):
                record = await self._store.record(f"serve/{state}") or _ASKED
        with suppress(StorageError):  # The other worker reports that.
            if is_waiting():
                answer = json.loads(record)["answer"]
                work = asyncio.ensure_future(go_on(state, answer and ElicitResult(**answer)))
                while not (await asyncio.wait([work], timeout=_LEASE_SECONDS / 3))[0]:
                    await self._replace(state, record, record)
                if not (work.cancelled() or work.exception()):
                    reply = json.dumps({"reply": work.result()})
            # If the call was answered here, a second answer may have been forwarded just now.
            if not await self._replace(state, record, reply):
                await self._replace(state, await self._store.record(f"serve/{state}"), None)

    async def forward(self, state: str, answer: ElicitResult | None) -> Json | None:
        """The reply of the worker in which the call waits, or None if there is no such worker."""
        sent = json.dumps({"answer": answer and answer.model_dump(include={"action", "content"})})
        if not await self._replace(state, _ASKED, sent):
            return None
        while (record := await self._store.record(f"serve/{state}")) == sent:
            await asyncio.sleep(_POLL_SECONDS / 5)
        if record is None:
            return None
        await self._replace(state, record, None)
        reply: Json = json.loads(record)["reply"]
        return reply

    async def _replace(
        self, state: str, old: str | None, new: str | None, seconds: float = _LEASE_SECONDS
    ) -> bool:
        return await self._store.compare_and_set(f"serve/{state}", old, new, seconds)
