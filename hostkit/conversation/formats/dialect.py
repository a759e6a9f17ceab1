"""What a provider accepts in a schema and in a result, whatever shape its messages have."""

import base64
import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from hostkit.conversation import schemas
from hostkit.conversation.outputs import as_text
from hostkit.errors import ToolError
from hostkit.tools.arguments import RawArguments, decode
from hostkit.tools.result import Block, ImageBlock, TextBlock, ToolResult, to_json
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}


class Dialect:
    """One provider's limits on parameter names and images, and its sign of a failed call."""

    image_types = frozenset(_SIGNATURES)
    takes_any_parameter_name = True
    # For a provider that has no flag for a failed call.
    error_prefix = ""

    def schema(self, tool: Tool) -> Json:
        """A copy of the tool's input schema that the provider accepts, the caller's to change."""
        text, aliases = _adapted(tool)
        schema: Json = msgspec.json.decode(text)
        if aliases and not self.takes_any_parameter_name:
            return schemas.renamed(schema, {name: alias for alias, name in aliases.items()})
        return schema

    def parts(self, result: ToolResult) -> list[TextBlock | ImageBlock]:
        """A result as text and as images that the provider takes. Providers refuse blank ones."""
        parts = [self._image(block) or TextBlock(as_text(block)) for block in result.content]
        filled = [part for part in parts if isinstance(part, ImageBlock) or part.text.strip()]
        return filled or [TextBlock("(no output)")]

    def text_and_images(self, result: ToolResult) -> tuple[str, list[ImageBlock]]:
        parts = self.parts(result)
        text = "\n".join(part.text for part in parts if isinstance(part, TextBlock))
        images = [part for part in parts if isinstance(part, ImageBlock)]
        prefix = "" if result.ok else self.error_prefix
        return prefix + (text or "The result is the attached image."), images

    def _image(self, block: Block) -> ImageBlock | None:
        """Go by the bytes: one broken or mislabelled image in a history fails every request."""
        if not isinstance(block, ImageBlock):
            return None
        try:
            data = base64.b64decode(block.data.replace("-", "+").replace("_", "/"))
        except ValueError:
            return None
        kinds = (kind for kind in self.image_types if re.match(_SIGNATURES[kind], data, re.DOTALL))
        return next((ImageBlock(data, kind) for kind in kinds), None)


def with_own_names(tool: Tool, given: RawArguments) -> RawArguments:
    """The arguments under the names that the tool knows, where a model was shown stand-ins."""
    if not (aliases := _adapted(tool).aliases):
        return given
    try:
        return {aliases.get(name, name): value for name, value in decode(given).items()}
    except ToolError:
        return given  # The pipeline refuses them, and keeps the record.


def data_url(image: ImageBlock) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


class _Adapted(NamedTuple):
    # Kept as JSON, since parsing is the quickest way to a private copy.
    text: bytes
    aliases: dict[str, str]


_cache: WeakKeyDictionary[Tool, _Adapted] = WeakKeyDictionary()


def _adapted(tool: Tool) -> _Adapted:
    if (adapted := _cache.get(tool)) is None:
        schema = schemas.adapt(tool.input_schema)
        adapted = _cache[tool] = _Adapted(to_json(schema), schemas.aliases(schema))
    return adapted
