"""The interface of a provider's format, and the code that all formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import frozen

from hostkit.conversation.formats.dialect import Dialect
from hostkit.conversation.outputs import as_text
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

UNFINISHED = (
    "This call was cut off before its arguments were complete, so it did not run. Make it again."
)

_ARGUMENT_KEYS = ("input", "arguments", "args")
_CALL_TYPES = {"tool_use", "function", "function_call"}
_OTHER_FORMAT = "A tool call is not in the format that was named."


@frozen
class Request:
    """One tool call as a model made it.

    `kind` is the provider's word for the call, where it has several. A call with a `problem` must
    not run: the model is given that text as an `invalid_arguments` error.
    """

    id: str | None
    name: str
    arguments: Any
    kind: str | None = None
    problem: str | None = None


@frozen
class Reply:
    """A request's result.

    `found` has the tools that a search found, if the provider is to load them itself. `result`
    then holds only what the search said besides its list of tools.
    """

    request: Request
    result: ToolResult
    found: Sequence[Tool] = ()


class Format(Dialect, ABC):
    """One provider's shapes for tools, calls and results."""

    max_tools: int
    # The `type` of the items that are calls, if they have one.
    call_type = ""
    # Whether the provider can load found tools itself, and whether it must be told of them first.
    defers = False
    needs_declarations = False
    # Whether its reader is a client program, which is also given what is meant for the user alone.
    is_for_client = False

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
        found = []
        for item in items or ():
            if (request := self.request(item)) is None:
                if get(item, "type") in _CALL_TYPES - {self.call_type}:
                    raise TypeError(_OTHER_FORMAT)
                continue
            if not isinstance(request.name, str):
                raise TypeError("A tool call has no name. Is it in the format that was named?")
            # Every format has `name`, so a call in another format would run without its arguments.
            if request.arguments is None and any(get(item, key) for key in _ARGUMENT_KEYS):
                raise TypeError(_OTHER_FORMAT)
            found.append(request)
        return found

    def menu(self, tools: Sequence[Tool]) -> list[Json]:
        return [self.declare(tool) for tool in tools]

    def native_menu(
        self, tools: Sequence[Tool], deferred: Sequence[Tool], referenced: Mapping[str, Json]
    ) -> list[Json]:
        """The menu for a provider that loads found tools itself. Only used if `defers`."""
        raise NotImplementedError


def get(item: Any, key: str) -> Any:
    """A field of an SDK's object, or of the same thing as a dict."""
    return item.get(key) if isinstance(item, Mapping) else getattr(item, key, None)


def notes(reply: Reply) -> list[str]:
    """What a search said besides its list of tools, which a native result has no place for."""
    return [as_text(block) for block in reply.result.content] if reply.found else []
