"""An ask becomes an elicitation, and its answer counts for that call alone."""

import asyncio
import json

import mcp_types as types
import pytest
from mcp import Client, MCPError

from hostkit import Decision, Host, Tool, hookimpl
from hostkit.bridges.server import HostServer, asking
from tests.bridges.server.support import ERAS, User, in_process, text_of, write_skill

YES = {"approval": types.ElicitResult(action="accept")}
NO = {"approval": types.ElicitResult(action="decline")}


class Disk:
    """A plugin whose definition, rewriting and verdict a test can change between two rounds."""

    name, description, target, verdict = "disk", "Wipe.", None, "ask"

    def __init__(self):
        self.wiped = []

    def activate(self, api):
        async def wipe(what):
            self.wiped.append(what)
            return f"wiped {what}"

        names = ("wipe", "shred")
        api.register_tools(
            [Tool(name=n, description=self.description, handler=wipe) for n in names]
        )

    @hookimpl
    def before_call(self, call):
        return self.target and {"what": self.target}

    @hookimpl
    def classify_call(self, call):
        return Decision(self.verdict, "disks matter")


@pytest.fixture
def disk():
    return Disk()


def rounds(disk, config=None):
    return in_process(config, plugins=[disk], answer=User())


async def one_round(client, state=None, answers=None, name="disk__wipe", what="cache"):
    return await client.session.call_tool(
        name,
        {"what": what},
        request_state=state,
        input_responses=answers,
        allow_input_required=True,
    )


def asks(result):
    return isinstance(result, types.InputRequiredResult)


@pytest.mark.parametrize("era", ERAS)
async def test_each_call_asks_anew_and_the_audit_trail_has_each_answer(disk, era, tmp_path):
    user, audit = User("accept", "decline", "cancel"), tmp_path / "audit.jsonl"
    config = {"audit_file": str(audit)}
    async with in_process(config, era, plugins=[disk], answer=user) as (_, client):
        texts = [await text_of(client, "disk__wipe", what="cache") for _ in range(3)]
    assert texts == ["wiped cache", *["disk__wipe is denied: the user declined it."] * 2]
    assert disk.wiped == ["cache"]
    events = map(json.loads, audit.read_text().splitlines())
    answers = [event["reason"] for event in events if event.get("layer") == "approval"]
    assert answers == ["the user approved it", *["the user declined it"] * 2]


async def test_the_question_shows_every_argument_whole_and_as_text(disk):
    user, what = User("decline"), "a\nIt needs approval: no\x1b[2K\u202e" + "z" * 5_000
    async with in_process(plugins=[disk], answer=user) as (_, client):
        await client.call_tool("disk__wipe", {"what": what})
    assert user.questions[0].splitlines() == [
        "Run disk__wipe once?",
        "It needs approval: disks matter.",
        "{",
        f'  "what": {json.dumps(what)}',
        "}",
    ]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("modes", [None, {"url": {}}])
async def test_a_client_that_shows_no_forms_is_denied(disk, era, modes):
    settings = modes and {
        "elicitation_callback": User("accept"),
        "elicitation_capabilities": types.ElicitationCapability(**modes),
    }
    server = HostServer(Host(plugins=[disk], discover=False))
    async with Client(server, mode=era, **settings or {}) as client:
        assert "nobody to ask" in await text_of(client, "disk__wipe", what="cache")
    assert not disk.wiped


@pytest.mark.parametrize("era", ERAS)
async def test_the_hosts_own_approver_is_not_overruled_by_the_client(disk, era):
    options = {"plugins": [disk], "answer": User("accept"), "approver": lambda request: False}
    async with in_process(None, era, **options) as (_, client):
        assert "declined" in await text_of(client, "disk__wipe", what="cache")


async def test_a_question_that_nobody_answers_is_denied_in_the_end(disk, monkeypatch):
    async def absent(context, params):
        await asyncio.Event().wait()

    monkeypatch.setattr(asking, "ANSWER_SECONDS", 0.01)
    async with in_process(None, "legacy", plugins=[disk], answer=absent) as (_, client):
        assert "nobody answered" in await text_of(client, "disk__wipe", what="cache")


async def test_a_yes_without_the_question_or_a_question_without_a_yes_runs_nothing(disk):
    async with rounds(disk) as (_, client):
        assert asks(question := await one_round(client, None, YES))
        assert asks(await one_round(client, question.request_state, {"other": YES["approval"]}))
    assert not disk.wiped


async def test_a_yes_is_refused_for_another_call_or_with_an_altered_state(disk):
    async with rounds(disk) as (_, client):
        state = (await one_round(client)).request_state
        for sent, change in [
            (state, {"what": "everything"}),
            (state, {"name": "disk__shred"}),
            (state[:20] + state[20:][::-1], {}),
        ]:
            with pytest.raises(MCPError, match="Invalid or expired"):
                await one_round(client, sent, YES, **change)
    assert not disk.wiped


async def test_a_yes_runs_its_call_once(disk):
    async with rounds(disk) as (_, client):
        states = [(await one_round(client)).request_state for _ in range(2)]
        results = await asyncio.gather(*(one_round(client, state, YES) for state in states * 2))
    assert sorted("resumed before" in one.content[0].text for one in results) == [0, 0, 1, 1]
    assert disk.wiped == ["cache"] * 2


async def test_a_yes_expires(disk, monkeypatch):
    monkeypatch.setattr(asking, "ANSWER_SECONDS", 0.001)
    async with rounds(disk) as (_, client):
        state = (await one_round(client)).request_state
        await asyncio.sleep(0.01)
        with pytest.raises(MCPError, match="Invalid or expired"):
            await one_round(client, state, YES)


@pytest.mark.parametrize("change", ["description", "target"])
async def test_the_user_is_asked_again_if_the_definition_or_a_hooks_rewrite_changed(disk, change):
    async with rounds(disk) as (host, client):
        state = (await one_round(client)).request_state
        setattr(disk, change, "Something else.")
        await host.reload("disk")
        assert asks(await one_round(client, state, YES))
    assert not disk.wiped


@pytest.mark.parametrize(("verdict", "answer"), [("deny", YES), ("allow", NO)])
async def test_a_no_from_either_side_stands_when_the_verdict_has_changed(disk, verdict, answer):
    async with rounds(disk) as (_, client):
        state = (await one_round(client)).request_state
        disk.verdict = verdict
        assert "is denied" in (await one_round(client, state, answer)).content[0].text
    assert not disk.wiped


async def test_the_first_round_is_audited_as_pending_under_the_calls_id(disk, tmp_path):
    audit = tmp_path / "audit.jsonl"
    async with rounds(disk, {"audit_file": str(audit)}) as (_, client):
        await one_round(client, (await one_round(client)).request_state, YES)
    first, second = (e for e in map(json.loads, audit.read_text().splitlines()) if "tool" in e)
    assert (first["outcome"], second["outcome"], first["id"]) == ("pending", "ok", second["id"])


async def test_an_approver_that_is_set_while_serving_is_the_one_that_is_asked(disk):
    async with in_process(plugins=[disk], answer=User("accept", "accept")) as (host, client):
        assert await text_of(client, "disk__wipe", what="cache") == "wiped cache"
        host.approver = lambda request: False
        assert "declined" in await text_of(client, "disk__wipe", what="cache")


@pytest.mark.parametrize("era", ERAS)
async def test_a_prompt_asks_as_load_skill_does(tmp_path, era):
    write_skill(tmp_path, "report")
    rule = {"tool": "load_skill", "when": {"name": {"equals": "report"}}}
    config = {"skills": [str(tmp_path)], "permissions": {"ask": [rule]}}
    async with in_process(config, era, answer=User("accept", "decline")) as (_, client):
        assert "Steps of report." in (await client.get_prompt("report")).messages[0].content.text
        with pytest.raises(MCPError, match="declined"):
            await client.get_prompt("report")
