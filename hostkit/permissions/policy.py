"""Decides each call: by the rules, then the classifiers, then the default. The guard tightens."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

import attrs

from hostkit.config.config import Config
from hostkit.errors import Diagnostic, GuardError, describe
from hostkit.permissions.approvals import Approver, Coverage
from hostkit.permissions.asking import Asker, consult, settled
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.guard import Finding, Guard
from hostkit.permissions.lint import unused_rules
from hostkit.permissions.rules import ToolRules, read_rules
from hostkit.permissions.values import Arguments, Site, command_arguments, top_argument
from hostkit.pipeline.hooks import Hooks
from hostkit.text import clip
from hostkit.tools.call import ToolCall
from hostkit.tools.tool import Tool

Classifier = Callable[[ToolCall], Decision | Awaitable[Decision | None] | None]

CLASSIFIER_SECONDS = 60
# These layers may have objected to anything in a call.
_JUDGES = (Layer.GUARD, Layer.CLASSIFIER)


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
    def __init__(
        self,
        config: Config,
        hooks: Hooks,
        *,
        approver: Approver | None = None,
        classifier: Classifier | None = None,
    ) -> None:
        self._config = config
        self._settings = config.settings.permissions
        self._hooks = hooks
        self._approver = approver
        self._classifier = classifier
        self._rules = read_rules(self._settings, config.base, config.secrets.mask)
        self._guard = Guard(config) if self._settings.guard else None
        self._asker = Asker(config)
        self._plans: WeakKeyDictionary[Tool, _Plan] = WeakKeyDictionary()

    def hides(self, tool: Tool) -> bool:
        """Whether every call to the tool would be denied, whatever its arguments."""
        if not self._settings.deny and self._settings.default != "deny":
            return False
        plan = self._plans.get(tool) or self._plan(tool)
        if any(not rule.conditions for rule in plan.rules.deny):
            return True
        others_may_say = plan.rules.allow or plan.rules.ask or self._hooks.classifiers
        return plan.default.action is Action.DENY and not (others_may_say or self._classifier)

    def diagnostics(self, tools: Iterable[Tool]) -> Iterator[Diagnostic]:
        """Rules that cannot do what they seem to. `tools` should include the hidden ones."""
        return unused_rules(self._rules, list(tools))

    async def decide(self, call: ToolCall) -> Decision:
        tool = call.tool
        plan = self._plans.get(tool) or self._plan(tool)
        arguments = tool.schema.with_defaults(call.arguments)
        findings = self._guard.findings(arguments, plan.site) if self._guard else ()
        if not findings and plan.fixed and not self._hooks.classifiers:
            return plan.fixed
        return await self._weigh(ToolCall(tool, arguments, call.context), plan, findings)

    async def ask(
        self,
        call: ToolCall,
        decision: Decision,
        *,
        approved: bool = False,
        approver: Approver | None = None,
        remembered: set[str] | None = None,
    ) -> Decision:
        """Settles an `ask` as allow or deny. Any other decision stands."""
        if decision.action is not Action.ASK:
            return decision
        if approved:
            return settled(decision, Action.ALLOW, "the caller approved it")
        call = ToolCall(call.tool, call.tool.schema.with_defaults(call.arguments), call.context)
        coverage = self._coverage(call, decision)
        approver = approver or self._approver
        return await self._asker.settle(call, decision, coverage, approver, remembered)

    def remembers(self, call: ToolCall, decision: Decision) -> bool:
        """Whether a stored approval would answer this ask."""
        call = ToolCall(call.tool, call.tool.schema.with_defaults(call.arguments))
        return self._asker.recalls(self._coverage(call, decision).key, None)

    async def _weigh(self, call: ToolCall, plan: _Plan, findings: Iterable[Finding]) -> Decision:
        rules, arguments = plan.rules, Arguments(call.arguments, plan.site)
        ruled = rules.verdict(arguments)
        opinions = await self._opinions(call, undecided=ruled is None)
        verdicts = [*opinions, ruled] if ruled else opinions or [plan.default]
        if denial := next((d for d in reversed(verdicts) if d.action is Action.DENY), None):
            return denial
        tighteners = [
            self._flagged(findings, rules, arguments),
            rules.doubt(arguments),
            None if ruled else rules.unlisted(),
        ]
        asks = [d for d in (*tighteners, *verdicts) if d and d.action is Action.ASK]
        return _together(asks) if asks else verdicts[-1]

    async def _opinions(self, call: ToolCall, *, undecided: bool) -> list[Decision]:
        try:
            found: list[object] = [*await self._hooks.classify(call)]
        except GuardError as error:
            return [Decision(Action.DENY, str(error))]
        if undecided and self._classifier:
            try:
                async with asyncio.timeout(CLASSIFIER_SECONDS):
                    found.append(await consult(self._classifier, call))
            except Exception as error:
                return [Decision(Action.DENY, f"the classifier failed ({describe(error)})")]
        return [_as_opinion(answer) for answer in found if answer is not None]

    def _flagged(
        self, findings: Iterable[Finding], rules: ToolRules, arguments: Arguments
    ) -> Decision | None:
        for reason, argument, mention, file in findings:
            if file is None or not rules.exempts(arguments, argument, mention, file):
                return Decision(
                    Action.ASK, clip(self._config.secrets.mask(reason), 400), Layer.GUARD
                )
        return None

    def _coverage(self, call: ToolCall, ask: Decision) -> Coverage:
        """An approval is as narrow as the reason for asking, and never covers a whole shell."""
        plan = self._plans.get(call.tool) or self._plan(call.tool)
        examined = {top_argument(name, call.arguments) for name in plan.rules.asked_about}
        if ask.layer in _JUDGES or plan.site.commands or not examined <= call.arguments.keys():
            return Coverage(call.tool, call.arguments, open=False)
        return Coverage(call.tool, {n: call.arguments[n] for n in sorted(examined)}, open=True)

    def _plan(self, tool: Tool) -> _Plan:
        rules = ToolRules([rule for rule in self._rules if rule.names(tool)])
        folders = None if tool.folders is None else tuple(map(str, tool.folders))
        commands = command_arguments(tool) | {n.partition(".")[0] for n in rules.shell_arguments}
        site = Site(folders, str(self._config.base), commands)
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
