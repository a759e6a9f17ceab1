from __future__ import annotations

import asyncio
import contextvars
import dataclasses
import datetime as dt
import enum
import functools
import gc
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict

import annotated_types
import attrs
import msgspec
import pydantic
import pytest

from hostkit import (
    DefinitionError,
    ImageBlock,
    ResourceBlock,
    TextBlock,
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    tool,
)
from tests.support import host_of

if TYPE_CHECKING:
    from decimal import Context


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@attrs.define
class Point:
    x: int = attrs.field(validator=attrs.validators.ge(0))
    y: int = 0


@dataclasses.dataclass
class Label:
    text: str


@dataclasses.dataclass
class Tree:
    children: list[Tree]


@dataclasses.dataclass
class Order:
    count: Annotated[int, pydantic.Field(gt=0)]


class Filters(TypedDict):
    owner: str
    limit: NotRequired[int]


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(min_length=2)
    born: dt.date | None = None

    @pydantic.field_validator("name")
    @classmethod
    def is_somebody(cls, name):
        if name == "nobody":
            raise ValueError("name somebody")
        return name


def taking(annotation, seen):
    async def take(value):
        seen.append(value)

    take.__annotations__ = {"value": annotation}
    return take


POSITIVE = Annotated[int, msgspec.Meta(gt=0)]
# An annotation, a good argument, what the function then gets, and a bad argument.
TYPES = [
    (int, 1.0, 1, 1.5),
    (int, "7", 7, True),
    (float, 2, 2.0, "x"),
    (bool, "false", False, 0),
    (str | None, "[1]", "[1]", 3),
    (Literal["a", "b"], "a", "a", "c"),
    (Colour, "red", Colour.RED, "RED"),
    (Path, "a/b", Path("a/b"), 3),
    (Path | None, "a", Path("a"), 3),
    (dt.datetime, "2026-01-02T03:04:05", dt.datetime(2026, 1, 2, 3, 4, 5), "soon"),
    (list[dt.date], ["2026-01-02"], [dt.date(2026, 1, 2)], ["2026-13-40"]),
    (tuple[int, str], [1, "a"], (1, "a"), [1]),
    (dict[str, int], '{"n":1}', {"n": 1}, {"n": "x"}),
    (int | list[str], ["a"], ["a"], [1]),
    (Point, {"x": 1}, Point(1), {"x": -1}),
    (Point, {"x": 1, "y": "2"}, Point(1, 2), {"x": 1, "z": 0}),
    (Point | None, '{"x": 1}', Point(1), "{"),
    (Point | Label, {"text": "a"}, Label("a"), {"x": -1}),
    (list[Point | Label], [{"x": 1}, {"text": "a"}], [Point(1), Label("a")], [{}]),
    (int | Path, "a", Path("a"), []),
    (Tree, {"children": [{"children": []}]}, Tree([Tree([])]), {"children": [{"x": 1}]}),
    (Filters, {"owner": "a"}, {"owner": "a"}, {"limit": 1}),
    (Person, {"name": "Al"}, Person(name="Al"), {"name": "A"}),
    (list[Person], [{"name": "Al"}], [Person(name="Al")], [{"name": "nobody"}]),
    (POSITIVE, 1, 1, 0),
    (Annotated[int, pydantic.Field(gt=0)], 1, 1, 0),
    (list[Annotated[int, annotated_types.Gt(0)]], [1], [1], [0]),
    (Annotated[str, pydantic.AfterValidator(int)], "12", 12, "x"),
    (Order, {"count": 1}, Order(1), {"count": 0}),
]


@pytest.mark.parametrize(("annotation", "good", "received", "bad"), TYPES, ids=repr)
async def test_a_parameter_gets_its_own_type_and_nothing_that_breaks_it(
    annotation, good, received, bad
):
    seen = []
    async with host_of(taking(annotation, seen)) as host:
        accepted = await host.call("take", {"value": good})
        refused = await host.call("take", {"value": bad})
    assert accepted.ok, accepted.text
    assert refused.error == "invalid_arguments"
    assert "value" in refused.text
    assert seen == [received]
    assert type(seen[0]) is type(received)


@pytest.mark.parametrize("annotation", [Any, object])
async def test_an_open_parameter_takes_any_json(annotation):
    seen = []
    async with host_of(taking(annotation, seen)) as host:
        await host.call("take", {"value": [1, "2"]})
    assert seen == [[1, "2"]]


@pytest.mark.parametrize(
    ("annotation", "reason"),
    [
        (Annotated[int, range(3)], r"nothing would enforce range\(0, 3\)"),
        (threading.Thread, "JSON cannot carry a Thread"),
        (tuple[POSITIVE, Person], "it mixes msgspec.Meta with pydantic"),
        ("Missing", "name 'Missing' is not defined"),
    ],
)
def test_what_cannot_be_enforced_refuses_the_tool(annotation, reason):
    with pytest.raises(DefinitionError, match=f'"take" is refused: parameter "value": {reason}'):
        host_of(taking(annotation, []))


def generator():
    yield 1


def positional(x, /): ...


@pytest.mark.parametrize(
    ("source", "reason"),
    [(generator, "generator"), (positional, "positional-only"), (lambda: 1, "no name"), (3, "int")],
)
def test_what_is_no_ordinary_function_is_refused(source, reason):
    with pytest.raises(DefinitionError, match=reason):
        host_of(source)


DOCSTRINGS = [
    """Find a city.

    Args:
        city: Its name.

    Returns:
        A place.
    """,
    """Find a city.

    Parameters
    ----------
    city : str
        Its name.
    """,
    """Find a city.

    :param city: Its name.
    :returns: A place.
    """,
]


@pytest.mark.parametrize("docstring", DOCSTRINGS)
async def test_the_schema_comes_from_the_signature_and_the_docstring(docstring):
    def find(city: str, limit: Annotated[int, "How many."] = 3) -> Context: ...

    find.__doc__ = docstring
    async with host_of(find) as host:
        [found] = host.tools()
    assert found.description == "Find a city."
    assert found.input_schema == {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Its name."},
            "limit": {"type": "integer", "description": "How many.", "default": 3},
        },
        "required": ["city"],
        "additionalProperties": False,
    }


async def test_a_pydantic_field_as_the_default_is_enforced():
    def page(size: int = pydantic.Field(10, le=50), *, query: str = pydantic.Field(min_length=1)):
        return size

    async with host_of(page) as host:
        assert (await host.call("page", {"query": "a"})).structured == 10
        assert (await host.call("page", {"query": "a", "size": 51})).error == "invalid_arguments"
        assert (await host.call("page", {})).error == "invalid_arguments"


async def test_what_a_partial_has_bound_can_be_neither_seen_nor_changed():
    def read(prefix: str, path: str, *, root: str, **more: int):
        return [prefix, path, root, more]

    async with host_of(functools.partial(read, ">", root="/private")) as host:
        assert list(host.tools()[0].input_schema["properties"]) == ["path"]
        result = await host.call("read", {"path": "a", "n": 1})
        assert result.structured == [">", "a", "/private", {"n": 1}]
        assert (await host.call("read", {"path": "a", "root": 1})).error == "invalid_arguments"


async def test_methods_callable_objects_and_wrapped_functions_are_tools():
    class Greeter:
        @dataclasses.dataclass
        class Guest:
            name: str

        def greet(self, guest: Guest):
            return f"hello {guest.name}"

        async def __call__(self):
            """Wave."""
            return "wave"

    async def inner(n: int):
        return n

    wrapped = functools.wraps(inner)(lambda **arguments: inner(**arguments))
    renamed = tool(name="hail", read_only=True)(Greeter().greet)
    async with host_of(Greeter().greet, Greeter(), wrapped, renamed) as host:
        assert (await host.call("greet", {"guest": {"name": "Al"}})).text == "hello Al"
        assert (await host.call("Greeter")).text == "wave"
        assert (await host.call("inner", {"n": 2})).structured == 2
        assert [one.name for one in host.tools() if one.read_only] == ["hail"]


@pytest.mark.parametrize(
    ("value", "text", "structured"),
    [
        ("plain", "plain", None),
        (None, "", None),
        ("caf\udce9", "caf?", None),
        (ToolResult("by hand"), "by hand", None),
        (0, "0", 0),
        (Point(1), '{"x":1,"y":0}', {"x": 1, "y": 0}),
        ([Label("é")], '[{"text":"é"}]', [{"text": "é"}]),
        (Person(name="Al"), '{"name":"Al","born":null}', {"name": "Al", "born": None}),
        (Path("a"), "a", "a"),
        ({"at": dt.date(2026, 1, 2)}, '{"at":"2026-01-02"}', {"at": "2026-01-02"}),
        (ToolResult(structured={"a": 1}), '{"a":1}', {"a": 1}),
        (ResourceBlock("note://a", text="body"), "body", None),
    ],
    ids=repr,
)
async def test_what_a_tool_returns_becomes_text_and_data(value, text, structured):
    async with host_of(Tool(name="give", handler=lambda: value)) as host:
        result = await host.call("give")
    assert (result.ok, result.text, result.structured) == (True, text, structured)


async def test_blocks_and_text_can_be_returned_together():
    give = Tool(name="give", handler=lambda: ["look", ImageBlock(b"png", "image/png")])
    async with host_of(give) as host:
        content = (await host.call("give")).content
    assert content == (TextBlock("look"), ImageBlock("cG5n", "image/png"))


@pytest.mark.parametrize("value", [object(), ToolResult(structured=[object()])])
async def test_a_result_that_json_cannot_hold_is_a_failure(value):
    async with host_of(Tool(name="give", handler=lambda: value)) as host:
        result = await host.call("give")
    assert (result.error, "cannot be written as JSON" in result.text) == ("failed", True)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"handler": None}, "handler must be callable"),
        ({"description": None}, "description must be a string"),
        *(({"timeout": bad}, "timeout must be more than 0") for bad in (0, -1, "5", float("nan"))),
    ],
)
def test_a_tool_that_could_never_run_is_refused_where_it_is_made(fields, reason):
    with pytest.raises(DefinitionError, match=f'"t" is refused: its {reason}'):
        Tool(**{"name": "t", "handler": print} | fields)


def test_a_misspelled_option_is_refused_at_the_decorator():
    with pytest.raises(DefinitionError, match='Did you mean "read_only"'):
        tool(readonly=True)


@pytest.mark.parametrize("annotation", [ToolContext | None, None | ToolContext])
async def test_an_optional_context_is_hidden_too(annotation):
    def who(context=None):
        return context.context

    who.__annotations__["context"] = annotation
    async with host_of(who) as host:
        assert host.tools()[0].input_schema["properties"] == {}
        assert (await host.call("who", context="al")).text == "al"


async def test_a_sync_tool_runs_off_the_loop_with_the_callers_context_variables():
    user = contextvars.ContextVar("user")

    def where():
        return [user.get(), threading.current_thread() is threading.main_thread()]

    inline = tool(name="inline", thread=False)(functools.partial(where))
    async with host_of(where, inline) as host:
        user.set("al")
        assert (await host.call("where")).structured == ["al", False]
        assert (await host.call("inline")).structured == ["al", True]


async def test_sync_tools_reuse_an_idle_thread_that_holds_nothing_and_ends_with_the_host():
    class Baggage: ...

    def where(context: ToolContext):
        threads.append(threading.current_thread())

    threads, baggage = [], Baggage()
    held = weakref.ref(baggage)
    async with host_of(where) as host:
        await host.call("where")
        await host.call("where", context=baggage)
        del baggage
        async with asyncio.timeout(30):
            while held():
                await asyncio.sleep(0.01)
                gc.collect()
        assert threads[0] is threads[1]
    assert not threads[0].is_alive()


async def test_stuck_sync_tools_block_no_other_call():
    release = threading.Event()
    stuck = Tool(name="stuck", handler=release.wait, timeout=0.05)
    async with host_of(stuck, Tool(name="quick", handler=lambda: "done")) as host:
        results = await asyncio.gather(*(host.call("stuck") for _ in range(60)))
        # Those that still waited for a thread are refused once the tool is stuck.
        assert {result.error for result in results} == {"timeout", "unavailable"}
        assert (await host.call("quick")).text == "done"
    release.set()


def test_a_stuck_sync_tool_does_not_block_exit():
    program = (
        "import threading, hostkit\n"
        "stuck = hostkit.Tool(name='stuck', handler=threading.Event().wait, timeout=0.05)\n"
        "with hostkit.SyncHost(tools=[stuck], discover=False) as host:\n"
        "    print(host.call('stuck').error)"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (run.stdout.strip(), run.stderr) == (b"timeout", b"")


@pytest.mark.parametrize("threaded", [True, False])
async def test_a_context_parameter_is_hidden_and_carries_progress_in_order(threaded):
    heard = []

    @tool(thread=threaded)
    def work(context: ToolContext):
        for step in range(3):
            context.progress(step, 3, f"step {step}")
        return [context.context, context.wants_progress]

    async def listen(progress, total, message):
        await asyncio.sleep(0.01 * (3 - progress))
        heard.append(message)

    async with host_of(work) as host:
        assert host.tools()[0].input_schema["properties"] == {}
        assert (await host.call("work", context="al", on_progress=listen)).structured == [
            "al",
            True,
        ]
        assert heard == ["step 0", "step 1", "step 2"]
        assert (await host.call("work")).structured == [None, False]
        assert (await host.call("work", on_progress=lambda *_: 1 / 0)).ok
        assert (await host.call("work", {"context": 1})).error == "invalid_arguments"


async def test_a_tool_error_is_the_models_message():
    def refuse():
        raise ToolError("No such city. Try its English name.")

    async with host_of(refuse) as host:
        result = await host.call("refuse")
    assert (result.error, result.text) == ("failed", "No such city. Try its English name.")


@pytest.mark.parametrize("annotation", ["ToolContext", "hostkit.ToolContext | None"])
async def test_a_context_that_is_imported_only_for_type_checkers_is_recognised(annotation):
    module = {}
    exec(f"def who(ctx: {annotation!r}): return ctx.context", module)
    async with host_of(module["who"]) as host:
        assert (await host.call("who", context="al")).text == "al"


@pytest.mark.parametrize("order", [1, -1])
async def test_a_union_converts_in_its_own_order_whatever_was_registered_before(order):
    seen = []
    dated = tool(name="dated")(taking(dt.date | str, seen))
    plain = tool(name="plain")(taking(str | dt.date, seen))
    async with host_of(*[dated, plain][::order]) as host:
        for name in ("dated", "plain"):
            await host.call(name, {"value": "2026-01-02"})
    assert seen == [dt.date(2026, 1, 2), "2026-01-02"]
