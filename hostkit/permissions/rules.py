"""Reads the rules in `[permissions]`, and applies those of one tool to a call."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs

from hostkit.config.settings import PermissionSettings
from hostkit.errors import ConfigError
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.matchers import (
    MATCHERS,
    ArgumentMatcher,
    PathMatcher,
    ShellMatcher,
    any_allows,
    uncovered,
)
from hostkit.permissions.parameters import ANY_STRING, schemas_of
from hostkit.permissions.values import CallValues, Value
from hostkit.permissions.wildcards import Test, glob, has_wildcard
from hostkit.text import clip, suggest
from hostkit.tools.tool import Tool

M = TypeVar("M", bound=ArgumentMatcher)
_MatcherTest = Callable[[ArgumentMatcher, Sequence[Value]], bool]


@attrs.frozen
class Condition:
    """One entry of a rule's `when`: an argument, and patterns of which any one may match."""

    argument: str
    matchers: Sequence[ArgumentMatcher]

    def allows(self, arguments: CallValues) -> bool:
        values = arguments.at(self.argument)
        return bool(values) and all(any_allows(self.matchers, value) for value in values)


@attrs.frozen
class PermissionRule:
    """`text` is the rule as the config spells it, and `decision` what it says when it applies."""

    tool: str
    conditions: Sequence[Condition]
    text: str
    decision: Decision
    test: Test[str]

    def names(self, tool: Tool) -> bool:
        return bool(self.test(tool.name) or (tool.full_name and self.test(tool.full_name)))


class ToolRules:
    """The rules that name one tool, ready to be applied to its calls."""

    def __init__(self, rules: Iterable[PermissionRule], tool: Tool) -> None:
        own = [rule for rule in rules if rule.names(tool)]
        self.deny, self.ask, self.allow = (
            [rule for rule in own if rule.decision.action is action]
            for action in (Action.DENY, Action.ASK, Action.ALLOW)
        )
        self._restricting = [*self.deny, *self.ask]
        self.conditional = any(rule.conditions for rule in own)
        # The arguments that can make the difference between an allow and an ask.
        self.asked_about = {
            c.argument for rule in (*self.ask, *self.allow) for c in rule.conditions
        }
        self.shell_arguments = frozenset(_by_argument(own, ShellMatcher))
        self._commands = _by_argument(self.allow, ShellMatcher)
        self._paths = {
            argument: tuple(matcher.path for matcher in matchers)
            for argument, matchers in _by_argument(self._restricting, PathMatcher).items()
        }
        self._misspelt = next(_misspelt(self._restricting, tool), None)

    def verdict(self, arguments: CallValues) -> Decision | None:
        """The decision of the strictest rule that applies."""
        for rule in self._restricting:
            if self._holds(rule, arguments, _catches):
                return rule.decision
        return self._allowed(arguments) if self.allow else None

    def unlisted(self, arguments: CallValues) -> Decision | None:
        """The ask for a call that no rule decides: an allow-list never falls through to allow."""
        if not self.allow:
            return None
        missed = [
            part
            for argument, shells in self._commands.items()
            for value in arguments.at(argument)
            if isinstance(value.data, str)
            for part in uncovered(shells, value)
        ]
        listed = ", ".join(rule.text for rule in self.allow)
        reason = f"it is outside what these rules allow: {clip(listed, 600)}"
        if missed:
            reason = f"no rule allows {clip(' or '.join(dict.fromkeys(missed)), 400)}, so {reason}"
        return Decision(Action.ASK, reason, Layer.RULE)

    def doubt(self, arguments: CallValues) -> Decision | None:
        """An ask for a call that might do what a deny or ask rule is there to stop."""
        if self._misspelt:
            return self._misspelt
        for name in sorted(self.shell_arguments):
            for text in (text for value in arguments.command_lines(name) for text in value.texts):
                if doubt := text.script.doubt:
                    reason = f"the shell rules cannot be checked against this command: {doubt}"
                    return Decision(Action.ASK, reason, Layer.RULE)
        for rule in self._restricting if self.shell_arguments or self._paths else ():
            suspected = self._holds(rule, arguments, self._suspects)
            if suspected and not self._holds(rule, arguments, _catches):
                reason = f"depending on how it is read, this might match the rule {rule.text}"
                return Decision(Action.ASK, reason, Layer.RULE, rule.text)
        return None

    def exempts(self, arguments: CallValues, argument: str, mention: str, file: str) -> bool:
        """Whether an allow rule names this very file, so that the guard need not ask."""
        return any(
            condition.argument.partition(".")[0] in (argument, ANY_STRING)
            and any(matcher.names(mention, file) for matcher in condition.matchers)
            and all(other.allows(arguments) for other in rule.conditions if other is not condition)
            and _covers_mentions(condition, arguments, mention)
            for rule in self.allow
            for condition in rule.conditions
        )

    def _holds(self, rule: PermissionRule, arguments: CallValues, test: _MatcherTest) -> bool:
        """Whether each condition of a deny or ask rule has a matcher that passes the test."""
        for condition in rule.conditions:
            name, matchers = condition.argument, condition.matchers
            if isinstance(matchers[0], PathMatcher):
                values = arguments.paths(name, self._paths[name])
            elif isinstance(matchers[0], ShellMatcher):
                values = arguments.command_lines(name)
            else:
                values = arguments.at(name)
            if not values or not any(test(matcher, values) for matcher in matchers):
                return False
        return True

    def _suspects(self, matcher: ArgumentMatcher, values: Sequence[Value]) -> bool:
        return matcher.suspects(values) if self._commands else matcher.suspects_unlisted(values)

    def _allowed(self, arguments: CallValues) -> Decision | None:
        # Two rules that fail only on the same argument may each cover a part of it, as in `a && b`.
        near: dict[str, dict[str, Condition]] = defaultdict(dict)
        for rule in self.allow:
            missed = [condition for condition in rule.conditions if not condition.allows(arguments)]
            if not missed:
                return rule.decision
            if len(missed) == 1:
                near[missed[0].argument][rule.text] = missed[0]
        for argument, rules in near.items():
            matchers = [matcher for condition in rules.values() for matcher in condition.matchers]
            if len(rules) > 1 and Condition(argument, matchers).allows(arguments):
                reason = f'the allow rules on "{argument}" cover it between them'
                return Decision(Action.ALLOW, reason, Layer.RULE, ", ".join(rules))
        return None


def _catches(matcher: ArgumentMatcher, values: Sequence[Value]) -> bool:
    return matcher.catches(values)


def _by_argument(rules: Iterable[PermissionRule], kind: type[M]) -> dict[str, list[M]]:
    """The rules' matchers of one kind, by the argument that they look at."""
    found = defaultdict(list)
    for condition in (condition for rule in rules for condition in rule.conditions):
        for matcher in condition.matchers:
            if isinstance(matcher, kind):
                found[condition.argument].append(matcher)
    return found


def _misspelt(rules: Iterable[PermissionRule], tool: Tool) -> Iterator[Decision]:
    """An ask for each rule that is about this one tool, yet names an argument that it lacks."""
    for rule in (rule for rule in rules if not has_wildcard(rule.tool)):
        for name in (condition.argument for condition in rule.conditions):
            if name != ANY_STRING and schemas_of(tool.input_schema, name) is None:
                lack = f'{tool.name} has no argument "{name}"'
                reason = f"the {rule.decision.action} rule {rule.text} cannot be checked: {lack}"
                yield Decision(Action.ASK, reason, Layer.RULE, rule.text)


def _covers_mentions(condition: Condition, arguments: CallValues, mention: str) -> bool:
    """Whether the condition covers each value in which a file is mentioned."""
    values = [value for value in arguments.at(condition.argument) if _mentions(value, mention)]
    return bool(values) and all(any_allows(condition.matchers, value) for value in values)


def _mentions(value: Value, mention: str) -> bool:
    return any(mention in text.mentions for text in value.texts)


def read_rules(
    settings: PermissionSettings, base_of: Callable[[str, int], Path], mask: Callable[[str], str]
) -> list[PermissionRule]:
    """Read every rule. Raises `ConfigError`, naming the rule and what is wrong with it.

    `base_of` gives the folder for a rule's relative paths, from its list's name and its index.
    """
    rules = []
    for action in Action:
        for index, raw in enumerate(getattr(settings, action)):
            text = mask(spell(raw))
            try:
                rules.append(_rule(action, raw, text, base_of(action.value, index)))
            except ValueError as error:
                where = f"permissions.{action}[{index}], {text}"
                raise ConfigError(
                    f"{where}: {str(error).rstrip('.')}.".replace("?.", "?")
                ) from None
    return rules


def _rule(action: Action, raw: Any, text: str, base: Path) -> PermissionRule:
    table = raw if isinstance(raw, Mapping) else {"tool": raw}
    for key in table.keys() - {"tool", "when"}:
        raise ValueError(f'unknown key "{key}".{suggest(str(key), ("tool", "when"))}')
    tool = table.get("tool")
    if not isinstance(tool, str) or not tool or re.fullmatch(r"\w+\(.*\)", tool):
        example = '{ tool = "bash", when = { command = { shell = "git status *" } } }'
        raise ValueError(f"a rule is a tool's name or glob, or a table such as {example}")
    conditions = list(_conditions(table["when"], "", base)) if "when" in table else []
    decision = Decision(action, f"the {action} rule {text} applies", Layer.RULE, text)
    return PermissionRule(tool, conditions, text, decision, glob(tool))


def _conditions(table: Any, argument: str, base: Path) -> Iterator[Condition]:
    if not isinstance(table, Mapping) or not table:
        raise ValueError("write `when` as { ARGUMENT = { MATCHER = PATTERN } }")
    for key, value in table.items():
        if isinstance(value, Mapping) or not argument:
            yield from _conditions(value, f"{argument}.{key}" if argument else str(key), base)
        elif key not in MATCHERS:
            hint = suggest(str(key), MATCHERS) or f" Use one of {', '.join(MATCHERS)}"
            raise ValueError(f'unknown matcher "{key}".{hint}')
        else:
            patterns = value if isinstance(value, list | tuple) and value else [value]
            yield Condition(argument, [MATCHERS[key](pattern, base) for pattern in patterns])


def spell(value: Any) -> str:
    """A rule, or a part of one, as inline TOML."""
    if isinstance(value, Mapping):
        items = (f"{_spell_key(str(key))} = {spell(inner)}" for key, inner in value.items())
        return f"{{ {', '.join(items)} }}"
    return json.dumps(value, ensure_ascii=False, default=str)


def _spell_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else spell(key)
