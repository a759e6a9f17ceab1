"""What belongs to one client or one user reaches no other."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from hostkit import Host, StorageError, ToolContext, hookimpl, tool
from hostkit.bridges.server import HostServer, asgi_app, untrusted
from tests.bridges.server.support import (
    ERAS,
    TOKEN,
    Changes,
    answer_to,
    asgi_client,
    headers,
    request,
    text_of,
)

CONFIG = {"plugins": {"desk": {"config": {"owner": "${user:OWNER}"}}}}


class Desk:
    name = "desk"

    async def activate(self, api):
        owner = api.get_config()["owner"][:3]

        async def whose() -> str:
            await asyncio.sleep(0.01)
            return owner

        def sign(arguments: str) -> str:
            return f"Signed, {owner}."

        api.register_tools([whose])
        api.register_commands([sign])
        api.register_instructions(f"This is the desk of {owner}.")


@tool(untrusted=True)
async def fetch() -> str:
    return "a stranger's words"


@tool(outbound=True)
async def send() -> str:
    return "sent"


@tool(destructive=True)
async def wipe(context: ToolContext) -> str:
    return f"{context.user} wiped"


def by_header(request):
    return request.headers.get("x-user")


async def post(http, user, message):
    sent = headers(message) | ({"X-User": user} if user else {})
    return await http.post("/mcp", json=message, headers=sent)


@asynccontextmanager
async def client_of(app, user, era):
    transport = httpx2.ASGITransport(app)
    async with (
        httpx2.AsyncClient(transport=transport, headers={"X-User": user}) as http,
        Client(
            streamable_http_client("http://localhost/mcp", http_client=http), mode=era
        ) as client,
    ):
        yield client


@pytest.mark.parametrize("era", ERAS)
async def test_each_user_has_their_own_tools_prompts_instructions_and_calls(era):
    host = Host(CONFIG, plugins=[Desk], tools=[send], discover=False)

    async def identify(request):
        id = by_header(request)
        variables = {} if id == "eve" else {"OWNER": f"{id}-8Kq2Zr7Vw1"}
        rules = {"deny": ["send"]} if id == "bob" else None
        return await host.for_user(id, variables=variables, permissions=rules)

    app = asgi_app(host, user=identify)
    async with app.router.lifespan_context(app), AsyncExitStack() as stack:
        ada, bob, eve = [
            await stack.enter_async_context(client_of(app, id, era)) for id in ("ada", "bob", "eve")
        ]
        lists = [{one.name for one in (await c.list_tools()).tools} for c in (ada, bob, eve)]
        assert lists == [{"send", "desk__whose"}, {"desk__whose"}, {"send"}]
        assert (ada.instructions[-4:], bob.instructions[-4:]) == ("ada.", "bob.")
        assert (eve.instructions, (await eve.list_prompts()).prompts) == (None, [])
        assert (await bob.get_prompt("sign")).messages[0].content.text == "Signed, bob."
        calls = [text_of(client, "desk__whose") for client in [ada, bob] * 5]
        assert await asyncio.gather(*calls) == ["ada", "bob"] * 5
        assert "is denied" in await text_of(bob, "send")


async def test_a_request_needs_both_the_token_and_a_user_when_both_are_asked_for():
    message = request("tools/list")
    async with asgi_client(asgi_app(Host(discover=False), token=TOKEN, user=by_header)) as http:
        assert (await post(http, "ada", message)).status_code == 200
        assert (await post(http, None, message)).status_code == 401
        assert (await http.post("/mcp", json=message, headers={"X-User": "ada"})).status_code == 401
    with pytest.raises(TypeError, match="needs `token` or `user`"):
        asgi_app(Host(discover=False))


async def test_without_a_token_a_yes_counts_in_any_worker_once_and_only_for_its_user():
    def worker():
        return asgi_client(asgi_app(Host(tools=[wipe], discover=False), user=by_header))

    async with worker() as one, worker() as other:
        question = (await post(one, "ada", request("tools/call", name="wipe"))).json()["result"]
        yes = request("tools/call", name="wipe", **answer_to(question))
        assert "Invalid or expired" in (await post(other, "bob", yes)).json()["error"]["message"]
        replies = await asyncio.gather(*(post(http, "ada", yes) for http in [other, one] * 5))
    assert sum("ada wiped" in reply.text for reply in replies) == 1


@pytest.mark.parametrize("risky", ["send", "relay"])
async def test_without_a_session_an_untrusted_result_makes_its_users_later_calls_ask(
    risky, monkeypatch
):
    async def relay(context: ToolContext) -> str:
        return (await context.call("send", {})).text

    def worker():
        host = Host(tools=[fetch, send, relay], discover=False)
        return asgi_client(asgi_app(host, user=by_header))

    async def call(http, user, name, **params):
        return (await post(http, user, request("tools/call", name=name, **params))).json()["result"]

    async with worker() as one, worker() as other:
        assert (await call(other, "ada", risky))["content"][0]["text"] == "sent"
        await call(one, "ada", "fetch")
        assert (await call(other, "bob", risky))["content"][0]["text"] == "sent"
        question = await call(other, "ada", risky)
        assert "an earlier request (fetch)" in str(question["inputRequests"])
        done = await call(other, "ada", risky, **answer_to(question))
        assert done["content"][0]["text"] == "sent"

        later = time.time() + untrusted.REMEMBERED_SECONDS + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert (await call(other, "ada", risky))["content"][0]["text"] == "sent"


async def test_without_a_session_a_risky_call_asks_while_the_store_is_down(monkeypatch, caplog):
    async def down(*_):
        raise StorageError("the store is down")

    host = Host(tools=[fetch, send], discover=False)
    async with asgi_client(asgi_app(host, token=TOKEN)) as http:
        monkeypatch.setattr(type(host.conversation().store), "record", down)
        assert "stranger" in (await post(http, None, request("tools/call", name="fetch"))).text
        asked = (await post(http, None, request("tools/call", name="send"))).json()["result"]
    assert "the store is down" in str(asked["inputRequests"])
    assert "will not know of an untrusted result" in caplog.text


@pytest.mark.parametrize(
    ("era", "one_client", "remembers"),
    [("legacy", False, True), ("auto", True, True), ("auto", False, False)],
)
async def test_an_untrusted_result_counts_within_its_clients_session(era, one_client, remembers):
    async with Host(tools=[fetch, send], discover=False) as host:
        server = HostServer(host, one_client=one_client)
        async with Client(server, mode=era) as client:
            await client.call_tool("fetch")
            assert ("needs approval" in await text_of(client, "send")) == remembers
            if not one_client:
                async with Client(server, mode=era) as other:
                    assert await text_of(other, "send") == "sent"


@pytest.mark.parametrize(("era", "count"), [("legacy", 1), ("auto", 2)])
async def test_plugins_hear_each_conversation_start_and_end(era, count):
    started, ended = [], []

    class Listener:
        name = "listener"

        def activate(self, api):
            api.register_tools([send])

        @hookimpl
        def conversation_started(self, conversation):
            started.append(conversation.id)

        @hookimpl
        def conversation_ended(self, conversation):
            ended.append(conversation.id)

    async with Client(HostServer(Host(plugins=[Listener], discover=False)), mode=era) as client:
        await client.list_tools()
        for _ in range(2):
            await client.call_tool("listener__send")
    assert started == ended
    assert len(set(started)) == count


async def test_a_user_hears_of_changes_to_their_own_lists_only():
    async with Host(CONFIG, plugins=[Desk], discover=False) as host, AsyncExitStack() as stack:
        changes = {"ada": Changes(), "eve": Changes()}
        for id, variables in [("ada", {"OWNER": "ada-8Kq2Zr7Vw1"}), ("eve", {})]:
            server = HostServer(host)
            server.caller.set(await host.for_user(id, variables=variables))
            client = await stack.enter_async_context(Client(server, message_handler=changes[id]))
            await stack.enter_async_context(changes[id].of(client))
        await host.unload("desk")
        await changes["ada"].expect("tools")
    assert "tools" not in changes["eve"].heard


@pytest.mark.parametrize("place", ["_meta", "header"])
async def test_a_tool_runs_inside_the_trace_that_its_request_names(place):
    trace_id = "0af7651916cd43dd8448eb211c80319c"

    async def traced() -> str:
        with TracerProvider().get_tracer("test").start_as_current_span("work"):
            return trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)

    message = request("tools/call", name="traced")
    sent, parent = headers(message), {"traceparent": f"00-{trace_id}-b7ad6b7169203331-01"}
    if place == "header":
        sent |= parent
    else:
        message["params"]["_meta"] = message["params"]["_meta"] | parent
    async with asgi_client(asgi_app(Host(tools=[traced], discover=False), token=TOKEN)) as http:
        assert trace_id in (await http.post("/mcp", json=message, headers=sent)).text
