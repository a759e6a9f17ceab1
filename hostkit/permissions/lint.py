"""Finds rules that do less than they seem to, such as one with a misspelt name."""

import re
from collections.abc import Iterator, Sequence

from hostkit.config.settings import ToolSettings
from hostkit.errors import Diagnostic, Level
from hostkit.permissions.decision import Action
from hostkit.permissions.matchers import (
    ArgumentMatcher,
    EqualsMatcher,
    GlobMatcher,
    PathMatcher,
    ShellMatcher,
)
from hostkit.permissions.parameters import ANY_STRING, schemas_of
from hostkit.permissions.rules import Condition, PermissionRule, spell
from hostkit.text import matches_a_glob, suggest
from hostkit.tools.tool import META_TOOLS, Tool
from hostkit.tools.walk import Json

_TYPES = {bool: {"boolean"}, str: {"string"}, int: {"integer", "number"}}
_TYPES[float] = _TYPES[int]


def unused_rules(
    rules: Sequence[PermissionRule], tools: Sequence[Tool], unlisted: tuple[str, ...]
) -> Iterator[Diagnostic]:
    """A warning for each way in which a rule cannot match what it seems to be about.

    `unlisted` are the prefixes of extensions whose tools are not known, so cannot be judged.
    """
    for rule in (rule for rule in rules if not rule.tool.startswith(unlisted)):
        for problem in _problems(rule, tools):
            message = f"The {rule.decision.action} rule {rule.text} {problem}"
            yield Diagnostic("permissions", Level.WARNING, message)


def unused_marks(
    settings: ToolSettings, tools: Sequence[Tool], unlisted: tuple[str, ...]
) -> Iterator[Diagnostic]:
    """A warning for each glob in `untrusted` or `outbound` of `[tools]` that marks no tool."""
    for key, globs in (("untrusted", settings.untrusted), ("outbound", settings.outbound)):
        for glob in (glob for glob in globs if not glob.startswith(unlisted)):
            if not any(matches_a_glob([glob], tool.name, tool.full_name) for tool in tools):
                message = f"{spell(glob)} in tools.{key} matches no tool.{_other_tool(glob, tools)}"
                yield Diagnostic("permissions", Level.WARNING, message)


def _problems(rule: PermissionRule, tools: Sequence[Tool]) -> Iterator[str]:
    named = [tool for tool in tools if rule.names(tool)]
    if not named:
        if not any(map(rule.test, META_TOOLS)):
            yield f"matches no tool.{_other_tool(rule.tool, tools)}"
        return
    for condition in rule.conditions:
        yield from _argument_problems(condition, named)
        if rule.decision.action is not Action.ALLOW:
            yield from filter(None, map(_narrowness, condition.matchers))


def _other_tool(name: str, tools: Sequence[Tool]) -> str:
    """Suggest the tool that has this name behind a prefix, or else the nearest name."""
    prefixed = next((tool.name for tool in tools if tool.name.endswith(f"__{name}")), None)
    return f' Did you mean "{prefixed}"?' if prefixed else suggest(name, (t.name for t in tools))


def _argument_problems(condition: Condition, tools: Sequence[Tool]) -> Iterator[str]:
    argument = condition.argument
    if argument == ANY_STRING:
        return
    found = [s for tool in tools if (s := schemas_of(tool.input_schema, argument)) is not None]
    if not found:
        known = {name for tool in tools for name in tool.input_schema.get("properties", ())}
        lacks = f"{tools[0].name} lacks" if len(tools) == 1 else "none of its tools has"
        yield f'names the argument "{argument}", which {lacks}.{suggest(argument, known)}'
    elif all(found) and "." not in argument:
        schemas = [schema for each in found for schema in each]
        for matcher in condition.matchers:
            if not any(_may_match(matcher, schema) for schema in schemas):
                choices = [str(choice) for schema in schemas for choice in _choices(schema)]
                pattern = spell(getattr(matcher, "expected", matcher.pattern))
                hint = suggest(matcher.pattern, choices)
                yield f'looks for {pattern}, which "{argument}" can never be.{hint}'


def _may_match(matcher: ArgumentMatcher, schema: Json) -> bool:
    """False only if the schema's `type`, `enum` or `const` rules out every match."""
    wanted = {"string"}
    if isinstance(matcher, EqualsMatcher):
        if choices := _choices(schema):
            return any(choice == matcher.expected for choice in choices)
        wanted = _TYPES.get(type(matcher.expected), wanted)
    elif isinstance(matcher, GlobMatcher):
        wanted = {"string", "integer", "number"}
    types = schema.get("type", "object")
    return not {"object", "array", *wanted}.isdisjoint([types] if isinstance(types, str) else types)


def _choices(schema: Json) -> list[object]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _narrowness(matcher: ArgumentMatcher) -> str | None:
    """How the pattern of a deny or ask rule is narrower than it looks, if it is."""
    pattern = matcher.pattern
    if isinstance(matcher, ShellMatcher) and not re.search(r"[*/~.]", matcher.command.words[-1]):
        return f"misses the command when more words follow. Did you mean {spell(pattern + ' *')}?"
    if isinstance(matcher, EqualsMatcher) and "*" in pattern.strip() != "*":
        return f"takes the * in {spell(pattern)} literally. Did you mean `glob`?"
    if isinstance(matcher, PathMatcher) and re.match(r"\$\w|%\w+%", pattern):
        return f"does not expand the variable in {spell(pattern)}. Write ~ or ${{NAME}}."
    return None
