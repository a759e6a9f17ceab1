"""The cap on what a result puts into the model's context, and the store of what it cut."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from attrs import evolve

from hostkit.config.conversation import ConversationSettings, Style
from hostkit.conversation import meta
from hostkit.conversation.state import State
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip
from hostkit.tools.result import (
    AudioBlock,
    Block,
    ImageBlock,
    ResourceBlock,
    TextBlock,
    ToolResult,
    to_json,
)

MAX_MEDIA = 20
MAX_MEDIA_SIZE = 5 * 2**20  # Characters of base64: Anthropic's limit, the lowest of the providers'.
MAX_STORED_OUTPUTS = 100
_MARK_ROOM = 400


def as_text(block: Block) -> str:
    """A block's text, or a line about it for a reader that cannot take the block itself."""
    if isinstance(block, TextBlock):
        return block.text
    if isinstance(block, ImageBlock | AudioBlock):
        return f"[{block.type} ({clip(block.mime_type, 60)}), not shown]"
    about = ", ".join(filter(None, (block.uri, block.name, block.mime_type)))
    if block.text is not None:
        return f"[resource: {about}]\n{block.text}"
    return f"[resource: {about}; binary, not shown]" if block.data else f"[link: {about}]"


class Outputs:
    """Caps results, and keeps the newest of the oversized ones for `read_output`."""

    def __init__(self, state: State, settings: ConversationSettings) -> None:
        self._state = state
        self._cap = settings.max_output
        self._capacity = settings.stored_output
        # The proxy style's menu never changes, so there this tool is called like any unlisted one.
        self._how = "call_tool to run read_output" if state.style is Style.PROXY else "read_output"
        self.tool = meta.meta_tool(
            "read_output",
            "Read more of an output that was truncated.",
            self._read,
            {"id": meta.text("The id in the truncation mark.")},
            {"offset": {"type": "integer", "minimum": 0, "default": 0}},
        )

    def cap(self, result: ToolResult) -> ToolResult:
        """The result as a model should get it: each thing said once, and within the cap."""
        blocks = _with_bounded_media([_sendable(block) for block in result.content])
        said = [as_text(block) for block in blocks if not _is_media(block)]
        structured, data = None, ""
        if result.structured is not None:
            binary = {raw for block in result.content if (raw := getattr(block, "data", None))}
            structured = _without(binary, result.structured) if binary else result.structured
            data = to_json(structured).decode()
            if data not in said and not _repeats(structured, said):
                said.append(data)
                blocks.append(TextBlock(data))
        text = "\n".join(said)
        if len(text) > self._cap:
            blocks = [TextBlock(self._store(text)), *filter(_is_media, blocks)]
        fits = len(text) + len(data) <= self._cap
        return evolve(result, content=tuple(blocks), structured=structured if fits else None)

    async def _read(self, id: str, offset: int = 0) -> str:
        """The page of a stored output that starts at `offset`."""
        if (text := self._state.outputs.get(id)) is None:
            raise ToolError(
                f'No output "{clip(id, 40)}" is stored; old ones make way for new. '
                "Call the tool again.",
                ErrorKind.INVALID_ARGUMENTS,
            )
        if offset >= len(text):
            message = f'Output "{id}" ends at {len(text)} characters. Give a smaller offset.'
            raise ToolError(message, ErrorKind.INVALID_ARGUMENTS)
        return self._page(id, text, int(offset))

    def _store(self, text: str) -> str:
        """Keep what there is room for, and return the first page."""
        room = max(self._capacity, self._cap) - _MARK_ROOM
        if len(text) > room + _MARK_ROOM:
            lost = len(text) - room
            text = f"{text[:room]}\n[{lost} more characters were not kept. Ask the tool for less.]"
        outputs = self._state.outputs
        self._state.outputs_made += 1
        id = f"output-{self._state.outputs_made}"
        while outputs and (
            len(outputs) >= MAX_STORED_OUTPUTS
            or sum(map(len, outputs.values())) + len(text) > self._capacity
        ):
            del outputs[next(iter(outputs))]
        outputs[id] = text
        return self._page(id, text, 0)

    def _page(self, id: str, text: str, start: int) -> str:
        if len(text) - start <= self._cap:
            return text[start:]
        end = start + self._cap - _MARK_ROOM
        return (
            f"{text[start:end]}\n[Output truncated: characters {start} to {end} of {len(text)}. "
            f'For more, use {self._how} with {{"id": "{id}", "offset": {end}}}.]'
        )


def _is_media(block: Block) -> bool:
    return isinstance(block, ImageBlock | AudioBlock)


def _sendable(block: Block) -> Block:
    if isinstance(block, ResourceBlock) and block.text:
        return evolve(block, text=TextBlock(block.text).text)  # Less any lone surrogates.
    if isinstance(block, ResourceBlock) and block.data:
        if (mime_type := block.mime_type or "").startswith("image/"):
            return ImageBlock(block.data, mime_type)
        return TextBlock(as_text(block))
    return block


def _with_bounded_media(blocks: Sequence[Block]) -> list[Block]:
    kept: list[Block] = []
    room = MAX_MEDIA
    for block in blocks:
        if not isinstance(block, ImageBlock | AudioBlock):
            kept.append(block)
        elif len(block.data) > MAX_MEDIA_SIZE or not room:
            reason = "too large" if room else f"over the limit of {MAX_MEDIA}"
            kept.append(TextBlock(f"[{block.type} left out: {reason}]"))
        else:
            kept.append(block)
            room -= 1
    return kept


def _without(binary: set[str], value: Any) -> Any:
    """Structured content less the base64, bare or in a data URL, that a block already carries."""
    if isinstance(value, dict):
        return {key: _without(binary, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without(binary, inner) for inner in value]
    repeated = isinstance(value, str) and value.rpartition(";base64,")[2] in binary
    return "[attached]" if repeated else value


def _repeats(structured: Any, texts: Sequence[str]) -> bool:
    """Whether the text already holds all the data, as MCP asks of servers."""
    told: list[Any] = list(texts)
    for text in texts:
        with suppress(ValueError, RecursionError):
            told.append(msgspec.json.decode(text))
    # MCP's SDKs wrap whatever is no object, and send the text without the wrapper.
    wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    if structured in told or (wrapped and structured["result"] in told):
        return True
    known = set(_words(" ".join(_leaves(told))))
    return bool(texts) and all(known.issuperset(_words(leaf)) for leaf in _leaves(structured))


def _leaves(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif value is not None:
            yield str(value)


def _words(text: str) -> list[str]:
    return re.findall(r"\B-\d\w*|\w+", text.casefold())
