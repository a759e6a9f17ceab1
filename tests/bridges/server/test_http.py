"""Who gets in over HTTP, how the server ends, and the ASGI app."""

import asyncio
import signal
import socket
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Mount

from hostkit import ConfigError, Host, ToolContext
from hostkit.bridges.server import asgi_app, transport
from tests.bridges.server.support import (
    ERAS,
    TOKEN,
    Changes,
    User,
    answer_to,
    asgi_client,
    headers,
    over_http,
    request,
    text_of,
)
from tests.mcp.support import free_port, until
from tests.platforms import WINDOWS, listened_on, needs_signals

LIST = request("tools/list")
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


async def post(http, url, message=LIST, **changed):
    sent = headers(message) | changed
    if message is INITIALIZE:
        sent["MCP-Protocol-Version"] = None
    return await http.post(url, json=message, headers={k: v for k, v in sent.items() if v})


async def test_only_a_request_with_the_token_a_local_host_and_a_local_origin_gets_in(project):
    async with project.http() as (url, process), httpx2.AsyncClient(timeout=60) as http:
        assert listened_on(process.pid, httpx2.URL(url).port) == ["127.0.0.1"]
        for message in (LIST, INITIALIZE):
            for changed, status in [
                ({}, 200),
                ({"Authorization": f"bearer {TOKEN}", "Origin": "http://localhost:3000"}, 200),
                ({"Authorization": None}, 401),
                ({"Authorization": f"Bearer {TOKEN}x"}, 401),
                ({"Authorization": f"Basic {TOKEN}"}, 401),
                ({"Authorization": b"Bearer \xe9"}, 401),
                ({"Host": "other.example"}, 421),
                ({"Origin": "http://localhost.other.example"}, 403),
                ({"Origin": "null"}, 403),
            ]:
                assert (await post(http, url, message, **changed)).status_code == status, changed
        for method in ("GET", "DELETE"):
            refusal = await http.request(method, url)
            assert (refusal.status_code, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
        big = request("tools/call", name="kit__echo", arguments={"text": "x" * 4 * 2**20})
        assert (await post(http, url, big)).status_code == 413
    assert TOKEN not in project.stderr()


async def test_a_token_is_made_up_when_none_is_set(project):
    del project.env["HOSTKIT_SERVE_TOKEN"]
    async with project.http() as (url, process), httpx2.AsyncClient(timeout=60) as http:
        token = (await project.printed(r"Bearer (\S{32,})\n", process))[1]
        assert (await post(http, url, Authorization=None)).status_code == 401
        async with over_http(url, "auto", token) as client:
            assert await text_of(client, "kit__greet") == "hello"


async def test_the_token_can_come_from_an_env_file(project):
    (project.folder / ".env").write_text(f"HOSTKIT_SERVE_TOKEN={TOKEN}")
    del project.env["HOSTKIT_SERVE_TOKEN"]
    async with project.client("http", "auto") as client:
        assert await text_of(client, "kit__greet") == "hello"


async def test_no_auth_drops_the_token_and_keeps_the_other_checks(project):
    async with project.http("--no-auth") as (url, _), httpx2.AsyncClient(timeout=60) as http:
        assert (await post(http, url, Authorization=None)).status_code == 200
        assert (await post(http, url, Origin="https://other.example")).status_code == 403
    assert "any program on this machine" in project.stderr()


def test_a_port_in_use_is_reported_before_any_plugin_starts(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with project.process("--http", "--port", str(port)) as process:
            assert process.wait(60) == 1
    assert project.stderr().startswith(f"Error: port {port} cannot be used")


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
@needs_signals
async def test_a_running_call_is_answered_before_a_clean_exit(project, era, stop, code):
    project.config.write_text("[timeouts]\ndrain = 60")
    async with (
        project.http() as (url, process),
        over_http(url, era) as client,
        Changes().of(client),
    ):
        await client.list_tools()
        call = asyncio.create_task(text_of(client, "kit__wait"))
        await until(lambda: project.has("started"))
        process.send_signal(stop)
        await until(lambda: not listened_on(process.pid, httpx2.URL(url).port))
        (project.folder / "go").touch()
        assert await call == "went"
        await until(lambda: process.poll() is not None)
    assert process.returncode == code
    assert project.has("destroyed")
    assert set(project.stderr().splitlines()[1:]) <= {"Interrupted.", "noise at activation", ""}


async def test_two_workers_answer_alike_and_take_each_others_answers_once(project):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    uvicorn = [sys.executable, "-m", "uvicorn", "workers:app", "--workers", "2"]
    options = ["--app-dir", str(Path(__file__).parent), "--port", str(port)]
    patience = ["--timeout-keep-alive", "100", "--timeout-worker-healthcheck", "100"]

    async def call(http, name, **params):
        return (await post(http, url, request("tools/call", name=name, **params))).json()["result"]

    with project.process(*options, *patience, command=uvicorn) as process:
        await project.printed(r"(?s)(startup complete.*){2}", process)
        async with AsyncExitStack() as stack:
            # A kept connection stays with one worker, and a paused worker accepts none.
            first, second = [
                await stack.enter_async_context(
                    httpx2.AsyncClient(timeout=60, limits=httpx2.Limits(keepalive_expiry=100))
                )
                for _ in range(2)
            ]
            asker = psutil.Process(int((await call(first, "pid"))["content"][0]["text"]))
            asker.suspend()
            try:
                other = (await call(second, "pid"))["content"][0]["text"]
            finally:
                asker.resume()
            assert (await post(first, url)).json() == (await post(second, url)).json()
            question = await call(first, "wipe", arguments={"what": "cache"})
            yes = {"arguments": {"what": "cache"}, **answer_to(question)}
            assert (await call(second, "wipe", **yes))["content"][0][
                "text"
            ] == f"{other} wiped cache"
            assert "resumed before" in (await call(first, "wipe", **yes))["content"][0]["text"]

            step = await call(first, "paint")
            for colour in ("red", "blue"):
                step = await call(second, "paint", **answer_to(step, colour=colour))
            assert step["content"][0]["text"] == f"{asker.pid} painted red and blue"

        async with over_http(url, "auto", elicitation_callback=User("accept")) as client:
            assert "wiped logs" in await text_of(client, "wipe", what="logs")
        async with over_http(url, "legacy", elicitation_callback=User("accept")) as client:
            assert not client.server_capabilities.tools.list_changed
            assert (await text_of(client, "pid")).isdigit()
            assert "nobody to ask" in await text_of(client, "wipe", what="logs")


async def test_without_a_session_progress_arrives_and_hanging_up_cancels(project):
    port = free_port()
    script = (
        "import uvicorn, hostkit, hostkit.bridges.server as server\n"
        f"uvicorn.run(server.asgi_app(hostkit.Host(), token={TOKEN!r}), port={port})"
    )
    params = {"name": "kit__wait", "_meta": {"progressToken": 1}}
    message = request("tools/call") | {"params": params}
    sent = headers(message) | {"MCP-Protocol-Version": "2025-11-25"}
    with project.process(command=[sys.executable, "-c", script]) as process:
        await project.printed("Uvicorn running", process)
        async with (
            httpx2.AsyncClient(timeout=60) as http,
            http.stream(
                "POST", f"http://127.0.0.1:{port}/mcp", json=message, headers=sent
            ) as reply,
        ):
            assert "waiting" in await anext(reply.aiter_text())
        await until(lambda: project.has("cleaned"))
    assert WINDOWS or project.has("destroyed")  # Windows has no SIGTERM, so it was killed.


async def test_a_slow_call_keeps_its_connection_alive_and_still_delivers_its_result(monkeypatch):
    async def slow() -> str:
        await until(lambda: b": ping\r\n\r\n" in sent)
        return "line\nbreak"

    async def spy(scope, receive, send):
        await app(scope, receive, lambda part: sent.append(part.get("body")) or send(part))

    monkeypatch.setattr(transport, "PING_SECONDS", 0.01)
    app, sent = asgi_app(Host(tools=[slow], discover=False), token=None), []
    async with (
        app.router.lifespan_context(app),
        httpx2.AsyncClient(transport=httpx2.ASGITransport(spy)) as http,
        Client(streamable_http_client("http://localhost/mcp", http_client=http)) as client,
    ):
        assert await text_of(client, "slow") == "line\nbreak"


async def test_a_question_from_an_app_with_another_token_is_refused():
    def app(token):
        async def wipe() -> str:
            return "wiped"

        config = {"permissions": {"ask": ["wipe"]}}
        return asgi_app(Host(config, tools=[wipe], discover=False), token=token)

    async with asgi_client(app(TOKEN[::-1])) as theirs, asgi_client(app(TOKEN)) as ours:
        message = request("tools/call", name="wipe")
        asked = await post(theirs, "/mcp", message, Authorization=f"Bearer {TOKEN[::-1]}")
        message["params"] |= {
            "requestState": asked.json()["result"]["requestState"],
            "inputResponses": {"approval": {"action": "accept"}},
        }
        assert "requestState" in (await post(ours, "/mcp", message)).json()["error"]["message"]


async def test_the_app_takes_its_own_hosts_origins_and_body_limit_and_gives_no_session():
    options = {"hosts": "tools.example", "origins": ["https://app.example"], "max_body": 1_000}
    async with asgi_client(asgi_app(Host(discover=False), token=TOKEN, **options)) as http:
        ours = {"Host": "tools.example", "Origin": "https://app.example"}
        opening = await post(http, "/mcp", INITIALIZE, **ours)
        assert opening.status_code == 200
        assert "mcp-session-id" not in opening.headers
        assert (await post(http, "/mcp")).status_code == 421

        async def endless():
            while True:
                yield b" " * 100

        too_big = await http.post("/mcp", content=endless(), headers=headers(LIST) | ours)
        assert too_big.status_code == 413


async def test_the_app_mounts_in_another_whose_host_stays_open_and_tools_see_the_request():
    async def tenant(context: ToolContext) -> str:
        return context.context.request.headers["x-tenant"]

    async with Host(tools=[tenant], discover=False) as host:
        inner = asgi_app(host, token=None)
        outer = Starlette(routes=[Mount("/agent", inner)], lifespan=inner.router.lifespan_context)
        async with asgi_client(outer) as http:
            message = request("tools/call", name="tenant")
            answer = await post(http, "/agent/mcp", message, **{"X-Tenant": "north"})
        assert answer.json()["result"]["content"][0]["text"] == "north"
        assert [tool.name for tool in host.tools()] == ["tenant"]


@pytest.mark.parametrize("token", ["", "short", "long enough but spaced", "é" * 20, f"{TOKEN}\n"])
def test_a_weak_or_unsendable_token_is_refused(token):
    with pytest.raises(ConfigError, match="at least 16 ASCII characters"):
        asgi_app(Host(discover=False), token=token)
