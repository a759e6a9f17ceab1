from __future__ import annotations

import json
import sys
from typing import Annotated, Literal

import jsonschema_rs
import pydantic
import pytest
from hypothesis import given, settings, strategies as st

from hostkit import Tool, ToolError
from hostkit.tools.arguments import accept
from hostkit.tools.functions import as_tool
from hostkit.tools.repair import repair
from hostkit.tools.schema import Schema
from tests.support import host_of

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def holding(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def refusal(schema, arguments):
    with pytest.raises(ToolError) as caught:
        accept(Schema(schema), arguments)
    return str(caught.value).removeprefix("Invalid arguments: ").rpartition(". Correct")[0]


def python_calls(function):
    """How many functions, in Python or in C, are called from Python code."""
    calls = []
    sys.setprofile(lambda frame, event, _: event in ("call", "c_call") and calls.append(0))
    try:
        function()
    except ToolError:
        pass
    finally:
        sys.setprofile(None)
    return len(calls)


class Eq(pydantic.BaseModel):
    op: Literal["eq"]
    field: str
    value: int

    @pydantic.field_validator("field")
    @classmethod
    def is_known(cls, field):
        if field == "unknown":
            raise ValueError("no such column")
        return field


class And(pydantic.BaseModel):
    terms: list[Filter]
    op: Literal["and"]


class Or(pydantic.BaseModel):
    terms: list[Filter]
    op: Literal["or"] = "or"


class Not(pydantic.BaseModel):
    term: Filter
    op: Literal["not"]


Filter = And | Or | Not | Eq


def select(where: Filter):
    return type(where).__name__


def select_by_tag(where: Annotated[Filter, pydantic.Field(discriminator="op")]):
    return type(where).__name__


def tree(depth, **leaf):
    node = {"op": "eq", "field": "a", "value": 1} | leaf
    for level in range(depth):
        node = {"terms": [node], "op": ("or", "and")[level % 2]}
    return {"where": node}


@pytest.mark.parametrize("function", [select, select_by_tag])
@pytest.mark.parametrize("depth", [11, 29])
async def test_a_deep_tree_of_models_runs_or_names_its_one_wrong_leaf(function, depth):
    async with host_of(function) as host:
        name = function.__name__
        assert (await host.call(name, tree(depth))).text == "Or"
        assert (await host.call(name, tree(depth, value="7"))).text == "Or"
        wrong = await host.call(name, tree(depth, value="seven"))
        unknown = await host.call(name, tree(depth, field="unknown"))
        mistagged = await host.call(name, tree(depth, op="is"))
    place = "where" + ".terms.0" * depth
    assert wrong.text == (
        f'Invalid arguments: {place}.value: the value is not of type "integer" '
        '(where op is "eq"). Correct them and call again.'
    )
    assert unknown.error == "invalid_arguments"
    assert unknown.text.count("eq.field: Value error, no such column") == 1
    assert f'{place}.op: the value is not one of "and", "or", "not", "eq"' in mistagged.text


async def test_a_model_whose_tag_has_a_default_may_leave_it_out():
    async with host_of(select) as host:
        assert (await host.call("select", {"where": {"terms": []}})).text == "Or"


@st.composite
def recursive_unions(draw):
    """A schema whose branches overlap, and a function that nests a leaf in it."""
    keyword = draw(st.sampled_from(["anyOf", "oneOf"]))
    tagged, listed, wrapped = draw(st.tuples(*[st.booleans()] * 3))
    inner = {"$ref": "#/$defs/node"}
    inner = {"allOf": [inner, inner]} if wrapped else inner
    inner = {"type": "array", "items": inner} if listed else inner
    branches = [
        holding(["kind", "inner"], inner=inner, kind={"const": n}, extra={"default": n})
        if tagged
        else holding([f"only{n}", "inner"], inner=inner)
        for n in range(draw(st.integers(2, 4)))
    ]
    schema = holding(top={"$ref": "#/$defs/node"})
    schema["$defs"] = {"node": {keyword: [*branches, INTEGER]}}
    path = draw(st.lists(st.integers(0, len(branches) - 1), min_size=8, max_size=24))

    def nest(value):
        for n in path:
            mark = {"kind": n} if tagged else {f"only{n}": True}
            value = {"inner": [value] if listed else value, **mark}
        return {"top": value}

    return schema, nest, len(path)


@settings(max_examples=30)
@given(recursive_unions(), st.sampled_from(["seven", 1.5, None, [], "7", 7.0, 7]))
def test_the_work_on_any_recursive_union_is_linear_in_its_depth(case, leaf):
    source, nest, depth = case
    schema = Schema(source)

    def prepare():
        return schema.with_defaults(accept(schema, nest(leaf))[0])

    python_calls(prepare)  # The first failure compiles the schema's parts.
    assert python_calls(prepare) < 1500 * depth
    if leaf in ("7", 7):
        assert accept(schema, nest(leaf))[1] == json.dumps(nest(7), separators=",:")
    else:
        assert refusal(source, nest(leaf)).partition(":")[0].count("inner") == depth


@pytest.mark.parametrize("items", [["x"] * 200_000, [1] * 200_000 + ["x"]], ids=["all", "last"])
def test_a_long_list_with_wrong_items_is_refused_without_a_look_at_each(items):
    schema, text = Schema(holding(n={"items": INTEGER})), json.dumps({"n": items})
    python_calls(lambda: accept(schema, {"n": ["x"]}))
    assert python_calls(lambda: accept(schema, text)) < 1000


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2.0, 2.5, "a", "1", "[1]", "null"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)
SCHEMAS = st.recursive(
    st.sampled_from(
        [True, False, INTEGER, STRING, {"enum": [1, "a"]}, {"type": "array"}, {"$ref": "#"}]
    ),
    lambda inner: (
        st.dictionaries(
            st.sampled_from(
                ["items", "additionalProperties", "not", "if", "then", "contains", "propertyNames"]
            ),
            inner,
            max_size=2,
        )
        | st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf", "prefixItems"]),
            st.lists(inner, min_size=1, max_size=3),
            max_size=2,
        )
        | st.builds(holding, st.sampled_from(["", "a"]), a=inner, b=inner)
    ),
    max_leaves=6,
)


@settings(max_examples=200)
@given(SCHEMAS, VALUES)
def test_valid_arguments_are_kept_and_others_are_made_valid_or_explained(inner, value):
    schema = holding(a=inner)
    is_valid = jsonschema_rs.validator_for(schema).is_valid
    try:
        accepted, text = accept(Schema(schema), {"a": value})
    except ToolError as error:
        assert not is_valid({"a": value})
        assert str(error).startswith("Invalid arguments: a")
    else:
        assert is_valid(accepted) and json.loads(text) == accepted
        assert accepted == {"a": value} or not is_valid({"a": value})


DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
NAMED = {"$defs": {"a b/%": holding(n=INTEGER), "x": {"$anchor": "x", **holding(n=INTEGER)}}}


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        (holding(a=STRING), '{"a":null}', "{}"),
        (holding(a={"items": holding(b=STRING)}), '{"a":[{"b":null}]}', '{"a":[{}]}'),
        (holding(a={"anyOf": [holding(b=STRING), STRING]}), '{"a":{"b":null}}', '{"a":{}}'),
        (holding(a={"type": ["string", "null"]}), '{"a":null}', '{"a":null}'),
        (holding(a=STRING | {"default": None}), '{"a":null}', "{}"),
        (holding("a", a=STRING | {"default": None}), '{"a":null}', '{"a":null}'),
        (holding(a=STRING | {"nullable": True, "enum": ["x"]}), '{"a":null}', '{"a":null}'),
        (holding("a", a={"allOf": [STRING], "nullable": True}), '{"a":null}', '{"a":null}'),
        (holding(a={"items": STRING | {"nullable": True}}), '{"a":[null]}', '{"a":[null]}'),
        (holding(a=INTEGER, b={"type": "number"}), '{"a":3.0,"b":3.0}', '{"a":3,"b":3.0}'),
        (holding(a=INTEGER) | DRAFT_4 | {"required": ["a"]}, '{"a":1e3}', '{"a":1000}'),
        (holding(a={"anyOf": [INTEGER, {"type": "null"}]}), '{"a":"3.0"}', '{"a":3}'),
        (holding(a={"items": holding(n=INTEGER)}), '{"a":[{},{"n":2.0}]}', '{"a":[{},{"n":2}]}'),
        (holding(a={"prefixItems": [{}, INTEGER]}), '{"a":[1.0,2.0]}', '{"a":[1.0,2]}'),
        ({"additionalProperties": INTEGER}, '{"a":1.0}', '{"a":1}'),
        ({"patternProperties": {r"^\p{L}": INTEGER}}, '{"é":1.0,"1":1.0}', '{"é":1,"1":1.0}'),
        (holding(a={"$ref": "#/$defs/a%20b~1%25"}) | NAMED, '{"a":{"n":"1"}}', '{"a":{"n":1}}'),
        (holding(a={"$ref": "#x"}) | NAMED | {"$id": "tool"}, '{"a":{"n":"1"}}', '{"a":{"n":1}}'),
        (holding(), "null", "{}"),
        (holding(a=STRING), '{"a":"one\ntwo\tthree"}', r'{"a":"one\ntwo\tthree"}'),
        (holding(a=STRING), r'{"a":"\u002eenv\/\u00e9"}', '{"a":".env/é"}'),
    ],
)
def test_a_slip_with_one_reading_is_mended(schema, given, sent):
    arguments, text = accept(Schema(schema), given)
    assert (text, repr(arguments)) == (sent, repr(json.loads(sent)))


@pytest.mark.parametrize(
    ("schema", "given", "reason"),
    [
        (holding("a", a=STRING), {"a": None}, 'a: the value is not of type "string"'),
        ({"additionalProperties": STRING}, {"a": None}, 'a: the value is not of type "string"'),
        (holding(a=INTEGER), {"a": 3.5}, 'a: the value is not of type "integer"'),
        (
            holding(a={"anyOf": [INTEGER, {"type": "null"}]}),
            {"a": "x"},
            'a: the value is not of type "integer" or "null"',
        ),
        (holding("ab"), {}, '"a" is a required property; "b" is a required property'),
        ({"propertyNames": {"maxLength": 1}}, {"ab": 1}, 'the property "ab" is not allowed'),
        ({"unevaluatedProperties": False}, {"b": 1}, 'the property "b" is not allowed'),
        (holding(a={"not": STRING}), {"a": "x"}, 'a: the value does not satisfy {"not":'),
        (holding(a={"prefixItems": [{}], "items": False}), {"a": [1, 2]}, "a: the value has more"),
        (holding(a={"oneOf": [{}, {}]}), {"a": 1}, "a: the value fits more than one"),
        ({"if": holding("a"), "then": holding("b")}, {"a": 1}, '"b" is a required property'),
        (
            holding(a={"anyOf": [holding("x"), holding("y", y=INTEGER)]}),
            {"a": {"y": "one"}},
            'a.y: the value is not of type "integer"',
        ),
        (holding(), '{"a":"\n","b":NaN}', "they are not JSON"),
        (holding(), '{"a":"\n","b":1e999}', "they are not JSON"),
        (holding(a={"type": "array"}), {"a": "[" * 70 + "]" * 70}, "they are nested more than"),
    ],
)
def test_a_refusal_says_where_and_why(schema, given, reason):
    assert refusal(schema, given).startswith(reason)


async def test_a_rule_sees_the_default_in_place_of_a_null():
    def purge(folder: str = "/", days: int = None):  # noqa: RUF013
        return [folder, days]

    rule = {"tool": "purge", "when": {"folder": {"equals": "/"}}}
    async with host_of(purge, config={"permissions": {"deny": [rule]}}) as host:
        assert (await host.call("purge", {"folder": None})).error == "denied"
        assert (await host.call("purge", {"folder": "a", "days": None})).structured == ["a", None]


async def test_a_rule_sees_the_defaults_of_the_branch_that_was_chosen():
    actions = [
        holding(["do"], do={"const": name}, force={"default": force})
        for name, force in [("copy", False), ("move", True)]
    ]
    act = Tool(name="act", input_schema=holding(step={"oneOf": actions}), handler=lambda step: 1)
    rule = {"tool": "act", "when": {"step.force": {"equals": True}}}
    async with host_of(act, config={"permissions": {"deny": [rule]}}) as host:
        assert (await host.call("act", {"step": {"do": "copy"}})).ok
        assert (await host.call("act", {"step": {"do": "move"}})).error == "denied"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([], {}),
        ({"properties": []}, {"properties": {}}),
        ({"properties": None}, {}),
        ({"properties": {"a": {"properties": []}}}, {"properties": {"a": {"properties": {}}}}),
        (
            {"properties": {"a": [], "b": {"items": []}}},
            {"properties": {"a": {}, "b": {"items": {}}}},
        ),
    ],
)
def test_an_empty_list_for_an_empty_object_is_repaired(written, meant):
    repaired, notes = repair(written)
    assert repaired == {"type": "object", **meant} and notes


class Order(pydantic.BaseModel):
    id: int


@pytest.mark.parametrize("number", ["9007199254740993.0", "-1e23", '"9007199254740993.0"'])
@pytest.mark.parametrize(
    ("annotation", "shape"),
    [(int, "%s"), (int | None, "%s"), (list[int], "[%s]"), (list[Order], '[{"id":%s}]')],
)
async def test_a_float_that_may_have_been_rounded_is_no_integer(annotation, shape, number):
    def typed(a):
        return repr(a)

    typed.__annotations__ = {"a": annotation}
    served = Tool(name="served", input_schema=as_tool(typed).input_schema, handler=typed)
    async with host_of(typed, served) as host:
        for name in ("typed", "served"):
            refused = await host.call(name, '{"a":%s}' % (shape % number))
            exact = await host.call(name, '{"a":%s}' % (shape % 9007199254740993))
            assert refused.text.startswith("Invalid arguments: a")
            assert "9007199254740993" in exact.text
