"""A store in Redis or Valkey, for a host that runs on several machines."""

import asyncio
import json
import math
import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from hostkit.errors import ConfigError, StorageError, describe
from hostkit.runtime.store import Store, as_json

if TYPE_CHECKING:
    from redis.asyncio import Redis

ANSWER_SECONDS = 5
MAX_CONNECTIONS = 16
_FORMAT_VERSION = 1

# The arguments are the expected record, the new one, and its life in milliseconds. Records are
# JSON strings, so an empty argument can stand for none.
_COMPARE_AND_SET = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1])
elseif ARGV[3] == '' then redis.call('SET', KEYS[1], ARGV[2])
else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
return 1
"""


class RedisStore(Store):
    """A table is a hash, and a record is a key of its own. Both are under the host's name."""

    def __init__(self, url: str, host_name: str) -> None:
        self._url = re.sub(r"\Avalkey", "redis", url.strip())
        parts = _checked(self._url)
        if find_spec("redis") is None:
            raise ConfigError('"store" needs an extra: pip install "agent-hostkit[redis]".')
        self._place = parts.netloc.rpartition("@")[2] or parts.path
        self._passwords = [
            unquote(parts.password or ""),
            *parse_qs(parts.query).get("password", ()),
        ]
        self._prefix = f"hostkit:{_FORMAT_VERSION}:{host_name}"
        self._client: Redis | None = None

    async def items(self, table: str) -> dict[str, Any]:
        found = await self._send("HGETALL", self._table(table))
        return {key: self._parse(value) for key, value in found.items()}

    async def put(self, table: str, key: str, value: Any) -> None:
        await self._send("HSET", self._table(table), key, as_json(value))

    async def remove(self, table: str, keys: Iterable[str]) -> None:
        if listed := list(keys):
            await self._send("HDEL", self._table(table), *listed)

    async def record(self, key: str) -> str | None:
        value: str | None = self._parse(await self._send("GET", self._record(key)))
        return value

    async def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        old, new = ("" if text is None else as_json(text) for text in (expected, value))
        life = "" if seconds is None else max(1, math.ceil(seconds * 1000))
        return bool(
            await self._send("EVAL", _COMPARE_AND_SET, 1, self._record(key), old, new, life)
        )

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()

    def _table(self, table: str) -> str:
        return f"{self._prefix}:table:{table}"

    def _record(self, key: str) -> str:
        return f"{self._prefix}:record:{key}"

    def _parse(self, text: str | None) -> Any:
        try:
            return None if text is None else json.loads(text)
        except ValueError:
            raise StorageError(
                f"the store at {self._place} holds a value that is not JSON."
            ) from None

    async def _send(self, *command: str | int) -> Any:
        try:
            self._client = self._client or _client_for(self._url)
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._client.execute_command(*command)  # type: ignore[no-untyped-call]
        except TimeoutError:
            cause = f"it did not answer within {ANSWER_SECONDS} s."
        except Exception as error:
            cause = describe(error)
            for password in filter(None, self._passwords):
                cause = cause.replace(password, "***")
        raise StorageError(f"the store at {self._place} cannot be used: {cause}")


def _client_for(url: str) -> "Redis":
    from redis.asyncio import BlockingConnectionPool, Redis

    # A pool made this way never sends a command twice. A claim that was repeated after its reply
    # was lost would seem to be someone else's.
    pool = BlockingConnectionPool.from_url(
        url, max_connections=MAX_CONNECTIONS, decode_responses=True
    )
    return Redis.from_pool(pool)


def _checked(url: str) -> SplitResult:
    """Split a store's URL. The error does not quote it, since it may hold a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix":
            valid = bool(parts.path)
        else:
            has_place = bool(parts.hostname) and parts.port != 0
            has_database = re.fullmatch(r"/?\d*/?", parts.path) is not None
            valid = parts.scheme in ("redis", "rediss") and has_place and has_database
        # An "@" after the host means that a "?" or a "#" in the password ended the login early.
        if valid and not parts.fragment and "@" not in parts.query:
            return parts
    except ValueError:
        pass
    raise ConfigError(
        '"store" must be a URL such as redis://user:password@host:6379/0, or rediss:// for TLS. '
        "Percent-encode any special characters in the password."
    )
