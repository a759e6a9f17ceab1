import asyncio
import threading
from functools import partial

import attrs
import pytest

from hostkit import Approval
from tests.permissions.support import TOOLS, echo_tool, host_with, rule, shell

ASK = {"default": "ask"}
SECRET = "canary-0123456789abcdef"


class Person:
    """Gives one answer to the first question, and says no to the rest."""

    def __init__(self, answer):
        self.answer = answer
        self.requests = []

    async def __call__(self, request):
        self.requests.append(request)
        await asyncio.sleep(0)
        return self.answer if len(self.requests) == 1 else False


async def test_with_nobody_to_ask_the_text_names_the_rule_or_shows_one():
    async with host_with({"ask": ["re*"], **ASK}) as host:
        by_rule, by_default = await host.call("read", {}), await host.call("note", {})
    assert (by_rule.error, by_default.error) == ("denied", "denied")
    assert 'the ask rule "re*"' in by_rule.text
    assert 'allow = ["note"]' in by_default.text


async def test_approval_answers_an_ask_but_never_a_deny():
    person = Person(True)
    rules = {"deny": [rule("read", "path", equals="b")], **ASK}
    async with host_with(rules, approver=person) as host:
        assert (await host.call("read", {"path": "a"}, approved=True)).ok
        assert (await host.call("read", {"path": "b"}, approved=True)).error == "denied"
        assert (await host.call("read", {"path": "b"})).error == "denied"
    assert person.requests == []


async def test_true_approves_just_once():
    person = Person(True)
    async with host_with(ASK, approver=person) as host:
        assert [(await host.call("read", {"path": "a"})).ok for _ in range(2)] == [True, False]
    request = person.requests[0]
    assert (request.tool.name, request.arguments) == ("read", {"path": "a"})
    assert "permissions.default" in request.reason


@pytest.mark.parametrize("approver", [lambda r: 1 / 0, lambda r: "no", lambda r: None])
async def test_an_approver_that_fails_or_answers_unclearly_denies(approver):
    async with host_with(ASK, approver=approver) as host:
        assert (await host.call("read", {})).error == "denied"


async def test_an_approver_cannot_change_what_runs():
    def note(tags: list[str]) -> str:
        return ",".join(tags)

    def approver(request):
        request.arguments["tags"].append("b")
        return True

    async with host_with(ASK, [note], approver=approver) as host:
        assert (await host.call("note", {"tags": ["a"]})).text == "a"


async def test_an_approval_for_the_conversation_ends_with_it():
    async with host_with(ASK, approver=Person(Approval.CONVERSATION)) as host:
        chat = host.conversation()
        assert (await chat.call("read", {"path": "a"})).ok
        assert (await chat.call("read", {"path": "b"})).ok
        assert not (await chat.call("note", {})).ok
        assert not (await host.conversation().call("read", {"path": "a"})).ok
        assert not (await host.call("read", {"path": "a"})).ok


async def test_an_approval_for_always_outlives_the_host_but_answers_no_deny():
    async with host_with(ASK, approver=Person(Approval.ALWAYS)) as host:
        assert (await host.call("read", {"path": "a"})).ok
    async with host_with({"deny": [rule("read", "path", equals="b")], **ASK}) as host:
        assert (await host.call("read", {"path": "c"})).ok
        assert not (await host.call("read", {"path": "b"})).ok


@pytest.mark.parametrize("answer", [Approval.CONVERSATION, Approval.ALWAYS])
@pytest.mark.parametrize("change", [{"description": "New."}, {"input_schema": {"type": "object"}}])
async def test_an_approval_lapses_when_the_definition_changes(answer, change):
    class Plugin:
        name = "kit"
        tool = echo_tool("read", "path")

        def activate(self, api):
            api.register_tools([Plugin.tool])

    async with host_with(ASK, [], plugins=[Plugin], approver=Person(answer)) as host:
        chat = host.conversation()
        assert (await chat.call("kit__read", {})).ok
        await host.reload("kit")
        assert (await chat.call("kit__read", {})).ok
        Plugin.tool = attrs.evolve(Plugin.tool, **change)
        await host.reload("kit")
        assert (await chat.call("kit__read", {})).error == "denied"


@pytest.mark.parametrize(
    ("rules", "name", "first", "covered", "not_covered", "remembers"),
    [
        (ASK, "read", {"path": "a"}, {"path": "b"}, {"path": ".env"}, "with any arguments"),
        (ASK, "bash", {"command": "ls"}, None, {"command": "rm"}, 'with exactly command = "ls"'),
        (ASK, "terminal", {"line": "ls"}, None, {"line": "rm"}, 'with exactly line = "ls"'),
        (
            {"allow": shell("pwd")},
            "bash",
            {"command": "ls"},
            None,
            {"command": "ls", "cwd": "/"},
            'with exactly command = "ls"',
        ),
        ({}, "read", {"path": ".env"}, None, {"path": ".netrc"}, 'with exactly path = ".env"'),
        (
            {"allow": [rule("write", "path", path="docs/**")]},
            "write",
            {"path": "a", "content": "1"},
            {"path": "a", "content": "2"},
            {"path": "b", "content": "1"},
            'with path = "a", whatever its other arguments',
        ),
    ],
)
async def test_an_approval_covers_what_the_request_said_and_no_more(
    rules, name, first, covered, not_covered, remembers
):
    person = Person(Approval.ALWAYS)
    async with host_with(rules, [*TOOLS, echo_tool("terminal", "line")], approver=person) as host:
        found = [(await host.call(name, a)).ok for a in (first, covered or first, not_covered)]
    assert found == [True, True, False]
    assert person.requests[0].remembers == f"{name} {remembers}"


@pytest.mark.parametrize("shared", ["host", "approver", "conversation"])
async def test_concurrent_asks_come_one_at_a_time(shared):
    events = []

    async def approver(request):
        events.append("asked")
        await asyncio.sleep(0.01)
        events.append("answered")
        return True

    async with host_with(ASK, approver=approver) as host:
        chat = host.conversation()
        ask = {
            "host": lambda: host.call("read"),
            "approver": lambda: host.conversation().call("read", approver=approver),
            "conversation": lambda: chat.call("read", approver=partial(approver)),
        }[shared]
        await asyncio.gather(*(ask() for _ in range(3)))
    assert events == ["asked", "answered"] * 3


async def test_an_unanswered_ask_does_not_hold_up_a_chat_with_another_approver():
    asked, back = asyncio.Event(), asyncio.Event()

    async def away(request):
        asked.set()
        return await back.wait()

    async with host_with(ASK) as host, asyncio.timeout(30):
        waiting = asyncio.create_task(host.conversation().call("read", approver=away))
        await asked.wait()
        assert (await host.conversation().call("read", approver=Person(True))).ok
        back.set()
        assert (await waiting).ok


async def test_a_remembered_answer_settles_the_asks_waiting_behind_it():
    async with host_with(ASK, approver=Person(Approval.ALWAYS)) as host:
        results = await asyncio.gather(*(host.call("read", {}) for _ in range(3)))
    assert [result.ok for result in results] == [True] * 3


async def test_waiting_for_a_person_uses_no_deadline_and_stops_no_other_call():
    answered = threading.Event()
    tools = [echo_tool("slow", timeout=0.05), echo_tool("free")]
    async with host_with({"ask": ["slow"]}, tools, approver=lambda r: answered.wait(30)) as host:
        waiting = asyncio.create_task(host.call("slow", {}))
        await asyncio.sleep(0.15)
        assert (await host.call("free", {})).ok
        assert not waiting.done()
        answered.set()
        assert (await waiting).ok


async def test_a_cancelled_question_makes_way_for_the_next():
    asked = asyncio.Event()

    async def absent(request):
        asked.set()
        await asyncio.Event().wait()

    async with host_with(ASK, approver=absent) as host:
        waiting = asyncio.create_task(host.call("read", {}))
        await asked.wait()
        waiting.cancel()
        assert (await host.call("read", {}, approver=Person(True))).ok


async def test_an_approver_that_calls_a_tool_needing_approval_does_not_hang():
    async def approver(request):
        return (await host.call("note", {})).error == "denied"

    async with host_with(ASK, approver=approver) as host:
        assert (await host.call("read", {})).ok


async def test_a_secret_reaches_neither_the_request_nor_the_store(project):
    (project / "vars").write_text(f"API_TOKEN={SECRET}")
    person = Person(Approval.ALWAYS)
    async with host_with({}, env_files=["vars"], approver=person) as host:
        for _ in range(2):
            assert (await host.call("note", {"text": "x" * 185 + SECRET})).ok
        stored = (host.config.folders.data / "approvals.json").read_text()
    assert "canary" not in stored + repr(person.requests)


@pytest.mark.parametrize(
    "content", ["{broken", '{"version": 2}', '{"version": 1, "approvals": {"a": 5}}']
)
async def test_an_unreadable_store_approves_nothing_and_is_left_alone(content, caplog):
    async with host_with(ASK, approver=Person(Approval.ALWAYS)) as host:
        store = host.config.folders.data / "approvals.json"
        store.parent.mkdir(parents=True, exist_ok=True)
        store.write_text(content)
        assert [(await host.call("read", {})).ok for _ in range(2)] == [True, False]
    assert store.read_text() == content
    assert str(store) in caplog.text
