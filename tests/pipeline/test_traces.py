import subprocess
import sys

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from hostkit import Approval, ToolContext
from tests.support import echo, host_of, raises


@pytest.fixture
def telemetry(monkeypatch):
    spans, reader, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    meters = MeterProvider([reader])
    # The real setters work once in a process.
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracers)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: meters)
    return spans, reader


async def test_every_outcome_has_a_span_and_a_duration_without_content(telemetry):
    spans, reader = telemetry

    async def outer(ctx: ToolContext) -> str:
        return (await ctx.call("echo", {"text": "private"})).text

    config = {"permissions": {"ask": ["raises"]}}
    async with host_of(outer, echo, raises, config=config) as host:
        call = {"type": "tool_use", "id": "t1", "name": "outer", "input": {}}
        await host.conversation().run("anthropic", [call])
        await host.call("echo", {"text": ["private"]})
        await host.call("nothing")
        for answer in (True, False, Approval.LATER):
            await host.call("raises", approver=lambda request, answer=answer: answer)
    inner, first, *others = spans.get_finished_spans()
    assert (first.name, inner.parent.span_id) == ("execute_tool outer", first.context.span_id)
    assert first.attributes["gen_ai.tool.call.id"] == "t1"
    assert first.attributes["gen_ai.operation.name"] == "execute_tool"
    kinds = ["invalid_arguments", "unknown_tool", "failed", "denied", "pending"]
    assert [span.attributes["error.type"] for span in others] == kinds
    assert [span.status.is_ok for span in others] == [False] * 4 + [True]
    assert "private" not in "".join(span.to_json() for span in spans.get_finished_spans())
    [histogram] = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    assert histogram.name == "gen_ai.execute_tool.duration"
    assert sum(point.count for point in histogram.data.data_points) == 7


async def test_content_is_recorded_when_asked_for(telemetry):
    async with host_of(echo, config={"trace_content": True}) as host:
        await host.call("echo", {"text": "hello"})
    [span] = telemetry[0].get_finished_spans()
    assert span.attributes["gen_ai.tool.call.arguments"] == '{"text": "hello"}'
    assert span.attributes["gen_ai.tool.call.result"] == "hello"


def test_a_program_that_does_not_trace_imports_nothing_for_it():
    program = (
        "import sys, hostkit\n"
        "with hostkit.SyncHost(tools=[hostkit.tool(name='t')(lambda: 1)], discover=False) as h:\n"
        "    assert h.call('t').ok and 'opentelemetry' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
