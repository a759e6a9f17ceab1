"""MCP: a warm start against FastMCP, and a stdio round trip against the SDK's bare client."""

import logging
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from hostkit import Host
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


async def round_trips(report):
    from mcp import Client, StdioServerParameters

    async with (
        Host({"mcp": {"s": ECHO}, "permissions": RULES}, discover=False) as host,
        Client(StdioServerParameters(**ECHO)) as client,
    ):
        for title, text, sizes, targets in [
            ("Small stdio MCP round trip", "hello", {"repeat": 500}, {"best": 0.5}),
            ("Stdio MCP round trip, 1 MB each way", "x" * 1_000_000, {"repeat": 5}, {}),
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
