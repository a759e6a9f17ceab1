"""What a client is offered: tools, structured output, skills, and news of changes."""

import asyncio

import pytest
from mcp import Client, MCPError

from hostkit import ErrorKind, Host, TextBlock, Tool, ToolResult
from hostkit.bridges.server import HostServer
from tests.bridges.server.support import (
    ERAS,
    SECRET,
    SHOP,
    Changes,
    in_process,
    text_of,
    write_skill,
)
from tests.mcp.support import stdio, until

SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
MASK = "[hostkit:masked]"
USER_ONLY = "disable-model-invocation: true\n"


def returning(value, schema=None, name="answer"):
    return Tool(name=name, output_schema=schema, handler=lambda: value)


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def test_deferred_tools_are_listed_and_denied_ones_are_not():
    tools = [returning("", name=f"tool_{n}") for n in range(300)]
    config = {"tools": {"deferred": ["*"]}, "permissions": {"deny": ["tool_0"]}}
    async with in_process(config, tools=tools) as (_, client):
        assert await names(client) == [tool.name for tool in tools[1:]]
        assert "is denied" in await text_of(client, "tool_0")
        assert client.instructions is None


@pytest.mark.parametrize("era", ERAS)
async def test_another_servers_tools_and_instructions_are_served_on(era):
    config = {"mcp": {"sdk": stdio("sdk_server.py", "stdio")}, "permissions": {"default": "allow"}}
    async with in_process(config, era) as (host, client):
        assert await names(client) == [tool.name for tool in host.tools()]
        assert 'The source "sdk" says of its tools:\n> ' in client.instructions
        declared = {tool.name: tool.output_schema for tool in (await client.list_tools()).tools}
        result = await client.call_tool("mcp__sdk__version")
        assert declared["mcp__sdk__version"]["required"] == ["result"]
        assert result.structured_content == {"result": result.content[0].text}


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ({"sum": "three"}, "three"),
        ("three", "three"),
        (ToolResult(structured={"total": 3}), "total"),
    ],
)
async def test_a_result_that_breaks_its_schema_is_an_error_that_still_shows_it(era, value, shown):
    async with in_process(None, era, tools=[returning(value, SUM)]) as (_, client):
        assert (await client.list_tools()).tools[0].output_schema == SUM
        result = await client.call_tool("answer")
    assert (result.is_error, result.structured_content) == (True, None)
    assert "ran, but its result does not fit its schema" in result.content[0].text
    assert shown in result.content[1].text


async def test_an_error_keeps_its_words_and_sends_no_data_that_breaks_the_schema():
    failure = ToolResult(structured={"code": 7}, error=ErrorKind.FAILED)
    async with in_process(tools=[returning(failure, SUM)]) as (_, client):
        result = await client.call_tool("answer")
    assert (result.is_error, result.structured_content) == (True, None)
    assert [block.text for block in result.content] == ['{"code":7}']


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(
    "schema", [{"type": "object", "required": 1}, {"type": "object", "$ref": "#/no"}]
)
async def test_an_output_schema_that_a_client_would_refuse_is_left_out(era, schema):
    async with in_process(None, era, tools=[returning([1], schema)]) as (_, client):
        assert (await client.list_tools()).tools[0].output_schema is None
        assert await text_of(client, "answer") == "[1]"


@pytest.mark.parametrize(("era", "is_passed_on"), [("legacy", False), ("auto", True)])
async def test_a_list_is_structured_output_where_the_protocol_allows(era, is_passed_on):
    async with in_process(None, era, tools=[returning([1], {"type": "array"})]) as (_, client):
        schema = (await client.list_tools()).tools[0].output_schema
        result = await client.call_tool("answer")
    assert result.content[0].text == "[1]"
    expected = ({"type": "array"}, [1]) if is_passed_on else (None, None)
    assert (schema, result.structured_content) == expected


async def test_a_wrong_leaf_deep_in_a_recursive_result_is_named():
    def branch(op):
        return {"properties": {"op": {"const": op}, "of": {"$ref": "#"}}, "required": ["op"]}

    leaf = {"properties": {"op": {"const": "is"}, "n": {"type": "integer"}}, "required": ["op"]}
    schema = {"type": "object", "anyOf": [*map(branch, ["and", "or", "not"]), leaf]}
    tree = {"op": "is", "n": "one"}
    for _ in range(14):
        tree = {"op": "not", "of": tree}
    async with in_process(tools=[returning(tree, schema)]) as (_, client):
        assert "of." * 14 + "n: " in await text_of(client, "answer")


@pytest.mark.parametrize("era", ERAS)
async def test_marks_are_passed_on_masked_and_a_wrong_one_spoils_nothing(era):
    block = TextBlock("receipt", annotations={"audience": ["user"], "priority": 7}, meta={"a": 1})
    button = Tool(
        name="confirm",
        handler=lambda: ToolResult((block,), meta={"key": SECRET}),
        meta={"ui": {"visibility": ["app"]}, "note": f"key\U000e0041 {SECRET}"},
        annotations={"destructiveHint": False, "idempotentHint": "maybe", "title": SECRET},
    )
    async with in_process(None, era, tools=[button]) as (host, client):
        host.config.secrets.add(SECRET)
        await host.reload()
        (listed,) = (await client.list_tools()).tools
        result = await client.call_tool("confirm")
    assert listed.meta == {"ui": {"visibility": ["app"]}, "note": f"key {MASK}"}
    hints = listed.annotations.model_dump(by_alias=True, exclude_none=True)
    assert hints == {"destructiveHint": False, "title": MASK}
    assert (result.content[0].annotations.audience, result.content[0].meta) == (["user"], {"a": 1})
    assert result.meta["key"] == MASK


@pytest.mark.parametrize("trusted", [True, False])
async def test_only_a_trusted_server_can_say_that_its_tool_destroys_nothing(trusted):
    config = {"mcp": {"shop": stdio(SHOP, trusted=trusted)}}
    async with in_process(config) as (_, client):
        hints = (await client.list_tools()).tools[0].annotations
    assert (hints and hints.destructive_hint) is (False if trusted else None)


async def test_every_command_is_a_prompt_but_a_skill_that_only_a_model_may_start(tmp_path):
    def shout(arguments: str) -> str:
        """Say it loudly."""
        return arguments.upper()

    write_skill(tmp_path, "report")
    write_skill(tmp_path, "background", extra="user-invocable: false\n")
    voice = {"name": "voice", "activate": lambda api: api.register_commands([shout])}
    config = {"skills": [str(tmp_path)], "mcp": {"shop": stdio(SHOP)}}
    async with in_process(config, plugins=[voice]) as (_, client):
        prompts = {one.name: one.arguments[0] for one in (await client.list_prompts()).prompts}
        assert prompts.keys() == {"shout", "report", "mcp__shop__review"}
        assert prompts["mcp__shop__review"].description == "<item>"
        for name, text in [("shout", "TEA POT"), ("mcp__shop__review", "Review the tea pot.")]:
            (message,) = (await client.get_prompt(name, {"arguments": "tea pot"})).messages
            assert message.content.text == text
        with pytest.raises(MCPError, match="needs item"):
            await client.get_prompt("mcp__shop__review")


async def test_boolean_schemas_are_spelled_as_objects():
    schema = {"properties": {"any": True, "none": False, "text": {"default": None}}}
    async with in_process(tools=[Tool(name="t", input_schema=schema, handler=str)]) as (_, client):
        assert (await client.list_tools()).tools[0].input_schema == {
            "type": "object",
            "properties": {"any": {}, "none": {"not": {}}, "text": {"default": None}},
        }
    assert schema["properties"]["any"] is True


async def test_text_that_is_not_unicode_does_not_spoil_the_list(tmp_path):
    write_skill(tmp_path, "report", r'"Broken \ud800 text."')
    odd = Tool(name="odd", title="Odd \ud800", description="Broken \ud800 text.", handler=str)
    async with in_process({"skills": [str(tmp_path)]}, tools=[odd]) as (_, client):
        assert "Broken" in (await client.list_tools()).model_dump_json()
        assert "Broken" in (await client.list_prompts()).model_dump_json()


async def test_a_skill_is_a_prompt_that_takes_the_users_task(tmp_path):
    write_skill(tmp_path, "report")
    async with in_process({"skills": [str(tmp_path)]}) as (_, client):
        assert (await client.list_tools()).tools[0].description.endswith("The skills: report.")
        (prompt,) = (await client.list_prompts()).prompts
        assert (prompt.name, prompt.description) == ("report", "Write a report.")
        (body,) = (await client.get_prompt("report", {"task": "for May"})).messages
        assert body.content.text.startswith("Steps of report.")
        assert "for May" in body.content.text
        with pytest.raises(MCPError, match='Did you mean "report"'):
            await client.get_prompt("repotr")


@pytest.mark.parametrize("one_client", [True, False])
async def test_a_users_own_skill_opens_to_the_model_only_for_that_user(tmp_path, one_client):
    write_skill(tmp_path, "deploy", extra=USER_ONLY)
    async with in_process({"skills": [str(tmp_path)]}, one_client=one_client) as (_, client):
        assert "deploy" not in f"{client.instructions} {await client.list_tools()}"
        assert "Only the user" in await text_of(client, "load_skill", name="deploy")
        assert "Steps of deploy." in (await client.get_prompt("deploy")).messages[0].content.text
        notes = await text_of(client, "read_skill_file", name="deploy", path="notes.md")
        assert notes.startswith("Notes of deploy." if one_client else "Only the user")


async def test_skills_past_the_budget_are_found_by_search(tmp_path):
    write_skill(tmp_path, "report")
    write_skill(tmp_path, "invoice", "Bill a customer.")
    config = {"skills": [str(tmp_path)], "conversation": {"skills_budget": 10}}
    async with in_process(config) as (_, client):
        assert "find them with search_tools" in client.instructions
        assert await names(client) == ["load_skill", "read_skill_file", "search_tools"]
        found = (await client.call_tool("search_tools", {"query": "billing"})).content[-1].text
        assert found.endswith("\n- invoice: Bill a customer.")


async def test_denying_load_skill_closes_every_way_to_a_skill(tmp_path):
    write_skill(tmp_path, "report")
    config = {"skills": [str(tmp_path)], "permissions": {"deny": ["load_skill"]}}
    async with in_process(config) as (_, client):
        assert "load_skill" not in await names(client)
        assert (client.instructions, (await client.list_prompts()).prompts) == (None, [])
        with pytest.raises(MCPError, match="is denied"):
            await client.get_prompt("report")


class Slow:
    name = "slow"

    def __init__(self):
        self.entered, self.go = asyncio.Event(), asyncio.Event()
        self.go.set()

    async def activate(self, api):
        self.entered.set()
        await self.go.wait()
        api.register_tools([returning("")])


@pytest.mark.parametrize("era", ERAS)
async def test_loads_and_unloads_are_announced_and_a_reload_shows_no_gap(era):
    plugin, changes = Slow(), Changes()
    async with (
        Host(discover=False) as host,
        Client(HostServer(host), mode=era, message_handler=changes) as client,
        changes.of(client),
    ):
        assert client.server_capabilities.tools.list_changed
        assert await names(client) == []
        await host.load(plugin)
        await changes.expect("tools")

        plugin.entered.clear()
        plugin.go.clear()
        reload = asyncio.create_task(host.reload("slow"))
        await plugin.entered.wait()
        listing = asyncio.create_task(names(client))
        await asyncio.wait([listing], timeout=0.05)
        plugin.go.set()
        await reload
        assert await listing == ["slow__answer"]
        assert "tools" not in changes.heard

        await host.unload("slow")
        await changes.expect("tools")
        assert await names(client) == []


async def test_a_watcher_that_fails_is_reported_and_the_server_goes_on(caplog):
    class Blind(Host):
        async def watch(self):
            raise OSError("too many open files")

    server = HostServer(Blind(tools=[returning("here")], discover=False), watch=True)
    async with Client(server) as client:
        await until(lambda: "no longer followed: OSError: too many open files" in caplog.text)
        assert await text_of(client, "answer") == "here"
