"""What a provider accepts in a schema and in a result, whatever shape its messages have."""

import base64
import math
from collections import defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from hostkit.conversation import schemas
from hostkit.conversation.formats.images import inspect_image
from hostkit.conversation.outputs import as_text
from hostkit.errors import ToolError
from hostkit.tools.arguments import RawArguments, decode
from hostkit.tools.result import Block, ImageBlock, TextBlock, ToolResult, to_json
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

_PATCH_SIDE = 32


class Dialect:
    """One provider's limits on schemas and images, and how it marks a failed call."""

    image_types = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
    # Anthropic's limit in pixels and OpenAI's in patches. Both hold if the provider is not known.
    max_image_side = 8000
    max_image_patches = 30_000
    takes_any_pattern = True
    takes_any_parameter_name = True
    # For a provider that has no flag for a failed call.
    error_prefix = ""

    def schema(self, tool: Tool) -> Json:
        """A new copy of the tool's input schema, in a form that the provider accepts."""
        text, aliases = _adapted(tool, self.takes_any_pattern)
        schema: Json = msgspec.json.decode(text)
        if aliases and not self.takes_any_parameter_name:
            return schemas.renamed(schema, {name: alias for alias, name in aliases.items()})
        return schema

    def parts(self, result: ToolResult) -> list[TextBlock | ImageBlock]:
        """A result as text and images that the provider takes. It refuses blanks, so they go."""
        parts = map(self._part, result.content)
        filled = [part for part in parts if isinstance(part, ImageBlock) or part.text.strip()]
        return filled or [TextBlock("(no output)")]

    def text_and_images(self, result: ToolResult) -> tuple[str, list[ImageBlock]]:
        parts = self.parts(result)
        text = "\n".join(part.text for part in parts if isinstance(part, TextBlock))
        images = [part for part in parts if isinstance(part, ImageBlock)]
        prefix = "" if result.ok else self.error_prefix
        return prefix + (text or "The result is the attached image."), images

    def _part(self, block: Block) -> TextBlock | ImageBlock:
        """An image's bytes decide its type, since a wrong label is refused like a broken image."""
        if isinstance(block, TextBlock):
            return block
        if not isinstance(block, ImageBlock):
            return TextBlock(as_text(block))
        try:
            data = base64.b64decode(block.data.replace("-", "+").replace("_", "/"))
        except ValueError:
            data = b""
        image = inspect_image(data)
        if image is None or image.mime_type not in self.image_types:
            return TextBlock(as_text(block))
        width, height = image.width, image.height
        patches = math.ceil(width / _PATCH_SIDE) * math.ceil(height / _PATCH_SIDE)
        if max(width, height) > self.max_image_side or patches > self.max_image_patches:
            return TextBlock(
                f"[image left out: {width} by {height} pixels is too large. "
                "Ask for a smaller one, or for a part of it.]"
            )
        return ImageBlock(data, image.mime_type)


def with_own_names(tool: Tool, given: RawArguments) -> RawArguments:
    """The arguments under the names that the tool knows, where a model was shown stand-ins."""
    if not (aliases := _adapted(tool).aliases):
        return given
    try:
        return {aliases.get(name, name): value for name, value in decode(given).items()}
    except ToolError:
        return given  # The pipeline will refuse them, and audit that.


def data_url(image: ImageBlock) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


class _Adapted(NamedTuple):
    # Kept as JSON, since parsing is the quickest way to a private copy.
    text: bytes
    aliases: dict[str, str]


_caches: dict[bool, WeakKeyDictionary[Tool, _Adapted]] = defaultdict(WeakKeyDictionary)


def _adapted(tool: Tool, any_pattern: bool = True) -> _Adapted:
    cache = _caches[any_pattern]
    if (adapted := cache.get(tool)) is None:
        schema = schemas.adapt(tool.input_schema, any_pattern=any_pattern)
        adapted = cache[tool] = _Adapted(to_json(schema), schemas.aliases(schema))
    return adapted
