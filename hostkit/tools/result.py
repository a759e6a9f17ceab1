"""What a call gives back."""

import base64
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal, cast, get_args

import msgspec
from attrs import asdict, evolve, field, frozen

from hostkit.errors import ErrorKind, ToolError, describe
from hostkit.tools.foreign import is_image
from hostkit.tools.writing import QUICK_TO_READ, Unwritable, Writer, read_back

_PLAIN = frozenset({dict, list, tuple, str, int, float, bool})
_IMAGE_MODES = {"JPEG": ("L", "RGB"), "PNG": ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")}


def _base64(data: str | bytes) -> str:
    return data if isinstance(data, str) else base64.b64encode(data).decode()


def _well_formed(text: str) -> str:
    """Replace lone surrogates, as in a file name that is not UTF-8: no provider takes them."""
    if not str.isascii(text):
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode(errors="replace").decode()
    return text


# Every call makes a block and a result, and without slots that takes a third less time.
@frozen(kw_only=True, slots=False)
class _Marked:
    """MCP's annotations (such as `audience`) and `_meta` of a block, if its server gave any."""

    annotations: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)
    meta: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)

    @property
    def is_for_model(self) -> bool:
        """False if the block's `audience` leaves the model out."""
        audience = self.annotations and self.annotations.get("audience")
        return not audience or not isinstance(audience, list | tuple) or "assistant" in audience


@frozen(slots=False)
class TextBlock(_Marked):
    """Text."""

    type: ClassVar[Literal["text"]] = "text"
    text: str = field(converter=_well_formed)


@frozen(slots=False)
class ImageBlock(_Marked):
    """An image. `data` is base64 text; bytes are encoded."""

    type: ClassVar[Literal["image"]] = "image"
    data: str = field(converter=_base64, repr=False)
    mime_type: str


@frozen(slots=False)
class AudioBlock(_Marked):
    """Sound. `data` is base64 text; bytes are encoded."""

    type: ClassVar[Literal["audio"]] = "audio"
    data: str = field(converter=_base64, repr=False)
    mime_type: str


@frozen(slots=False)
class ResourceBlock(_Marked):
    """A resource with its `text` or base64 `data`; with neither, a link to it."""

    type: ClassVar[Literal["resource"]] = "resource"
    uri: str
    mime_type: str | None = None
    text: str | None = None
    data: str | None = field(default=None, repr=False)
    name: str | None = None


Block = TextBlock | ImageBlock | AudioBlock | ResourceBlock
_BLOCKS = {kind.type: kind for kind in get_args(Block)}


def block_fields(block: Block) -> dict[str, Any]:
    """A block as a dict, from which `block_from` makes it again."""
    return {"type": block.type, **asdict(block, recurse=False)}


def block_from(fields: Mapping[str, Any]) -> Block:
    block: Block = _BLOCKS[fields["type"]](**{k: v for k, v in fields.items() if k != "type"})
    return block


@frozen(slots=False)
class ToolResult:
    """The outcome of a call. On an error, `text` tells a model what to do about it."""

    content: tuple[Block, ...] = ()
    structured: Any = None
    error: ErrorKind | None = None
    # Seconds after which the same call may succeed, as after a rate limit.
    retry_after: float | None = field(default=None, kw_only=True, repr=False)
    # MCP's `_meta`, if its server gave any. It is for programs, and no model is shown it.
    meta: Mapping[str, Any] | None = field(default=None, kw_only=True, repr=False, hash=False)
    # Set by `of` when the first block is `structured` as JSON, so that a large result need not be
    # encoded again to be searched. A changed copy does not inherit it.
    text_is_structured: bool = field(default=False, init=False, repr=False, eq=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def text(self) -> str:
        """The text of every block that has some; failing that, `structured` as JSON."""
        texts = [text for block in self.content if (text := getattr(block, "text", None))]
        if texts or self.structured is None:
            return "\n".join(texts)
        return to_json(self.structured).decode()

    @classmethod
    def of(cls, value: Any) -> "ToolResult":
        """Wrap what a tool returned: text, blocks, images, or data that JSON can hold.

        Iterators are read here. Raises `ToolError` for a value that cannot be written.
        """
        if isinstance(value, str):
            return cls((TextBlock(value if type(value) is str else str.__str__(value)),))
        if value is None:
            return cls()
        try:
            return _wrap(value)
        except ToolError:
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, Unwritable) else describe(error)
            raise ToolError(
                f"The tool did run, but its result cannot be returned: {reason.rstrip('.')}. "
                "Whatever it changed stays changed, so check before you call it again."
            ) from error

    @classmethod
    def failure(
        cls, kind: ErrorKind, text: str, *, retry_after: float | None = None
    ) -> "ToolResult":
        """A failed call, with what a model should know."""
        return cls((TextBlock(text),), error=kind, retry_after=retry_after)


def _wrap(value: Any) -> ToolResult:
    if type(value) is dict:
        return _data(value)
    if isinstance(value, ToolResult):
        # One that was made by hand may hold bare text, and data that is not JSON yet.
        content = [value.content] if isinstance(value.content, str | Block) else value.content
        data = ToolResult() if value.structured is None else _data([value.structured])
        blocks = (*_blocks(content), *data.content[1:])
        return evolve(value, content=blocks, structured=data.structured and data.structured[0])
    parts = value if isinstance(value, (list, tuple)) else (value,)
    for kind in set(map(type, parts)) - _PLAIN:
        if issubclass(kind, _Marked) or is_image(kind):
            return ToolResult(tuple(_blocks(parts)))
    return _data(value)


def _data(value: Any) -> ToolResult:
    images: list[Block] = []

    def attach(image: Any) -> str:
        images.append(_image_block(image))
        return f"[image {len(images)}]"

    text = Writer(attach).write(value)
    if text.startswith(b'"'):
        data = read_back(text)
        return ToolResult((TextBlock(data), *images), data)
    result = ToolResult((TextBlock(text.decode()), *images))
    vars(result)["text_is_structured"] = True
    if len(text) > QUICK_TO_READ:  # Large values are written in a thread, so read it there too.
        vars(result)["structured"] = read_back(text)
    else:
        del vars(result)["structured"]
    return result


def _read_structured(result: ToolResult) -> Any:
    try:
        return read_back(cast(TextBlock, result.content[0]).text)
    except (msgspec.DecodeError, RecursionError):  # As for a `msgspec.Raw` that is not JSON.
        return None


# Reading data back from its JSON takes twice as long as writing it, and a model needs only the
# text. So a result that `_data` has left without `structured` reads it when it is first asked for.
ToolResult.structured = cached_property(_read_structured)
ToolResult.structured.__set_name__(ToolResult, "structured")


def _blocks(parts: Iterable[Any]) -> Iterator[Block]:
    for part in parts:
        if isinstance(part, Block):
            yield part
        elif is_image(type(part)):
            yield _image_block(part)
        else:
            yield from ToolResult.of(part).content or [TextBlock("")]


def _image_block(image: Any) -> ImageBlock:
    """A PIL image as a PNG, or as a JPEG if it came from one, since a photo is huge as a PNG."""
    kind = "JPEG" if image.format == "JPEG" else "PNG"
    if image.mode not in _IMAGE_MODES[kind]:
        image = image.convert("RGBA" if image.mode.endswith(("A", "a")) else "RGB")
    image.save(file := io.BytesIO(), kind)
    return ImageBlock(file.getvalue(), f"image/{kind.lower()}")


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


# For arguments, schemas and data that `ToolResult.of` has already made plain.
to_json = msgspec.json.Encoder(enc_hook=_plain).encode
