"""What holds in all three frameworks."""

import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from hostkit import (
    Approval,
    ExtensionError,
    Host,
    ImageBlock,
    SyncHost,
    TextBlock,
    ToolContext,
    ToolError,
    tool,
)
from hostkit.bridges import chats
from tests.bridges.frameworks import FRAMEWORKS, LangChain, OpenAIAgents, PydanticAI, Result
from tests.conversation.conftest import PNG, Plugin, returning, stub

SEARCH = ("search_tools", {"query": "weather"})
FORECAST = ("forecast", {"city": "Oslo"})


@tool(deferred=True, read_only=True)
def forecast(city: str) -> str:
    """Get the weather for a city."""
    return f"Rain in {city}."


def who(context: ToolContext) -> str:
    return context.context


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.mark.parametrize("stream", [False, True])
async def test_a_model_searches_calls_and_answers(framework, open_host, stream):
    run = await framework(await open_host([forecast])).run([SEARCH], [FORECAST], stream=stream)
    assert list(run.menus[0]) == ["search_tools"]
    assert list(run.menus[1]) == [*run.menus[0], "forecast"]
    assert run.menus[1]["forecast"]["required"] == ["city"]
    assert "forecast: Get the weather" in run.texts[0]
    assert (run.results[1], run.answer) == (Result("Rain in Oslo."), "Done.")


async def test_the_proxy_style_keeps_one_menu(framework, open_host):
    chat = (await open_host([forecast])).conversation(style="proxy")
    inner = ("call_tool", {"name": "forecast", "arguments": {"city": "Oslo"}})
    run = await framework(chat).run([SEARCH], [inner, ("call_tool", {})])
    assert run.menus[0] == run.menus[2]
    assert (run.texts[1], run.results[2].failed) == ("Rain in Oslo.", True)


@pytest.mark.parametrize("framework", [PydanticAI, LangChain])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_deferred_tool_runs_without_a_search_and_joins_the_menu(
    framework, open_host, stream
):
    run = await framework(await open_host([forecast])).run([FORECAST], stream=stream)
    assert run.results == [Result("Rain in Oslo.")]
    assert "forecast" in run.menus[1]


async def test_the_menu_follows_loads_and_unloads_during_a_run(framework, open_host):
    async def load():
        await host.load(Plugin("sky", stub("look", deferred=False)))

    async def unload():
        await host.unload("sky")

    host = await open_host([load, unload])
    look = ("sky__look", {})
    steps = [[("load", {})], [look, ("unload", {}), look], [look], [("load", {})], [look]]
    run = await framework(host).run(*steps)
    assert ["sky__look" in menu for menu in run.menus] == [False, True, False, False, True, True]
    assert [r.failed for r in run.results] == [False, False, False, True, True, False, False]
    assert "is not active" in run.texts[3]


async def test_every_failure_goes_back_to_the_model_however_often(framework, open_host):
    def fail():
        raise ToolError("No.")

    def crash():
        raise KeyError("x")

    config = {"permissions": {"deny": ["wipe"], "ask": ["push"]}}
    host = await open_host([fail, crash, stub("wipe"), stub("push", deferred=False)], config)
    step = [("fail", {}), ("crash", {}), ("fail", {"town": 1}), ("push", {}), ("wipe", {})]
    run = await framework(host).run(*[step] * 4)
    assert [result.failed for result in run.results] == [True] * 20
    signs = ["No.", "KeyError", "Invalid arguments", "needs approval"]
    assert all(sign in text for sign, text in zip(signs, run.texts[15:19], strict=True))


@pytest.mark.parametrize("framework", [PydanticAI, OpenAIAgents])  # LangChain parses it itself.
async def test_malformed_json_goes_back_to_the_model(framework, open_host):
    host = await open_host([stub("job", deferred=False)], approver=lambda _: Approval.LATER)
    run = await framework(host).run(*[[("job", '{"a": '), ("job", "[1]"), ("job", "")]] * 3)
    assert [result.failed for result in run.results] == [True, True, False] * 3
    assert "they are not JSON" in run.texts[0]


async def test_a_name_that_nobody_has_goes_back_to_the_model(framework, open_host):
    run = await framework(await open_host([forecast])).run([("forcast", {})])
    assert (run.results[0].failed, run.answer) == (True, "Done.")


async def test_skills_reach_the_system_prompt_after_the_agents_own_text(
    framework, open_host, tmp_path
):
    (tmp_path / "haiku").mkdir()
    text = "---\nname: haiku\ndescription: Write a haiku.\n---\nCount syllables."
    (tmp_path / "haiku/SKILL.md").write_text(text)
    host = await open_host(config={"skills": [str(tmp_path)]})
    run = await framework(host).run([("load_skill", {"name": "haiku"})])
    assert run.prompts == [f"Be brief.\n\n{host.conversation().instructions()}"] * 2
    assert "Count syllables." in run.texts[0]
    assert (await framework(await open_host()).run()).prompts == ["Be brief."]


async def test_an_image_takes_the_frameworks_shape(framework, open_host):
    blocks = [TextBlock("A dot."), ImageBlock(PNG, "image/png"), ImageBlock("?", "image/png")]
    run = await framework(await open_host([returning(blocks)])).run([("give", {})])
    text = "A dot.\n[image (image/png), not shown]"
    assert run.results == [Result(text, images=(("image/png", PNG),))]


async def test_output_is_masked_and_capped_and_the_rest_can_be_read(
    framework, open_host, monkeypatch
):
    monkeypatch.setenv("API_TOKEN", secret := "canary-0123456789abcdef")
    host = await open_host([returning(f"{secret} {'x' * 30_000} end")])
    rest = ("read_output", {"id": "output-1", "offset": 29_000})
    first, second = (await framework(host).run([("give", {})], [rest])).texts
    assert secret not in first
    assert len(first) <= 25_000
    assert second.endswith("x end")


@pytest.mark.parametrize("approver", [None, bool])
async def test_reads_run_together_and_writes_alone_in_order(framework, open_host, approver):
    events, together = [], asyncio.Barrier(2)

    async def read():
        events.append("read")
        await together.wait()
        events.append("read done")

    async def write(n):
        events.append(n)
        await asyncio.sleep(0.01)
        events.append("write done")

    tools = [stub("read", handler=read, read_only=True), stub("write", handler=write)]
    reads, writes = [("read", {})] * 2, [("write", {"n": n}) for n in (1, 2)]
    search = ("search_tools", {"query": "read write"})
    host = await open_host(tools, approver=approver)
    await framework(host).run([search], [*reads, *writes, *reads])
    both = ["read", "read", "read done", "read done"]
    assert events == [*both, 1, "write done", 2, "write done", *both]


async def test_an_awkward_schema_is_adapted_and_still_enforced(framework, open_host):
    names = ["$top", "self", "config", "run_manager", "callbacks", "runtime", "title"]
    schema = {
        "anyOf": [{"required": ["$top"]}, {"required": ["self"]}],
        "properties": {name: {"type": "integer"} for name in names} | {"tags": {"type": "array"}},
    }
    agent = framework(await open_host([stub("job", deferred=False, input_schema=schema)]))
    shown = (await agent.run()).menus[0]["job"]
    assert (shown["type"], "anyOf" in shown) == ("object", False)
    assert ("$top" in shown["properties"]) == (framework is OpenAIAgents)
    assert shown["properties"].pop("tags") == {"type": "array", "items": {}}
    run = await agent.run([("job", dict.fromkeys(shown["properties"], 1)), ("job", {})])
    assert run.texts[0] == "{" + ",".join(f'"{name}":1' for name in names) + "}"
    assert run.results[1].failed


async def test_the_agents_own_tools_work_beside_the_hosts(framework, open_host):
    def clock() -> str:
        """Tell the time."""
        return "Noon."

    agent = framework(await open_host([returning("Rain.")]), own=[clock])
    assert (await agent.run([("clock", {}), ("give", {})])).texts == ["Noon.", "Rain."]


@pytest.mark.parametrize("framework", [OpenAIAgents, LangChain])  # pydantic-ai refuses a clash.
async def test_the_agents_own_tool_keeps_its_name(framework, open_host):
    def give() -> str:
        """Give."""
        return "own"

    run = await framework(await open_host([returning("ours")]), own=[give]).run([("give", {})])
    assert run.texts == ["own"]


async def test_tools_past_the_limit_are_left_to_search(framework, open_host):
    host = await open_host([stub(f"job_{n}", deferred=False) for n in range(150)])
    run = await framework(host).run([("search_tools", {"query": "job_149"})], [("job_149", {})])
    assert [len(menu) for menu in run.menus] == [100] * 3
    assert ("job_149" in run.menus[0], run.results[1].failed) == (False, False)
    assert len((await framework(host, max_tools=10).run()).menus[0]) == 10


async def test_one_agent_keeps_simultaneous_chats_apart(framework, open_host):
    both, asked = asyncio.Barrier(2), []

    async def meet():
        await both.wait()

    async def approver(request, context):
        asked.append(context)
        return context == "a" and Approval.CONVERSATION

    host = await open_host([forecast, who, meet], {"permissions": {"ask": ["who"]}})
    agent = framework(host, approver=approver)
    first, second = await asyncio.gather(
        agent.run([SEARCH, ("who", {})], [("meet", {})], [("who", {})], context="a"),
        agent.run([("meet", {})], [("who", {})], context="b"),
    )
    assert ("forecast" in first.menus[-1], "forecast" in second.menus[-1]) == (True, False)
    assert (first.texts[1::2], second.results[1].failed, asked) == (["a", "a"], True, ["a", "b"])


async def test_a_function_of_the_context_picks_the_conversation(framework, open_host):
    host = await open_host([forecast])
    agent = framework({"a": host.conversation(), "b": host.conversation()}.__getitem__)
    await agent.run([SEARCH], context="a")
    assert "forecast" in (await agent.run(context="a")).menus[0]
    assert "forecast" not in (await agent.run(context="b")).menus[0]


@pytest.mark.parametrize("framework", [PydanticAI, LangChain])
async def test_a_chat_that_the_framework_continues_keeps_its_conversation_while_it_is_recent(
    framework, open_host, monkeypatch
):
    monkeypatch.setattr(chats, "MAX_CHATS", 2)
    agent = framework(await open_host([forecast]))
    await agent.run([SEARCH], chat="a")
    for other in "bc":
        assert "forecast" not in (await agent.run(chat=other)).menus[0]
        assert "forecast" in (await agent.run(chat="a")).menus[0]
    for other in "de":
        await agent.run(chat=other)
    is_in_checkpoint = framework is LangChain
    assert ("forecast" in (await agent.run(chat="a")).menus[0]) == is_in_checkpoint


def test_a_blocking_run_works_with_a_sync_host(framework):
    running, overlaps = set(), []

    async def write(n: int):
        overlaps.extend(running)
        running.add(n)
        await asyncio.sleep(0.01)
        running.remove(n)

    with SyncHost(tools=[forecast, who, write], approver=bool, discover=False) as host:
        for source in (host, host.conversation()):
            writes = [("write", {"n": n}) for n in range(3)]
            run = framework(source).run_sync(
                [SEARCH], [FORECAST, ("who", {}), *writes], context="a"
            )
            assert (run.texts[1:3], len(run.texts), overlaps) == (["Rain in Oslo.", "a"], 6, [])


@pytest.mark.parametrize("sync", [False, True])
async def test_cancelling_a_run_stops_its_call(framework, sync):
    loop = asyncio.get_running_loop()
    started, stopped = asyncio.Event(), asyncio.Event()

    async def wait():
        loop.call_soon_threadsafe(started.set)
        try:
            await asyncio.Future()
        finally:
            loop.call_soon_threadsafe(stopped.set)

    async with AsyncExitStack() as stack:
        if sync:
            host = stack.enter_context(SyncHost(tools=[wait], approver=bool, discover=False))
        else:
            host = await stack.enter_async_context(
                Host(tools=[wait], approver=bool, discover=False)
            )
        run = asyncio.create_task(framework(host).run([("wait", {})]))
        await started.wait()
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        await stopped.wait()


async def test_a_run_on_another_loop_calls_tools_on_the_hosts(framework, open_host):
    async def where():
        return asyncio.get_running_loop() is loop

    loop, agent = asyncio.get_running_loop(), framework(await open_host([where]))
    assert (await asyncio.to_thread(asyncio.run, agent.run([("where", {})]))).texts == ["true"]


async def test_a_host_that_is_not_open_is_a_clear_error(framework):
    host = Host(discover=False)
    agent = framework(host)
    with pytest.raises(ExtensionError, match="not open"):
        await agent.run()
    async with host:
        assert (await agent.run()).answer == "Done."
    with pytest.raises(ExtensionError, match="not open"):
        await agent.run()


async def test_a_callers_mistakes_are_named(framework, open_host):
    host = await open_host()
    for wrong in (host.tools(), Host):
        with pytest.raises(TypeError, match="takes a host, a conversation, or a function"):
            framework(wrong)
    with pytest.raises(ValueError, match="at least 10"):
        framework(host, max_tools=3)
    with pytest.raises(TypeError, match="function returned NoneType"):
        await framework({}.get).run()


@pytest.mark.parametrize(
    ("bridge", "module", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("openai_agents", "agents", "openai-agents"),
        ("langchain", "langchain", "langchain"),
    ],
)
def test_a_missing_framework_names_its_extra(bridge, module, extra):
    code = f"import sys; sys.modules[{module!r}] = None; import hostkit.bridges.{bridge}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.strip().endswith(f"Install agent-hostkit[{extra}].")
