"""Limiting how much of a result enters the model's context, and keeping the rest to be read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import Any

import msgspec
from attrs import evolve

from hostkit.config.settings import Style
from hostkit.conversation import meta
from hostkit.conversation.core import Core
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip
from hostkit.tools.invisible import without_tags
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
_MARK_ROOM = 400  # Characters kept free for the note that marks a cut.
_COMPARED_IN_FULL = 200_000
_FOR_USER = "[meant for the user only, and not shown]"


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


def capped(core: Core, result: ToolResult, *, for_client: bool = False) -> ToolResult:
    """The result as a model should get it: within the cap, and with no data repeated.

    Blocks that are meant for the user alone are left out, unless the result is `for_client`.
    """
    cap = core.settings.max_output
    if _is_short_text(result, cap):  # Most are, and the rest would take half as long as a call.
        return result
    if not for_client:
        result = _for_model(result)
    blocks = _with_bounded_media(map(_sendable, result.content))
    texts = [as_text(block) for block in blocks if _counts_as_text(block)]
    structured, data = _structured(result, texts, cap)
    if structured is not None and data not in texts and not _repeats(structured, data, texts):
        texts.append(data)
        blocks.append(TextBlock(data))
    text = "\n".join(texts)
    if len(text) > cap:
        blocks = [TextBlock(_store(core, text)), *filterfalse(_counts_as_text, blocks)]
    fits = len(text) + len(data) <= cap
    return evolve(result, content=tuple(blocks), structured=structured if fits else None)


async def _read(core: Core, id: str, offset: int = 0) -> str:
    if (text := core.state.outputs.get(id)) is None:
        raise ToolError(
            f'No output "{clip(id, 40)}" is stored; old ones make way for new. '
            "Call the tool again.",
            ErrorKind.INVALID_ARGUMENTS,
        )
    if offset >= len(text):
        message = f'Output "{id}" ends at {len(text)} characters. Give a smaller offset.'
        raise ToolError(message, ErrorKind.INVALID_ARGUMENTS)
    return _page(core, id, int(offset))


READ_OUTPUT = meta.meta_tool(
    "read_output",
    "Read more of an output that was truncated.",
    _read,
    {"id": meta.text("The id in the truncation mark.")},
    {"offset": {"type": "integer", "minimum": 0, "default": 0}},
)


def _store(core: Core, text: str) -> str:
    """Keep what there is room for, in place of the oldest outputs, and return the first page."""
    capacity, outputs = core.settings.stored_output, core.state.outputs
    room = max(capacity, core.settings.max_output) - _MARK_ROOM
    if len(text) > room + _MARK_ROOM:
        lost = len(text) - room
        text = f"{text[:room]}\n[{lost} more characters were not kept. Ask the tool for less.]"
    core.state.outputs_made += 1
    id = f"output-{core.state.outputs_made}"
    while outputs and (
        len(outputs) >= MAX_STORED_OUTPUTS or sum(map(len, outputs.values())) + len(text) > capacity
    ):
        del outputs[next(iter(outputs))]
    outputs[id] = text
    return _page(core, id, 0)


def _page(core: Core, id: str, start: int) -> str:
    text, cap = core.state.outputs[id], core.settings.max_output
    if len(text) - start <= cap:
        return text[start:]
    end = start + cap - _MARK_ROOM
    # The proxy style's menu never changes, so there this tool is called like any unlisted one.
    how = "call_tool to run read_output" if core.state.style is Style.PROXY else "read_output"
    return (
        f"{text[start:end]}\n[Output truncated: characters {start} to {end} of {len(text)}. "
        f'For more, use {how} with {{"id": "{id}", "offset": {end}}}.]'
    )


def _is_short_text(result: ToolResult, cap: int) -> bool:
    """Whether the result is one plain text, with no other data, that fits the cap even twice."""
    if len(result.content) != 1 or not (result.text_is_structured or result.structured is None):
        return False
    block = result.content[0]
    if not isinstance(block, TextBlock) or block.annotations:
        return False
    return 2 * len(block.text) <= cap and without_tags(block.text) is block.text


def _counts_as_text(block: Block) -> bool:
    return block.is_for_model and not isinstance(block, ImageBlock | AudioBlock)


def _for_model(result: ToolResult) -> ToolResult:
    """The result without the blocks for the user alone, and without their copies in its data."""
    if not (private := [block for block in result.content if not block.is_for_model]):
        return result
    bodies = (getattr(block, name, None) for block in private for name in ("text", "data"))
    copies = set(filter(None, bodies))
    structured = _without(copies, result.structured, _FOR_USER)
    data = to_json(structured).decode()
    if any(_is_same_json(copy, data) for copy in copies):
        structured = None
    content = tuple(block for block in result.content if block.is_for_model)
    return evolve(result, content=content or (TextBlock(_FOR_USER),), structured=structured)


def _sendable(block: Block) -> Block:
    """The block without invisible tags and lone surrogates, and with no binary data but media."""
    if not block.is_for_model:
        return block
    if isinstance(block, TextBlock):
        text = without_tags(block.text)
        return block if text is block.text else evolve(block, text=text)
    texts = {
        name: without_tags(TextBlock(given).text)
        for name in ("uri", "name", "mime_type", "text")
        if (given := getattr(block, name, None))
    }
    block = evolve(block, **texts)  # type: ignore[arg-type]
    if isinstance(block, ResourceBlock) and block.data and not block.text:
        marks = {"annotations": block.annotations, "meta": block.meta}
        if (mime_type := block.mime_type or "").startswith("image/"):
            return ImageBlock(block.data, mime_type, **marks)
        return TextBlock(as_text(block), **marks)
    return block


def _structured(result: ToolResult, texts: Sequence[str], cap: int) -> tuple[Any, str]:
    """The structured content that a model may see, and its JSON."""
    if result.text_is_structured and texts[0] is as_text(result.content[0]):
        # Reading `structured` may parse the text, which is wasted if the two cannot both fit.
        return result.structured if 2 * len(texts[0]) <= cap else None, texts[0]
    if (structured := result.structured) is None:
        return None, ""
    if binary := {raw for block in result.content if (raw := getattr(block, "data", None))}:
        structured = _without(binary, structured, "[attached]")
    data = to_json(structured).decode()
    visible = without_tags(data)
    return (structured, data) if visible == data else (msgspec.json.decode(visible), visible)


def _with_bounded_media(blocks: Iterable[Block]) -> list[Block]:
    kept: list[Block] = []
    room = MAX_MEDIA
    for block in blocks:
        if not isinstance(block, ImageBlock | AudioBlock) or not block.is_for_model:
            kept.append(block)
        elif len(block.data) > MAX_MEDIA_SIZE or not room:
            reason = "too large" if room else f"over the limit of {MAX_MEDIA}"
            kept.append(TextBlock(f"[{block.type} left out: {reason}]"))
        else:
            kept.append(block)
            room -= 1
    return kept


def _without(copies: set[str], value: Any, note: str) -> Any:
    """Structured content with a note in place of each of these strings, bare or in a data URL."""
    if isinstance(value, dict):
        return {key: _without(copies, inner, note) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without(copies, inner, note) for inner in value]
    if isinstance(value, str) and (value in copies or value.rpartition(";base64,")[2] in copies):
        return note
    return value


def _repeats(structured: Any, data: str, texts: Sequence[str]) -> bool:
    """Whether the texts already hold all of the structured content, whose JSON is `data`."""
    if len(data) + sum(map(len, texts)) > _COMPARED_IN_FULL:
        # If this quick test misses a repeat, the only harm is a longer stored output.
        return any(_is_same_json(text, data) for text in texts)
    said: list[Any] = list(texts)
    for text in texts:
        with suppress(ValueError, RecursionError):
            said.append(msgspec.json.decode(text))
    # MCP's SDKs wrap a value that is not an object, and send the text without the wrapper.
    wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    if structured in said or (wrapped and structured["result"] in said):
        return True
    known = set(_words(" ".join(_leaves(said))))
    return bool(texts) and all(known.issuperset(_words(leaf)) for leaf in _leaves(structured))


def _is_same_json(text: str, data: str) -> bool:
    """Whether the text is this JSON, apart from its layout and the wrapper of MCP's SDKs."""
    if data.startswith('{"result":"'):
        return data == to_json({"result": text}).decode()
    with suppress(ValueError, RecursionError):
        compact = msgspec.json.format(text, indent=-1)
        return data == compact or data == f'{{"result":{compact}}}'
    return False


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
