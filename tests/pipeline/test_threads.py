import asyncio
import json
import sqlite3
import threading
import time

import pytest

from hostkit import SyncHost, ToolContext, tool
from tests.support import echo, host_of, messages, plugin, until


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


async def test_a_stuck_tool_refuses_its_retry_holds_few_threads_and_its_end_is_audited(
    gate, tmp_path
):
    saved, seen, file = [], [], tmp_path / "audit.jsonl"

    @tool(timeout=0.05)
    def save(text: str, ctx: ToolContext) -> None:
        gate.wait()
        seen.append(ctx.cancelled)
        saved.append(text)

    other = tool(name="other")(lambda: "fine")
    async with host_of(save, other, config={"audit_file": str(file)}) as host:
        before = threading.active_count()
        results = await asyncio.gather(*(host.call("save", {"text": "v1"}) for _ in range(300)))
        assert {result.error for result in results} == {"timeout", "unavailable"}
        assert threading.active_count() - before <= 40
        retry = await host.call("save", {"text": "v2"})
        assert (retry.error, "did not run" in retry.text) == ("unavailable", True)
        assert "save is stuck" in host.status()["builtin"].reason
        assert (await host.call("other")).text == "fine"
        gate.set()
        await until(lambda: not host.status()["builtin"].reason)
        assert (await host.call("save", {"text": "v2"})).ok
    assert (saved[-1], seen[0], seen[-1]) == ("v2", True, False)
    events = [json.loads(line) for line in file.read_text().splitlines()]
    timed_out = {event["id"] for event in events if event.get("outcome") == "timeout"}
    assert {event["id"] for event in events if event["event"] == "late_end"} == timed_out


async def test_a_reload_recovers_a_stuck_blocking_plugin(gate):
    hang, quick = (
        tool(name="hang", timeout=0.05)(lambda: gate.wait()),
        tool(name="quick")(lambda: 1),
    )
    async with host_of(
        plugins=[plugin("p", lambda api: api.register_tools([hang, quick]))]
    ) as host:
        assert (await host.call("p__hang")).error == "timeout"
        assert (await host.call("p__quick")).error == "unavailable"
        assert host.status()["p"].state == "failed"
        await host.reload("p")
        assert (await host.call("p__quick")).ok


async def test_a_cancelled_call_keeps_its_time_and_the_next_waits_for_it(gate):
    order = []

    def step(name: str) -> None:
        order.append(f"+{name}")
        gate.wait()
        order.append(f"-{name}")

    async with host_of(plugins=[plugin("p", lambda api: api.register_tools([step]))]) as host:
        first = asyncio.create_task(host.call("p__step", {"name": "a"}))
        await until(lambda: order)
        first.cancel()
        second = asyncio.create_task(host.call("p__step", {"name": "b"}))
        await asyncio.sleep(0.02)
        gate.set()
        assert (await second).ok
    assert order == ["+a", "-a", "+b", "-b"]


async def test_the_failure_of_sqlite_in_a_pooled_thread_names_the_fix():
    database = sqlite3.connect(":memory:")
    async with host_of(tool(name="count")(lambda: database.execute("SELECT 1"))) as host:
        assert "blocking plugin" in (await host.call("count")).text
    database.close()


async def test_blocking_the_loop_is_blamed_and_costs_nobody_else():
    @tool(timeout=0.5)
    async def innocent() -> str:
        for _ in range(3):
            await asyncio.sleep(0.01)
        return "done"

    async def hog() -> None:
        time.sleep(0.7)

    async with host_of(innocent, hog) as host:
        result, _ = await asyncio.gather(host.call("innocent"), host.call("hog"))
        assert result.text == "done"
        assert "hog blocked the event loop" in messages(host)
        assert "innocent" not in messages(host)


def relay(name, other, barrier=None):
    def hop(left: int, ctx: ToolContext) -> str:
        if barrier and left == 3:
            barrier.wait()
        return name + (ctx.call(f"{other}__hop", {"left": left - 1}).text if left else "")

    return plugin(name, lambda api: api.register_tools([hop]))


async def test_tools_of_blocking_plugins_call_themselves_and_each_other_without_deadlock():
    barrier = threading.Barrier(2, timeout=20)
    async with host_of(
        plugins=[relay("a", "b", barrier), relay("b", "a", barrier), relay("c", "c")]
    ) as host:
        results = await asyncio.gather(*(host.call(f"{one}__hop", {"left": 3}) for one in "abc"))
        assert [result.text for result in results] == ["abab", "baba", "cccc"]
        assert "only 8 deep" in (await host.call("c__hop", {"left": 50})).text


async def test_a_nested_call_is_permitted_as_its_user_and_people_cost_no_deadline():
    @tool(timeout=0.3)
    async def outer(ctx: ToolContext) -> list:
        form = {"properties": {"n": {"type": "integer"}, "m": {"type": "integer", "default": 2}}}
        return [(await ctx.call("echo", {"text": "hi"})).text, await ctx.ask("How many?", form)]

    async def slowly(answer):
        await asyncio.sleep(0.35)
        return answer

    async with host_of(outer, echo, config={"permissions": {"ask": ["echo"]}}) as host:
        ada = await host.for_user(
            "ada", approver=lambda r: slowly(r.user == "ada"), elicit=lambda q: slowly({"n": 1})
        )
        assert (await ada.call("outer")).structured == ["hi", {"n": 1, "m": 2}]
        text, answer = (await host.call("outer")).structured
        assert ("nobody to ask" in text, answer) == (True, None)


async def test_a_thread_that_waits_for_a_person_is_woken_when_its_call_is_given_up():
    asked, ended = asyncio.Event(), []

    def confirm(ctx: ToolContext) -> None:
        try:
            ctx.ask("Sure?")
        finally:
            ended.append(ctx.cancelled)

    async def never(question):
        asked.set()
        await asyncio.Event().wait()

    async with host_of(confirm, elicit=never) as host:
        call = asyncio.create_task(host.call("confirm"))
        await asked.wait()
        call.cancel()
        await until(lambda: ended == [True])


async def test_anothers_nested_call_waits_for_a_blocking_plugins_open_call():
    order, answered = [], asyncio.Event()

    def edit(ctx: ToolContext) -> None:
        order.append("begin")
        ctx.ask("Sure?")
        order.append("commit")

    async def report(ctx: ToolContext) -> None:
        asyncio.get_running_loop().call_later(0.05, answered.set)
        await ctx.call("db__peek")

    async def elicit(question):
        await answered.wait()

    peek = tool(name="peek")(lambda: order.append("peek"))
    database = plugin("db", lambda api: api.register_tools([edit, peek]))
    async with host_of(report, plugins=[database], elicit=elicit) as host:
        editing = asyncio.create_task(host.call("db__edit"))
        await until(lambda: order)
        await asyncio.gather(host.call("report"), editing)
    assert order == ["begin", "commit", "peek"]


async def test_a_call_can_use_its_own_plugin_while_that_is_being_reloaded():
    started = asyncio.Event()

    async def outer(ctx: ToolContext) -> str:
        started.set()
        await until(lambda: host.tool("p__echo") is None)
        return (await ctx.call("p__echo", {"text": "hi"})).text

    async with host_of(
        plugins=[plugin("p", lambda api: api.register_tools([outer, echo]))]
    ) as host:
        call = asyncio.create_task(host.call("p__outer"))
        await started.wait()
        await host.reload("p")
        assert (await call).text == "hi"


def test_a_blocking_plugin_can_call_itself_through_a_sync_host():
    outer, inner = (
        tool(name="outer")(lambda: host.call("p__inner").text),
        tool(name="inner")(lambda: "hi"),
    )
    with SyncHost(
        plugins=[plugin("p", lambda api: api.register_tools([outer, inner]))], discover=False
    ) as host:
        assert host.call("p__outer").text == "hi"


async def test_a_short_name_calls_a_tool_of_the_same_instance():
    class Ledger:
        name = "ledger"

        def activate(self, api):
            self.instance = api.name
            api.register_tools([self.owner, self.relay])
            api.register_commands([self.report])

        def owner(self) -> str:
            return self.instance

        def relay(self, ctx: ToolContext) -> str:
            return ctx.call("owner").text

        def report(self, arguments: str) -> str:
            """Report on a month."""
            return arguments

    async with host_of(plugins=[Ledger], config={"plugins": {"work": {"use": "ledger"}}}) as host:
        for name in ("ledger", "work"):
            assert (await host.call(f"{name}__relay")).text == name
        assert [one.level for one in host.diagnostics()] == ["info"]


@pytest.mark.parametrize(
    ("schema", "answer", "ending"),
    [
        (int, {}, 'takes a JSON Schema, such as {"properties": {...}}'),
        (None, "later", "as a mapping, True, False or None"),
        ({"properties": {"n": {"type": "integer"}}}, {"n": "x"}, 'not of type "integer".'),
    ],
)
async def test_a_wrong_form_or_answer_says_what_is_wrong(schema, answer, ending):
    async def order(ctx: ToolContext) -> object:
        return await ctx.ask("How many?", schema)

    async with host_of(order, elicit=lambda question: answer) as host:
        assert (await host.call("order")).text.endswith(ending)
