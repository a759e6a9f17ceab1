"""Finding the JSON-RPC messages in a line of a server's output, which may hold other text too."""

import json
import re
from typing import Any

import msgspec
from attrs import frozen

_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|result|error|method)"')
_VERSION = r'"jsonrpc"\s*:\s*"2\.0"'
_ID = r'"id"\s*:\s*"?(\d{1,18})"?'
_ID_FIRST = re.compile(rf"\{{\s*(?:{_VERSION}\s*,\s*)?{_ID}\s*,")
_ID_LAST = re.compile(rf"{_ID}\s*(?:,\s*{_VERSION}\s*)?\}}\s*\Z")
_OUTCOME = re.compile(r'"(?:result|error)"\s*:')
_ID_SEARCHED = 200
_decoder = json.JSONDecoder(strict=False)


@frozen
class UnreadableReply:
    """A reply that cannot be parsed. `id` is None if that cannot be made out either."""

    id: int | None
    problem: str


def messages_in(line: bytes | bytearray) -> list[Any]:
    """The values on a line, and an `UnreadableReply` for a reply that is broken."""
    try:
        parsed = msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return _salvage(line.decode("utf-8-sig", "replace").strip())
    # The protocol's version 2025-03-26 allows batches.
    return parsed if isinstance(parsed, list) else [parsed]


def _salvage(text: str) -> list[Any]:
    """Read past stray printing, bad bytes, NaN or half an emoji, so that no call hangs."""
    messages: list[Any] = []
    position = 0
    while found := _MESSAGE_START.search(text, position):
        try:
            message, position = _decoder.raw_decode(text, found.start())
            message = json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
        except RecursionError:
            return [*messages, *_unreadable(text[found.start() :], "is nested too deeply")]
        except ValueError:
            # After other text, this is more likely a log that quotes the start of a reply.
            return messages if found.start() else _unreadable(text, "is not valid JSON")
        if not (found.start() and _is_logged_request(message)):
            messages.append(message)
    return messages


def _is_logged_request(message: dict[str, Any]) -> bool:
    """Servers print the requests that they receive, and those must not be answered."""
    return "id" in message and message.get("method", "elicitation/create") != "elicitation/create"


def _unreadable(text: str, problem: str) -> list[UnreadableReply]:
    if '"jsonrpc"' not in text or not _OUTCOME.search(text):
        return []
    found = _ID_FIRST.match(text) or _ID_LAST.search(text[-_ID_SEARCHED:])
    return [UnreadableReply(int(found[1]) if found else None, problem)]
