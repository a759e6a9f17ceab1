import asyncio
import datetime as dt
from typing import Annotated

import pydantic
import pytest
from langchain_core import tools as lc

from hostkit import DefinitionError, tool
from tests.support import host_of


class Booking(pydantic.BaseModel):
    day: dt.date
    seats: int = pydantic.Field(1, le=4)

    @pydantic.field_validator("day")
    @classmethod
    def is_open(cls, day):
        if day.isoweekday() == 7:
            raise ValueError("we close on Sundays")
        return day


def book(day, seats):
    return {"weekday": day.isoweekday(), "seats": seats}


async def book_async(day, seats):
    await asyncio.sleep(0)
    return book(day, seats)


class Book(lc.BaseTool):
    def _run(self, day, seats):
        return book(day, seats)


class BookAsync(lc.BaseTool):
    def _run(self, day, seats):
        raise NotImplementedError

    async def _arun(self, day, seats):
        return await book_async(day, seats)


ABOUT = {"name": "book", "description": "Book a table.", "args_schema": Booking}


@pytest.mark.parametrize(
    "source",
    [
        lc.StructuredTool(func=book, **ABOUT),
        lc.StructuredTool(coroutine=book_async, **ABOUT),
        Book(**ABOUT),
        BookAsync(**ABOUT),
    ],
    ids=["sync", "async", "class", "async class"],
)
async def test_a_langchain_tool_runs_with_its_schema_enforced(source):
    async with host_of(source) as host:
        assert host.tools()[0].description == "Book a table."
        result = await host.call("book", {"day": "2026-03-02"})
        assert result.structured == {"weekday": 1, "seats": 1}
        for wrong, reason in [
            ({"seats": 5}, "seats: "),
            ({"seat": 2}, 'Did you mean "seats"?'),
            ({"day": "2026-03-01"}, "we close on Sundays"),
        ]:
            result = await host.call("book", {"day": "2026-03-02"} | wrong)
            assert result.error == "invalid_arguments" and reason in result.text


async def test_each_way_to_describe_a_langchain_tools_arguments_works():
    @lc.tool
    def kind(type: str, id: Annotated[str, lc.InjectedToolCallId]) -> str:
        """Echo."""
        return type + str(bool(id))

    simple = lc.Tool(name="shout", func=str.upper, description="Shout.")
    schema = {"properties": {"n": {"type": "integer"}}}
    raw = lc.StructuredTool(name="raw", description="", args_schema=schema, func=lambda n: n + 1)
    async with host_of(kind, simple, raw) as host:
        assert (await host.call("kind", {"type": "tool_call"})).text == "tool_callTrue"
        assert (await host.call("kind", {"type": "a", "id": "b"})).error == "invalid_arguments"
        assert (await host.call("shout", {"tool_input": "hi"})).text == "HI"
        assert (await host.call("raw", {"n": 1})).structured == 2
        assert (await host.call("raw", {"n": "x"})).error == "invalid_arguments"


@pytest.mark.parametrize("handled", [False, True])
async def test_a_langchain_tools_error_is_a_failure(handled):
    def fail():
        raise lc.ToolException("No such city.")

    source = lc.StructuredTool.from_function(fail, description="Fail.", handle_tool_error=handled)
    async with host_of(source) as host:
        result = await host.call("fail")
    assert (result.error, result.text) == ("failed", "No such city.")


async def test_our_options_can_be_put_on_a_langchain_tool():
    async with host_of(tool(destructive=True)(Book(**ABOUT))) as host:
        assert (await host.call("book", {"day": "2026-03-02"})).error == "denied"


def test_a_langchain_tool_that_needs_an_agents_state_is_refused():
    from langchain.tools import ToolRuntime

    def whose(user: Annotated[str, lc.InjectedToolArg]): ...
    def where(runtime: ToolRuntime): ...

    for function, name in [(whose, "user"), (where, "runtime")]:
        with pytest.raises(DefinitionError, match=f'would inject "{name}"'):
            host_of(lc.tool(function, description="Look."))
