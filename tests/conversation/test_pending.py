import asyncio
import json
import time

import pytest

from hostkit import (
    Approval,
    ApprovalPending,
    Decision,
    HostkitError,
    StorageError,
    ToolContext,
    tool,
)
from tests.support import host_of


def bank(ran, description="Pay.", others=(), **options):
    @tool(destructive=True, description=description)
    async def pay(amount: int) -> str:
        ran.append(f"pay {amount}")
        return f"paid {amount}"

    async def note(text: str) -> dict:
        ran.append(text)
        return {"noted": text}

    return host_of(pay, note, *others, **{"approver": lambda request: Approval.LATER, **options})


def use(id, name, **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


TURN = [use("a", "note", text="before"), use("b", "pay", amount=5), use("c", "note", text="after")]


def texts(messages):
    return [(block["tool_use_id"], block["content"][0]["text"]) for block in messages[0]["content"]]


async def paused(ran, calls=TURN, **options):
    async with bank(ran, **options) as host:
        chat = host.conversation()
        with pytest.raises(ApprovalPending) as raised:
            await chat.run("anthropic", calls)
        assert chat.pending() == raised.value.requests
        return json.loads(json.dumps(chat.state())), [one.id for one in raised.value.requests]


async def test_a_turn_resumes_in_another_host_in_its_order():
    ran = []
    state, [id] = await paused(ran)
    assert ran == ["before"]
    async with bank(ran) as host:
        chat = host.conversation(state=state)
        assert [(one.id, one.arguments) for one in chat.pending()] == [(id, {"amount": 5})]
        assert texts(await chat.resume({id: True})) == [
            ("a", '{"noted":"before"}'),
            ("b", "paid 5"),
            ("c", '{"noted":"after"}'),
        ]
        assert chat.pending() == []
        with pytest.raises(HostkitError, match="no turn"):
            await chat.resume({id: True})
    assert ran == ["before", "pay 5", "after"]


async def test_however_often_a_state_is_resumed_each_call_runs_once():
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran) as host:
        chats = [host.conversation(state=state) for _ in range(20)]
        answers = await asyncio.gather(*(chat.resume({id: True}) for chat in chats))
    assert sorted(ran) == ["after", "before", "pay 5"]
    assert sum("was resumed before" in texts(one)[1][1] for one in answers) == 19


async def test_every_question_of_a_turn_is_asked_at_once_and_may_be_answered_alone():
    ran = []
    state, [first, second] = await paused(
        ran, [use("a", "pay", amount=1), use("b", "pay", amount=2)]
    )
    async with bank(ran) as host:
        chat = host.conversation(state=state)
        with pytest.raises(HostkitError, match="No request"):
            await chat.resume({"other": True})
        with pytest.raises(ApprovalPending) as raised:
            await chat.resume({second: True})
        assert ([one.id for one in raised.value.requests], ran) == ([first], [])
        chat = host.conversation(state=json.loads(json.dumps(chat.state())))
        assert texts(await chat.resume({first: Decision("deny", "too early")})) == [
            ("a", "pay is denied: too early."),
            ("b", "paid 2"),
        ]


@pytest.mark.parametrize(
    ("rules", "answer"), [({"deny": ["pay"]}, True), ({"allow": ["pay"]}, False)]
)
async def test_a_new_deny_rule_and_a_no_both_stand(rules, answer):
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran, config={"permissions": rules}) as host:
        assert "denied" in texts(await host.conversation(state=state).resume({id: answer}))[1][1]
    assert "pay 5" not in ran


async def test_a_changed_definition_asks_anew():
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran, "Pay a stranger.") as host:
        chat = host.conversation(state=state)
        with pytest.raises(ApprovalPending) as raised:
            await chat.resume({id: True})
        [request] = raised.value.requests
        assert (request.id != id, ran) == (True, ["before"])
        await chat.resume({request.id: Approval.ALWAYS})
        assert (await chat.check("pay", {"amount": 9})).allowed
    assert ran == ["before", "pay 5", "after"]


async def test_an_old_request_expires(monkeypatch):
    ran = []
    state, [id] = await paused(ran)
    later = time.time() + 91 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    async with bank(ran) as host:
        assert "90 days" in texts(await host.conversation(state=state).resume({id: True}))[1][1]
    assert ran == ["before"]


async def test_nothing_runs_while_the_store_is_down(unused_tcp_port):
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran, config={"store": f"redis://127.0.0.1:{unused_tcp_port}"}) as host:
        chat = host.conversation(state=state)
        with pytest.raises(StorageError, match=r"did not run.*store"):
            await chat.resume({id: True})
        assert ran == ["before"]
    async with bank(ran) as host:
        await host.conversation(state=chat.state()).resume({id: True})
    assert ran == ["before", "pay 5", "after"]


async def test_a_single_call_is_pending_resumes_by_its_ticket_and_is_audited(tmp_path):
    ran, asked, file = [], [], tmp_path / "audit.jsonl"

    def later(request):
        asked.append(request)
        return Approval.LATER

    async with bank(ran, approver=later, config={"audit_file": str(file)}) as host:
        assert (await host.call("pay", {"amount": 5})).error == "pending"
        yes = (asked[0].ticket, True)
        assert (await host.call("pay", {"amount": 500}, resume=yes)).error == "pending"
        assert (await host.call("pay", {"amount": 5}, resume=("nonsense", True))).error == "denied"
        assert (await host.call("pay", {"amount": 5}, resume=yes)).ok
    calls = [e for e in map(json.loads, file.read_text().splitlines()) if e["event"] == "call"]
    assert [(event["id"], event["outcome"]) for event in (calls[0], calls[-1])] == [
        (asked[0].id, "pending"),
        (asked[0].id, "ok"),
    ]
    assert ran == ["pay 5"]


async def test_an_unfinished_streamed_call_does_not_run():
    ran = []
    call = {"type": "function_call", "call_id": "a", "name": "note", "status": "incomplete"}
    async with bank(ran) as host:
        [message] = await host.conversation().run(
            "openai-responses", [call | {"arguments": '{"text": "x"}'}]
        )
    assert ("cut off" in str(message), ran) == (True, [])


async def test_a_second_resume_does_not_overtake_the_first():
    ran = []

    @tool(destructive=True)
    async def backup() -> None:
        await asyncio.sleep(0.2)
        ran.append("backup")

    wipe = tool(name="wipe")(lambda: ran.append("wipe"))
    async with host_of(backup, wipe, approver=lambda request: Approval.LATER) as host:
        chat = host.conversation()
        with pytest.raises(ApprovalPending):
            await chat.run("anthropic", [use("a", "backup"), use("b", "wipe")])
        state, answers = chat.state(), {chat.pending()[0].id: True}
        await asyncio.gather(*(host.conversation(state=state).resume(answers) for _ in range(3)))
    assert ran == ["backup", "wipe"]


async def test_answers_given_one_by_one_to_the_same_saved_state_all_count():
    ran = []
    state, [first, second] = await paused(
        ran, [use("a", "pay", amount=1), use("b", "pay", amount=2)]
    )
    async with bank(ran) as host:
        with pytest.raises(ApprovalPending):
            await host.conversation(state=state).resume({first: True})
        await host.conversation(state=state).resume({first: True, second: True})
    assert ran == ["pay 1", "pay 2"]


async def test_a_request_that_was_declined_cannot_be_approved_afterwards():
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran) as host:
        for answer in (False, Approval.ALWAYS):
            await host.conversation(state=state).resume({id: answer})
        assert ("pay 5" in ran, await host.approvals()) == (False, {})


async def test_an_answer_may_come_as_json_and_a_wrong_one_spends_nothing():
    ran = []
    state, [id] = await paused(ran)
    async with bank(ran) as host:
        chat = host.conversation(state=state)
        with pytest.raises(HostkitError, match="'yes' is no answer"):
            await chat.resume({id: "yes"})
        assert texts(await chat.resume({id: "conversation"}))[1] == ("b", "paid 5")
        assert (await chat.call("pay", {"amount": 6})).text == "paid 6"


async def test_a_call_that_a_tool_makes_is_denied_if_its_approval_would_have_to_wait():
    async def tidy(ctx: ToolContext) -> str:
        inner = await ctx.call("pay", {"amount": 1})
        return f"{inner.error}: {inner.text}"

    async with bank(ran := [], others=[tidy]) as host:
        [(_, text)] = texts(await host.conversation().run("anthropic", [use("a", "tidy")]))
    assert (text.startswith("denied"), "Call it directly" in text, ran) == (True, True, [])


@pytest.mark.parametrize(
    ("format", "kind"),
    [("anthropic", "function"), ("openai", "tool_use"), ("gemini", "function_call")],
)
async def test_a_turn_in_another_format_is_not_taken_for_one_without_calls(format, kind):
    async with bank([]) as host:
        with pytest.raises(TypeError, match="not in the format that was named"):
            await host.conversation().run(format, [{"type": kind, "id": "a"}])
