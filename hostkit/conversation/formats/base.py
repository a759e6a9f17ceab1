"""What every provider's format has to say, and what they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import frozen

from hostkit.conversation import schemas
from hostkit.conversation.outputs import as_text
from hostkit.tools.result import ImageBlock, TextBlock, ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


@frozen
class Request:
    """One tool call as a model made it. `kind` is the provider's word for it, where that varies."""

    id: str | None
    name: str
    arguments: Any
    kind: str | None = None


@frozen
class Reply:
    """A request's result. `found` are tools that the provider's own deferral should load."""

    request: Request
    result: ToolResult
    found: Sequence[Tool] = ()


class Format(ABC):
    """One provider's shapes for tools, calls and results."""

    max_tools: int
    image_types = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
    parameter_names: str | None = None
    # Whether the provider can load found tools itself, and whether it must be told of them first.
    defers = False
    needs_declarations = False

    @abstractmethod
    def declare(self, tool: Tool) -> Json: ...

    @abstractmethod
    def request(self, item: Any) -> Request | None:
        """The call in one item of a model's answer, if it is a call for the host."""

    @abstractmethod
    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        """What to append to the history for one turn's calls."""

    def requests(self, items: Iterable[Any] | None) -> list[Request]:
        if isinstance(items, Mapping | str) or hasattr(items, "model_dump"):
            raise TypeError("tool_calls must be a list of calls or of content, not one object.")
        found = [request for item in items or () if (request := self.request(item))]
        if not all(isinstance(request.name, str) for request in found):
            raise TypeError("A tool call has no name. Is it in the format that was named?")
        return found

    def menu(self, tools: Sequence[Tool]) -> list[Json]:
        return [self.declare(tool) for tool in tools]

    def native_menu(
        self, tools: Sequence[Tool], deferred: Sequence[Tool], referenced: Mapping[str, Json]
    ) -> list[Json]:
        """The menu under the provider's own deferral, for a format that `defers`."""
        raise NotImplementedError

    def schema(self, tool: Tool) -> Json:
        adapted = schemas.adapt(tool.input_schema)
        if self.parameter_names and (aliases := schemas.aliases(adapted, self.parameter_names)):
            return schemas.renamed(adapted, {name: alias for alias, name in aliases.items()})
        return adapted

    def arguments(self, tool: Tool, given: Any) -> Any:
        """The arguments under the names that the tool knows."""
        if not self.parameter_names or not isinstance(given, Mapping):
            return given
        aliases = schemas.aliases(schemas.adapt(tool.input_schema), self.parameter_names)
        return {aliases.get(name, name): value for name, value in given.items()}

    def parts(self, result: ToolResult) -> list[TextBlock | ImageBlock]:
        """A result as text and as images that the provider takes. Providers refuse blank ones."""
        parts = [
            block
            if isinstance(block, ImageBlock) and block.mime_type in self.image_types
            else TextBlock(as_text(block))
            for block in result.content
        ]
        filled = [part for part in parts if isinstance(part, ImageBlock) or part.text.strip()]
        return filled or [TextBlock("(no output)")]

    def text_and_images(self, result: ToolResult) -> tuple[str, list[ImageBlock]]:
        parts = self.parts(result)
        text = "\n".join(part.text for part in parts if isinstance(part, TextBlock))
        images = [part for part in parts if isinstance(part, ImageBlock)]
        return text or "The result is the attached image.", images


def get(item: Any, key: str) -> Any:
    """A field of an SDK's object, or of the same thing as a dict."""
    return item.get(key) if isinstance(item, Mapping) else getattr(item, key, None)


def notes(reply: Reply) -> list[str]:
    """What a search said besides its list of tools, which a native result has no place for."""
    return [as_text(block) for block in reply.result.content[1:]] if reply.found else []
