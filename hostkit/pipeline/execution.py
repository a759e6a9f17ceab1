"""Running a permitted call's tool: under its deadline, on the right thread, with its context."""

import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from hostkit.catalog.names import qualify
from hostkit.config.secrets import Secrets
from hostkit.errors import ErrorKind, ToolError, describe
from hostkit.lifecycle.scope import Scope
from hostkit.pipeline.consent import waiting_for_a_person
from hostkit.pipeline.request import CallRequest, ValidCall
from hostkit.runtime.deadlines import Deadline, Deadlines, Expired, resolved
from hostkit.runtime.threads import Replay, Stuck, consult, in_thread
from hostkit.text import visible
from hostkit.tools.arguments import RawArguments
from hostkit.tools.context import ToolContext
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.writing import is_large

MAX_NESTING = 8

# What sqlite and greenlet (so Playwright) say when an object is used in another thread.
_WRONG_THREAD = ("objects created in a thread", "switch to a different thread")
_THREAD_ADVICE = (
    " Open the object inside the tool, or in the plain `def activate` of a blocking plugin, and "
    "never as its module is imported. A plugin with a hook or an `async def` needs "
    "`thread_safe = False` to be one."
)
_log = logging.getLogger("hostkit")


class Executor:
    """Runs the tool of a permitted call.

    `call` takes the calls that a tool makes through the pipeline. `on_late_end` hears of a thread
    that ended after its call was given up, and whether it succeeded.
    """

    def __init__(
        self,
        deadlines: Deadlines,
        call: Callable[[CallRequest], Awaitable[ToolResult]],
        on_late_end: Callable[[CallRequest, ValidCall, bool], None],
    ) -> None:
        self._deadlines = deadlines
        self._call = call
        self._on_late_end = on_late_end

    async def run(self, request: CallRequest, valid: ValidCall) -> ToolResult:
        """The tool's result. Its failure is a result too, unless it is one to `propagate`."""
        tool, context, finished = valid.call.tool, None, False
        scope: Scope | None = valid.offer and valid.offer.owner  # type: ignore[assignment]
        seconds = tool.timeout or valid.config.settings.timeouts.call
        deadline = Deadline(self._deadlines, seconds, scope)
        if tool.context_parameter:
            context = self._context(request, valid, deadline)
            valid.keywords[tool.context_parameter] = context
        try:
            if tool.is_async:
                work = tool.handler(**valid.keywords)
            else:
                work = self._run_sync(request, valid, scope, deadline)
            if context and context.wants_progress:
                work = _then_flush_progress(work, context)
            value = await deadline.run(work, tool.name, scope.blame if scope else None)
            finished = True
            if type(value) is str:
                return ToolResult((TextBlock(value),))
            if type(value) is _Ready:
                return value.result
            if tool.external and type(value) is ToolResult:
                return value
            if is_large(value):
                return await in_thread(partial(ToolResult.of, value), "result")
            return ToolResult.of(value)
        except request.propagate:
            raise
        except Exception as error:
            finished = not isinstance(error, Expired)
            return failure(tool.name, tool.source, error, request.caller.access.secrets)
        finally:
            if context:
                context.close(cancelled=not finished)

    async def _run_sync(
        self, request: CallRequest, valid: ValidCall, scope: Scope | None, deadline: Deadline
    ) -> Any:
        tool = valid.call.tool
        handler = partial(tool.handler, **valid.keywords)
        if scope is None or not (tool.thread or scope.thread):
            return await resolved(handler)

        def run() -> Any:
            # A cursor or a generator may be usable only in this thread, so it is read here.
            value = handler()
            if type(value) is str or inspect.isawaitable(value):
                return value
            return _Ready(ToolResult.of(value))

        def ended_late(replay: "Replay[Any]") -> None:
            try:
                replay()
            except BaseException:
                return self._on_late_end(request, valid, False)
            return self._on_late_end(request, valid, True)

        value = await scope.lane(tool.name).run(run, tool.name, deadline, on_late_end=ended_late)
        return value if type(value) in (str, _Ready) else await value

    def _context(self, request: CallRequest, valid: ValidCall, deadline: Deadline) -> ToolContext:
        caller = replace(request.caller, outer=(*request.caller.outer, deadline))
        # `call` must not hold `valid`, which holds the context: a cycle would keep the arguments.
        offer = valid.offer

        async def call(name: str, arguments: RawArguments) -> ToolResult:
            if len(caller.outer) > MAX_NESTING:
                text = f"Tools may call tools only {MAX_NESTING} deep, so {name} did not run."
                return ToolResult.failure(ErrorKind.DENIED, text)
            if offer and not caller.access.view.offer(name):
                # A short name means a tool of the same extension, and of the same instance.
                own = qualify(offer.owner.prefix, name)
                name = own if caller.access.view.offer(own) else name
            options = {"context": request.context, "propagate": request.propagate}
            return await self._call(caller.request(name, arguments, options))

        return ToolContext(
            request.context,
            request.on_progress,
            caller.access.secrets.mask,
            user=caller.access.user,
            source=valid.call.tool.source,
            call=call,
            elicit=partial(consult, caller.elicit) if caller.elicit else None,
            clock_stopped=partial(waiting_for_a_person, caller),
        )


async def _then_flush_progress(work: Awaitable[Any], context: ToolContext) -> Any:
    value = await work
    await context.flush()
    return value


class _Ready:
    """A result that has been made in the tool's own thread."""

    def __init__(self, result: ToolResult) -> None:
        self.result = result


def failure(name: str, source: str, error: Exception, secrets: Secrets) -> ToolResult:
    """What a model is told about an exception in a tool or a command."""
    if isinstance(error, ToolError):
        return ToolResult.failure(error.kind, str(error), retry_after=error.retry_after)
    if isinstance(error, Stuck):
        text = f'{name} did not run: {error}. Wait for that to end, or have "{source}" reloaded.'
        return ToolResult.failure(ErrorKind.UNAVAILABLE, text)
    if isinstance(error, Expired):
        kind, what = ErrorKind.TIMEOUT, f"timed out: {error}"
        if error.early:
            kind, what = ErrorKind.UNAVAILABLE, f"was cancelled, as {source} is closing"
        text = f"{name} {what}. It may have had an effect, so check before you retry."
        return ToolResult.failure(kind, text)
    if _log.isEnabledFor(logging.INFO):
        # An exception's text often quotes the arguments, so only DEBUG gets that.
        frames = [*traceback.format_tb(error.__traceback__), type(error).__name__]
        lines = traceback.format_exception(error) if _log.isEnabledFor(logging.DEBUG) else frames
        _log.info("%s failed:\n%s", name, visible(secrets.mask("".join(lines))))
    text = f"{name} failed: {describe(error)}"
    advice = _THREAD_ADVICE if any(words in text for words in _WRONG_THREAD) else ""
    return ToolResult.failure(ErrorKind.FAILED, text + advice)
