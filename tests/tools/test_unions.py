import json
from datetime import date
from typing import Annotated, Literal

import pytest
from hypothesis import given, strategies as st
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from hostkit.tools.functions import as_tool
from tests.support import host_of


class Row(BaseModel):
    kids: "list[Node]"
    gap: int = 0


class Grid(BaseModel):
    kids: "list[Node]"
    columns: Annotated[int, Field(alias="cols")] = 1


class Day(BaseModel):
    day: date


class Count(BaseModel):
    value: int


class Label(BaseModel):
    value: str


class Even(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def check(cls, number):
        if number % 2:
            raise ValueError("it is odd")
        return number


class Odd(BaseModel):
    number: int


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    kind: Literal["open"]
    inner: "Node | None" = None


Node = Row | Grid | Day | Count | Label | Even | Odd | Open


async def draw(node: Node) -> str:
    return repr(node)


def nested(leaf, depth, **own):
    return nested({"kids": [leaf], **own}, depth - 1, **own) if depth else leaf


@pytest.mark.parametrize("own", [{}, {"cols": 2}, {"gap": 1}])
@pytest.mark.parametrize(
    "leaf",
    [
        {"day": "2026-05-01"},
        {"value": 1},
        {"value": "1"},
        {"number": 2},
        {"number": 3},
        {"kind": "open", "more": 1, "inner": {"kids": []}},
    ],
)
async def test_a_union_gives_the_member_that_pydantic_would(leaf, own):
    tree = nested(leaf, 2, **own)
    async with host_of(draw) as host:
        result = await host.call("draw", {"node": tree})
    assert result.text == repr(TypeAdapter(Node).validate_python(tree))


@pytest.mark.parametrize("own", [{}, {"cols": 2}])
async def test_a_deep_tree_without_tags_is_read_once_and_its_wrong_leaf_is_named(own):
    async with host_of(draw) as host:
        right = await host.call("draw", {"node": nested({"day": "2026-05-01"}, 25, **own)})
        wrong = await host.call("draw", {"node": nested({"day": "tomorrow"}, 25, **own)})
    assert (right.ok, wrong.error) == (True, "invalid_arguments")
    assert "Day.day: Input should be a valid date" in wrong.text


class Pair(BaseModel):
    kids: "list[Tree]"
    size: int

    @field_validator("kids")
    @classmethod
    def check(cls, kids):
        if len(kids) != 2:
            raise ValueError("a pair has two")
        return kids


class Sized(BaseModel):
    kids: "list[Tree]"
    size: int


class Weighed(BaseModel):
    kids: "list[Tree]"
    size: float | str


Tree = Pair | Weighed | Sized | Day


async def grow(tree: Tree) -> str:
    return repr(tree)


@given(
    st.recursive(
        st.just({"day": "2026-05-01"}),
        lambda trees: st.fixed_dictionaries(
            {"kids": st.lists(trees, max_size=2), "size": st.sampled_from([1, 1.5, "1"])}
        ),
        max_leaves=6,
    )
)
def test_members_with_the_same_keys_are_chosen_as_pydantic_would(tree):
    expected = TypeAdapter(Tree).validate_json(json.dumps(tree))
    assert as_tool(grow).convert({"tree": tree}) == {"tree": expected}


async def test_a_deep_tree_of_members_with_the_same_keys_is_not_exponential():
    async with host_of(grow) as host:
        right = await host.call("grow", {"tree": nested({"day": "2026-05-01"}, 30, size=1)})
        wrong = await host.call("grow", {"tree": nested({"day": "tomorrow"}, 30, size="big")})
    assert right.text.count("kids=") == 30
    assert "size" not in wrong.text
    assert "Day.day: Input should be a valid date" in wrong.text


async def test_trials_among_members_with_the_same_keys_have_a_limit(monkeypatch):
    monkeypatch.setattr("hostkit.tools.unions.MAX_TRIAL_VALUES", 100)
    async with host_of(grow) as host:
        result = await host.call("grow", {"tree": nested({"day": "2026-05-01"}, 30, size=1)})
    assert result.text.startswith("Invalid arguments: tree: it is too large for a tree")
