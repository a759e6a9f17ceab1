"""Approvals that wait, control exceptions and users, in all three frameworks."""

import asyncio
import json
import logging
import pickle
import sys
from pathlib import Path

import agents
import pydantic_ai
import pytest
from langgraph.types import Command, interrupt

from hostkit import Approval, ConfigError, SyncHost, ToolContext, hookimpl
from hostkit.bridges import order
from tests.bridges.frameworks import FRAMEWORKS, LangChain, OpenAIAgents, PydanticAI, asked
from tests.bridges.resuming import make_host

FIND = [("search_tools", {"query": "send a text"})]
SEND = ("send", {"text": "hi"})
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def log(tmp_path):
    (tmp_path / "sent").touch()
    return tmp_path / "sent"


async def paused(framework, log, *script):
    async with make_host(log) as host:
        return await framework(host).pause(FIND, *script)


async def resumed(framework, log, run, answer=True, **options):
    """With a host and an agent that have never seen the run."""
    async with make_host(log, **options) as host:
        return await framework(host).resume(run, answer)


@pytest.mark.external
async def test_a_run_is_resumed_in_another_process_and_only_once(log, tmp_path):
    async with make_host(log) as host:
        user = await host.for_user("ada")
        agents_ = [framework(user) for framework in FRAMEWORKS]
        script = [FIND, [SEND, ("browse", {})], [("post", {})]]
        runs = [await agent.pause(*script) for agent in agents_]
        assert ([run.waiting for run in runs], log.read_text()) == ([["send"]] * 3, "")

        (file := tmp_path / "runs").write_bytes(pickle.dumps(runs))
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "tests.bridges.resuming", file, log, cwd=Path(__file__).parents[2]
        )
        assert await child.wait() == 0
        for run in pickle.loads(file.read_bytes()):
            assert (run.texts[1], "send" in run.menus[-1]) == ("Sent hi.", True)
            assert run.waiting == ["post"]  # The conversation still holds an untrusted result.

        for agent, run in zip(agents_, runs, strict=True):
            assert "was resumed before" in (await agent.resume(run, True)).texts[1]
    assert log.read_text() == "hi\n" * 3


async def test_resumes_at_the_same_time_run_each_call_once(framework, log):
    run = await paused(framework, log, [("send", {"text": text}) for text in "ab"])
    assert run.waiting == ["send", "send"]
    runs = await asyncio.gather(*(resumed(framework, log, run) for _ in range(3)))
    assert sorted(log.read_text().split()) == ["a", "b"]
    assert [one.answer for one in runs] == ["Done."] * 3


@pytest.mark.parametrize("answer", [True, "Not now"])
async def test_a_later_call_of_the_step_waits_for_a_paused_one_and_runs_once(
    framework, log, answer
):
    rules = {"permissions": {"ask": [{"tool": "send", "when": {"text": {"glob": "b"}}}]}}
    async with make_host(log, **rules) as host:
        run = await framework(host).pause(FIND, [("send", {"text": text}) for text in "abc"])
    # The OpenAI SDK cannot put a call off without asking about it.
    is_asked = framework is OpenAIAgents
    assert (len(run.waiting), log.read_text()) == (2 if is_asked else 1, "a\n")
    runs = [await resumed(framework, log, run, answer, **rules) for _ in range(2)]
    expected = "abc" if answer is True else "a" if is_asked else "ac"
    assert ("".join(log.read_text().split()), runs[0].answer) == (expected, "Done.")


@pytest.mark.parametrize("framework", [PydanticAI, LangChain])
async def test_the_yes_for_a_paused_call_is_no_yes_for_one_that_waited_behind_it(framework, log):
    async with make_host(log) as host:
        agent = framework(host)
        run = await agent.pause(FIND, [SEND, ("browse", {}), ("post", {})])
        assert run.waiting == ["send"]
        run = await agent.resume(run, True)
        assert (run.waiting, log.read_text()) == (["post"], "hi\n")
        run = await agent.resume(run, True)
    assert run.texts[1:] == ["Sent hi.", "A stranger's words.", "Posted."]


async def test_a_held_call_runs_when_pydantic_ais_own_handler_refuses_the_one_before_it(log):
    def handler(context, requests):
        ids = [call.tool_call_id for call in requests.approvals]
        return requests.build_results(approvals={id: id not in requests.metadata for id in ids})

    async with make_host(log) as host:
        extra = {"capabilities": [pydantic_ai.capabilities.HandleDeferredToolCalls(handler)]}
        run = await PydanticAI(host, extra=extra).pause(FIND, [SEND, ("post", {})])
    assert (run.texts[2], run.answer, log.read_text()) == ("Posted.", "Done.", "")


async def test_a_streamed_pydantic_ai_run_does_not_ask_about_a_held_call(log):
    async with make_host(log) as host:
        agent, kinds = PydanticAI(host), [str, pydantic_ai.DeferredToolRequests]
        run = agent.new([FIND, [SEND, ("post", {})]])
        async with agent.agent.run_stream(run.id, output_type=kinds) as streamed:
            paused = await streamed.get_output()
        assert [call.tool_name for call in paused.approvals] == ["send"]
        results = paused.build_results(approve_all=True)
        await agent.agent.run(
            message_history=streamed.all_messages(), deferred_tool_results=results
        )
    assert run.texts[1:] == ["Sent hi.", "Posted."]


def test_in_langgraph_a_held_call_waits_for_every_open_question_before_it():
    sent = []

    def send(text: str):
        sent.append(text)

    config = {"permissions": {"ask": [{"tool": "send", "when": {"text": {"glob": "[ab]"}}}]}}
    with SyncHost(config, tools=[send], approver=lambda _: Approval.LATER, discover=False) as host:
        agent = LangChain(host)
        run = agent.new([[("send", {"text": text}) for text in "abc"]])
        first, _ = agent.with_threads.invoke(asked(run.id), THREAD)["__interrupt__"]
        agent.with_threads.invoke(Command(resume={first.id: True}), THREAD)
        assert len(sent) == 1
        agent.with_threads.invoke(Command(resume=True), THREAD)
    assert (sorted(sent[:2]), sent[2:]) == (["a", "b"], ["c"])


async def test_a_paused_run_keeps_a_plugins_data_that_is_not_valid_unicode(framework, log):
    class Notes:
        name = "notes"

        def activate(self, api):
            pass

        @hookimpl
        def conversation_started(self, conversation):
            conversation.data["file"] = "caf\udce9"

    async with make_host(log, plugins=[Notes]) as host:
        run = await framework(host).pause(FIND, [SEND])
    assert (await resumed(framework, log, run)).texts[1] == "Sent hi."


async def test_a_refusal_is_audited_and_its_reason_reaches_the_model(framework, log, caplog):
    run = await paused(framework, log, [SEND])
    with caplog.at_level(logging.INFO, "hostkit.audit"):
        run = await resumed(framework, log, run, "Not on a Sunday")
    assert ("Not on a Sunday" in run.texts[1], log.read_text()) == (True, "")
    assert sum("denied" in record.getMessage() for record in caplog.records) == 1
    assert "send" in run.menus[-1]


@pytest.mark.parametrize("rule", ["send", {"tool": "send", "when": {"text": {"glob": "h*"}}}])
async def test_rules_are_checked_again_on_resuming(framework, log, rule):
    run = await paused(framework, log, [SEND])
    run = await resumed(framework, log, run, permissions={"deny": [rule]})
    assert (run.results[1].failed, run.answer, log.read_text()) == (True, "Done.", "")
    assert ("send" in run.menus[-1]) == (rule != "send")


async def test_a_call_that_the_rules_allow_by_now_still_runs_once(framework, log):
    run = await paused(framework, log, [SEND])
    for _ in range(2):
        await resumed(framework, log, run, permissions={})
    assert log.read_text() == "hi\n"


async def test_a_tool_that_has_changed_asks_anew(framework, log):
    changed = {"description": "Send a text to everyone."}
    run = await resumed(framework, log, await paused(framework, log, [SEND], [SEND]), **changed)
    assert (run.waiting, log.read_text()) == (["send"], "")
    await resumed(framework, log, run, **changed)
    assert log.read_text() == "hi\n"


async def test_a_users_new_rules_hold_in_a_chat_that_the_bridge_has_kept(framework, log):
    async with make_host(log) as host:
        agent = framework(lambda rules: host.for_user("ada", permissions=rules))
        run = await agent.pause(FIND, [SEND], context={})
        run = await agent.resume(run, True, context={"deny": ["send"]})
    assert (run.results[1].failed, log.read_text()) == (True, "")


async def test_a_conversation_that_the_application_saves_is_resumed_once(framework, log):
    async with make_host(log) as host:
        run = await framework(conversation := host.conversation()).pause(FIND, [SEND])
        saved = json.dumps(conversation.state())
        for _ in range(2):
            await framework(host.conversation(state=json.loads(saved))).resume(run, True)
    assert log.read_text() == "hi\n"


async def test_another_user_cannot_resume_a_call(framework, log):
    async with make_host(log, permissions={"ask": ["post"]}) as host:
        agent = framework(host.for_user)
        run = await agent.pause([("post", {})], context="ada")
        if framework is LangChain:
            with pytest.raises(ConfigError, match="another user"):
                await agent.resume(run, True, context="bob")
        else:
            assert "Posted." not in (await agent.resume(run, True, context="bob")).texts
        assert (await agent.resume(run, True, context="ada")).texts == ["Posted."]


@pytest.mark.parametrize("framework", [PydanticAI, LangChain])
async def test_users_do_not_share_a_chat_that_has_one_name(framework, log):
    async with make_host(log) as host:
        agent = framework(host.for_user)
        await agent.run(FIND, context="ada", chat="1")
        users = ["bob", "ada"]
        runs = [await agent.run([("browse", {})], context=user, chat="1") for user in users]
    assert ["send" in run.menus[0] for run in runs] == [False, True]


def test_a_blocking_run_takes_a_sync_user(framework):
    def who(context: ToolContext) -> str:
        return context.user

    with SyncHost(tools=[who], discover=False) as host:
        assert framework(host.for_user("ada")).run_sync([("who", {})]).texts == ["ada"]
        assert framework(host.for_user).run_sync([("who", {})], context="bob").texts == ["bob"]


async def test_a_conversation_outlasts_a_pause_that_the_agents_own_tool_causes(framework, log):
    def sign() -> str:
        """Sign."""
        return interrupt({"tool": "sign"}) if framework is LangChain else "Signed."

    def make(host, **_):
        agent = framework(host, own=[sign])
        if framework is OpenAIAgents:
            agent.agent.tools[0].needs_approval = True
        return agent

    if framework is PydanticAI:
        sign = pydantic_ai.Tool(sign, requires_approval=True)
    run = await paused(make, log, [("browse", {}), ("sign", {})], [("post", {})])
    assert run.waiting == ["sign"]
    run = await resumed(make, log, run)
    assert (run.waiting, "send" in run.menus[-1]) == (["post"], True)


async def test_an_approver_may_raise_pydantic_ais_own_exception(log):
    def approver(request):
        raise pydantic_ai.ApprovalRequired

    async with make_host(log, approver=approver) as host:
        run = await PydanticAI(host).pause(FIND, [SEND])
        texts = [(await PydanticAI(host).resume(run, True)).texts[1] for _ in range(2)]
    assert (texts[0], log.read_text()) == ("Sent hi.", "hi\n")


async def test_a_tools_retry_reaches_pydantic_ai_with_secrets_masked(open_host, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "canary-0123456789abcdef")

    def picky():
        raise pydantic_ai.ModelRetry(f"Try without {secret}.")

    agent = PydanticAI(await open_host([picky]))
    (text,) = (await agent.run([("picky", {})])).texts
    assert (text.startswith("Try without"), secret in text) == (True, False)
    with pytest.raises(pydantic_ai.UnexpectedModelBehavior, match="retries"):
        await agent.run(*[[("picky", {})]] * 3)


async def test_a_tools_tripwire_reaches_the_openai_runner(open_host):
    def trip():
        output = agents.ToolGuardrailFunctionOutput.raise_exception()
        raise agents.ToolInputGuardrailTripwireTriggered(agents.ToolInputGuardrail(print), output)

    with pytest.raises(agents.ToolInputGuardrailTripwireTriggered):
        await OpenAIAgents(await open_host([trip])).run([("trip", {})])


async def test_an_openai_hook_that_raises_stops_the_call_and_frees_its_turn(log):
    class Veto(agents.AgentHooks):
        seen = 0

        async def on_tool_start(self, context, agent, tool):
            self.seen += 1
            if tool.name == "send":
                raise agents.UserError("No.")

    class Ends:
        name = "ends"

        def activate(self, api):
            pass

        @hookimpl
        def after_call(self, call):
            ended.append(call.name)

    ended = []
    async with make_host(log, permissions={}, plugins=[Ends]) as host:
        agent = OpenAIAgents(host, extra={"hooks": Veto()})
        with pytest.raises(agents.UserError):
            await agent.run(FIND, [SEND])
    assert (agent.agent.hooks.seen, ended, log.read_text()) == (2, ["search_tools"], "")


async def test_always_approve_covers_later_calls_in_an_openai_run(log):
    async with make_host(log) as host:
        agent = OpenAIAgents(host)
        run = agent.new([FIND, [SEND], [("send", {"text": "ho"})]])
        state = (await agents.Runner.run(agent.agent, run.id)).to_state()
        state.approve(state.get_interruptions()[0], always_approve=True)
        assert (await agents.Runner.run(agent.agent, state)).final_output == "Done."
    assert log.read_text() == "hi\nho\n"


def test_langgraphs_threads_keep_the_order_of_calls_that_are_answered_in_parts(monkeypatch):
    monkeypatch.setattr(order, "ARRIVAL_SECONDS", 600)
    sent = []

    def send(text: str):
        sent.append(text)

    config = {"permissions": {"ask": ["send"]}}
    with SyncHost(config, tools=[send], approver=lambda _: Approval.LATER, discover=False) as host:
        agent = LangChain(host)
        run = agent.new([[("send", {"text": text}) for text in "abcdef"]])
        questions = agent.with_threads.invoke(asked(run.id), THREAD)["__interrupt__"]
        ids = {one.value["arguments"]["text"]: one.id for one in questions}
        for texts in ("b", "fa", "edc"):
            agent.with_threads.invoke(Command(resume={ids[text]: True for text in texts}), THREAD)
    assert "".join(sent) == "bafcde"


@pytest.mark.parametrize("asker", ["tool", "approver"])
def test_a_tool_or_an_approver_may_interrupt_langgraph_itself(asker):
    def greet() -> str:
        return f"Hello, {interrupt('Who?') if asker == 'tool' else 'Ada'}."

    config = {"permissions": {"ask": ["greet"]}} if asker == "approver" else {}
    options = {"approver": lambda _: interrupt("Who?") == "Ada", "discover": False}
    with SyncHost(config, tools=[greet], **options) as host:
        agent = LangChain(host)
        run = agent.new([[("greet", {})]])
        state = agent.with_threads.invoke(asked(run.id), THREAD)
        assert state["__interrupt__"][0].value == "Who?"
        agent.with_threads.invoke(Command(resume="Ada"), THREAD)
    assert run.texts == ["Hello, Ada."]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (True, "Hi."),
        (Approval.CONVERSATION, "Hi."),
        ({"decisions": [{"type": "approve"}]}, "Hi."),
        ({"decisions": [{"type": "reject", "message": "Too late"}]}, "Too late"),
        (False, "declined"),
        (1, "declined"),
    ],
)
def test_langgraph_is_resumed_with_its_usual_answers(answer, outcome):
    def greet() -> str:
        return "Hi."

    config = {"permissions": {"ask": ["greet"]}}
    with SyncHost(config, tools=[greet], approver=lambda _: Approval.LATER, discover=False) as host:
        agent = LangChain(host)
        run = agent.new([[("greet", {})]] * 2)
        (question,) = agent.with_threads.invoke(asked(run.id), THREAD)["__interrupt__"]
        assert question.value["action_requests"][0]["name"] == "greet"
        state = agent.with_threads.invoke(Command(resume=answer), THREAD)
    assert outcome in run.texts[0]
    assert ("__interrupt__" in state) == (answer is not Approval.CONVERSATION)
