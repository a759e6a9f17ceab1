"""MCP: round trips, a warm start, a long list of tools and a large client file."""

import asyncio
import gc
import json
import logging
import os
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from unittest import mock

from hostkit import Host
from hostkit.mcp.client_files import read_entries
from tests.benchmarks.harness import Report, Sample, compare

SERVERS = Path(__file__).parents[1] / "mcp" / "servers"
ECHO = {"command": sys.executable, "args": [str(SERVERS / "faulty_server.py"), "ok"]}
RULES = {"allow": ["mcp__s__echo", *(f"other_{number}__*" for number in range(99))]}
TOOL = (
    '{"server": "s", "name": "find_%d", "description": "Finds rows by a query.", "inputSchema": '
    '{"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}}\n'
)


async def run(report: Report):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOSTKIT_HOME=folder):
        await round_trips(report)
        await warm_start(report, Path(folder))
        await long_list(report, Path(folder), "with Python's garbage collector")
        gc.disable()
        try:
            await long_list(report, Path(folder), "without it")
        finally:
            gc.enable()
        await commented_file(report)


async def round_trips(report):
    logging.getLogger("hostkit").setLevel(logging.ERROR)  # 99 of the rules match no tool.
    from mcp import Client, StdioServerParameters

    async with (
        Host({"mcp": {"s": ECHO}, "permissions": RULES}, discover=False) as host,
        Client(StdioServerParameters(**ECHO)) as client,
    ):
        for title, text, sizes, targets in [
            ("Small stdio MCP round trip", "hello", {"repeat": 500}, {"best": 0.5}),
            ("Stdio MCP round trip, 1 MB each way", "x" * 1_000_000, {"repeat": 5}, {"best": 1}),
        ]:

            async def ours(text=text):
                assert (await host.call("mcp__s__echo", {"text": text})).text == text

            async def theirs(text=text):
                assert (await client.call_tool("echo", {"text": text})).content[0].text == text

            contenders = {"hostkit, whole pipeline": ours, "MCP SDK, bare client": theirs}
            report.table(title, await compare(contenders, **sizes), targets)


async def warm_start(report, folder, rounds=3):
    title = "Listing ten MCP servers of 20 tools that each take 1 s to start"
    try:
        import fastmcp
    except ImportError:
        return report.skip(title, "fastmcp is not installed")
    logging.getLogger("fastmcp").setLevel(logging.WARNING)
    (catalogue := folder / "tools.jsonl").write_text("".join(TOOL % n for n in range(20)))
    script = [str(SERVERS / "catalogue_server.py"), str(catalogue), "s"]

    def servers(variant):
        # A server's environment is part of its cache key.
        return {
            f"s{n}": {
                "command": sys.executable,
                "args": [*script, "1"],
                "env": {"N": f"{variant}{n}"},
            }
            for n in range(10)
        }

    async def ours(variant):
        started = time.perf_counter()
        async with Host({"mcp": servers(variant)}, discover=False) as host:
            assert len(host.tools()) == 200
            return time.perf_counter() - started

    async def theirs():
        started = time.perf_counter()
        entries = {name: entry | {"keep_alive": False} for name, entry in servers("").items()}
        async with fastmcp.Client({"mcpServers": entries}) as client:
            assert len(await client.list_tools()) == 200
            return time.perf_counter() - started

    await ours("warm")
    times = [(await ours("warm"), await theirs(), await ours(f"cold{n}")) for n in range(rounds)]
    warm, peer, cold = (Sample(list(column)) for column in zip(*times, strict=True))
    samples = {"hostkit, warm": warm, "FastMCP": peer, "hostkit, cold": cold}
    return report.table(title, samples, {"FastMCP": 0.1})


async def longest_stall(work):
    """The most processor time that passed between two turns of the event loop."""
    task, longest, before = asyncio.create_task(work), 0.0, time.process_time()
    while not task.done():
        await asyncio.sleep(0.001)
        longest, before = max(longest, time.process_time() - before), time.process_time()
    await task
    return longest


async def long_list(report, folder, variant, count=5000, rounds=3):
    import hostkit.mcp.connector  # noqa: F401 (importing the SDK is not what is measured)

    script = folder / "long.json"
    server = {"command": sys.executable, "args": [str(SERVERS / "scripted_server.py"), str(script)]}
    replies = {"find_0": [{"method": "notifications/tools/list_changed"}, {"result": {}}]}

    def offer(count):
        tools = [json.loads(TOOL.replace('"query"', f'"query_{n}"') % n) for n in range(count)]
        script.write_text(json.dumps({"tools": tools, "replies": replies}))

    async def add_one(host):
        await host.call("mcp__s__find_0", {"query_0": ""})
        while not (await host.call(f"mcp__s__find_{count}", {f"query_{count}": ""})).ok:
            await asyncio.sleep(0.2)

    stalls = {"they arrive": [], "one is added": [], "they come from the cache": []}
    for round in range(rounds):
        offer(count)
        config = {"mcp": {"s": server | {"env": {"N": f"{variant}{round}"}}}}
        cold, warm = (
            Host(config | {"permissions": {"default": "allow"}}, discover=False) for _ in "ab"
        )
        async with AsyncExitStack() as stack:
            stalls["they arrive"].append(await longest_stall(stack.enter_async_context(cold)))
            offer(count + 1)
            stalls["one is added"].append(await longest_stall(add_one(cold)))
            opening = stack.enter_async_context(warm)
            stalls["they come from the cache"].append(await longest_stall(opening))
    samples = {name: Sample(values) for name, values in stalls.items()}
    report.figures(
        f"The longest stall of the event loop with {count:,} MCP tools, {variant}", samples
    )


async def commented_file(report):
    entry = {"command": "npx", "args": ["-y", "some-server"], "env": {"MODE": "quiet"}}
    plain = json.dumps({"mcpServers": {f"s{n}": entry for n in range(1240)}}, indent=2)
    contenders = {
        "with a comment": lambda: read_entries(f"// servers\n{plain}"),
        "without": lambda: read_entries(plain),
    }
    report.table(f"Parsing a .mcp.json of {len(plain) // 1000} KB", await compare(contenders))
