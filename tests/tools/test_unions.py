from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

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
