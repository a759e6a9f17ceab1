"""The one way through: every call from every door takes these steps, in this order."""

import inspect
import logging
import traceback
from collections.abc import Mapping
from functools import partial
from time import perf_counter
from typing import Any

from attrs import evolve

from hostkit.catalog.catalog import Offer
from hostkit.config.secrets import MASK
from hostkit.errors import ErrorKind, GuardError, ToolError, describe
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.permissions.approvals import Approver
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.permissions.policy import Policy
from hostkit.pipeline.admission import Admission
from hostkit.pipeline.audit import Audit
from hostkit.runtime.deadlines import Deadline, Expired
from hostkit.runtime.threads import Threads
from hostkit.text import visible
from hostkit.tools.arguments import RawArguments, decode
from hostkit.tools.call import ToolCall
from hostkit.tools.context import OnProgress, ToolContext
from hostkit.tools.masking import mask_result
from hostkit.tools.result import ToolResult, to_json
from hostkit.tools.tool import Arguments, Tool

IDLE_THREADS = 16

_log = logging.getLogger("hostkit")

_MASK = MASK.encode()
_WRITES_MASK = Decision(
    Action.DENY,
    f"its arguments hold {MASK}, which stands for a secret that you cannot see. Writing it back "
    "would destroy the real value, so leave that part as it is.",
    Layer.PIPELINE,
)


class Pipeline:
    """Validates, permits, runs, masks and audits calls."""

    def __init__(self, lifecycle: Lifecycle, policy: Policy, audit: Audit) -> None:
        self._admission = Admission(lifecycle, policy.hides)
        self._hooks = lifecycle.hooks
        self._deadlines = lifecycle.deadlines
        self._secrets = lifecycle.config.secrets
        self._timeout = lifecycle.config.settings.timeouts.call
        self._policy = policy
        self._audit = audit
        self._threads = Threads("tool", keep=IDLE_THREADS)
        self.hides = policy.hides

    async def call(
        self,
        name: str | Tool,
        arguments: RawArguments = None,
        approved: bool = False,
        context: Any = None,
        on_progress: OnProgress | None = None,
        approver: Approver | None = None,
        remembered: set[str] | None = None,
    ) -> ToolResult:
        """Call a registered tool by name, or a conversation's own meta tool."""
        started, call, decision, result = perf_counter(), None, None, None
        try:
            offer, call = await self._prepare(name, arguments, context)
            keywords = call.tool.convert(call.arguments)
            decision = _refusal(call) or await self._policy.decide(call)
            if not decision.allowed:
                decision = await self._policy.ask(
                    call, decision, approved=approved, approver=approver, remembered=remembered
                )
            if not decision.allowed:
                raise ToolError(
                    f"{call.name} is denied: {decision.reason.rstrip('.')}.", ErrorKind.DENIED
                )
            if offer and self._admission.at_once(call.tool.name) is not offer:
                offer, call, keywords = await self._find_again(call)
            result = await self._run(call, keywords, offer, on_progress)
            if self._hooks.finishers or not self._admission.guarded():
                result = await self._finish(call, result)
        except ToolError as error:
            result = ToolResult.failure(error.kind, str(error))
        except GuardError as error:
            result = ToolResult.failure(ErrorKind.DENIED, f"Denied, because {error}")
        finally:
            if self._audit.wanted:
                outcome = (result.error or "ok") if result else "cancelled"
                label = name.name if isinstance(name, Tool) else name
                self._audit.call(label, call, decision, outcome, perf_counter() - started)
        return mask_result(result, self._secrets)

    async def check(self, name: str, arguments: RawArguments = None) -> Decision:
        """What `call` would decide, without asking and without running the tool."""
        try:
            _, call = await self._prepare(name, arguments, None)
            call.tool.convert(call.arguments)
            decision = _refusal(call) or await self._policy.decide(call)
        except (ToolError, GuardError) as error:
            decision = Decision(Action.DENY, str(error), Layer.PIPELINE)
        return evolve(decision, reason=self._secrets.mask(decision.reason))

    def close(self) -> None:
        self._threads.close()

    async def _prepare(
        self, name: str | Tool, raw: RawArguments, context: Any
    ) -> tuple[Offer[Tool] | None, ToolCall]:
        if isinstance(name, Tool):
            await self._admission.enter()
            offer, tool = None, name
        else:
            offer = self._admission.at_once(name) or await self._admission.find(name)
            tool = offer.item
        call = ToolCall(tool, tool.schema.accept(decode(raw)), context)
        for hook in self._hooks.rewriters:
            rewritten = await self._hooks.ask(hook, Mapping, "before_call", call=call)
            # Validated even without an answer, since a hook can change the arguments in place.
            given = call.arguments if rewritten is None else rewritten
            call = ToolCall(tool, tool.schema.accept(decode(given)), context)
        return offer, call

    async def _find_again(self, call: ToolCall) -> tuple[Offer[Tool], ToolCall, Arguments]:
        """Carry a permitted call over a reload that happened while it waited."""
        offer = await self._admission.find(call.name)
        tool = offer.item
        if (tool.source, tool.fingerprint) != (call.tool.source, call.tool.fingerprint):
            raise ToolError(
                f"{call.name} changed before it could run. Call it again.", ErrorKind.UNAVAILABLE
            )
        return offer, evolve(call, tool=tool), tool.convert(call.arguments)

    async def _run(
        self,
        call: ToolCall,
        keywords: Arguments,
        offer: Offer[Tool] | None,
        on_progress: OnProgress | None,
    ) -> ToolResult:
        tool, context = call.tool, None
        if tool.context_parameter:
            context = ToolContext(call.context, on_progress, self._secrets.mask)
            keywords[tool.context_parameter] = context
        try:
            with Deadline(self._deadlines, tool.timeout or self._timeout, offer and offer.owner):
                if tool.is_async:
                    value = await tool.handler(**keywords)
                else:
                    value = await self._run_sync(tool, keywords)
                if context and on_progress:
                    await context.flush()
            return ToolResult.of(value)
        except Exception as error:
            return self._failure(tool, error)
        finally:
            if context:
                context.close()

    async def _run_sync(self, tool: Tool, keywords: Arguments) -> Any:
        run = partial(tool.handler, **keywords)
        value = await self._threads.run(run) if tool.thread else run()
        return await value if inspect.isawaitable(value) else value

    async def _finish(self, call: ToolCall, result: ToolResult) -> ToolResult:
        await self._admission.guards()
        try:
            for hook in self._hooks.finishers:
                answer = await self._hooks.ask(
                    hook, ToolResult, "after_call", call=call, result=result
                )
                result = ToolResult.of(answer) if answer else result
        except Exception as error:
            text = f"{call.name} ran, but its result is withheld: {describe(error)}"
            raise ToolError(text, ErrorKind.DENIED) from None
        return result

    def _failure(self, tool: Tool, error: Exception) -> ToolResult:
        if isinstance(error, ToolError):
            return ToolResult.failure(error.kind, str(error))
        if isinstance(error, Expired):
            kind, what = ErrorKind.TIMEOUT, f"timed out: {error}"
            if error.early:
                kind, what = ErrorKind.UNAVAILABLE, f"was cancelled, as {tool.source} is closing"
            text = f"{tool.name} {what}. It may have had an effect, so check before you retry."
            return ToolResult.failure(kind, text)
        if _log.isEnabledFor(logging.INFO):
            trace = self._secrets.mask("".join(traceback.format_exception(error)))
            _log.info("%s failed:\n%s", tool.name, visible(trace))
        return ToolResult.failure(ErrorKind.FAILED, f"{tool.name} failed: {describe(error)}")


def _refusal(call: ToolCall) -> Decision | None:
    return _WRITES_MASK if to_json(call.arguments).find(_MASK) >= 0 else None
