"""Everything that a server offers."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager

import pytest

from hostkit import AudioBlock, ImageBlock, ResourceBlock, TextBlock, ToolError
from hostkit.mcp.content import Prompt, PromptArgument, PromptMessage, Resource
from tests.mcp.support import (
    SERVERS,
    free_port,
    host_of,
    listening,
    messages,
    names,
    stdio,
    tool,
    until,
)

EMPTY = {"result": {"content": []}}
FORM = {"type": "object", "properties": {"days": {"type": "integer", "default": 2}}}
QUESTION = {"method": "elicitation/create", "params": {"message": "?", "requestedSchema": FORM}}


@asynccontextmanager
async def sdk_server(transport):
    if transport == "stdio":
        yield stdio("sdk_server.py", transport)
        return
    port = free_port()
    async with listening([sys.executable, SERVERS / "sdk_server.py", transport, str(port)], port):
        yield {"url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"}


@pytest.mark.parametrize(
    ("transport", "version"),
    [("stdio", "2026-07-28"), ("streamable-http", "2026-07-28"), ("sse", "2025-11-25")],
)
async def test_all_of_an_sdk_server_is_usable_with_no_setting(transport, version):
    answers, progress = [None, False, {"city": "Oslo"}], []

    def elicit(question):
        assert (question.server, question.message) == ("s", "Where to?")
        return answers.pop()

    async with sdk_server(transport) as s, host_of(s=s, options={"elicit": elicit}) as host:
        assert (await host.call("mcp__s__version")).text == version
        assert "Count before you grow." in host.conversation().instructions()

        counted = await host.call("mcp__s__count", on_progress=lambda *step: progress.append(step))
        assert counted.structured == {"city": "Oslo", "days": 2}
        assert progress == [(1, 2, "step 1"), (2, 2, "step 2")]

        plans = [(await host.call("mcp__s__plan")).text for _ in range(3)]
        assert plans == ["Oslo for 2", "decline", "cancel"]

        server = host.server("s")
        assert await server.resources() == [Resource("notes://today", "today", "", "text/plain")]
        assert [each.uri for each in await server.resource_templates()] == ["files://{name}"]
        assert [each.data for each in await server.read_resource("files://abc")] == ["YWJj"]
        arguments = (PromptArgument("name", required=True),)
        assert await server.prompts() == [Prompt("greet", "Greets someone.", arguments)]
        greeting = await server.get_prompt("greet", {"name": "you"})
        assert greeting == [PromptMessage("user", TextBlock("Greet you."))]

        assert "files://{name}" in (await host.call("mcp__s__list_resources")).text
        read = await host.call("mcp__s__read_resource", {"uri": "notes://today"})
        assert read.text == "Buy milk."

        if version == "2026-07-28":
            await host.call("mcp__s__grow")
            await until(lambda: "grown" in names(host))


async def test_a_slow_starting_server_is_not_taken_for_one_that_ignores_the_probe(scripted):
    async with host_of(s=scripted.does(modern=True, delay=1.2)()) as host:
        assert (await host.call("mcp__s__ping")).ok
    [call] = scripted.entries(method="tools/call")
    assert "2026-07-28" in call["params"]["_meta"].values()
    assert (scripted.heard("started"), scripted.heard("server/discover")) == (1, 1)


async def test_a_server_of_an_unknown_version_says_so(scripted):
    async with host_of(s=scripted.does(about={"protocolVersion": "1999-01-01"})()) as host:
        assert "1999-01-01" in host.status()["mcp:s"].reason


async def test_every_content_type_arrives(scripted):
    content = [
        {"type": "text", "text": "a"},
        {"type": "image", "data": "YQ==", "mimeType": "image/png"},
        {"type": "audio", "data": "YQ==", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "x://1", "name": "one"},
        {"type": "resource", "resource": {"uri": "x://2", "text": "b"}},
        {"type": "resource", "resource": {"uri": "x://3", "blob": "YQ=="}},
    ]
    scripted.does(replies={"ping": [{"result": {"content": content}}]})
    async with host_of(s=scripted()) as host:
        assert (await host.call("mcp__s__ping")).content == (
            TextBlock("a"),
            ImageBlock("YQ==", "image/png"),
            AudioBlock("YQ==", "audio/wav"),
            ResourceBlock("x://1", name="one"),
            ResourceBlock("x://2", text="b"),
            ResourceBlock("x://3", data="YQ=="),
        )


@pytest.mark.parametrize(
    ("reply", "error", "said"),
    [
        ({"result": {"structuredContent": {"n": 1}, "isError": None}}, None, '{"n":1}'),
        ({"result": {"content": [], "isError": True}}, "failed", "gave no reason"),
        ({"result": {"content": "text"}}, "failed", "breaks the protocol: content"),
        ({"result": {"content": [{"type": "text", "text": "a\ud83d"}]}}, None, "a?"),
        ({"result": {"content": [{"type": "text"}]}}, "failed", "no readable block"),
        ({"result": 5}, "failed", "neither a result nor an error"),
        ({"error": {"code": -32602, "message": "No\x1b[2J"}}, "failed", r"-32602: No\x1b[2J"),
    ],
)
async def test_an_odd_reply_settles_its_call_and_nothing_else(scripted, reply, error, said):
    async with host_of(s=scripted.does(replies={"ping": [reply]})()) as host:
        result = await host.call("mcp__s__ping")
        assert (result.error, host.status()["mcp:s"].state) == (error, "active")
        assert said in result.text


async def test_stray_messages_are_ignored(scripted):
    progress = {"method": "notifications/progress"}
    stray = [
        "[" * 100_000,
        {"id": 999, **EMPTY},
        {"method": "notifications/message", "params": 5},
        {"method": "notifications/cancelled", "params": {"requestId": 999}},
        {**progress, "params": {"progressToken": 999, "progress": 1}},
        {**progress, "params": {"progressToken": 4, "progress": "half"}},
        {**progress, "params": {"progressToken": 4, "progress": 3}},
    ]
    heard = []
    async with host_of(s=scripted.does(replies={"ping": [*stray, EMPTY, EMPTY]})()) as host:
        assert (await host.call("mcp__s__ping", on_progress=lambda *step: heard.append(step))).ok
    assert heard == [(3, None, None)]


async def test_a_servers_own_requests_are_answered(scripted):
    visit = {"mode": "url", "message": "?", "url": "https://example.com", "elicitationId": "1"}
    requests = [
        {"id": "ping", "method": "ping"},
        {"id": "unknown", "method": "unknown"},
        {"id": "url", **QUESTION, "params": visit},
        {"id": "form", **QUESTION},
    ]
    scripted.does(replies={"ping": [*requests, EMPTY]})
    async with host_of(s=scripted(), options={"elicit": lambda _: True}) as host:
        await host.call("mcp__s__ping")
        await until(lambda: all(scripted.entries(id=each["id"]) for each in requests))
    assert scripted.entries(id="ping", result={})
    assert scripted.entries(id="unknown")[0]["error"]["code"] == -32601
    assert scripted.entries(id="url", result={"action": "accept"})
    assert scripted.entries(id="form", result={"action": "accept", "content": {"days": 2}})


async def test_a_server_can_withdraw_a_question_and_cannot_pile_them_up(scripted):
    asked, withdrawn = [], []

    async def elicit(question):
        asked.append(question)
        try:
            await asyncio.Event().wait()
        finally:
            withdrawn.append(question)

    cancel = {"method": "notifications/cancelled", "params": {"requestId": "q0"}}
    flood = [{"id": f"q{number}", **QUESTION} for number in range(150)]
    replies = {"ask": [*flood, EMPTY], "withdraw": [cancel, EMPTY]}
    scripted.does(tools=[tool("ask"), tool("withdraw")], replies=replies)
    async with host_of(s=scripted(), options={"elicit": elicit}) as host:
        await host.call("mcp__s__ask")
        await host.call("mcp__s__withdraw")
        await until(lambda: withdrawn)
        assert (len(asked), len(withdrawn)) == (100, 1)
    assert len(withdrawn) == 100


@pytest.mark.parametrize(
    ("elicit", "said"),
    [
        (None, "Elicitation not supported"),
        (lambda _: 1 / 0, "could not be asked"),
        (lambda _: True, "still wants input after 10 rounds"),
    ],
)
async def test_a_question_that_cannot_be_settled_fails_the_call(scripted, elicit, said):
    wants = {"resultType": "input_required", "inputRequests": {"q": QUESTION}}
    scripted.does(modern=True, replies={"ping": [{"result": wants}]})
    async with host_of(s=scripted(), options={"elicit": elicit}) as host:
        assert said in (await host.call("mcp__s__ping")).text


async def test_each_malformed_tool_costs_only_itself(scripted):
    def taking(**properties):
        return {"inputSchema": {"type": "object", "properties": properties}}

    tools = [
        5,
        {"name": 5},
        tool("sloppy", title="\ud83d", description=5, annotations="x", outputSchema=[], icons=5),
        tool("repaired", **taking(n={"type": "int"})),
        tool("vague", **taking(n={"type": "whatever"})),
        tool("header", **taking(n={"type": "object", "x-mcp-header": "N"})),
    ]
    async with host_of(s=scripted.does(modern=True, tools=tools)()) as host:
        assert names(host) == ["sloppy", "repaired"]
        assert (await host.call("mcp__s__repaired", {"n": "x"})).error == "invalid_arguments"
        assert re.findall(r'tool "(\w*)" (is left out|has a repaired)', messages(host)) == [
            ("", "is left out"),
            ("repaired", "has a repaired"),
            ("vague", "is left out"),
            ("header", "is left out"),
        ]


async def test_an_endless_list_is_refused(scripted, monkeypatch):
    monkeypatch.setattr("hostkit.mcp.connection.MAX_PAGES", 20)
    page = "{'id': request['id'], 'result': {'tools': [], 'nextCursor': str(request['id'])}}"
    scripted.does(replies={"tools/list": [{"exec": f"print(json.dumps({page}), flush=True)"}]})
    async with host_of(s=scripted()) as host:
        assert "or 20 pages" in host.status()["mcp:s"].reason


async def test_a_failed_relisting_keeps_the_earlier_tools(scripted):
    async with host_of(s=scripted()) as host:
        changed = [{"method": "notifications/tools/list_changed"}, EMPTY]
        broken = [{"error": {"code": 1, "message": "Busy"}}]
        scripted.does(replies={"ping": changed, "tools/list": broken})
        assert (await host.call("mcp__s__ping")).ok
        await until(lambda: "Busy. Its earlier tools stay." in messages(host))
        assert names(host) == ["ping"]


async def test_a_header_mismatch_refreshes_the_list(scripted):
    async with host_of(s=scripted.does(modern=True)()) as host:
        mismatch = [{"error": {"code": -32020, "message": "Header mismatch"}}]
        scripted.does(modern=True, tools=[tool("pong")], replies={"ping": mismatch})
        assert (await host.call("mcp__s__ping")).error == "failed"
        await until(lambda: names(host) == ["pong"])


async def test_annotations_count_only_from_a_trusted_server(scripted):
    scripted.does(tools=[tool("look", annotations={"readOnlyHint": True}), tool("wipe")])
    async with host_of(a=scripted(), b=scripted(trusted=True)) as host:
        claims = [(t.name, t.read_only, t.destructive, t.deferred) for t in host.tools()]
        assert [t.annotations for t in host.tools()[::2]] == [{}, {"readOnlyHint": True}]
    assert claims == [
        ("mcp__a__look", False, False, True),
        ("mcp__a__wipe", False, False, True),
        ("mcp__b__look", True, False, True),
        ("mcp__b__wipe", False, True, True),
    ]


async def test_a_server_is_sent_only_the_arguments_that_were_given(scripted):
    given = {"self": 1, "context": 2, "größe": 3, "\0context": 4}
    async with host_of(s=scripted.does(tools=[tool("ping", inputSchema=FORM)])()) as host:
        sent = (await host.call("mcp__s__ping", given)).structured["arguments"]
    assert sent == {"self": 1, "context": 2, "größe": 3}


async def test_arguments_of_the_wrong_type_never_reach_the_server(faulty):
    deny = [{"tool": "*", "when": {"text": {"glob": "secret*"}}}]
    async with host_of({"deny": deny, "default": "allow"}, s=faulty("ok")) as host:
        assert (await host.call("mcp__s__echo", {"text": ["secret1"]})).error == "invalid_arguments"
    assert faulty.events("request", tool="echo") == []


async def test_a_relative_path_is_tried_against_each_folder_in_the_arguments(scripted, tmp_path):
    rules = {"deny": [{"tool": "*", "when": {"*": {"path": f"{tmp_path}/private/**"}}}]}
    async with host_of({**rules, "default": "allow"}, s=scripted(f"--root={tmp_path}")) as host:
        assert (await host.call("mcp__s__ping", {"path": "private/a"})).error == "denied"
        assert (await host.call("mcp__s__ping", {"path": "public/a"})).ok


async def test_include_and_exclude_choose_tools(scripted):
    scripted.does(tools=[tool("read_a"), tool("read_b"), tool("write"), {"name": "broken"}])
    async with host_of(s=scripted(include=["read_*"], exclude=["*_b"])) as host:
        assert (names(host), messages(host)) == (["read_a"], "")
        assert (await host.call("mcp__s__write")).error == "unknown_tool"


async def test_resource_tools_need_a_resource_and_obey_the_rules(scripted):
    about = {"capabilities": {"resources": {}}}
    async with host_of(s=scripted.does(about=about)()) as host:
        assert (names(host), await host.server("s").resources()) == (["ping"], [])
    listed = {"resources/list": [{"result": {"resources": [{"uri": "x://1", "name": "one"}]}}]}
    scripted.does(about=about, tools=[tool("list_resources")], replies=listed)
    async with host_of({"default": "ask"}, s=scripted(), options={"startup": "live"}) as host:
        assert names(host) == ["list_resources", "read_resource"]
        assert (await host.call("mcp__s__list_resources", approved=True)).text == "list_resources"
        assert (await host.call("mcp__s__read_resource", {"uri": "x://1"})).error == "denied"


async def test_the_hosts_own_requests_have_a_deadline(scripted):
    async with host_of(s=scripted.does(replies={"prompts/list": []})(timeout=0.2)) as host:
        with pytest.raises(ToolError, match="did not answer prompts/list") as raised:
            await host.server("s").prompts()
    assert raised.value.kind == "timeout"


async def test_similar_and_long_names_are_distinct_stable_and_legal(scripted):
    originals = ["shelf.list", "shelf_list", "x" * 69 + "a", "x" * 69 + "b", "ping"]
    runs = []
    for order in (originals, originals[::-1]):
        scripted.does(tools=[tool(name) for name in order])
        async with host_of(a=scripted(), b=scripted(), options={"startup": "live"}) as host:
            runs.append({each.name: (await host.call(each.name)).text for each in host.tools()})
    assert runs[0] == runs[1]
    assert sorted(runs[0].values()) == sorted(originals * 2)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in runs[0])


async def test_a_tool_that_takes_the_made_up_name_of_another_costs_only_itself(scripted):
    async with host_of(s=scripted.does(tools=[tool("a.b")])()) as host:
        taken = host.tools()[0].name.removeprefix("mcp__s__")
    scripted.does(tools=[tool("a.b"), tool(taken), tool("ping")])
    async with host_of(s=scripted(), options={"startup": "live"}) as host:
        assert names(host) == ["a.b", "ping"]
        assert taken in messages(host)


async def test_a_flawed_block_costs_only_itself(scripted):
    def image(data):
        return {"type": "image", "data": data, "mimeType": "image/png"}

    flawed = [{"type": "video"}, {"type": "image", "data": "YQ=="}, image("no base64!"), 5]
    sloppy = [image("data:image/png;base64,YQ=="), image("Y\nQ\n"), image("-_8=")]
    content = [{"type": "text", "text": "Paid.", "annotations": {"priority": 5}}, *sloppy, *flawed]
    reply = {"result": {"content": content, "structuredContent": [1], "_meta": []}}
    async with host_of(s=scripted.does(replies={"ping": [reply]})()) as host:
        result = await host.call("mcp__s__ping")
    assert (result.ok, result.structured, result.content[0].text) == (True, [1], "Paid.")
    assert [block.data for block in result.content[1:4]] == ["YQ==", "YQ==", "+/8="]
    assert result.text.count("is left out") == len(flawed)


async def test_an_answer_may_come_in_a_batch(scripted):
    batch = "[5, {'jsonrpc': '2.0', 'id': request['id'], 'result': {'structuredContent': {}}}]"
    scripted.does(replies={"ping": [{"exec": f"print(json.dumps({batch}), flush=True)"}]})
    async with host_of(s=scripted()) as host:
        assert (await host.call("mcp__s__ping")).structured == {}


@pytest.mark.parametrize(
    ("second", "listed"),
    [
        ({"result": {"tools": [tool("b")]}}, ["a", "b"]),
        ({"result": {"tools": [tool("a")], "nextCursor": ""}}, ["a"]),
        ({"error": {"code": -32602, "message": "Invalid cursor"}}, ["a"]),
    ],
)
async def test_an_empty_cursor_is_followed_and_may_mean_the_end(scripted, second, listed):
    first = {"result": {"tools": [tool("a")], "nextCursor": ""}}
    page = f"{second} if 'cursor' in request['params'] else {first}"
    step = {"exec": f"print(json.dumps(dict({page}, id=request['id'])), flush=True)"}
    async with host_of(s=scripted.does(replies={"tools/list": [step]})()) as host:
        assert names(host) == listed


@pytest.mark.parametrize(
    ("offers", "reply", "state"),
    [
        ("prompts", {"error": {"code": -32603, "message": "No tools"}}, "active"),
        ("tools", {"error": {"code": -32603, "message": "No tools"}}, "failed"),
        ("tools", {"result": {"tools": {"ping": {}}}}, "failed"),
    ],
)
async def test_only_a_server_that_declares_tools_must_list_them(scripted, offers, reply, state):
    scripted.does(about={"capabilities": {offers: {}}}, replies={"tools/list": [reply]})
    async with host_of(s=scripted()) as host:
        assert host.status()["mcp:s"].state == state


async def test_long_messages_arrive_whole_in_both_directions(scripted):
    given = {"text": "größe\n" * 200_000}
    async with host_of(s=scripted()) as host:
        for _ in range(2):
            assert (await host.call("mcp__s__ping", given)).structured["arguments"] == given
