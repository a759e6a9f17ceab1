"""Decides each call: by the rules, then the classifiers, then the default.

The default guard, and other grounds for doubt, can then turn an allow into an ask.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import attrs
from msgspec.structs import replace

from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.config.settings import PermissionSettings
from hostkit.errors import Diagnostic, HookError, describe
from hostkit.permissions.approvals import Coverage
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.guard import Guard, GuardFinding
from hostkit.permissions.lint import unused_marks, unused_rules
from hostkit.permissions.parameters import command_arguments
from hostkit.permissions.rules import ToolRules, read_rules
from hostkit.permissions.values import CallValues, Site, top_argument
from hostkit.runtime.hooks import Hooks
from hostkit.text import clip
from hostkit.tools.arguments import decode
from hostkit.tools.call import ToolCall
from hostkit.tools.tool import Tool

Classifier = Callable[[ToolCall], Decision | Awaitable[Decision | None] | None]

CLASSIFIER_SECONDS = 60
# An ask from these layers can be about any part of a call, so its approval covers no other call.
_WHOLE_CALL_LAYERS = (Layer.GUARD, Layer.CLASSIFIER)


@attrs.frozen
class UserRules:
    """The `permissions` of `Host.for_user`."""

    allow: list[Any] = attrs.Factory(list)
    ask: list[Any] = attrs.Factory(list)
    deny: list[Any] = attrs.Factory(list)


@attrs.frozen
class _Plan:
    """What can be worked out for a tool before any call.

    `fixed` is the verdict of the rules and the default, if it does not depend on the arguments.
    """

    rules: ToolRules
    site: Site
    default: Decision
    fixed: Decision | None


class Policy:
    """The decisions of one config, with one user's `extra` rules added to its own."""

    def __init__(
        self,
        config: Config,
        classifier: Callable[[ToolCall], Awaitable[object]] | None,
        extra: UserRules | None = None,
    ) -> None:
        self.config = config
        self._settings = config.settings.permissions
        self._classifier = classifier
        mask = config.secrets.mask
        self._rules = read_rules(self._settings, partial(config.base_of, "permissions"), mask)
        if extra:
            own = PermissionSettings(allow=extra.allow, ask=extra.ask, deny=extra.deny)
            self._rules += read_rules(own, lambda action, index: config.base, mask)
        denies = any(rule.decision.action is Action.DENY for rule in self._rules)
        self._may_hide = denies or self._settings.default == "deny"
        self._guard = Guard(config) if self._settings.guard else None
        self._plans: WeakKeyDictionary[Tool, _Plan] = WeakKeyDictionary()

    def hides(self, tool: Tool, hooks: Hooks) -> bool:
        """Whether every call to the tool would be denied, whatever its arguments."""
        if not self._may_hide:
            return False
        plan = self._plans.get(tool) or self._plan(tool)
        if any(not rule.conditions for rule in plan.rules.deny):
            return True
        others_may_say = plan.rules.allow or plan.rules.ask or hooks.of("classify_call")
        return plan.default.action is Action.DENY and not (others_may_say or self._classifier)

    def diagnostics(self, tools: Sequence[Tool], unlisted: tuple[str, ...]) -> Iterator[Diagnostic]:
        """Rules that cannot do what they seem to. `tools` should include the hidden ones."""
        yield from unused_rules(self._rules, tools, unlisted)
        yield from unused_marks(self.config.settings.tools, tools, unlisted)

    async def decide(
        self,
        call: ToolCall,
        encoded: str,
        secrets: Secrets,
        hooks: Hooks,
        untrusted: Sequence[str],
    ) -> Decision:
        """Decide a call whose arguments are `encoded` as JSON.

        `secrets` and `hooks` are the caller's, and `untrusted` names the tools whose untrusted
        results are in the caller's conversation.
        """
        tool = call.tool
        plan = self._plans.get(tool) or self._plan(tool)
        encoded += tool.schema.default_texts
        findings = self._guard.findings(call, plan.site, secrets, encoded) if self._guard else ()
        classified = hooks.of("classify_call") or hooks.pause  # A classifier may be reloading.
        if plan.fixed and not (findings or untrusted or classified):
            return plan.fixed

        rules = plan.rules
        values = CallValues(tool.schema.with_defaults(call.arguments), plan.site, encoded)
        ruled = rules.verdict(values)
        opinions = []
        if classified or self._classifier:
            # They get a copy, so that nothing they do to it changes what is decided, or what runs.
            call = replace(call, arguments=tool.schema.with_defaults(decode(call.arguments)))
            opinions = await self._opinions(call, hooks, undecided=ruled is None)
        verdicts = [*opinions, ruled] if ruled else opinions or [plan.default]
        for verdict in reversed(verdicts):
            if verdict.action is Action.DENY:
                return verdict
        objections = (
            _flagged(findings, rules, values, secrets),
            rules.doubt(values),
            _after_untrusted(tool, untrusted, rules, values),
            None if ruled else rules.unlisted(values),
        )
        asks = [d for d in (*objections, *verdicts) if d and d.action is Action.ASK]
        return _together(asks) if asks else verdicts[-1]

    def coverage(self, call: ToolCall, ask: Decision) -> Coverage:
        """The calls that approving this one would cover: those alike in all that the ask is about.

        For a tool that takes commands, that is only the very same call.
        """
        plan = self._plans.get(call.tool) or self._plan(call.tool)
        arguments = call.tool.schema.with_defaults(call.arguments)
        examined = {top_argument(name, arguments) for name in plan.rules.asked_about}
        if (
            ask.layer in _WHOLE_CALL_LAYERS
            or plan.site.commands
            or not examined <= arguments.keys()
        ):
            return Coverage(call.tool, arguments, open=False)
        return Coverage(call.tool, {name: arguments[name] for name in sorted(examined)}, open=True)

    async def _opinions(self, call: ToolCall, hooks: Hooks, *, undecided: bool) -> list[Decision]:
        await hooks.resumed()
        try:
            found: list[object] = [
                await hooks.ask(one, Decision, "classify_call", call=call)
                for one in hooks.of("classify_call")
            ]
        except HookError as error:
            return [Decision(Action.DENY, str(error))]
        if undecided and self._classifier:
            try:
                async with asyncio.timeout(CLASSIFIER_SECONDS):
                    found.append(await self._classifier(call))
            except Exception as error:
                return [Decision(Action.DENY, f"the classifier failed ({describe(error)})")]
        return [_as_opinion(answer) for answer in found if answer is not None]

    def _plan(self, tool: Tool) -> _Plan:
        rules = ToolRules(self._rules, tool)
        folders = None if tool.folders is None else tuple(map(str, tool.folders))
        commands = command_arguments(tool) | {n.partition(".")[0] for n in rules.shell_arguments}
        site = Site(folders, str(self.config.base), commands)
        default = self._default(tool)
        fixed = None
        if not rules.conditional:
            fixed = rules.verdict(CallValues({}, site, "{}")) or (
                None if self._classifier else default
            )
        plan = self._plans[tool] = _Plan(rules, site, default, fixed)
        return plan

    def _default(self, tool: Tool) -> Decision:
        if tool.source == "meta":
            return Decision(Action.ALLOW, "it is one of hostkit's own tools", Layer.DEFAULT)
        if default := self._settings.default:
            reason = f'no rule applies, and permissions.default is "{default}"'
            return Decision(default, reason, Layer.DEFAULT)
        if not tool.external and not tool.destructive:
            return Decision(Action.ALLOW, "no rule applies, and it runs in-process", Layer.DEFAULT)
        kind = "is marked destructive" if tool.destructive else "runs outside this process"
        return Decision(Action.ASK, f"no rule applies, and it {kind}", Layer.DEFAULT)


def _flagged(
    findings: Iterable[GuardFinding], rules: ToolRules, arguments: CallValues, secrets: Secrets
) -> Decision | None:
    """The ask for the guard's first finding that no allow rule answers."""
    for reason, argument, mention, file in findings:
        if file is None or not rules.exempts(arguments, argument, mention, file):
            return Decision(Action.ASK, clip(secrets.mask(reason), 400), Layer.GUARD)
    return None


def _after_untrusted(
    tool: Tool, untrusted: Sequence[str], rules: ToolRules, arguments: CallValues
) -> Decision | None:
    """The ask for a risky call that a stranger's text in the conversation may have ordered."""
    # A server's own warning counts even if it is not trusted, since that only adds a question.
    destroys = tool.destructive or (
        tool.annotations.get("destructiveHint") is True and not tool.read_only
    )
    if not untrusted or not (tool.outbound or destroys):
        return None
    if ToolRules([rule for rule in rules.allow if rule.conditions], tool).verdict(arguments):
        return None
    risk = "can send data to others" if tool.outbound else "is marked destructive"
    sources = clip(", ".join(untrusted), 300)
    reason = f"it {risk}, and this conversation holds untrusted text from {sources}"
    return Decision(Action.ASK, reason, Layer.GUARD)


def _as_opinion(answer: object) -> Decision:
    if not isinstance(answer, Decision):
        return Decision(
            Action.DENY, f"a classifier returned a {type(answer).__name__}, not a Decision"
        )
    return Decision(answer.action, answer.reason or f"a classifier says {answer.action}")


def _together(asks: Sequence[Decision]) -> Decision:
    """One ask with every reason, under the layer that calls for the narrowest approval."""
    reason = "; ".join(dict.fromkeys(ask.reason for ask in asks))
    rule = next((ask.rule for ask in asks if ask.rule), None)
    layer = next((ask.layer for ask in asks if ask.layer in _WHOLE_CALL_LAYERS), asks[0].layer)
    return Decision(Action.ASK, reason, layer, rule)
