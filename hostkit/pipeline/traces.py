"""OpenTelemetry spans and durations of calls, by the GenAI conventions.

Nothing is imported here unless the application has imported OpenTelemetry and set a provider.
"""

import json
import sys
from time import perf_counter
from typing import Any

from hostkit.errors import ErrorKind
from hostkit.pipeline.request import Outcome
from hostkit.text import clip

MAX_CONTENT = 10_000
# Looking for a provider would cost each call a microsecond, so it is done this often.
_LOOK_SECONDS = 1.0
_BUCKETS = [0.01 * 2**power for power in range(14)]


class Traces:
    """Finds the application's tracer and meter, once it has them."""

    def __init__(self) -> None:
        self._tracer: Any = None
        self._histogram: Any = None
        self._next_look = 0.0

    def begin(self, outcome: Outcome) -> "CallSpan | None":
        if outcome.started > self._next_look:
            self._next_look = outcome.started + _LOOK_SECONDS
            self._look()
        if self._tracer is None and self._histogram is None:
            return None
        return CallSpan(self._tracer, self._histogram, outcome)

    def _look(self) -> None:
        if self._tracer is None and (provider := _provider("trace", "get_tracer_provider")):
            self._tracer = provider.get_tracer("hostkit")
        if self._histogram is None and (provider := _provider("metrics", "get_meter_provider")):
            self._histogram = provider.get_meter("hostkit").create_histogram(
                "gen_ai.execute_tool.duration",
                unit="s",
                description="The duration of a tool call.",
                explicit_bucket_boundaries_advisory=_BUCKETS,
            )


class CallSpan:
    """One call's span, which is the current one until `end`."""

    def __init__(self, tracer: Any, histogram: Any, outcome: Outcome) -> None:
        request = outcome.request
        self._histogram = histogram
        name = clip(request.caller.access.secrets.mask(request.name), 200)
        self._common = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        self._span = None
        if tracer:
            attributes = self._common | {
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": request.provider_id or request.id,
                "hostkit.call.id": request.id,
            }
            if memory := request.caller.memory:
                attributes["gen_ai.conversation.id"] = memory.id
            self._current = tracer.start_as_current_span(
                f"execute_tool {name}", attributes=attributes
            )
            self._span = self._current.__enter__()

    def end(self, outcome: Outcome) -> None:
        error = {} if outcome.label == "ok" else {"error.type": str(outcome.label)}
        if self._histogram:
            labels = self._common | error
            if outcome.label == ErrorKind.UNKNOWN_TOOL:
                del labels["gen_ai.tool.name"]  # A model can make up names without end.
            self._histogram.record(perf_counter() - outcome.started, labels)
        if self._span:
            self._span.set_attributes(error | _details(outcome))
            if error and outcome.label not in (ErrorKind.PENDING, "interrupted"):
                self._span.set_status(sys.modules["opentelemetry.trace"].StatusCode.ERROR)
            self._current.__exit__(None, None, None)


def _provider(module: str, getter: str) -> Any:
    api = sys.modules.get(f"opentelemetry.{module}")
    provider = getattr(api, getter, lambda: None)()
    # The API's own providers are the placeholders that it has until a real one is set.
    is_placeholder = type(provider).__module__.startswith(f"opentelemetry.{module}")
    return None if is_placeholder else provider


def _details(outcome: Outcome) -> dict[str, str]:
    access, valid, result = outcome.request.caller.access, outcome.valid, outcome.result
    details = {"hostkit.tool.source": valid.call.tool.source} if valid else {}
    if outcome.decision:
        details["hostkit.decision"] = str(outcome.decision.action)
    if valid and access.config.settings.trace_content:
        arguments = json.dumps(access.secrets.mask_named(valid.as_permitted().arguments))
        details["gen_ai.tool.call.arguments"] = clip(arguments, MAX_CONTENT)
        if result and result.ok:
            details["gen_ai.tool.call.result"] = clip(result.text, MAX_CONTENT)
    return details
