"""Puts a question from a server or a tool to the person at the terminal."""

import json
from typing import Any
from urllib.parse import urlsplit

from hostkit import Elicitation, ToolError
from hostkit.cli import output
from hostkit.cli.asking import prompt

_TRIES = 3
_YES = ("y", "yes")
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(("n", "no"), False)


async def terminal_elicit(question: Elicitation) -> dict[str, Any] | bool | None:
    """Ask field by field. Nothing is sent without a clear yes, and no page is opened."""
    lines = [f'"{question.server}" asks:']
    lines += (f"  | {line}" for line in question.message.splitlines())
    if question.url is not None:
        host = urlsplit(question.url).hostname
        lines += [f"It wants you to open this page on {host}:", f"  {question.url}"]
        return (await prompt(*lines, "Have you opened it? [y]es, [N]o: ")).lower() in _YES
    if (await prompt(*lines, "Answer it? [y]es, [N]o: ")).lower() not in _YES:
        return False
    form = question.schema or {}
    while fields := form.get("properties"):
        values: dict[str, Any] = {}
        for name, field in fields.items():
            value = await _fill(name, field, required=name in form.get("required", ()))
            if value is None:
                return None
            values |= value
        shown = (f"  {name} = {_spell(value)}" for name, value in values.items())
        choice = (await prompt(*shown, "Send this? [y]es, [e]dit, [N]o: ")).lower()
        if choice not in ("e", "edit"):
            return values if choice in _YES else False
    return True


async def _fill(name: str, field: dict[str, Any], *, required: bool) -> dict[str, Any] | None:
    """The field with its value, if it is given one; None after too many wrong answers."""
    form = Elicitation("", "", {"properties": {name: field}, "required": [name] * required})
    about = ", ".join(filter(None, [field.get("title"), field.get("description"), _hint(field)]))
    default = {name: field["default"]} if field.get("default") is not None else {}
    offer = f" [{_spell(default[name])}]" if default else "" if required else " [optional]"
    for _ in range(_TRIES):
        text = await prompt(f"{name} ({about}){offer}: ")
        try:
            return form.accept({name: _typed(text, field.get("type"))} if text else default)
        except ToolError as error:
            output.note(str(error).removeprefix("Invalid arguments: ").partition(" Correct")[0])
    return None


def _hint(field: dict[str, Any]) -> str:
    kind, each = field.get("type"), field.get("items", field)
    titled = each.get("oneOf") or each.get("anyOf") or ()
    choices = each.get("enum") or [f"{one.get('const')} for {one.get('title')}" for one in titled]
    hint = " / ".join(map(str, choices)) or ("y / n" if kind == "boolean" else str(kind))
    return f"any of {hint}, with commas" if kind == "array" else hint


def _typed(text: str, kind: object) -> object:
    """Read a list or a yes/no answer. The schema converts other text, as it does for a tool."""
    if kind == "array":
        return [item.strip() for item in text.split(",")]
    return _FLAGS.get(text.lower(), text) if kind == "boolean" else text


def _spell(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
