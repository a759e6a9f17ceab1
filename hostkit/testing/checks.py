"""What can be wrong with a plugin's lifecycle."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

from attrs import evolve

from hostkit import Host, Level, State, Tool, ToolError
from hostkit.testing.threads import thread_problems

WIND_DOWN_SECONDS = 1.0
# These keep their idle workers for as long as the event loop runs.
_POOLS = ("asyncio_", "AnyIO worker", "asyncio-waitpid", "waitpid")
# The keywords with which a schema can judge several arguments together.
_ACROSS_ARGUMENTS = {"required", "minProperties", "anyOf", "oneOf", "allOf", "not", "if", "$ref"}
_ACROSS_ARGUMENTS |= {"dependencies", "dependentRequired", "dependentSchemas"}


async def lifecycle_problems(name: str, opening: AbstractAsyncContextManager[Host]) -> list[str]:
    """Take a plugin through its whole life in a host that is not open yet."""
    before = _running()
    async with opening as host:
        problems = await _exercise(host, name)
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while (leaked := _running() - before) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    for leak in leaked:
        if isinstance(leak, threading.Thread):
            problems.append(f'the thread "{leak.name}" outlives it. Stop it in destroy.')
        else:
            what = getattr(leak.get_coro(), "__qualname__", leak.get_name())
            problems.append(f"the task {what} outlives it. Start it with api.spawn.")
            leak.cancel()
    return list(dict.fromkeys(problems))


async def _exercise(host: Host, name: str) -> list[str]:
    await host.ready()
    if (status := host.status()[name]).state is not State.ACTIVE:
        return [f"it does not activate: {status.reason}"]
    first = host.tools()
    problems = [problem for tool in first if tool.source == name for problem in _flaws(tool)]
    if not any(one.has_own_thread for one in host.extensions() if one.id == name):
        pooled = [one for one in first if one.source == name and one.thread and not one.is_async]
        problems += await thread_problems(pooled)
    problems += _complaints(host)
    if (status := await host.reload(name)).reason:
        problems.append(f"it does not reload: {status.reason}")
    await host.ready()
    before, after = ([tool.definition() for tool in tools] for tools in (first, host.tools()))
    if before != after and not status.reason:
        problems.append("it offers other tools after a reload.")
    await host.unload(name)
    return problems + _complaints(host)


def _complaints(host: Host) -> list[str]:
    return [found.message for found in host.diagnostics() if found.level is not Level.INFO]


def _flaws(tool: Tool) -> Iterator[str]:
    if not tool.description.strip():
        yield f"{tool.name} has no description. Give it a docstring."
    schema = tool.input_schema
    properties = schema.get("properties", {})
    for key in schema.get("required", ()):
        if key not in properties:
            yield f'{tool.name} requires "{key}", which its schema does not describe.'
    for key, default in tool.schema.with_defaults({}).items():
        if not _takes_alone(tool, {key: default}):
            yield f'the default of "{key}" in {tool.name} breaks its own schema.'


def _takes_alone(tool: Tool, argument: dict[str, Any]) -> bool:
    """Whether one argument is valid as it is, whatever others the tool would need."""
    schema = {key: one for key, one in tool.input_schema.items() if key not in _ACROSS_ARGUMENTS}
    try:
        return evolve(tool, input_schema=schema).schema.accept(argument) == argument
    except ToolError:
        return False


def _running() -> set[asyncio.Task[Any] | threading.Thread]:
    threads = {one for one in threading.enumerate() if not one.name.startswith(_POOLS)}
    return {*asyncio.all_tasks(), *threads}
