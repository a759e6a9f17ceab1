"""The bridges together with what is each framework's own."""

import asyncio

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.types import Command
from pydantic_ai.capabilities import PrepareTools

from hostkit import ExtensionError, SyncHost, tool
from hostkit.bridges import order
from hostkit.bridges.langchain import HostkitMiddleware
from hostkit.bridges.openai_agents import run_config
from tests.bridges.frameworks import LangChain, OpenAIAgents, PydanticAI, ScriptedChat, asked
from tests.bridges.test_frameworks import FORECAST, SEARCH, forecast
from tests.conversation.conftest import returning, stub


async def test_pydantic_ais_filters_hold_for_a_tool_that_is_called_unlisted(open_host):
    async def without_forecast(ctx, definitions):
        return [one for one in definitions if one.name != "forecast"]

    extra = {"capabilities": [PrepareTools(without_forecast)]}
    run = await PydanticAI(await open_host([forecast]), extra=extra).run([FORECAST])
    assert "Unknown tool name" in run.texts[0]


async def test_a_search_may_be_spelled_as_pydantic_ai_spells_its_own(open_host):
    search = ("search_tools", {"queries": ["weather"]})
    assert "forecast" in (await PydanticAI(await open_host([forecast])).run([search])).menus[1]


async def test_pydantic_ai_users_do_not_share_a_conversation_id(open_host):
    framework = PydanticAI(await open_host([forecast]))
    runs = [framework.new([[SEARCH]]), framework.new([]), framework.new([])]
    for run, user in zip(runs, "aba", strict=True):
        await framework.agent.run(run.id, conversation_id="1", user_id=user)
    assert ["forecast" in run.menus[-1] for run in runs] == [True, False, True]


async def test_an_openai_agent_is_told_to_search_for_a_tool_that_it_called_unlisted(open_host):
    run = await OpenAIAgents(await open_host([forecast])).run([FORECAST], [SEARCH], [FORECAST])
    assert "search for its name" in run.texts[0]
    assert run.texts[2] == "Rain in Oslo."


def test_the_openai_run_config_takes_settings_and_leaves_other_errors_alone():
    config = run_config(workflow_name="chat")
    rejected = agents.ToolErrorFormatterArgs("approval_rejected", "function", "a", "1", "No.", None)
    assert (config.workflow_name, config.tool_error_formatter(rejected)) == ("chat", None)


async def test_an_openai_agent_can_be_cloned_handed_off_to_and_used_as_a_tool(open_host):
    framework = OpenAIAgents(await open_host([forecast]))
    twin = framework.agent.clone(name="twin")
    for name in ("transfer_to_twin", "ask"):
        run = framework.new([[SEARCH], [FORECAST]])
        steps = [[function_call(name, {"input": run.id}, call_id="0")], [assistant_message("Ok.")]]
        tools = [twin.as_tool("ask", "Ask.")]
        front = agents.Agent(name="front", model=ScriptedModel(steps), handoffs=[twin], tools=tools)
        await agents.Runner.run(front, run.id)
        assert run.texts[1] == "Rain in Oslo."


async def test_an_openai_agent_is_shown_no_look_ahead_pattern_but_is_held_to_it(open_host):
    schema = {"properties": {"name": {"type": "string", "pattern": "^(?!root$)"}}}
    host = await open_host([stub("job", deferred=False, input_schema=schema)])
    run = await OpenAIAgents(host).run([("job", {"name": "root"}), ("job", {"name": "ada"})])
    assert "pattern" not in run.menus[0]["job"]["properties"]["name"]
    assert [result.failed for result in run.results] == [True, False]


async def test_openai_agents_keep_one_conversation_over_a_handoff(open_host):
    framework = OpenAIAgents(await open_host([forecast]))
    framework.agent.handoffs = [framework.agent.clone(name="twin")]
    run = await framework.run([SEARCH], [("transfer_to_twin", {})], [FORECAST])
    assert run.texts[2] == "Rain in Oslo."


async def test_a_langchain_thread_streams_each_tool_message_once(open_host):
    framework = LangChain(await open_host([forecast]))
    run, config = framework.new([[SEARCH], [FORECAST]]), {"configurable": {"thread_id": "1"}}
    modes = ["updates", "messages"]
    stream = framework.with_threads.astream(asked(run.id), config, stream_mode=modes)
    parts = [part async for part in stream]
    updates = [update for mode, part in parts if mode == "updates" for update in part.values()]
    streamed = [part[0].type for mode, part in parts if mode == "messages"]
    kinds = ["ai", "tool", "ai", "tool", "ai"]
    assert ([update["messages"][-1].type for update in updates], streamed) == (kinds, kinds)


async def test_langchain_streams_the_call_and_gets_its_data_as_the_artifact(open_host):
    framework = LangChain(await open_host([returning({"rows": 2})]))
    await framework.run([("give", {})], stream=True)
    (ended,) = (event for event in framework.events if event["event"] == "on_tool_end")
    assert (ended["name"], ended["data"]["output"].artifact) == ("give", {"rows": 2})


async def test_langchain_resumes_after_an_interrupt_in_the_same_conversation(open_host):
    extra = {"middleware": [HumanInTheLoopMiddleware({"forecast": True})]}
    framework = LangChain(await open_host([forecast]), extra=extra)
    run, config = framework.new([[SEARCH], [FORECAST]]), {"configurable": {"thread_id": "1"}}
    assert "__interrupt__" in await framework.with_threads.ainvoke(asked(run.id), config)
    approve = Command(resume={"decisions": [{"type": "approve"}]})
    assert list(await framework.with_threads.ainvoke(approve, config)) == ["messages"]
    assert (run.texts[1], run.menus[2]) == ("Rain in Oslo.", run.menus[1])


@pytest.mark.parametrize("own", [None, SystemMessage([{"type": "text", "text": "Hi. "}])])
async def test_langchain_adds_skills_to_any_system_prompt(open_host, tmp_path, own):
    (tmp_path / "haiku").mkdir()
    (tmp_path / "haiku/SKILL.md").write_text("---\nname: haiku\ndescription: Write.\n---\nGo.")
    host = await open_host(config={"skills": [str(tmp_path)]})
    run = await LangChain(host, extra={"system_prompt": own}).run()
    assert run.prompts == [(own.text if own else "") + host.conversation().instructions()]


async def test_a_langchain_caller_cannot_name_another_chat_in_its_input(open_host):
    framework = LangChain(await open_host([forecast]))
    runs = [framework.new([[SEARCH]]), framework.new([])]
    for run in runs:
        await framework.agent.ainvoke(asked(run.id) | {"hostkit_chat": "shared"})
    assert ["forecast" in run.menus[-1] for run in runs] == [True, False]


def test_langchains_invoke_keeps_the_order_of_writes_and_runs_reads_together(monkeypatch):
    monkeypatch.setattr(order, "ARRIVAL_SECONDS", 60)
    seen, together = [], asyncio.Barrier(2)

    async def write(n: int):
        seen.append(n)

    @tool(read_only=True)
    async def read():
        await together.wait()

    step = [*[("write", {"n": n}) for n in range(8)], ("read", {}), ("read", {})]
    with SyncHost(tools=[write, read], discover=False) as host:
        assert not any(result.failed for result in LangChain(host).run_sync(step, step).results)
    assert seen == [*range(8)] * 2


def test_langchains_invoke_does_not_wait_for_ever_for_a_call_that_was_answered(monkeypatch):
    monkeypatch.setattr(order, "ARRIVAL_SECONDS", 0.01)

    @wrap_tool_call
    def answer_the_first(request, handler):
        id = request.tool_call["id"]
        return ToolMessage("cached", tool_call_id=id) if id.endswith("00") else handler(request)

    with SyncHost(tools=[returning("ran")], discover=False) as host:
        framework = LangChain(host)
        middleware = [answer_the_first, HostkitMiddleware(host)]
        framework.agent = create_agent(ScriptedChat(runs=framework.runs), middleware=middleware)
        assert framework.run_sync([("give", {})] * 2).texts == ["cached", "ran"]


async def test_langchains_invoke_refuses_an_async_host(open_host):
    with pytest.raises(ExtensionError, match="ainvoke, or open a SyncHost"):
        LangChain(await open_host()).run_sync()


def test_langchains_invoke_refuses_to_block_its_own_host():
    async def nest():
        LangChain(host).run_sync()

    with SyncHost(tools=[nest], discover=False) as host:
        assert "cannot start from async code" in host.call("nest").text
