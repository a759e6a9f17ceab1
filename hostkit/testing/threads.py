"""Finding what a plugin opens in one thread, and its tools would use in another."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from hostkit import Tool
from hostkit.adapters import in_thread

# How many references to follow from a tool's function.
DEPTH = 6


async def thread_problems(pooled_tools: list[Tool]) -> list[str]:
    """Report each object that a tool in the shared pool uses, but that is bound to one thread."""
    return [
        f"{tool.name} runs in a pool of threads, but uses {what} that works only in the thread "
        "that opened it. Give the plugin `thread_safe = False` and a plain `def activate`, so that "
        "it has one thread for every plain `def`, or open that inside the tool."
        for tool in pooled_tools
        for value in _reachable(tool.handler)
        if (what := await _bound_to_a_thread(value))
    ]


async def _bound_to_a_thread(value: Any) -> str:
    if type(value).__module__.startswith("playwright.sync_api"):
        return "a Playwright object"
    sqlite = sys.modules.get("sqlite3")
    if sqlite and issubclass(type(value), sqlite.Connection | sqlite.Cursor):
        try:
            await in_thread(getattr(value, "connection", value).cursor, "check")
        except sqlite.ProgrammingError as error:
            return "an sqlite connection" if "thread" in str(error) else ""
    return ""


def _reachable(handler: Any) -> Iterator[Any]:
    """The objects that a function gets to through the names in its code, and in its callees'."""
    names: set[str] = set()
    level, seen = [handler], dict[int, Any]()
    for _ in range(DEPTH):
        seen |= {id(one): one for one in level}
        # A callee brings new names, which may lead on from an object that was seen before.
        found = (one for value in seen.values() for one in _referents(value, names))
        level = [one for one in found if id(one) not in seen]
    yield from seen.values()


def _referents(value: Any, names: set[str]) -> Iterator[Any]:
    kind = type(value)
    if kind is partial:
        yield from (value.func, *value.args, *value.keywords.values())
    elif kind is MethodType:
        yield from (value.__func__, value.__self__)
    elif kind is FunctionType:
        own = set(_names_in(value.__code__))
        names |= own
        yield from (value.__globals__[name] for name in own & value.__globals__.keys())
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                yield cell.cell_contents
    elif kind in (dict, list, tuple):
        yield from value.values() if kind is dict else value
    elif not issubclass(kind, ModuleType | type):
        for members in (getattr(value, "__dict__", {}), *map(vars, kind.__mro__)):
            yield from (members[name] for name in names & members.keys())


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
