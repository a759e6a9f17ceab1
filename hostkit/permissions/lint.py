"""Finds rules that cannot do what they seem to."""

from collections.abc import Iterator, Sequence
from typing import Any

from hostkit.errors import Diagnostic, Level
from hostkit.permissions.rules import Rule
from hostkit.permissions.values import ANY_STRING, top_argument
from hostkit.text import suggest
from hostkit.tools.tool import META_TOOLS, Tool


def unused_rules(rules: Sequence[Rule], tools: Sequence[Tool]) -> Iterator[Diagnostic]:
    for rule in rules:
        for problem in _problems(rule, tools):
            message = f"The {rule.decision.action} rule {rule.text} {problem}"
            yield Diagnostic("permissions", Level.WARNING, message)


def _problems(rule: Rule, tools: Sequence[Tool]) -> Iterator[str]:
    named = [tool for tool in tools if rule.names(tool)]
    if not named:
        if not any(map(rule.test, META_TOOLS)):
            yield f"matches no tool.{suggest(rule.tool, (tool.name for tool in tools))}"
        return
    for argument in dict.fromkeys(condition.argument for condition in rule.conditions):
        if argument != ANY_STRING and not any(_has(t.input_schema, argument) for t in named):
            known = {name for tool in named for name in tool.input_schema.get("properties", ())}
            lacks = f"{named[0].name} lacks" if len(named) == 1 else "none of its tools has"
            yield f'names the argument "{argument}", which {lacks}.{suggest(argument, known)}'


def _has(schema: Any, argument: str) -> bool:
    """False only if the schema lists its properties, and this is not among them."""
    while isinstance(schema, dict) and "items" in schema:
        schema = schema["items"]
    if not argument or not isinstance(schema, dict):
        return True
    if "properties" not in schema:
        return schema.get("type", "object") in ("object", "array")
    key = top_argument(argument, schema["properties"])
    if key not in schema["properties"]:
        return bool(schema.keys() & {"anyOf", "oneOf", "allOf", "$ref", "patternProperties"})
    return _has(schema["properties"][key], argument[len(key) + 1 :])
