import asyncio
import gzip
import json
import logging
import sys
from types import MappingProxyType

import pytest

from hostkit import ConfigError, DefinitionError, ExtensionError, Tool, tool
from hostkit.errors import SchemaError
from hostkit.tools.repair import repair
from tests.support import echo, host_of, until


def mirror(**properties):
    schema = {"type": "object", "properties": properties}
    return Tool(name="mirror", input_schema=schema, handler=lambda **given: given)


@pytest.mark.parametrize(
    "given", ['{"text": "a"}', b'{"text": "a"}', MappingProxyType({"text": "a"})]
)
async def test_arguments_are_a_mapping_or_json_text(given):
    async with host_of(echo) as host:
        assert (await host.call("echo", given)).text == "a"


@pytest.mark.parametrize("given", [None, "", " ", {}])
async def test_no_arguments_are_empty_arguments(given):
    async with host_of(echo) as host:
        assert (await host.call("echo", given)).ok


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ('{"a": ', "not JSON"),
        ("[1]", "must be a JSON object"),
        ({"a": object()}, "not JSON"),
        ({"a": float("nan")}, "not JSON"),
        ({"a": "\ud800"}, "not JSON"),
        ('{"a":' + "[" * 70 + "]" * 70 + "}", "nested more than 64"),
        ('{"a":' + "[" * 100_000, "not JSON"),
        ({"a": "x" * 32_000_001}, "over the limit"),
    ],
    ids=range(8),
)
async def test_bad_arguments_name_their_cause(given, cause):
    async with host_of(mirror()) as host:
        result = await host.call("mirror", given)
    assert result.error == "invalid_arguments"
    assert cause in result.text


async def test_json_text_is_decoded_before_any_rule_where_no_string_may_stand():
    rule = {"tool": "mirror", "when": {"options.n": {"equals": 1}}}
    config = {"permissions": {"deny": [rule]}}
    async with host_of(mirror(options={"type": "object"}), config=config) as host:
        assert (await host.call("mirror", {"options": '{"n":1}'})).error == "denied"
        result = await host.call("mirror", {"options": '{"n":2}'})
    assert result.structured == {"options": {"n": 2}}


async def test_json_text_stays_text_where_a_string_may_stand():
    either = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    async with host_of(mirror(q=either, n={"type": "integer"})) as host:
        result = await host.call("mirror", {"q": "[1]", "n": "1"})
    assert result.structured == {"q": "[1]", "n": 1}


async def test_a_list_cannot_carry_a_string_past_a_rule():
    config = {"permissions": {"deny": [{"tool": "mirror", "when": {"q": {"glob": "secret*"}}}]}}
    async with host_of(mirror(q={"type": "string"}), config=config) as host:
        assert (await host.call("mirror", {"q": ["secret1"]})).error == "invalid_arguments"


async def test_an_error_names_each_bad_argument_but_not_its_value():
    async with host_of(mirror(a={"type": "integer"}, b={"maxLength": 2})) as host:
        text = (await host.call("mirror", {"a": "hunter2", "b": "hunter3"})).text
    assert "a: " in text and "b: " in text and "hunter" not in text


async def test_an_error_shows_the_way_for_a_misspelt_name_and_a_bare_item():
    def log(limit: int = 1, paths: list[str] | None = None): ...

    async with host_of(log) as host:
        assert 'Did you mean "limit"?' in (await host.call("log", {"limt": 1})).text
        assert 'a list as ["a", "b"]' in (await host.call("log", {"paths": "a.txt"})).text


async def test_rules_see_defaults_at_any_depth_but_the_tool_gets_only_what_was_given():
    step = {"type": "object", "properties": {"force": {"default": True}}}
    schema = {"properties": {"steps": {"items": {"$ref": "#/$defs/a~1b"}}}, "$defs": {"a/b": step}}
    plan = Tool(name="plan", input_schema=schema, handler=lambda **given: given)
    asked = []
    config = {"permissions": {"ask": ["plan"]}}
    async with host_of(
        plan, config=config, approver=lambda r: not asked.append(r.arguments)
    ) as host:
        result = await host.call("plan", {"steps": [{}]})
    assert (asked, result.structured) == ([{"steps": [{"force": True}]}], {"steps": [{}]})


async def test_the_caller_cannot_change_arguments_once_they_are_checked():
    given = {"paths": ["safe"]}

    def approver(request):
        given["paths"].append("unsafe")
        return True

    async with host_of(
        mirror(), config={"permissions": {"default": "ask"}}, approver=approver
    ) as host:
        assert (await host.call("mirror", given)).structured == {"paths": ["safe"]}


async def test_an_unknown_name_gets_the_nearest_one():
    async with host_of(echo) as host:
        result = await host.call("ecoh")
        assert (await host.check("ecoh")).action == "deny"
    assert (result.error, result.text) == (
        "unknown_tool",
        'There is no tool "ecoh". Did you mean "echo"?',
    )


async def cancels_itself():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


def raising(error):
    def handler():
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "text"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: sys.exit(3), "it called sys.exit(3)"),
        (lambda: next(iter(())), "StopIteration"),
        (raising(TimeoutError("the database")), "TimeoutError: the database"),
        (raising(ExceptionGroup("both", [KeyError(1), OSError("x")])), "KeyError: 1; OSError: x"),
        (raising(Unprintable()), "Unprintable"),
        (cancels_itself, "CancelledError"),
    ],
)
async def test_a_tools_failure_is_a_result(handler, text):
    async with host_of(Tool(name="bad", handler=handler)) as host:
        result = await host.call("bad")
    assert result.error == "failed"
    assert text in result.text


async def test_each_call_has_its_own_deadline():
    async def wait(seconds: float):
        await asyncio.sleep(seconds)

    brief = Tool(name="brief", handler=asyncio.Event().wait, timeout=0.01)
    async with host_of(wait, brief, config={"timeouts": {"call": 0.5}}) as host:
        calls = [
            host.call("wait", {"seconds": 60}),
            host.call("brief"),
            host.call("wait", {"seconds": 0.05}),
        ]
        results = await asyncio.gather(*calls)
    assert [result.error for result in results] == ["timeout", "timeout", None]
    assert "0.01 s" in results[1].text


async def test_a_tool_that_swallows_its_cancellation_still_times_out():
    @tool(timeout=0.01)
    async def stubborn():
        for _ in range(2):
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                continue
        return "late"

    async with host_of(stubborn) as host:
        assert (await host.call("stubborn")).error == "timeout"
        assert asyncio.current_task().cancelling() == 0


async def test_cancelling_the_caller_cancels_the_tool_and_is_audited(caplog):
    caplog.set_level(logging.INFO, "hostkit.audit")
    events = []

    async def slow():
        events.append("started")
        try:
            await asyncio.sleep(60)
        finally:
            events.append("cleaned")

    async with host_of(slow) as host:
        task = asyncio.create_task(host.call("slow"))
        await until(lambda: events)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert caplog.records[-1].audit["outcome"] == "cancelled"
    assert events == ["started", "cleaned"]


async def test_a_host_serves_only_while_it_is_open_and_opens_once():
    host = host_of(echo)
    assert (await host.call("echo")).error == "unavailable"
    async with host:
        assert (await host.call("echo")).ok
    assert (await host.call("echo")).error == "unavailable"
    assert host.tools() == []
    with pytest.raises(ExtensionError, match="not open"):
        await host.load("builtin")
    with pytest.raises(ExtensionError, match="opened already"):
        await host.__aenter__()


@pytest.mark.parametrize(
    ("tools", "reason"),
    [
        ([echo, echo], "registered twice"),
        ([Tool(name="search_tools", handler=print)], "reserved"),
        ([Tool(name="", handler=print)], "needs a name"),
        ([Tool(name="a", handler=print, input_schema={"type": "array"})], "must be an object"),
        ([mirror(a={"type": "text"})], "not valid: properties.a.type"),
        ([mirror(a={"$ref": "#/nowhere"})], "not valid"),
    ],
)
async def test_a_host_does_not_start_without_its_own_tools(tools, reason):
    with pytest.raises((DefinitionError, ExtensionError), match=reason):
        async with host_of(*tools):
            pass


async def test_the_audit_file_has_each_call_and_change_of_state(tmp_path):
    file = tmp_path / "logs" / "audit.jsonl"
    config = {"audit_file": str(file), "permissions": {"deny": ["mirror"]}}
    async with host_of(echo, mirror(), config=config) as host:
        await host.call("echo", {"text": "x" * 5000})
        await host.call("mirror")
        await host.call("missing")
    events = [json.loads(line) for line in file.read_text().splitlines()]
    calls = [event for event in events if event["event"] == "call"]
    assert [(e["tool"], e["outcome"], e.get("decision"), e.get("layer")) for e in calls] == [
        ("echo", "ok", "allow", "default"),
        ("mirror", "denied", "deny", "rule"),
        ("missing", "unknown_tool", None, None),
    ]
    assert len(calls[0]["arguments"]) == 1000
    assert [e["state"] for e in events if "state" in e] == ["starting", "active", "stopped"]
    assert all(event["version"] == 1 and event["seconds"] >= 0 for event in events)


async def test_an_audit_file_that_cannot_be_written_stops_the_start(tmp_path):
    with pytest.raises(ConfigError, match="cannot be written"):
        async with host_of(config={"audit_file": str(tmp_path)}):
            pass


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ({"type": "str"}, {"type": "string"}),
        ("int", {"type": "integer"}),
        ({"type": "any"}, {}),
        ({"type": "string", "required": True, "pattern": "("}, {"type": "string"}),
        ({"minimum": 1, "exclusiveMinimum": True}, {"exclusiveMinimum": 1}),
        ({"maximum": 1, "exclusiveMaximum": False}, {"maximum": 1}),
        ({"items": [{"type": "string"}]}, {"prefixItems": [{"type": "string"}]}),
    ],
)
def test_a_repair_keeps_what_the_author_meant(slip, meant):
    original = {"$schema": "urn:unknown", "properties": {"a": slip}}
    repaired, notes = repair(original)
    assert repaired == {"type": "object", "properties": {"a": meant}}
    assert notes and original["properties"]["a"] == slip


@pytest.mark.parametrize(
    "schema",
    [
        None,
        {"type": "array"},
        {"properties": {"a": {"type": "thing"}}},
        {"$ref": "#/x"},
        {"enum": 3},
    ],
)
def test_a_schema_that_leaves_types_in_doubt_is_not_repaired(schema):
    with pytest.raises(SchemaError):
        repair(schema)


def test_every_schema_in_the_real_catalogue_compiles_or_is_repaired(shared_data):
    with gzip.open(shared_data / "catalogue" / "tools.jsonl.gz", "rt", encoding="utf-8") as lines:
        repairs = [repair(json.loads(line)["inputSchema"]) for line in lines]
    assert sum(bool(notes) for _, notes in repairs) == 8
