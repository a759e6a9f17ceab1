import copy
import json
import re

import jsonschema_rs
import pytest
from hypothesis import assume, given, settings, strategies as st

from hostkit import DefinitionError
from hostkit.conversation.formats import FORMATS
from tests.conversation.conftest import stub, use

PROVIDERS = ("anthropic", "openai", "openai-responses", "gemini")
STRING = {"type": "string"}


def declared(menu, format):
    """Each declaration's name and schema."""
    if format == "gemini":
        return {d["name"]: d["parameters_json_schema"] for d in menu[0]["function_declarations"]}
    if format == "anthropic":
        return {entry["name"]: entry["input_schema"] for entry in menu}
    functions = [entry.get("function", entry) for entry in menu]
    assert all(function["strict"] is False for function in functions)
    return {function["name"]: function["parameters"] for function in functions}


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get("items"), schema.get("additionalProperties")]
        inner += [one for key in ("anyOf", "allOf", "prefixItems") for one in schema.get(key, ())]
        inner += [one for key in ("properties", "$defs") for one in schema.get(key, {}).values()]
        for one in inner:
            yield from subschemas(one)


def assert_within_limits(name, schema, format):
    assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)
    assert schema["type"] == "object"
    assert not {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"} & set(schema)
    json.dumps(schema, allow_nan=False)
    assert jsonschema_rs.meta.is_valid(schema)
    for part in subschemas(schema):
        kinds = part.get("type", ())
        assert "array" not in kinds or isinstance(part["items"], dict)
        assert "object" not in kinds or set(part.get("required", ())) <= set(part["properties"])
        assert "$ref" not in part or part["$ref"].removeprefix("#/$defs/") in schema["$defs"]
    if format == "anthropic":
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in schema["properties"])


def holding(**properties):
    return {"type": "object", "properties": properties}


CASES = {
    "bare object": ({"type": "object"}, holding()),
    "no type": ({}, holding()),
    "array without items": (
        holding(a={"type": ["array", "null"]}),
        holding(a={"type": ["array", "null"], "items": {}}),
    ),
    "root anyOf": (
        {
            "anyOf": [
                holding(kind={"const": "id"}, id=STRING) | {"required": ["kind", "id"]},
                holding(kind={"const": "url"}, url=STRING) | {"required": ["kind", "url"]},
            ]
        },
        holding(kind={"anyOf": [{"const": "id"}, {"const": "url"}]}, id=STRING, url=STRING)
        | {"required": ["kind"], "description": "Give kind and id; or kind and url."},
    ),
    "root oneOf of requirements": (
        holding(a=STRING, b=STRING) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        holding(a=STRING, b=STRING) | {"description": "Give a; or b."},
    ),
    "root allOf": (
        {"allOf": [holding(a=STRING) | {"required": ["a"]}, holding(b=STRING)]},
        holding(a=STRING, b=STRING) | {"required": ["a"]},
    ),
    "recursive root reference": (
        {"$ref": "#/$defs/Node", "$defs": {"Node": holding(next={"$ref": "#/$defs/Node"})}},
        holding(next={"$ref": "#/$defs/Node"})
        | {"$defs": {"Node": holding(next={"$ref": "#/$defs/Node"})}},
    ),
    "draft 4": (
        holding(
            n={"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False},
            pair={"type": "array", "items": [STRING, STRING]},
        )
        | {"$schema": "http://json-schema.org/draft-04/schema#"},
        holding(
            n={"exclusiveMinimum": 0, "maximum": 9},
            pair={"type": "array", "prefixItems": [STRING, STRING], "items": {}},
        ),
    ),
    "parameters named like keywords": (
        holding(items={"default": {"type": "array"}, "x-ui": 1}, anyOf=True),
        holding(items={"default": {"type": "array"}}, anyOf={}),
    ),
    "required but undeclared": (
        {"type": "object", "required": ["a"]},
        holding(a={}) | {"required": ["a"]},
    ),
    "keywords that an old draft does not check": (
        holding(a={"prefixItems": 3, "examples": "x", "contains": None})
        | {"$schema": "http://json-schema.org/draft-04/schema#"},
        holding(a={}),
    ),
    "anchor": (
        holding(a={"$ref": "#word"}) | {"$defs": {"w": {"$anchor": "word", "type": "string"}}},
        holding(a={}),
    ),
}


@pytest.mark.parametrize(("schema", "expected"), CASES.values(), ids=CASES)
async def test_schemas_are_adapted_on_export(open_host, schema, expected):
    original = copy.deepcopy(schema)
    host = await open_host([stub("job", input_schema=schema, deferred=False)])
    for format in PROVIDERS:
        adapted = declared(host.conversation().menu(format), format)["job"]
        assert adapted == expected
        assert_within_limits("job", adapted, format)
    assert schema == original


async def test_adapting_does_not_weaken_validation(open_host):
    schema, _ = CASES["root oneOf of requirements"]
    conversation = (await open_host([stub("job", input_schema=schema)])).conversation()
    calls = [use("job"), use("job", a="1"), use("job", a="1", b="2")]
    (message,) = await conversation.run("anthropic", calls)
    assert [result["is_error"] for result in message["content"]] == [True, False, True]


async def test_a_reference_into_a_flattened_branch_still_resolves(open_host):
    schema = {"anyOf": [holding(a=STRING), holding(b={"$ref": "#/anyOf/0/properties/a"})]}
    host = await open_host([stub("job", input_schema=schema, deferred=False)])
    validator = jsonschema_rs.validator_for(
        host.conversation().menu("anthropic")[0]["input_schema"]
    )
    assert validator.is_valid({"b": "text"})
    assert not validator.is_valid({"b": 1})


async def test_a_parameter_name_that_anthropic_refuses_is_changed_and_changed_back(open_host):
    real = {"$filter": "a", "_filter": "b", "城市": "c", "x" * 70: "d"}
    schema = holding(**dict.fromkeys(real, STRING)) | {"required": ["$filter"]}
    host = await open_host([stub("job", input_schema=schema, deferred=False)])
    conversation = host.conversation()
    shown = conversation.menu("anthropic")[0]["input_schema"]
    assert_within_limits("job", shown, "anthropic")
    arguments = dict(zip(shown["properties"], real.values(), strict=True))
    (message,) = await conversation.run("anthropic", [use("job", **arguments)])
    assert json.loads(message["content"][0]["content"][0]["text"]) == real


async def test_a_default_that_json_cannot_hold_is_not_exported(open_host):
    schema = holding(n={"type": "number", "default": float("inf")})
    host = await open_host([stub("job", input_schema=schema, deferred=False)])
    assert host.conversation().menu("anthropic")[0]["input_schema"] == holding(n={"type": "number"})


async def test_changing_a_menu_changes_nothing_else(open_host):
    schema = holding(a={"enum": ["x"]})
    conversation = (
        await open_host([stub("job", input_schema=schema, deferred=False)])
    ).conversation()
    conversation.menu("anthropic")[0]["input_schema"]["properties"]["a"]["enum"].append("y")
    conversation.menu("mcp")[0]["inputSchema"]["properties"].clear()
    assert conversation.menu("anthropic")[0]["input_schema"] == holding(a={"enum": ["x"]})


KEYS = st.sampled_from(["a", "b", "$c"])
LEAVES = st.sampled_from(
    [
        {},
        STRING,
        {"type": "array"},
        {"type": "object", "required": ["a"]},
        {"type": ["object", "null"], "additionalProperties": False},
        {"$ref": "#/definitions/list"},
        {"$ref": "#/properties/a"},
        {"not": {}},
    ]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "properties": st.dictionaries(KEYS, inner),
            "required": st.lists(KEYS, unique=True, min_size=1),
            "items": inner | st.lists(inner, min_size=1, max_size=2),
            **dict.fromkeys(("anyOf", "oneOf", "allOf"), st.lists(inner, min_size=1, max_size=2)),
        },
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(SCHEMAS, st.sampled_from(["04", "07"]))
def test_whatever_compiles_exports_within_the_limits(body, draft):
    frame = {
        "$schema": f"http://json-schema.org/draft-{draft}/schema#",
        "definitions": {"list": {"type": "array", "items": {"$ref": "#/definitions/list"}}},
    }
    tool = stub("job", input_schema=holding(a=STRING) | body | frame | {"type": "object"})
    try:
        assert tool.schema
    except DefinitionError:
        assume(False)
    for format in PROVIDERS:
        assert_within_limits("job", declared(FORMATS[format].menu([tool]), format)["job"], format)
