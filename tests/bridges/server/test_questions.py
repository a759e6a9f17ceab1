"""A running tool's questions reach the client, and the tool runs once."""

import asyncio
import json

import mcp_types as types
import pytest
from mcp import Client, MCPError

from hostkit import Elicitation, Host, ToolContext, tool
from hostkit.bridges.server import HostServer, asking, open_calls
from tests.bridges.server.support import ERAS, SECRET, SHOP, User, in_process, text_of
from tests.mcp.support import stdio, until

FORM = {"properties": {"colour": {"type": "string"}}, "required": ["colour"]}
RED = {"approval": types.ElicitResult(action="accept", content={"colour": "red"})}


class Painter:
    def __init__(self):
        self.began = self.ended = 0

    async def paint(self, context: ToolContext, questions: int = 1) -> str:
        self.began += 1
        try:
            asked = [context.ask(f"Colour {n}?", FORM) for n in range(questions)]
            return json.dumps(await asyncio.gather(*asked))
        finally:
            self.ended += 1


@pytest.fixture
def painter():
    return Painter()


def one_round(client, state=None, answers=None):
    return client.session.call_tool(
        "paint", request_state=state, input_responses=answers, allow_input_required=True
    )


@pytest.mark.parametrize("era", ERAS)
async def test_each_question_of_one_run_gets_its_own_answer(painter, era):
    user = User({"colour": "red"}, "decline", {"colour": "blue"}, "cancel")
    async with in_process(None, era, tools=[painter.paint], answer=user) as (_, client):
        answers = json.loads(await text_of(client, "paint", questions=4))
    by_question = dict(zip(user.questions, ["red", None, "blue", None], strict=True))
    assert [one and one["colour"] for one in answers] == [
        by_question[q] for q in sorted(by_question)
    ]
    assert painter.began == 1


@pytest.mark.parametrize("era", ERAS)
async def test_an_approved_sync_tool_asks_without_using_up_its_deadline(era):
    @tool(destructive=True, timeout=0.5)
    def paint(context: ToolContext) -> str:
        return context.ask("Colour?", FORM)["colour"]

    async def slow(context, params):
        await asyncio.sleep(0.7 if params.message == "Colour?" else 0)
        return RED["approval"]

    async with in_process(None, era, tools=[paint], answer=slow) as (_, client):
        assert await text_of(client, "paint") == "red"


@pytest.mark.parametrize("era", ERAS)
async def test_a_call_that_a_tool_makes_is_approved_while_that_tool_waits(era):
    runs = []

    @tool(destructive=True)
    async def wipe() -> str:
        return "wiped"

    async def tidy(context: ToolContext) -> str:
        runs.append("tidy")
        return " / ".join([(await context.call("wipe")).text for _ in range(2)])

    user = User("accept", "decline")
    async with in_process(None, era, tools=[wipe, tidy], answer=user) as (_, client):
        assert await text_of(client, "tidy") == "wiped / wipe is denied: the user declined it."
    assert runs == ["tidy"]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("protocol", ERAS)
async def test_a_served_servers_question_reaches_the_client(era, protocol):
    config = {"mcp": {"shop": stdio(SHOP, protocol)}, "permissions": {"default": "allow"}}
    server, user = HostServer(Host(config, discover=False)), User({"colour": "red"})
    async with Client(server, mode=era, elicitation_callback=user) as client:
        assert await text_of(client, "mcp__shop__order") == "Order 1 is red."
    assert user.questions == ["Which colour?"]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(("modes", "text"), [({"url": {}}, "True"), ({"form": {}}, "None")])
async def test_a_page_to_visit_goes_masked_to_a_client_that_can_open_one(era, modes, text):
    async def pay(context: ToolContext) -> str:
        question = Elicitation("shop", f"Pay with {SECRET}.", url="https://shop.example/pay")
        return str(await context.elicit(question))

    host, user = Host(tools=[pay], discover=False), User("accept")
    host.config.secrets.add(SECRET)
    can = types.ElicitationCapability(**modes)
    settings = {"elicitation_callback": user, "elicitation_capabilities": can}
    async with Client(HostServer(host), mode=era, **settings) as client:
        assert await text_of(client, "pay") == text
    assert user.questions == (["Pay with [hostkit:masked]."] if "url" in modes else [])


@pytest.mark.parametrize(("elicit", "text"), [(None, "[null]"), (lambda _: {"colour": "x"}, "x")])
async def test_without_a_client_to_ask_the_answer_is_the_hosts_own_or_none(painter, elicit, text):
    async with in_process(tools=[painter.paint], elicit=elicit) as (_, client):
        assert text in await text_of(client, "paint")


async def test_a_question_stays_open_until_it_is_answered_and_then_takes_no_other(painter):
    async with in_process(tools=[painter.paint], answer=User()) as (_, client):
        again = await one_round(client, (await one_round(client)).request_state)
        assert "red" in (await one_round(client, again.request_state, RED)).content[0].text
        with pytest.raises(MCPError, match="not run again"):
            await one_round(client, again.request_state, RED)
    assert painter.began == 1


async def test_a_call_whose_client_never_comes_back_is_cancelled(painter, monkeypatch):
    monkeypatch.setattr(asking, "ANSWER_SECONDS", 0.01)
    async with in_process(tools=[painter.paint], answer=User()) as (_, client):
        await one_round(client)
        await until(lambda: painter.ended)


async def test_a_waiting_call_does_not_hold_up_the_end_and_one_too_many_gets_no_answer(
    painter, monkeypatch
):
    monkeypatch.setattr(open_calls, "MAX_WAITING", 1)
    host = Host({"timeouts": {"drain": 3600}}, tools=[painter.paint], discover=False)
    async with Client(HostServer(host), elicitation_callback=User()) as client:
        assert (await one_round(client)).request_state
        assert (await one_round(client)).content[0].text == "[null]"
    assert painter.ended == 2
