"""Reads the rules in `[permissions]`, and applies those of one tool to a call."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from hostkit.config.permissions import PermissionSettings
from hostkit.errors import ConfigError
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.matchers import MATCHERS, Matcher, Shell, any_allows
from hostkit.permissions.values import ANY_STRING, Arguments, Value
from hostkit.permissions.wildcards import Test, glob
from hostkit.text import clip, suggest
from hostkit.tools.tool import Tool


@attrs.frozen
class Condition:
    """Matchers of one kind on one argument, any of which will do."""

    argument: str
    matchers: Sequence[Matcher]

    @property
    def is_shell(self) -> bool:
        return isinstance(self.matchers[0], Shell)

    def allows(self, arguments: Arguments) -> bool:
        values = arguments.at(self.argument)
        return bool(values) and all(any_allows(self.matchers, value) for value in values)

    def catches(self, arguments: Arguments) -> bool:
        return any(m.catches(value) for value in self._values(arguments) for m in self.matchers)

    def suspects(self, arguments: Arguments) -> bool:
        return any(m.suspects(value) for value in self._values(arguments) for m in self.matchers)

    def _values(self, arguments: Arguments) -> list[Value]:
        return (arguments.command_lines if self.is_shell else arguments.at)(self.argument)


@attrs.frozen
class Rule:
    """`text` is the rule as the config spells it, and `decision` what it says when it applies."""

    tool: str
    conditions: Sequence[Condition]
    text: str
    decision: Decision
    test: Test[str]

    def names(self, tool: Tool) -> bool:
        return bool(self.test(tool.name) or (tool.full_name and self.test(tool.full_name)))


class ToolRules:
    """The rules that name one tool."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.deny, self.ask, self.allow = (
            [rule for rule in rules if rule.decision.action is action]
            for action in (Action.DENY, Action.ASK, Action.ALLOW)
        )
        conditions = [condition for rule in rules for condition in rule.conditions]
        self.conditional = bool(conditions)
        # The arguments that can make the difference between an allow and an ask.
        self.asked_about = {
            c.argument for rule in (*self.ask, *self.allow) for c in rule.conditions
        }
        self.shell_arguments = frozenset(c.argument for c in conditions if c.is_shell)

    def verdict(self, arguments: Arguments) -> Decision | None:
        for rule in (*self.deny, *self.ask):
            if all(condition.catches(arguments) for condition in rule.conditions):
                return rule.decision
        return self._allowed(arguments)

    def unlisted(self) -> Decision | None:
        """The ask for a call that no rule decides: an allow-list never falls through to allow."""
        if not self.allow:
            return None
        listed = clip(", ".join(rule.text for rule in self.allow), 600)
        return Decision(Action.ASK, f"it is outside what these rules allow: {listed}", Layer.RULE)

    def doubt(self, arguments: Arguments) -> Decision | None:
        """An ask, for a command line that might do what the rules cannot see."""
        for name in sorted(self.shell_arguments):
            for text in (text for value in arguments.command_lines(name) for text in value.texts):
                if doubt := text.script.doubt:
                    reason = f"the shell rules cannot be checked against this command: {doubt}"
                    return Decision(Action.ASK, reason, Layer.RULE)
        for rule in (*self.deny, *self.ask) if self.shell_arguments else ():
            if rule.conditions and all(c.suspects(arguments) for c in rule.conditions):
                reason = f"once expanded, this command might match the rule {rule.text}"
                return Decision(Action.ASK, reason, Layer.RULE, rule.text)
        return None

    def exempts(self, arguments: Arguments, argument: str, mention: str, file: str) -> bool:
        """Whether an allow rule names this very file, so that the guard need not ask."""
        return any(
            condition.argument.partition(".")[0] in (argument, ANY_STRING)
            and any(matcher.names(mention, file) for matcher in condition.matchers)
            and all(other.allows(arguments) for other in rule.conditions if other is not condition)
            and _takes_part(condition, arguments, mention)
            for rule in self.allow
            for condition in rule.conditions
        )

    def _allowed(self, arguments: Arguments) -> Decision | None:
        # Rules that each miss only on one argument may cover its parts between them.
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


def _takes_part(condition: Condition, arguments: Arguments, mention: str) -> bool:
    """Whether the condition covers each value in which a file is mentioned."""
    values = [value for value in arguments.at(condition.argument) if _mentions(value, mention)]
    return bool(values) and all(any_allows(condition.matchers, value) for value in values)


def _mentions(value: Value, mention: str) -> bool:
    return any(mention in text.mentions for text in value.texts)


def read_rules(settings: PermissionSettings, base: Path, mask: Callable[[str], str]) -> list[Rule]:
    """Raises `ConfigError`, naming the rule and what is wrong with it."""
    rules = []
    for action in Action:
        for index, raw in enumerate(getattr(settings, action)):
            text = mask(spell(raw))
            try:
                rules.append(_rule(action, raw, text, base))
            except ValueError as error:
                where = f"permissions.{action}[{index}], {text}"
                raise ConfigError(
                    f"{where}: {str(error).rstrip('.')}.".replace("?.", "?")
                ) from None
    return rules


def _rule(action: Action, raw: Any, text: str, base: Path) -> Rule:
    table = raw if isinstance(raw, Mapping) else {"tool": raw}
    for key in table.keys() - {"tool", "when"}:
        raise ValueError(f'unknown key "{key}".{suggest(str(key), ("tool", "when"))}')
    tool = table.get("tool")
    if not isinstance(tool, str) or not tool or re.fullmatch(r"\w+\(.*\)", tool):
        example = '{ tool = "bash", when = { command = { shell = "git status *" } } }'
        raise ValueError(f"a rule is a tool's name or glob, or a table such as {example}")
    conditions = list(_conditions(table["when"], "", base)) if "when" in table else []
    decision = Decision(action, f"the {action} rule {text} applies", Layer.RULE, text)
    return Rule(tool, conditions, text, decision, glob(tool))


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
