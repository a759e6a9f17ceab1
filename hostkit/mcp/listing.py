"""What a server offers a model, read so that a malformed tool costs only itself."""

from typing import Any

from attrs import Factory, frozen

from hostkit.errors import SchemaError
from hostkit.mcp.faults import BadAnswer
from hostkit.tools.repair import repair

Json = dict[str, Any]


@frozen
class Definition:
    """One tool. `read_only` and `destructive` are the server's own claims."""

    name: str
    description: str
    input_schema: Json
    title: str | None = None
    output_schema: Json | None = None
    read_only: bool = False
    destructive: bool = False


@frozen
class Listing:
    """`notes` pairs the name of each tool that was repaired or left out with what happened."""

    tools: list[Definition] = Factory(list)
    instructions: str = ""
    has_resources: bool = False
    notes: list[list[str]] = Factory(list)


class ToolReader:
    """Gathers definitions over the pages of one listing."""

    def __init__(self) -> None:
        self.tools: dict[str, Definition] = {}
        self.notes: list[list[str]] = []

    def read(self, page: object) -> list[Definition]:
        """The usable tools of one page that no earlier page had."""
        if not isinstance(page, list | None):
            raise BadAnswer("sent an answer that breaks the protocol: tools is not a list")
        return list(filter(None, map(self._read_one, page or ())))

    def leave_out(self, name: str, why: str) -> None:
        self.tools.pop(name, None)
        self.notes.append([name, f"is left out: {why}"])

    def _read_one(self, raw: Any) -> Definition | None:
        name = raw.get("name") if isinstance(raw, dict) else None
        if not name or not isinstance(name, str):
            self.notes.append(["", "is left out: it has no name"])
            return None
        try:
            schema, repairs = repair(raw.get("inputSchema"))
        except SchemaError as error:
            self.notes.append([name, f"is left out: {error}"])
            return None
        definition = _definition(name, raw, schema)
        if name in self.tools:
            if self.tools[name] != definition:
                self.notes.append([name, "is listed twice; the first is kept"])
            return None
        if repairs:
            self.notes.append([name, f"has a repaired schema: {'; '.join(repairs)}"])
        self.tools[name] = definition
        return definition


def _definition(name: str, raw: Json, schema: Json) -> Definition:
    hints = typed(raw, "annotations", dict) or {}
    read_only = hints.get("readOnlyHint") is True
    return Definition(
        name=name,
        description=typed(raw, "description", str) or "",
        input_schema=schema,
        title=typed(raw, "title", str) or typed(hints, "title", str),
        output_schema=typed(raw, "outputSchema", dict),
        read_only=read_only,
        # The specification presumes a tool that writes to be destructive.
        destructive=not read_only and hints.get("destructiveHint") is not False,
    )


def typed(raw: Json, key: str, wanted: type) -> Any:
    return raw[key] if isinstance(raw.get(key), wanted) else None
