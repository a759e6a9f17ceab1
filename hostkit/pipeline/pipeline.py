"""The one way through: every call from every door is prepared, decided and executed."""

from collections.abc import Awaitable, Mapping
from math import inf
from time import perf_counter

from attrs import evolve
from msgspec.structs import replace

from hostkit.catalog.catalog import Offer
from hostkit.config.secrets import MASK, Secrets
from hostkit.errors import ErrorKind, HookError, ToolError, describe
from hostkit.permissions.decision import Action, Decision, Layer
from hostkit.pipeline.audit import Audit
from hostkit.pipeline.consent import Consent, settings_behind
from hostkit.pipeline.execution import Executor
from hostkit.pipeline.request import CallRequest, Outcome, ValidCall
from hostkit.pipeline.traces import Traces
from hostkit.runtime.deadlines import Deadlines
from hostkit.runtime.hooks import Implementations
from hostkit.tools.arguments import accept
from hostkit.tools.call import ToolCall
from hostkit.tools.masking import mask_result
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool

_WRITES_MASK = (
    f"its arguments hold {MASK}, which stands for a secret that you cannot see. Writing it back "
    "would destroy the real value, so leave that part as it is."
)


class Pipeline:
    """Validates, permits, runs, masks, audits and traces calls."""

    def __init__(self, deadlines: Deadlines, audit: Audit) -> None:
        self._audit = audit
        self._traces = Traces()
        self._executor = Executor(deadlines, self.call, audit.late_end)
        self.consent = Consent()

    async def call(self, request: CallRequest) -> ToolResult:
        """As `run`, for a caller that wants only the result."""
        return (await self.run(request)).result  # type: ignore[return-value]

    async def run(self, request: CallRequest) -> Outcome:
        """Take a call as far as it can go. A failure is a result, and so is having to wait."""
        access, outcome = request.caller.access, Outcome(request, perf_counter())
        span = self._traces.begin(outcome)
        access.activity.begin()
        try:
            try:
                outcome.valid = valid = await self._prepare(request)
                outcome.decision = decision = await self._decide(request, valid)
                if not decision.allowed or request.resume or request.hold:
                    outcome.decision = decision = await self.consent.settle(
                        outcome, valid, decision
                    )
                if outcome.ticket:
                    result = _pending(valid.call, decision)
                elif not decision.allowed:
                    result = _denied(valid.call, decision)
                else:
                    result = await self._execute(request, valid)
            except (ToolError, HookError) as error:
                result = _stopped_by(error)
            outcome.result = mask_result(result, access.secrets)
            if request.resume:
                await self.consent.finish(outcome)
            return outcome
        except request.propagate:
            outcome.interrupted = True
            raise
        finally:
            access.activity.end()
            self._audit.call(outcome)
            if span:
                span.end(outcome)

    async def check(self, request: CallRequest) -> Decision:
        """What `run` would decide, without asking anybody and without running the tool."""
        access = request.caller.access
        try:
            with access.activity:
                valid = await self._prepare(request)
                decision = await self._decide(request, valid)
                if decision.action is Action.ASK:
                    decision = await self.consent.recall(request, valid, decision)
        except (ToolError, HookError) as error:
            decision = Decision(Action.DENY, str(error), Layer.PIPELINE)
        return evolve(decision, reason=access.secrets.mask(decision.reason))

    async def _prepare(self, request: CallRequest) -> ValidCall:
        """Find the tool, validate the arguments, and let `before_call` hooks change them."""
        caller, access = request.caller, request.caller.access
        if isinstance(request.tool, str):
            offer = access.find_at_once(request.tool, caller.outer) or await access.find(
                request.tool
            )
            tool = offer.item
            # In a conversation, a call is the model's unless a tool or the user made it.
            if not tool.for_model and caller.memory and not (caller.outer or request.by_user):
                raise access.unknown(tool.name)
        else:
            await access.admit()
            offer, tool = None, request.tool
        arguments, encoded = accept(tool.schema, request.arguments)
        call = ToolCall(tool, arguments, request.context, request.id, access.user)
        for hook in access.hooks.of("before_call"):
            rewritten = await access.hooks.ask(hook, Mapping, "before_call", call=call)
            # Validated even without an answer, since a hook can change the arguments in place.
            arguments, encoded = accept(tool.schema, arguments if rewritten is None else rewritten)
            call = replace(call, arguments=arguments)
        if encoded.rfind(MASK) >= 0:  # On long texts, this is twice as quick as `in`.
            raise ToolError(f"{tool.name} is denied: {_WRITES_MASK}", ErrorKind.DENIED)
        return ValidCall(call, offer, encoded, tool.convert(arguments), access.config)

    def _decide(self, request: CallRequest, valid: ValidCall) -> Awaitable[Decision]:
        access, memory = request.caller.access, request.caller.memory
        untrusted = memory.untrusted if memory else ()
        return access.policy.decide(
            valid.call, valid.encoded, access.secrets, access.hooks, untrusted
        )

    async def _execute(self, request: CallRequest, valid: ValidCall) -> ToolResult:
        """Run the tool inside its `around_call` hooks, and pass the result to `after_call`."""
        access, memory = request.caller.access, request.caller.memory
        if request.on_permit:
            await request.on_permit()
        if _is_stale(request, valid):
            valid = await self._revalidate(request, valid)
        call = valid.call
        try:
            if wrappers := access.hooks.of("around_call"):
                result = evolve(await self._around(request, valid, wrappers))
            else:
                result = await self._executor.run(request, valid)
        finally:  # A model may read the text of an exception that propagates, too.
            if memory and call.tool.untrusted and call.name not in memory.untrusted:
                memory.untrusted.append(call.name)
        # A plugin that is being reloaded may bring an `after_call` hook back, so wait for that too.
        if access.hooks.of("after_call") or not access.unobstructed():
            result = await self._after(request, valid.as_permitted(), result)
        return result

    async def _revalidate(self, request: CallRequest, valid: ValidCall) -> ValidCall:
        """Carry a permitted call over a reload that happened while it waited, if that is safe."""
        access, call, old = request.caller.access, valid.call, valid.offer
        secrets = access.secrets
        offer = old and (
            access.find_at_once(call.name, request.caller.outer) or await access.find(call.name)
        )
        if old and offer and _permitted_as(old, secrets) != _permitted_as(offer, secrets):
            text = f"{call.name} changed before it could run. Call it again."
            raise ToolError(text, ErrorKind.UNAVAILABLE)
        valid = _fresh(valid, offer.item if offer else call.tool, offer)
        if access.config is not valid.config:
            valid = replace(valid, config=access.config)
            if (decision := await self._decide(request, valid)).action is Action.DENY:
                raise ToolError(_denied(call, decision).text, ErrorKind.DENIED)
        return valid

    async def _around(
        self, request: CallRequest, valid: ValidCall, wrappers: Implementations
    ) -> ToolResult:
        """Call the first of the `around_call` hooks, whose `proceed` calls the next or the tool."""
        access = request.caller.access
        if not wrappers:
            if _is_stale(request, valid):
                return await self._executor.run(request, await self._revalidate(request, valid))
            return await self._executor.run(request, _fresh(valid, valid.call.tool, valid.offer))
        results: list[ToolResult] = []

        async def proceed() -> ToolResult:
            results.append(await self._around(request, valid, wrappers[1:]))
            return results[-1]

        arguments = {"call": valid.call, "proceed": proceed}
        try:
            answer = await access.hooks.call(wrappers[0], "around_call", arguments, inf)
            if answer is None:  # No opinion, so the tool runs, but not a second time.
                return results[-1] if results else await proceed()
            return ToolResult.of(answer)
        except ToolError:
            raise
        except request.propagate:
            raise
        except Exception as error:
            problem = access.hooks.failure(wrappers[0], "around_call", error)
            ran = "ran, but its result is withheld" if results else "did not run"
            return ToolResult.failure(ErrorKind.FAILED, f"{valid.call.name} {ran}: {problem}")

    async def _after(self, request: CallRequest, call: ToolCall, result: ToolResult) -> ToolResult:
        hooks = request.caller.access.hooks
        try:
            await request.caller.access.await_checks()
            for hook in hooks.of("after_call"):
                answer = await hooks.ask(hook, ToolResult, "after_call", call=call, result=result)
                result = ToolResult.of(answer) if answer else result
        except Exception as error:
            text = f"{call.name} ran, but its result is withheld: {describe(error)}"
            raise ToolError(text, ErrorKind.DENIED) from None
        return evolve(result)  # A copy, since a hook may have changed `structured` in place.


def _is_stale(request: CallRequest, valid: ValidCall) -> bool:
    """Whether the config or the tool's extension has changed since the call was prepared."""
    access, offer = request.caller.access, valid.offer
    latest = offer and access.find_at_once(valid.call.tool.name, request.caller.outer)
    return latest is not offer or access.config is not valid.config


def _permitted_as(offer: Offer[Tool], secrets: Secrets) -> object:
    """What must stay the same about a tool for a permission to outlast its reload."""
    return offer.item.source, offer.item.fingerprint, settings_behind(offer, secrets)


def _fresh(valid: ValidCall, tool: Tool, offer: Offer[Tool] | None) -> ValidCall:
    """The call with the permitted arguments read again, since a hook may have changed them."""
    arguments, encoded = accept(tool.schema, valid.encoded)
    call = replace(valid.call, tool=tool, arguments=arguments)
    return ValidCall(call, offer, encoded, tool.convert(arguments), valid.config)


def _stopped_by(error: ToolError | HookError) -> ToolResult:
    if isinstance(error, HookError):
        return ToolResult.failure(ErrorKind.DENIED, f"Denied, because {error}")
    return ToolResult.failure(error.kind, str(error), retry_after=error.retry_after)


def _denied(call: ToolCall, decision: Decision) -> ToolResult:
    text = f"{call.name} is denied: {decision.reason.rstrip('.')}."
    return ToolResult.failure(ErrorKind.DENIED, text)


def _pending(call: ToolCall, decision: Decision) -> ToolResult:
    what = "an earlier call" if decision.allowed else f"approval: {decision.reason.rstrip('.')}"
    return ToolResult.failure(ErrorKind.PENDING, f"{call.name} has not run. It waits for {what}.")
