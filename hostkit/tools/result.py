"""What a call gives back."""

import base64
import os
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import msgspec
from attrs import evolve, field, frozen

from hostkit.errors import ErrorKind


def _base64(data: str | bytes) -> str:
    return data if isinstance(data, str) else base64.b64encode(data).decode()


def _well_formed(text: str) -> str:
    """Replace lone surrogates, as in a file name that is not UTF-8: no provider takes them."""
    return text if str.isascii(text) else text.encode(errors="replace").decode()


@frozen(kw_only=True)
class _Marked:
    """MCP's annotations (such as `audience`) and `_meta` of a block, if its server gave any."""

    annotations: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)
    meta: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)


@frozen
class TextBlock(_Marked):
    """Text."""

    type: ClassVar[Literal["text"]] = "text"
    text: str = field(converter=_well_formed)


@frozen
class ImageBlock(_Marked):
    """An image. `data` is base64 text; bytes are encoded."""

    type: ClassVar[Literal["image"]] = "image"
    data: str = field(converter=_base64, repr=False)
    mime_type: str


@frozen
class AudioBlock(_Marked):
    """Sound. `data` is base64 text; bytes are encoded."""

    type: ClassVar[Literal["audio"]] = "audio"
    data: str = field(converter=_base64, repr=False)
    mime_type: str


@frozen
class ResourceBlock(_Marked):
    """A resource with its `text` or base64 `data`; with neither, a link to it."""

    type: ClassVar[Literal["resource"]] = "resource"
    uri: str
    mime_type: str | None = None
    text: str | None = None
    data: str | None = field(default=None, repr=False)
    name: str | None = None


Block = TextBlock | ImageBlock | AudioBlock | ResourceBlock


@frozen
class ToolResult:
    """The outcome of a call. On an error, `text` tells a model what to do about it."""

    content: tuple[Block, ...] = ()
    structured: Any = None
    error: ErrorKind | None = None
    # Seconds after which the same call may succeed, as after a rate limit.
    retry_after: float | None = field(default=None, kw_only=True, repr=False)
    # MCP's `_meta`, if its server gave any. It is for programs, and no model is shown it.
    meta: Mapping[str, Any] | None = field(default=None, kw_only=True, repr=False, hash=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def text(self) -> str:
        """The text of every block that has some; failing that, `structured` as JSON."""
        texts = [text for block in self.content if (text := getattr(block, "text", None))]
        if texts or self.structured is None:
            return "\n".join(texts)
        return _encoder.encode(self.structured).decode()

    @classmethod
    def of(cls, value: Any) -> "ToolResult":
        """Wrap what a tool returned: text, blocks, or data that JSON can hold."""
        if isinstance(value, str):
            return cls((TextBlock(value if type(value) is str else str.__str__(value)),))
        if isinstance(value, ToolResult):
            # Made by hand, it may hold what a caller could not send on.
            content = [value.content] if isinstance(value.content, str | Block) else value.content
            structured = msgspec.json.decode(_encoder.encode(value.structured))
            return evolve(value, content=tuple(map(_as_block, content)), structured=structured)
        if value is None:
            return cls()
        parts = value if isinstance(value, list | tuple) else (value,)
        if any(isinstance(part, Block) for part in parts):
            return cls(tuple(_as_block(part) for part in parts))
        encoded = _encoder.encode(value)
        data = msgspec.json.decode(encoded)
        return cls((TextBlock(data if isinstance(data, str) else encoded.decode()),), data)

    @classmethod
    def failure(
        cls, kind: ErrorKind, text: str, *, retry_after: float | None = None
    ) -> "ToolResult":
        """A failed call, with what a model should know."""
        return cls((TextBlock(text),), error=kind, retry_after=retry_after)


def _as_block(part: Any) -> Block:
    return part if isinstance(part, Block) else TextBlock(ToolResult.of(part).text)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


_encoder = msgspec.json.Encoder(enc_hook=_plain)
to_json = _encoder.encode
