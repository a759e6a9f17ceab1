"""The three real frameworks behind one interface, each with a model that follows a script.

A script is a list of steps, and a step a list of `(name, arguments)`. After the last step the model
answers "Done.". The prompt picks the script, so that one agent can serve several runs at once.
"""

import base64
import json
import pickle
from typing import Any
from uuid import uuid4

import agents
import langsmith
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.testing.model import ModelStep
from attrs import Factory, define, frozen
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from hostkit.bridges.langchain import HostkitMiddleware
from hostkit.bridges.openai_agents import HostkitAgent, run_config
from hostkit.bridges.pydantic_ai import HostkitCapability

# Nothing may leave the machine, whatever keys and switches the developer's environment has.
agents.set_tracing_disabled(True)
agents.set_trace_processors([])
langsmith.configure(enabled=False)


@frozen
class Result:
    text: str
    failed: bool = False
    images: tuple[tuple[str, str], ...] = ()


@define
class Run:
    """A script, and what the model was sent while it followed it."""

    script: list
    id: str = Factory(lambda: uuid4().hex)
    menus: list[dict[str, Any]] = Factory(list)
    prompts: list[str] = Factory(list)
    by_id: dict[str, Result] = Factory(dict)
    answer: str = ""
    # If it has paused: the names of the tools that wait, and what the framework would save.
    waiting: list[str] = Factory(list)
    saved: Any = None

    @property
    def results(self):
        return [self.by_id[id] for id in sorted(self.by_id) if id.startswith(self.id)]

    @property
    def texts(self):
        return [result.text for result in self.results]

    def step(self, menu, prompt, results):
        """Record a request, and return the calls that answer it as `(id, name, arguments)`."""
        number = len(self.menus)
        self.menus.append(menu)
        self.prompts.append(prompt or "")
        self.by_id |= results
        calls = self.script[number] if number < len(self.script) else []
        return [(f"{self.id}-{number:02}-{n:02}", *call) for n, call in enumerate(calls)]


class Framework:
    """`options` go to the bridge. `own` are functions for the framework's own tools."""

    def __init__(self, host, *, own=(), extra=None, **options):
        self.runs = {}
        self.histories = {}
        self.agent = self.make(host, own, extra or {}, options)

    async def run(self, *script, context=None, chat=None, stream=False):
        run = self.new(script)
        run.answer = await (self.stream if stream else self.start)(run.id, context, chat)
        return run

    def run_sync(self, *script, context=None):
        run = self.new(script)
        run.answer = self.start_sync(run.id, context)
        return run

    async def pause(self, *script, context=None):
        """Start a run that may pause."""
        run = self.new(script)
        await self.advance(run, None, context)
        return run

    async def resume(self, paused, answer, context=None):
        """Go on from a copy of a paused run. The `answer` is True, or the reason for a no."""
        run = self.new(paused.script, pickle.loads(pickle.dumps(paused)))
        run.waiting = []
        await self.advance(run, answer, context)
        return run

    def new(self, script, run=None):
        run = run or Run(list(script))
        self.runs[run.id] = run
        return run


class PydanticAI(Framework):
    def make(self, host, own, extra, options):
        return pydantic_ai.Agent(
            FunctionModel(self.respond, stream_function=self.respond_in_parts),
            instructions="Be brief.",
            tools=own,
            capabilities=[HostkitCapability(host, **options), *extra.get("capabilities", ())],
        )

    async def respond(self, messages, info):
        parts = [part for message in messages for part in message.parts]
        run = self.runs[
            [p.content for p in parts if str(getattr(p, "content", "")) in self.runs][-1]
        ]
        results = {
            part.tool_call_id: self.result(part)
            for part in parts
            if part.part_kind in ("tool-return", "retry-prompt")
        }
        menu = {tool.name: tool.parameters_json_schema for tool in info.function_tools}
        calls = run.step(menu, info.instructions, results)
        parts = [pydantic_ai.ToolCallPart(name, arguments, id) for id, name, arguments in calls]
        return pydantic_ai.ModelResponse(parts or [pydantic_ai.TextPart("Done.")])

    async def respond_in_parts(self, messages, info):
        calls = (await self.respond(messages, info)).tool_calls
        yield {
            n: DeltaToolCall(
                call.tool_name, call.args_as_json_str(), tool_call_id=call.tool_call_id
            )
            for n, call in enumerate(calls)
        } or "Done."

    def result(self, part):
        text, *images = part.content if isinstance(part.content, list) else [part.content]
        images = tuple((i.media_type, base64.b64encode(i.data).decode()) for i in images)
        return Result(text, getattr(part, "outcome", "retry") != "success", images)

    async def start(self, prompt, context, chat):
        done = await self.agent.run(prompt, deps=context, message_history=self.histories.get(chat))
        if chat:
            self.histories[chat] = done.all_messages()
        return done.output

    async def stream(self, prompt, context, chat):
        async with self.agent.run_stream(prompt, deps=context) as done:
            return await done.get_output()

    async def advance(self, run, answer, context):
        adapter = pydantic_ai.ModelMessagesTypeAdapter
        given = {"user_prompt": run.id}
        if run.saved:
            history, ids = run.saved
            answer = answer is True or pydantic_ai.ToolDenied(answer)
            results = pydantic_ai.DeferredToolResults(approvals=dict.fromkeys(ids, answer))
            history = adapter.validate_json(history)
            given = {"message_history": history, "deferred_tool_results": results}
        kinds = [str, pydantic_ai.DeferredToolRequests]
        done = await self.agent.run(**given, deps=context, output_type=kinds)
        if isinstance(done.output, str):
            run.answer = done.output
        else:
            calls = done.output.approvals
            run.waiting = [call.tool_name for call in calls]
            run.saved = (done.all_messages_json(), [call.tool_call_id for call in calls])

    def start_sync(self, prompt, context):
        return self.agent.run_sync(prompt, deps=context).output


class OpenAIAgents(Framework):
    def make(self, host, own, extra, options):
        self.model = ScriptedModel()
        return HostkitAgent(
            name="helper",
            instructions="Be brief.",
            model=self.model,
            tools=[agents.function_tool(function) for function in own],
            host=host,
            **options,
            **extra,
        )

    def new(self, script, run=None):
        self.model.extend(ModelStep.respond(self.respond) for _ in range(len(script) + 1))
        return super().new(script, run)

    def respond(self, call):
        results = {i["call_id"]: self.result(i["output"]) for i in call.input if "output" in i}
        menu = {tool.name: tool.params_json_schema for tool in call.tools}
        calls = self.runs[call.input[0]["content"]].step(menu, call.system_instructions, results)
        items = [function_call(name, arguments, call_id=id) for id, name, arguments in calls]
        return items or [assistant_message("Done.")]

    def result(self, output):
        text, *images = [{"text": output}] if isinstance(output, str) else output
        urls = (image["image_url"].removeprefix("data:") for image in images)
        images = tuple(tuple(url.split(";base64,")) for url in urls)
        failed = text["text"].startswith("Error: ")
        return Result(text["text"].removeprefix("Error: "), failed, images)

    async def start(self, prompt, context, chat):
        done = await agents.Runner.run(self.agent, prompt, context=context, run_config=run_config())
        return done.final_output

    async def stream(self, prompt, context, chat):
        done = agents.Runner.run_streamed(self.agent, prompt, context=context)
        self.events = [event async for event in done.stream_events()]
        return done.final_output

    async def advance(self, run, answer, context):
        given = run.id
        if run.saved:
            override = agents.RunContextWrapper(context)
            given = await agents.RunState.from_string(
                self.agent, run.saved, context_override=override
            )
            for item in given.get_interruptions():
                if answer is True:
                    given.approve(item)
                else:
                    given.reject(item, rejection_message=answer)
        done = await agents.Runner.run(self.agent, given, context=context)
        run.answer, run.waiting = done.final_output or "", [one.name for one in done.interruptions]
        if run.waiting:
            run.saved = done.to_state().to_string(context_serializer=lambda _: {})

    def start_sync(self, prompt, context):
        return agents.Runner.run_sync(self.agent, prompt, context=context).final_output


class ScriptedChat(BaseChatModel):
    runs: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        run = self.runs[[m.text for m in messages if m.type == "human"][-1]]
        results = {m.tool_call_id: self.result(m) for m in messages if m.type == "tool"}
        menu = {tool["name"]: tool["parameters"] for tool in tools}
        prompt = messages[0].text if messages[0].type == "system" else ""
        calls = [
            {"id": id, "name": name, "args": json.loads(json.dumps(arguments))}
            for id, name, arguments in run.step(menu, prompt, results)
        ]
        message = AIMessage("" if calls else "Done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def result(self, message):
        blocks = [block for block in message.content_blocks if block["type"] == "image"]
        images = tuple((block["mime_type"], block["base64"]) for block in blocks)
        return Result(message.text.removeprefix("Error: "), message.status == "error", images)


class LangChain(Framework):
    def make(self, host, own, extra, options):
        middleware = [HostkitMiddleware(host, **options), *extra.get("middleware", ())]
        settings = {"system_prompt": "Be brief.", "tools": own, **extra, "middleware": middleware}
        model = ScriptedChat(runs=self.runs)
        self.with_threads = create_agent(model, checkpointer=InMemorySaver(), **settings)
        return create_agent(model, **settings)

    async def start(self, prompt, context, chat):
        agent = self.with_threads if chat else self.agent
        config = {"configurable": {"thread_id": chat}} if chat else None
        self.state = await agent.ainvoke(asked(prompt), config, context=context)
        return self.state["messages"][-1].text

    async def stream(self, prompt, context, chat):
        events = self.agent.astream_events(asked(prompt), context=context)
        self.events = [event async for event in events]
        return self.events[-1]["data"]["output"]["messages"][-1].text

    async def advance(self, run, answer, context):
        saver = self.with_threads.checkpointer
        saver.delete_thread(run.id)
        given = asked(run.id)
        if run.saved:
            checkpoints, writes, blobs, ids = run.saved
            saver.storage[run.id][""] = checkpoints
            saver.writes.update(writes)
            saver.blobs.update(blobs)
            given = Command(resume=dict.fromkeys(ids, answer))
        config = {"configurable": {"thread_id": run.id}}
        state = await self.with_threads.ainvoke(given, config, context=context)
        if interrupts := state.get("__interrupt__"):
            run.waiting = [one.value["tool"] for one in interrupts]
            ids = [one.id for one in interrupts]
            run.saved = (saver.storage[run.id][""], dict(saver.writes), dict(saver.blobs), ids)
            run.saved = pickle.loads(pickle.dumps(run.saved))
        else:
            run.answer = state["messages"][-1].text

    def start_sync(self, prompt, context):
        return self.agent.invoke(asked(prompt), context=context)["messages"][-1].text


def asked(prompt):
    return {"messages": [HumanMessage(prompt)]}


FRAMEWORKS = [PydanticAI, OpenAIAgents, LangChain]
