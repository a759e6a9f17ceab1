"""Servers that bend the protocol in the ways that people report."""

import asyncio
import json

import pytest

from hostkit import ToolError
from tests.mcp.servers.web_server import EVENTS
from tests.mcp.support import answering, host_of, messages, names, tool, until

DONE = {"result": {"content": [{"type": "text", "text": "done"}]}}
DEEP = "[" * 2000 + "]" * 2000
VISIT = {"mode": "url", "elicitationId": "1", "url": "https://example.com/go", "message": "Sign."}
VISIT_FIRST = {"error": {"code": -32042, "message": "Visit", "data": {"elicitations": [VISIT]}}}


def printing(text):
    """A step that prints a line, with the request's id in place of ID."""
    return {"exec": f"print({text!r}.replace('ID', str(request['id'])), flush=True)"}


async def outcomes(scripted, cases):
    """Call one tool for each list of steps, all on one server."""
    replies = {f"t{number}": steps for number, steps in enumerate(cases)}
    scripted.does(tools=[tool(name) for name in replies], replies=replies)
    async with host_of(s=scripted(timeout=20)) as host:
        results = [await host.call(f"mcp__s__{name}") for name in replies]
        assert host.status()["mcp:s"].state == "active"
    return results


async def test_a_reply_arrives_whatever_was_printed_around_it(scripted):
    reply = json.dumps({"jsonrpc": "2.0", "id": "ID", **DONE}).replace('"ID"', "ID")
    request = '{"jsonrpc": "2.0", "id": ID, "method": "tools/call"}'
    cases = [
        [printing(f"working...{reply}")],
        [printing(f"\x1b[32m50%\r{{'step': 1}} {{\"level\": 3}}{reply} ok")],
        [printing(f'{{"jsonrpc": "2.0", "method": "notifications/message"}}{reply}')],
        [printing(f"got {request}"), printing(f"sending {reply[:45]}"), DONE],
    ]
    assert [result.text for result in await outcomes(scripted, cases)] == ["done"] * 4
    assert not [entry for entry in scripted.entries() if "error" in entry]


async def test_a_broken_reply_fails_its_call_at_once_with_the_cause(scripted):
    def error(**fields):
        return {"error": {"code": -32603, "message": "Internal error", **fields}}

    cases = {
        "Too large": [{"id": None, **error(code=-32700, message="Too large")}],
        "No id": [json.dumps({"jsonrpc": "2.0", **error(message="No id")})],
        "Internal error (disk full)": [error(data="disk full")],
        "größe": [error(data={"field": "größe"})],
        'of type "task"': [{"result": {"resultType": "task", "taskId": "1"}}],
        "boom": [{"error": "boom"}],
        "both": [{"result": {}, **error(message="both")}],
        "nested too deeply": [printing(f'{{"jsonrpc":"2.0","id":ID,"result":{{"a":{DEEP}}}}}')],
        "too deeply": [printing(f'{{"result":{{"a":{DEEP}}},"jsonrpc":"2.0","id":ID}}')],
        "deeply": [printing(f'{{"result":{{"a":{DEEP}}},"id":ID,"x":1,"jsonrpc":"2.0"}}')],
        "not valid JSON": [printing('{"jsonrpc":"2.0","id":ID,"result":{"content":[oops')],
    }
    for said, result in zip(cases, await outcomes(scripted, cases.values()), strict=True):
        assert (result.error, said in result.text) == ("failed", True), result.text


async def test_an_error_without_an_id_fails_the_call_that_is_left_unanswered(scripted):
    refusal = {"id": None, "error": {"code": -32700, "message": "Unreadable"}}
    scripted.does(tools=[tool("a"), tool("b")], replies={"a": [refusal], "b": [DONE]})
    async with host_of(s=scripted()) as host:
        a, b = await asyncio.gather(host.call("mcp__s__a"), host.call("mcp__s__b"))
    assert ("Unreadable" in a.text, b.text) == (True, "done")


async def test_an_error_about_a_notification_fails_no_request(scripted):
    objection = {"id": None, "error": {"code": -32601, "message": "Unknown notification"}}
    scripted.does(replies={"tools/list": [objection, {"result": {"tools": [tool("a")]}}]})
    async with host_of(s=scripted()) as host:
        assert names(host) == ["a"]


@pytest.mark.parametrize("transport", ["json", "stream", "sse"])
async def test_an_unreadable_reply_over_http_fails_its_call_at_once(web, transport):
    async def deep(it):
        body = f'{{"jsonrpc":"2.0","id":{it.message["id"]},"result":{{"a":{DEEP}}}}}'
        if transport == "sse":
            web.stream.write(f"data: {body}\n\n".encode())
            it.reply(202)
        elif transport == "stream":
            it.reply(200, f"data: {body}\n\n", EVENTS)
        else:
            it.reply(200, body, {"content-type": "application/json"})

    web.faults["write"] = deep
    async with host_of(s={"url": web.origin + ("/sse" if transport == "sse" else "/mcp")}) as host:
        assert "nested too deeply" in (await host.call("mcp__s__write")).text
        assert (await host.call("mcp__s__ping")).ok


async def test_a_servers_own_parse_error_over_http_keeps_its_text(web):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Too long"}}
    web.faults["write"] = answering(400, error)
    async with host_of(s={"url": web.url}) as host:
        assert "Too long" in (await host.call("mcp__s__write")).text


async def test_data_under_other_keys_is_shown(scripted):
    sent = [{"toolResult": {"rows": 3}}, {"content": [], "output": "x", "isError": True}, {}]
    results = await outcomes(scripted, [[{"result": each}] for each in sent])
    assert [(result.error, result.text) for result in results] == [
        (None, '{"toolResult":{"rows":3}}'),
        ("failed", '{"output":"x"}'),
        (None, ""),
    ]


async def test_tools_blocks_and_results_keep_their_marks(scripted):
    marks = {"annotations": {"audience": ["user"]}, "_meta": {"a": 1}}
    content = [
        {"type": "text", "text": "a", **marks},
        {"type": "resource", "resource": {"uri": "x://1", "text": "b"}, **marks},
    ]
    marked = tool("ping", annotations={"openWorldHint": True}, _meta={"ui": {"resourceUri": "x"}})
    reply = {"result": {"content": content, "_meta": {"cost": 2}}}
    scripted.does(tools=[marked, tool("plain")], replies={"ping": [reply]})
    for _ in ("live", "cached"):
        async with host_of(s=scripted()) as host:
            ping, plain = host.tools()
            result = await host.call(ping.name)
        assert (ping.annotations, ping.meta) == (marked["annotations"], marked["_meta"])
        assert (ping.untrusted, plain.untrusted) == (True, False)
        assert ping.definition() == plain.definition() | {"name": "ping"}
    assert [(b.annotations, b.meta) for b in result.content] == [tuple(marks.values())] * 2
    assert result.meta == {"cost": 2}


async def test_a_tool_for_an_interface_or_only_for_tasks_is_not_offered_to_a_model(scripted):
    tools = [
        tool("button", _meta={"ui": {"visibility": ["app"]}}),
        tool("both", _meta={"ui": {"visibility": ["app", "model"]}}),
        tool("job", execution={"taskSupport": "required"}),
        tool("either", execution={"taskSupport": "optional"}),
    ]
    async with host_of(s=scripted.does(tools=tools)()) as host:
        chat = host.conversation()
        assert [each.original_name for each in await host.search("button both")] == ["both"]
        assert not (await chat.call("mcp__s__button", {})).ok
        assert (await chat.call("mcp__s__either", {})).ok
        assert 'tool "job" is left out: it can be called only as a task' in messages(host)


async def test_a_stale_list_is_fetched_again(scripted):
    def listing(name):
        return {"tools/list": [{"result": {"tools": [tool(name)], "ttlMs": 100}}]}

    async with host_of(s=scripted.does(replies=listing("old"))()) as host:
        scripted.does(replies=listing("new"))
        await until(lambda: names(host) == ["new"])


@pytest.mark.parametrize(
    "refusal",
    [
        {"error": {"code": -32602, "message": "No."}},
        {"result": {"content": [{"type": "text", "text": "Tool ping not found"}], "isError": True}},
    ],
)
async def test_the_list_is_fetched_again_after_an_unknown_tool(scripted, refusal):
    async with host_of(s=scripted()) as host:
        scripted.does(tools=[tool("pong")], replies={"ping": [refusal]})
        assert not (await host.call("mcp__s__ping")).ok
        await until(lambda: names(host) == ["pong"], seconds=10)


async def test_a_changed_list_leaves_the_other_tools_registered(scripted):
    async with host_of(s=scripted.does(tools=[tool("ping"), tool("a"), tool("b")])()) as host:
        before = host.tools()[0]
        changed = {"ping": [{"method": "notifications/tools/list_changed"}, DONE]}
        scripted.does(tools=[tool("ping"), tool("a", title="A"), tool("c")], replies=changed)
        await host.call("mcp__s__ping")
        await until(lambda: names(host) == ["ping", "a", "c"])
        assert (host.tools()[0] is before, host.tools()[1].title) == (True, "A")


async def test_the_limit_on_listed_items_holds_on_the_last_page(scripted, monkeypatch):
    monkeypatch.setattr("hostkit.mcp.connection.MAX_LISTED", 2)
    async with host_of(s=scripted.does(tools=[tool(name) for name in "abc"])()) as host:
        assert "lists over 2 tools" in host.status()["mcp:s"].reason


async def test_a_page_to_visit_goes_to_elicit_and_the_call_is_sent_again(scripted):
    asked = []

    def elicit(question):
        asked.append((question.message, question.url))
        if len(asked) == 2:
            scripted.does()
        return len(asked) == 2

    scripted.does(replies={"ping": [VISIT_FIRST]})
    async with host_of(s=scripted(), options={"elicit": elicit}) as host:
        assert VISIT["url"] in (await host.call("mcp__s__ping")).text
        assert (await host.call("mcp__s__ping")).ok
    assert (asked, scripted.heard("tools/call")) == ([("Sign.", VISIT["url"])] * 2, 3)


async def test_a_request_within_a_span_carries_its_trace(scripted):
    from opentelemetry.sdk.trace import TracerProvider

    async with host_of(s=scripted()) as host:
        await host.call("mcp__s__ping")
        with TracerProvider().get_tracer("test").start_as_current_span("turn") as span:
            await host.call("mcp__s__ping")
    plain, traced = (
        each["params"].get("_meta", {}) for each in scripted.entries(method="tools/call")
    )
    assert "traceparent" not in plain
    assert f"{span.get_span_context().trace_id:032x}" in traced["traceparent"]


async def test_a_command_that_fails_at_the_start_is_tried_again(scripted, quick_retries):
    scripted.does(replies={"tools/list": [{"exec": "sys.exit('no database')"}]})
    async with host_of(s=scripted()) as host:
        assert "no database" in host.status()["mcp:s"].reason
        scripted.does()
        await until(lambda: names(host) == ["ping"])


@pytest.mark.parametrize("result", [{}, {"contents": [{"text": "x"}], "messages": [{"role": "x"}]}])
async def test_a_malformed_resource_or_prompt_is_an_error_and_not_an_empty_answer(scripted, result):
    scripted.does(replies={key: [{"result": result}] for key in ("resources/read", "greet")})
    async with host_of(s=scripted()) as host:
        with pytest.raises(ToolError, match="breaks the protocol: contents"):
            await host.server("s").read_resource("notes://today")
        with pytest.raises(ToolError, match="breaks the protocol: messages"):
            await host.server("s").get_prompt("greet")


async def test_a_prompts_text_is_kept_if_its_block_has_no_type(scripted):
    result = {"messages": [{"role": "user", "content": {"text": "Hello"}}]}
    scripted.does(replies={"greet": [{"result": result}]})
    async with host_of(s=scripted()) as host:
        [message] = await host.server("s").get_prompt("greet")
        assert message.content.text == "Hello"
