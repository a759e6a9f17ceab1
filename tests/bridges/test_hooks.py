"""One plugin with every hook and a command, in a plain loop and in each framework."""

import json

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.testing.model import ModelStep
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

import tests.bridges.frameworks  # noqa: F401 (it switches tracing off)
from hostkit import ToolError, hookimpl
from hostkit.bridges.langchain import HostkitMiddleware
from hostkit.bridges.openai_agents import HostkitAgent
from hostkit.bridges.pydantic_ai import HostkitCapability, follow_up
from tests.conversation.conftest import use


class Tracer:
    name = "tracer"

    def __init__(self):
        self.trace = []

    def activate(self, api):
        api.register_tools([self.look])
        api.register_commands([self.check])

    def look(self) -> str:
        """Look."""
        self.trace.append("look")
        return "Seen."

    def check(self, arguments: str) -> str:
        """Ask for a check."""
        self.trace.append(("command", arguments))
        return f"Look at {arguments}."

    @hookimpl
    def conversation_started(self, conversation):
        self.trace.append("started")

    @hookimpl
    def before_prompt(self, prompt, conversation):
        if "password" in prompt:
            raise ToolError("No passwords.")
        count = conversation.data["prompts"] = conversation.data.get("prompts", 0) + 1
        self.trace.append(("prompt", prompt))
        return f"Prompt {count}."

    @hookimpl
    def before_call(self, call):
        self.trace.append("before")

    @hookimpl
    def classify_call(self, call):
        self.trace.append("classify")

    @hookimpl
    async def around_call(self, call, proceed):
        self.trace.append("around")

    @hookimpl
    def after_call(self, call, result):
        self.trace.append("after")

    @hookimpl
    def after_reply(self, reply):
        self.trace.append(("reply", reply))
        return {"Done.": "Are you sure?", "No.": "Refuse again."}.get(reply)

    @hookimpl
    def conversation_ended(self, conversation):
        self.trace.append("ended")


class Loop:
    """A chat with a model that answers by the last text. `seen` has the texts of each request."""

    def __init__(self, stream=False):
        self.stream = stream
        self.seen = []
        self.history = []
        self.saver = InMemorySaver()
        self.session = agents.SQLiteSession("1")

    def answer(self, texts):
        """The model's text, or None for a call."""
        self.seen.append(list(texts))
        if texts[-1].startswith("Look"):
            return None
        return "No." if "Refuse" in texts[-1] else "Done." if texts[-1] == "Seen." else "Yes."


class Plain(Loop):
    async def say(self, chat, typed):
        text = await chat.before_prompt(typed)
        while text is not None:
            self.history.append(text)
            while (reply := self.answer(self.history)) is None:
                await chat.run("anthropic", [use("tracer__look")])
                self.history.append("Seen.")
            self.history.append(reply)
            text = await chat.after_reply(reply)


class PydanticLoop(Loop):
    def respond(self, messages, info):
        parts = [part for message in messages for part in message.parts]
        contents = [part.content for part in parts if part.part_kind != "tool-call"]
        reply = self.answer([one if isinstance(one, str) else joined(one) for one in contents])
        part = pydantic_ai.TextPart(reply) if reply else pydantic_ai.ToolCallPart("tracer__look")
        return pydantic_ai.ModelResponse([part])

    async def in_parts(self, messages, info):
        yield self.respond(messages, info).text or {0: DeltaToolCall("tracer__look", "{}")}

    def agent(self, source):
        model = FunctionModel(self.respond, stream_function=self.in_parts)
        return pydantic_ai.Agent(model, capabilities=[HostkitCapability(source)])

    async def say(self, source, typed):
        agent = self.agent(source)
        if not self.stream:
            self.history = (await agent.run(typed, message_history=self.history)).all_messages()
            return
        while typed:
            async with agent.run_stream(typed, message_history=self.history) as result:
                await result.get_output()
            self.history, typed = result.all_messages(), follow_up(result)


class PydanticEvents(PydanticLoop):
    """As a UI adapter does it: the prompt ends the history, and events are streamed."""

    async def say(self, source, typed):
        history = [*self.history, pydantic_ai.ModelRequest([pydantic_ai.UserPromptPart(typed)])]
        async with self.agent(source).run_stream_events(message_history=history) as events:
            self.history = [event async for event in events][-1].result.all_messages()


class OpenAILoop(Loop):
    def respond(self, call):
        contents = [item.get("output") or item.get("content") for item in call.input]
        reply = self.answer([c if isinstance(c, str) else joined(c) for c in contents if c])
        id = str(len(self.seen))
        return [
            assistant_message(reply) if reply else function_call("tracer__look", {}, call_id=id)
        ]

    async def say(self, source, typed):
        if not isinstance(typed, str):
            typed = [{"role": "user", "content": [{"type": "input_text", "text": typed[0]}]}]
        model = ScriptedModel([ModelStep.respond(self.respond) for _ in range(5)])
        agent = HostkitAgent(name="helper", model=model, host=source)
        if not self.stream:
            await agent.run(typed, session=self.session)
            return
        async for _ in (await agent.run_streamed(typed, session=self.session)).stream_events():
            pass


class LangChainLoop(Loop):
    async def say(self, source, typed):
        answer = self.answer

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **_):
                return self

            def _generate(self, messages, *_, **__):
                contents = [one.content for one in messages if one.content]
                reply = answer([c if isinstance(c, str) else joined(c) for c in contents])
                calls = [] if reply else [{"name": "tracer__look", "args": {}, "id": "1"}]
                message = AIMessage(reply or "", tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=message)])

        agent = create_agent(
            Model(), middleware=[HostkitMiddleware(source)], checkpointer=self.saver
        )
        given, config = {"messages": [HumanMessage(typed)]}, {"configurable": {"thread_id": "1"}}
        if not self.stream:
            await agent.ainvoke(given, config)
            return
        async for _ in agent.astream(given, config, stream_mode=["messages", "updates"]):
            pass


def joined(parts):
    return "|".join(part if isinstance(part, str) else part["text"] for part in parts)


LOOPS = [PydanticLoop, OpenAILoop, LangChainLoop]


async def chat_in(loop, open_host):
    host = await open_host(plugins=[tracer := Tracer()], approver=bool)
    chat = host.conversation()
    await loop.say(chat, "/check the sky")
    chat = host.conversation(state=json.loads(json.dumps(chat.state())))
    await loop.say(chat, "Refuse.")
    await loop.say(chat, "/etc is a folder")
    await chat.close()
    return tracer.trace, loop.seen


@pytest.mark.parametrize(
    ("loop", "stream"), [(PydanticEvents, True), *((one, s) for one in LOOPS for s in (0, 1))]
)
async def test_a_plugin_and_the_model_see_the_same_as_in_a_plain_loop(loop, stream, open_host):
    trace, seen = await chat_in(Plain(), open_host)
    assert trace == [
        *("started", ("command", "the sky"), ("prompt", "Look at the sky.")),
        *("before", "classify", "around", "look", "after", ("reply", "Done."), ("reply", "Yes.")),
        *(("prompt", "Refuse."), *[("reply", "No.")] * 4),
        *(("prompt", "/etc is a folder"), ("reply", "Yes."), "ended"),
    ]
    assert all(request == seen[-1][: len(request)] for request in seen)
    assert await chat_in(loop(stream), open_host) == (trace, seen)


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_refused_prompt_raises_and_never_reaches_the_model(loop, open_host):
    chat, loop = (await open_host(plugins=[Tracer()])).conversation(), loop()
    with pytest.raises(ToolError, match="No passwords"):
        await loop.say(chat, "My password is tea.")
    await loop.say(chat, "Hello.")
    await loop.say(chat, "Bye.")
    assert loop.seen[-1] == ["Hello.\n\nPrompt 1.", "Yes.", "Bye.\n\nPrompt 2."]


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_prompt_in_parts_is_added_to_and_may_be_a_command(loop, open_host):
    chat, loop = (await open_host(plugins=[Tracer()])).conversation(), loop()
    await loop.say(chat, ["Hello."])
    await loop.say(chat, ["/check this"])
    assert loop.seen[-1][:3] == ["Hello.|Prompt 1.", "Yes.", "Look at this.\n\nPrompt 2."]


async def test_a_langchain_thread_carries_a_plugins_data_to_a_new_host(open_host):
    loop, tracers = LangChainLoop(), [Tracer(), Tracer()]
    for tracer in tracers:
        await loop.say(await open_host(plugins=[tracer]), "Hello.")
    assert (loop.seen[-1][-1], "started" in tracers[1].trace) == ("Hello.\n\nPrompt 2.", False)


async def test_an_openai_session_keeps_its_conversation_between_runs(open_host):
    loop = OpenAILoop()
    model = ScriptedModel([ModelStep.respond(loop.respond) for _ in range(3)])
    agent = HostkitAgent(name="helper", model=model, host=await open_host(plugins=[Tracer()]))
    for session in (loop.session, agents.SQLiteSession("2"), loop.session):
        await agent.run("Hello.", session=session)
    assert [request[-1][-2] for request in loop.seen] == ["1", "1", "2"]
