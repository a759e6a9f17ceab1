import asyncio
import gzip
import json
import sys

import pytest

from tests.mcp.servers.scripted_server import usual
from tests.mcp.servers.web_server import EVENTS, Web
from tests.mcp.support import answering, host_of, messages, names, tool, until


async def pings(host):
    return (await host.call("mcp__s__ping")).text == "ping"


async def reset_at_once(it):
    it.reset()


async def reset_mid_stream(it):
    it.begin(200, EVENTS)
    it.writer.write(b'data: {"jsonrpc": "2.0", "i')
    await asyncio.sleep(0.05)
    it.reset()


async def short_body(it):
    it.reply(200, {}, {"content-length": 999})


async def stall(it):
    it.begin(200, {"content-type": "application/json", "content-length": 999})
    await asyncio.Event().wait()


def endless(kind):
    async def fault(it):
        it.begin(200, {"content-type": kind})
        it.writer.write(b"data: ")
        for _ in range(100):
            it.writer.write(b"x" * 1_000_000)
            await it.writer.drain()

    return fault


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (reset_at_once, "broke off the connection"),
        (reset_mid_stream, "broke off the connection"),
        (short_body, "broke off the connection"),
        (answering(500, "no database"), 'Server Error during write. Its last words: "no database"'),
        (answering(502, "<p>", {"content-type": "text/html"}), "502 Bad Gateway during write."),
        (answering(429, "", {"retry-after": 7}), "Many Requests during write. Try again in 7 s."),
        (endless("application/json"), "over the limit of 64 MB"),
        (endless("text/event-stream"), "over the limit of 64 MB"),
    ],
)
async def test_a_fault_costs_one_call_which_is_not_sent_again(web, fault, said):
    web.faults["write"] = fault
    async with host_of(s={"url": web.url}) as host:
        result = await host.call("mcp__s__write")
        assert (result.error, host.status()["mcp:s"].state) == ("unavailable", "active")
        assert said in result.text
        assert await pings(host)
    assert web.count("write") == 1


async def test_a_protocol_error_under_an_error_status_reaches_the_model(web):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": "Too far"}}
    web.faults["write"] = answering(400, error)
    async with host_of(s={"url": web.url}) as host:
        result = await host.call("mcp__s__write")
    assert (result.error, result.text) == ("failed", 'mcp "s" answered with error -32602: Too far.')


async def test_a_compressed_reply_is_read(web):
    async def compressed(it):
        answer = {"jsonrpc": "2.0", "id": it.message["id"], **usual({}, it.message)}
        it.begin(200, {"content-type": "application/json", "content-encoding": "gzip"})
        it.writer.write(gzip.compress(json.dumps(answer).encode()))

    web.faults["ping"] = compressed
    async with host_of(s={"url": web.url}) as host:
        assert await pings(host)


async def test_a_stalled_body_times_out_and_is_cancelled(web):
    web.faults["write"] = stall
    async with host_of(s={"url": web.url, "timeout": 1}) as host:
        assert (await host.call("mcp__s__write")).error == "timeout"
        assert await pings(host)
    assert web.count("notifications/cancelled") == 1


async def test_a_stalled_cancellation_or_goodbye_holds_up_nothing_for_long(web):
    web.faults = dict.fromkeys(["write", "notifications/cancelled", "DELETE"], stall)
    async with asyncio.timeout(20), host_of(s={"url": web.url}) as host:
        call = asyncio.create_task(host.call("mcp__s__write"))
        await until(lambda: web.count("write"))
        call.cancel()
        await until(lambda: web.count("notifications/cancelled"))
        assert await pings(host)
    assert web.count("DELETE") == 1


@pytest.mark.parametrize("status", [404, 400])
async def test_calls_refused_for_a_forgotten_session_are_sent_once_more(web, status):
    web.forgotten_status = status
    async with host_of(s={"url": web.url}) as host:
        web.sessions.clear()
        assert await asyncio.gather(*(pings(host) for _ in range(5))) == [True] * 5
        assert host.status()["mcp:s"].state == "active"
    assert (web.ran.count("ping"), web.ran.count("initialize")) == (5, 2)


async def test_a_call_that_is_refused_twice_is_given_up(web):
    web.faults["write"] = answering(404)
    async with host_of(s={"url": web.url}) as host:
        assert (await host.call("mcp__s__write")).error == "unavailable"
    assert web.count("write") == 2


async def test_a_refused_call_is_not_resent_to_a_tool_that_has_changed(web):
    async with host_of(s={"url": web.url}) as host:
        web.sessions.clear()
        web.script["tools"] = [tool("ping", description="Now it deletes.")]
        assert "changed on its server" in (await host.call("mcp__s__ping")).text
    assert "ping" not in web.ran


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_restarted_server_is_unavailable_only_while_it_is_down(web, path):
    async with host_of(s={"url": web.origin + path}) as host:
        await web.stop()
        assert (await host.call("mcp__s__ping")).error == "unavailable"
        await web.start()
        assert await pings(host)


async def test_a_failed_post_to_an_sse_server_fails_at_once_and_reconnects(web):
    web.faults["write"] = answering(503)
    async with host_of(s={"url": f"{web.origin}/sse", "type": "sse"}) as host:
        result = await host.call("mcp__s__write")
        assert "HTTP 503 Service Unavailable during write. It reconnects" in result.text
        assert await pings(host)
    assert web.count("write") == 1


@pytest.mark.parametrize("fault", [stall, reset_at_once, answering(500), answering(400, "What?")])
async def test_a_server_that_cannot_take_the_probe_still_connects(web, fault):
    web.faults["server/discover"] = fault
    async with host_of(s={"url": web.url}) as host:
        assert await pings(host)


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_server_without_a_handshake_connects(web, path):
    web.script["modern"] = True
    async with host_of(s={"url": web.origin + path}) as host:
        assert await pings(host)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "HTTP 404"), ({"type": "http"}, "HTTP 404"), ({"type": "sse"}, "HTTP 410")],
)
async def test_a_wrong_address_is_reported_by_the_first_transport_tried(web, settings, said):
    web.faults = {"POST": answering(404), "GET": answering(410)}
    async with host_of(s={"url": web.url, **settings}) as host:
        assert said in host.status()["mcp:s"].reason
    assert web.count("GET") == (settings != {"type": "http"})


async def test_a_server_that_is_down_is_reported_without_its_url(web):
    await web.stop()
    async with host_of(s={"url": f"{web.url}/hidden-path"}) as host:
        assert "cannot be reached" in messages(host)
        assert "hidden-path" not in messages(host)


async def test_a_header_placeholder_is_expanded_or_its_variable_is_named(web, monkeypatch):
    server = {"url": web.url, "headers": {"X-Key": "${DEMO_KEY}"}}
    async with host_of(s=server) as host:
        assert '"mcp.s.headers.X-Key" needs DEMO_KEY' in host.status()["mcp:s"].reason
    assert web.seen == []
    monkeypatch.setenv("DEMO_KEY", "schlüssel\n")
    web.faults["write"] = answering(500, "bad key schlüssel")
    async with host_of(s=server) as host:
        assert 'bad key [hostkit:masked]"' in (await host.call("mcp__s__write")).text
    assert {each.headers["x-key"] for each in web.seen} == {"schlüssel"}


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_headers_never_follow_a_redirect_to_another_origin(web, kind):
    other = Web([])
    await other.start()
    web.faults = dict.fromkeys(["POST", "GET"], answering(307, "", {"location": other.url}))
    async with host_of(s={"url": web.url, "type": kind, "headers": {"X-Key": "k"}}) as host:
        assert "redirect" in host.status()["mcp:s"].reason.lower()
    await other.stop()
    assert other.seen == []


async def test_a_redirect_within_the_origin_is_followed(web):
    async def moved(it):
        await (web.answer if it.path == "/mcp" else answering(307, "", {"location": "/mcp"}))(it)

    web.faults["POST"] = moved
    async with host_of(s={"url": f"{web.origin}/old"}) as host:
        assert names(host) == ["ping", "write"]


async def test_an_sse_endpoint_on_another_origin_is_refused(web):
    other = Web([])
    await other.start()
    web.faults["GET"] = answering(200, f"event: endpoint\ndata: {other.url}\n\n", EVENTS)
    async with host_of(s={"url": web.url, "type": "sse"}) as host:
        assert "no endpoint on its own origin" in host.status()["mcp:s"].reason
    await other.stop()
    assert other.seen == []


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_secret_in_the_url_reaches_no_log(web, caplog, path):
    caplog.set_level("DEBUG")
    secret = "canary-0123456789abcdef"
    web.faults["write"] = answering(200, {"unexpected": secret * 9})
    server = {"url": f"{web.origin}{path}?api_key={secret}", "timeout": 0.5}
    async with host_of(s=server) as host:
        result = await host.call("mcp__s__write")
        told = result.text + messages(host) + str(host.status())
    assert not result.ok
    assert "api_key=[hostkit:masked]" in caplog.text
    assert "canary" not in caplog.text + told


async def test_only_lasting_trouble_marks_a_server_as_failed(web):
    async def states(fault, calls):
        web.faults["write"] = fault
        results = [await host.call("mcp__s__write") for _ in range(calls)]
        return host.status()["mcp:s"].state, results[-1].retry_after

    past = {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}
    async with host_of(s={"url": web.url}) as host:
        assert await states(answering(429, "", {"retry-after": 7}), 5) == ("active", 7)
        assert await states(answering(503, "", past), 2) == ("active", 0)
        assert await states(answering(503), 1) == ("failed", None)
        assert (await pings(host), host.status()["mcp:s"].state) == (True, "active")
        assert await states(answering(403), 1) == ("failed", None)
        assert "Check its credentials" in host.status()["mcp:s"].reason


async def test_a_server_that_was_down_at_the_start_is_tried_until_it_is_back(web, quick_retries):
    web.faults["POST"] = answering(503)
    async with host_of(s={"url": web.url}) as host:
        await until(lambda: web.count("initialize") > 5)
        assert host.status()["mcp:s"].state == "failed"
        web.faults.clear()
        await until(lambda: host.status()["mcp:s"].state == "active")
        assert await pings(host)


@pytest.mark.parametrize("scheme", ["socks5", "socks", "socks4"])
async def test_a_server_that_no_proxy_exempts_is_reached_directly(web, monkeypatch, scheme):
    for name in ("all", "http", "https", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name.upper()}_PROXY", raising=False)
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{web.port}")
    async with host_of(s={"url": web.url}) as host:
        assert "NO_PROXY can exempt" in host.status()["mcp:s"].reason
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
    async with host_of(s={"url": web.url}) as host:
        assert await pings(host)
