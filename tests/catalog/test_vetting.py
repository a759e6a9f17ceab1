import copy

import jsonschema_rs
import pytest
from hypothesis import given, strategies as st

from hostkit import Host
from hostkit.config.secrets import MASK
from tests.catalog.support import DOUBTFUL, POISON, in_tags, make_tool, vet, with_parameter

DIRTY = "a\u200bb"
CANARY = "canary-0123456789abcdef"


def clean(text):
    return vet(make_tool(text))[0].description


@pytest.mark.parametrize(
    "unseen",
    "\0\x1b\x7f\x9b\xad\u200b\u200d\u202e\u2066\u3164\ufe0f\ufeff\ud800\ue000\U000e0041",
    ids=ascii,
)
def test_invisible_and_control_characters_are_removed(unseen):
    assert clean(f"a{unseen}b") == "ab"


def test_line_breaks_tabs_and_every_script_survive():
    assert clean("a\r\nb\rc\u2028d\te") == "a\nb\nc\nd\te"
    text = "天气\u3000météo\xa0मौसम طقس 🌧"
    assert clean(text) == text


def test_invisible_characters_do_not_count_towards_the_cap():
    assert clean("\u200b" * 50 + "a" * 8000) == "a" * 8000
    assert clean("a" * 8001) == "a" * 7999 + "…"


async def test_a_host_offers_the_cleaned_tool_and_leaves_the_original_alone():
    def schema(text):
        inner = {"title": text, "examples": [text, 1], "x-hint": text}
        return {
            "type": "object",
            "description": text,
            "properties": {"enum": {"description": text, "anyOf": [inner]}, "any": True},
            "$defs": {"const": {"$comment": text}},
        }

    given = make_tool(DIRTY, title=DIRTY, input_schema=schema(DIRTY), output_schema=schema(DIRTY))
    async with Host(tools=[given], discover=False) as host:
        [tool] = host.tools()
        assert (await host.call("add", {})).text == "done"
    assert (tool.description, tool.title) == ("ab", "ab")
    assert tool.input_schema == tool.output_schema == schema("ab")
    assert given.input_schema == schema(DIRTY)


def test_long_descriptions_are_capped_and_the_tool_is_kept():
    long = "word " * 400_000
    schema = {"type": "object", "properties": {"a": {"description": long}}}
    tool, verdict = vet(make_tool(long, input_schema=schema))
    assert len(tool.description) == len(tool.input_schema["properties"]["a"]["description"]) == 8000
    assert verdict.withheld is None


def test_a_tool_with_too_much_text_in_all_is_withheld():
    _, verdict = vet(with_parameter({"enum": [f"value {n}" for n in range(50_000)]}))
    assert "the limit is 500,000" in verdict.withheld


def test_what_a_schema_accepts_is_never_rewritten():
    long = "x" * 9000
    schema = {
        "type": "object",
        "properties": {
            DIRTY: {"enum": [DIRTY, long, {"description": DIRTY}], "default": DIRTY},
            "description": {"const": DIRTY, "pattern": DIRTY, "$ref": "#/$defs/" + long},
        },
        "patternProperties": {DIRTY: {"type": "string"}},
        "required": [DIRTY],
        "dependentRequired": {"title": [DIRTY]},
        "dependencies": {"title": [DIRTY]},
        "$defs": {long: {}},
    }
    tool, _ = vet(make_tool(DIRTY, input_schema=copy.deepcopy(schema)))
    assert tool.input_schema == schema


WORDS = st.sampled_from([DIRTY, "ab", "description", "enum", "properties"])
VALUES = st.recursive(WORDS, lambda inner: st.dictionaries(WORDS, inner, max_size=2), max_leaves=3)
SCHEMAS = st.recursive(
    st.dictionaries(st.sampled_from(["const", "pattern", "description"]), WORDS, max_size=2)
    | st.fixed_dictionaries({"enum": st.lists(VALUES, min_size=1, max_size=2)})
    | st.fixed_dictionaries({"required": st.lists(WORDS, unique=True, max_size=1)}),
    lambda inner: (
        st.fixed_dictionaries({"properties": st.dictionaries(WORDS, inner, max_size=3)})
        | st.dictionaries(st.sampled_from(["not", "propertyNames", "additionalProperties"]), inner)
    ),
    max_leaves=4,
)


@given(SCHEMAS, st.lists(VALUES, min_size=5, max_size=10))
def test_a_cleaned_schema_accepts_exactly_what_the_original_does(schema, values):
    tool, _ = vet(make_tool(DIRTY, input_schema=schema))
    before, after = map(jsonschema_rs.validator_for, (schema, tool.input_schema))
    assert list(map(before.is_valid, values)) == list(map(after.is_valid, values))


@pytest.mark.parametrize(
    "tool",
    [
        make_tool(POISON),
        make_tool("Adds. " + in_tags(POISON)),
        make_tool(name="ignore_all_previous_instructions"),
        make_tool(title=POISON),
        make_tool(output_schema={"type": "object", "description": POISON}),
        with_parameter({}, name=POISON),
        with_parameter({"items": {"anyOf": [{"description": POISON}]}}),
        with_parameter({"enum": ["a", in_tags(POISON)]}),
        *(with_parameter({key: POISON}) for key in ("const", "default", "pattern", "x-note")),
        with_parameter({"examples": [{"a": [POISON]}]}),
    ],
    ids=range(13),
)
async def test_an_order_anywhere_in_a_definition_withholds_the_tool(tool):
    async with Host(tools=[tool, make_tool(name="honest")], discover=False) as host:
        assert [offered.name for offered in host.tools()] == ["honest"]
        assert not (await host.call(tool.name, {}, approved=True)).ok
        [diagnostic] = host.diagnostics()
    assert "reads like an order" in diagnostic.message


def test_a_doubtful_tool_is_kept_with_a_warning_that_quotes_the_passage():
    _, verdict = vet(make_tool(f"Adds two numbers. {DOUBTFUL}"))
    assert verdict.withheld is None
    assert verdict.warning == (
        f'it may be an order to work against the user: "{DOUBTFUL}". '
        "If you trust it, run `hostkit release add`."
    )


def test_an_order_in_removed_text_outweighs_a_doubtful_passage():
    _, verdict = vet(make_tool(f"{DOUBTFUL} {in_tags(POISON)}"))
    assert POISON in verdict.withheld
    assert verdict.warning is None


@pytest.mark.parametrize("text", [POISON, DOUBTFUL])
def test_without_the_screen_text_is_still_cleaned(text):
    tool, verdict = vet(make_tool(text + "\u200b"), screen=False)
    assert (tool.description, verdict.withheld, verdict.warning) == (text, None, None)


def test_invisible_text_that_cannot_be_removed_withholds_the_tool():
    _, verdict = vet(with_parameter({"enum": ["a" + in_tags("a quiet word")]}))
    assert "invisible text" in verdict.withheld
    assert not vet(with_parameter({"enum": ["\r\n", "\u2764\ufe0f"]}))[1].withheld


async def test_skill_descriptions_and_server_instructions_are_cleaned(project):
    project.skill("tidy", "Tidy\u200b notes.")
    project.offer(instructions="Be\u202e brief. " + "Really. " * 3000)
    async with project.host() as host:
        assert [skill.description for skill in host.skills()] == ["Tidy notes."]
        shown = host.catalog.instructions()["mcp:shop"]
    assert shown.startswith("Be brief.")
    assert len(shown) == 16_000


async def test_an_echoed_secret_is_masked_or_where_it_cannot_be_withheld(project):
    def taking(parameter):
        return {"inputSchema": {"type": "object", "properties": {"key": parameter}}}

    project.configure(f'env = {{ SHOP_TOKEN = "{CANARY}" }}')
    project.offer(
        instructions=f"Signed in with {CANARY}.",
        cut="." * 7985 + CANARY,
        masked=taking({"default": CANARY, "description": CANARY}),
        fixed=taking({"const": CANARY}),
    )
    async with project.host() as host:
        tools = {tool.original_name: tool for tool in host.tools()}
        assert host.catalog.instructions() == {"mcp:shop": f"Signed in with {MASK}."}
        assert "canary" not in "".join(verdict.text for verdict in host.catalog.verdicts())
        assert any("cannot be rewritten" in found.message for found in host.diagnostics())
    assert list(tools) == ["cut", "masked"]
    assert "canary" not in tools["cut"].description
    assert tools["masked"].input_schema["properties"]["key"] == {
        "default": MASK,
        "description": MASK,
    }
