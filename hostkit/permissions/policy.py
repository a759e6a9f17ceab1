"""Decides each call: by the rules, then the classifiers, then the default. The guard tightens."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import attrs
from msgspec.structs import replace

from hostkit.config.config import Config
from hostkit.config.permissions import PermissionSettings
from hostkit.config.secrets import Secrets
from hostkit.errors import Diagnostic, HookError, describe
from hostkit.permissions.approvals import Coverage
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.guard import Finding, Guard
from hostkit.permissions.lint import unused_rules
from hostkit.permissions.rules import ToolRules, read_rules
from hostkit.permissions.values import Arguments, Site, command_arguments, top_argument
from hostkit.runtime.hooks import Hooks
from hostkit.text import clip
from hostkit.tools.call import ToolCall
from hostkit.tools.tool import Tool

Classifier = Callable[[ToolCall], Decision | Awaitable[Decision | None] | None]

CLASSIFIER_SECONDS = 60
# These layers may have objected to anything in a call.
_JUDGES = (Layer.GUARD, Layer.CLASSIFIER)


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
        self._rules = read_rules(self._settings, config.base, config.secrets.mask)
        if extra:
            own = PermissionSettings(allow=extra.allow, ask=extra.ask, deny=extra.deny)
            self._rules += read_rules(own, config.base, config.secrets.mask)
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

    def diagnostics(self, tools: Iterable[Tool]) -> Iterator[Diagnostic]:
        """Rules that cannot do what they seem to. `tools` should include the hidden ones."""
        return unused_rules(self._rules, list(tools))

    async def decide(
        self, call: ToolCall, encoded: bytes, secrets: Secrets, hooks: Hooks, read: Sequence[str]
    ) -> Decision:
        """Decide a call whose arguments are `encoded` as JSON.

        `secrets` and `hooks` are the caller's, and `read` names the untrusted sources whose
        results are in the caller's conversation.
        """
        tool = call.tool
        plan = self._plans.get(tool) or self._plan(tool)
        arguments = tool.schema.with_defaults(call.arguments)
        guard = self._guard
        findings = guard.findings(arguments, plan.site, secrets, encoded) if guard else ()
        if not findings and plan.fixed and not read and not hooks.of("classify_call"):
            return plan.fixed
        return await self._weigh(replace(call, arguments=arguments), plan, findings, hooks, read)

    def coverage(self, call: ToolCall, ask: Decision) -> Coverage:
        """An approval is as narrow as the reason for asking, and never covers a whole shell."""
        plan = self._plans.get(call.tool) or self._plan(call.tool)
        arguments = call.tool.schema.with_defaults(call.arguments)
        examined = {top_argument(name, arguments) for name in plan.rules.asked_about}
        if ask.layer in _JUDGES or plan.site.commands or not examined <= arguments.keys():
            return Coverage(call.tool, arguments, open=False)
        return Coverage(call.tool, {name: arguments[name] for name in sorted(examined)}, open=True)

    async def _weigh(
        self,
        call: ToolCall,
        plan: _Plan,
        findings: Iterable[Finding],
        hooks: Hooks,
        read: Sequence[str],
    ) -> Decision:
        rules, arguments = plan.rules, Arguments(call.arguments, plan.site)
        ruled = rules.verdict(arguments)
        opinions = await self._opinions(call, hooks, undecided=ruled is None)
        verdicts = [*opinions, ruled] if ruled else opinions or [plan.default]
        if denial := next((d for d in reversed(verdicts) if d.action is Action.DENY), None):
            return denial
        tighteners = [
            self._flagged(findings, rules, arguments),
            rules.doubt(arguments),
            _after_untrusted(call.tool, read, rules, arguments),
            None if ruled else rules.unlisted(),
        ]
        asks = [d for d in (*tighteners, *verdicts) if d and d.action is Action.ASK]
        return _together(asks) if asks else verdicts[-1]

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

    def _flagged(
        self, findings: Iterable[Finding], rules: ToolRules, arguments: Arguments
    ) -> Decision | None:
        for reason, argument, mention, file in findings:
            if file is None or not rules.exempts(arguments, argument, mention, file):
                return Decision(
                    Action.ASK, clip(self.config.secrets.mask(reason), 400), Layer.GUARD
                )
        return None

    def _plan(self, tool: Tool) -> _Plan:
        rules = ToolRules([rule for rule in self._rules if rule.names(tool)])
        folders = None if tool.folders is None else tuple(map(str, tool.folders))
        commands = command_arguments(tool) | {n.partition(".")[0] for n in rules.shell_arguments}
        site = Site(folders, str(self.config.base), commands)
        default = self._default(tool)
        fixed = None
        if not rules.conditional:
            fixed = rules.verdict(Arguments({}, site)) or (None if self._classifier else default)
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


def _after_untrusted(
    tool: Tool, read: Sequence[str], rules: ToolRules, arguments: Arguments
) -> Decision | None:
    """The ask for a risky call that a stranger's text in the conversation may have ordered."""
    if not read or not (tool.outbound or tool.destructive):
        return None
    if ToolRules([rule for rule in rules.allow if rule.conditions]).verdict(arguments):
        return None
    risk = "can send data to others" if tool.outbound else "is marked destructive"
    sources = clip(", ".join(read), 300)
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
    layer = next((ask.layer for ask in asks if ask.layer in _JUDGES), asks[0].layer)
    return Decision(Action.ASK, reason, layer, rule)
