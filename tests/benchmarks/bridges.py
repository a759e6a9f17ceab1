"""Each bridge against the framework's own tools, by whole runs with a model that costs nothing.

The bridge does more: it also checks 100 rules, keeps a deadline, masks secrets and caps output.
"""

import agents
import pydantic_ai
from agents.testing import assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai.models.function import FunctionModel

import tests.bridges.frameworks  # noqa: F401 (it switches tracing off)
from hostkit import Host
from hostkit.bridges.langchain import HostkitMiddleware
from hostkit.bridges.openai_agents import HostkitAgent
from hostkit.bridges.pydantic_ai import HostkitCapability
from tests.benchmarks.harness import compare
from tests.benchmarks.workload import ARGUMENTS, functions, rules


def with_pydantic_ai(host, tools, calls):
    async def respond(messages, info):
        assert len(info.function_tools) >= len(tools)
        if calls and len(messages) == 1:
            parts = [pydantic_ai.ToolCallPart("tool_0", *call) for call in calls]
            return pydantic_ai.ModelResponse(parts)
        answer = messages[-1].parts[0].content
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart(answer[:100])])

    options = {"capabilities": [HostkitCapability(host)]} if host else {"tools": tools}
    agent = pydantic_ai.Agent(FunctionModel(respond), **options)

    async def run():
        return (await agent.run("Oslo")).output

    return run


def with_openai_agents(host, tools, calls):
    class Model(agents.Model):
        stream_response = None

        async def get_response(self, *, input, **request):
            assert len(request["tools"]) >= len(tools)
            if calls and len(input) == 1:
                output = [function_call("tool_0", given, call_id=id) for given, id in calls]
            else:
                output = [assistant_message(input[-1].get("output", "Oslo")[:100])]
            return agents.ModelResponse(output, agents.Usage(), None)

    if host:
        agent = HostkitAgent(name="a", model=Model(), host=host)
    else:
        agent = agents.Agent(name="a", model=Model(), tools=[*map(agents.function_tool, tools)])

    async def run():
        return (await agents.Runner.run(agent, "Oslo")).final_output

    return run


def with_langchain(host, tools, calls):
    class Model(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, given, **_):
            # Every provider's integration converts each tool for each request.
            assert len([*map(convert_to_openai_tool, given)]) >= len(tools)
            return self

        def _generate(self, messages, **_):
            message = AIMessage(messages[-1].text[:100])
            if calls and len(messages) == 1:
                made = [{"name": "tool_0", "args": given, "id": id} for given, id in calls]
                message = AIMessage("", tool_calls=made)
            return ChatResult(generations=[ChatGeneration(message=message)])

        async def _agenerate(self, messages, **_):
            return self._generate(messages)

    options = {"middleware": [HostkitMiddleware(host)]} if host else {"tools": tools}
    agent = create_agent(Model(), **options)

    async def run():
        return (await agent.ainvoke({"messages": "Oslo"}))["messages"][-1].text

    return run


FRAMEWORKS = {
    "pydantic-ai": with_pydantic_ai,
    "openai-agents": with_openai_agents,
    "LangChain": with_langchain,
}
TARGETS = {"LangChain": {"own tools": 1.2}}
PROSE = ARGUMENTS | {"city": "Oslo. A line of ordinary text, in a file.\n" * 25_000}
# The number of tools, and the calls that the model makes in its first step.
WORK = {
    "one step that lists 5 tools": (5, []),
    "one step that lists 100 tools": (100, []),
    "one call": (5, [ARGUMENTS]),
    "20 calls in one step": (5, [ARGUMENTS] * 20),
    "one call with 1 MB in and out": (5, [PROSE]),
}


async def run(report):
    for title, (count, arguments) in WORK.items():
        tools, calls = functions(count), [(one, f"c{n}") for n, one in enumerate(arguments)]
        async with Host({"permissions": rules(100)}, tools=tools, discover=False) as host:
            for name, make in FRAMEWORKS.items():
                runs = {"bridge": make(host, tools, calls), "own tools": make(None, tools, calls)}
                for one in runs.values():
                    assert (await one()).startswith("Oslo")
                samples = await compare(runs, rounds=7, repeat=8, clock="cpu")
                report.table(f"{name}: {title}", samples, TARGETS.get(name, {}))
