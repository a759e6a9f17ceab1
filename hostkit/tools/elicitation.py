"""A question from a server or a tool to the user, as the `elicit` callback sees it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from attrs import frozen

from hostkit.runtime.threads import consult
from hostkit.tools.arguments import accept
from hostkit.tools.schema import Schema


@frozen
class Elicitation:
    """A form to fill in (`schema`), or a page to visit (`url`).

    `server` names who asks: an MCP server, or the extension of a tool that called `ctx.ask`.
    """

    server: str
    message: str
    schema: dict[str, Any] | None = None
    url: str | None = None

    def accept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values, if they fit the form, with text decoded where need be. Raises `ToolError`."""
        return accept(Schema({"type": "object", **(self.schema or {})}), values)[0]


# The form's values or True to accept, False to decline, None to dismiss.
Answer = Mapping[str, Any] | bool | None
Elicit = Callable[[Elicitation], Answer | Awaitable[Answer]]


async def ask(elicit: Elicit, question: Elicitation) -> dict[str, Any]:
    """The callback's answer in the protocol's form, with the form's defaults filled in."""
    answer: Any = await consult(elicit, question)
    if answer is None or answer is False:
        return {"action": "cancel" if answer is None else "decline"}
    if answer is not True and not isinstance(answer, Mapping):
        raise TypeError("elicit must return the form's values as a mapping, True, False or None")
    if question.schema is None:
        return {"action": "accept"}
    fields = question.schema.get("properties", {})
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return {"action": "accept", "content": defaults | ({} if answer is True else dict(answer))}
