"""Serving MCP: hostkit against the SDK's MCPServer and FastMCP, with the same tools.

The client writes JSON and parses the answer, and no more, so that the time is the server's.
As a script, this is one contender's server: `serve NAME TOOLS [PORT]`.
"""

import asyncio
import http.client
import json
import logging
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from itertools import count

from tests.benchmarks import workload
from tests.benchmarks.harness import Report, compare

TOKEN = "benchmark-0123456789abcdef"
VERSION = "2026-07-28"
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
# How many tools, and how many times a round they are listed.
SIZES = {10: 100, 1_000: 3}


async def run(report: Report):
    names = ["hostkit", "MCP SDK", *(["FastMCP"] if find_spec("fastmcp") else [])]
    for transport, connect in {"stdio": over_stdio, "HTTP": over_http}.items():
        for tools, repeat in SIZES.items():
            async with AsyncExitStack() as stack:
                apps = ["hostkit's ASGI app"] if transport == "HTTP" else []
                servers = {
                    name: await stack.enter_async_context(connect(name, tools))
                    for name in names + apps
                }
                jobs = {"call": (calling("Oslo"), 100)}
                if tools == 10:
                    jobs["call, 1 MB each way"] = (calling("x" * 1_000_000), 3)
                jobs["tools/list"] = (listing(tools), repeat)
                for title, (job, times) in jobs.items():
                    contenders = {name: job(send) for name, send in servers.items()}
                    samples = await compare(contenders, repeat=times)
                    heading = f"Serving {tools:,} tools over {transport}: {title}"
                    report.table(heading, samples, {"MCP SDK": 1.0} if title == "call" else {})


def calling(city):
    params = {"name": "tool_0", "arguments": workload.ARGUMENTS | {"city": city}}
    answer = workload.ANSWER.replace("Oslo", city)

    def job(send):
        def call():
            assert send("tools/call", params)["content"][0]["text"] == answer

        return call

    return job


def listing(tools):
    def job(send):
        def list_tools():
            assert len(send("tools/list", {})["tools"]) == tools

        return list_tools

    return job


_ids = count()


def message(method, params):
    body = {"id": next(_ids), "method": method, "params": params | {"_meta": ENVELOPE}}
    return json.dumps({"jsonrpc": "2.0", **body}).encode()


def command(*arguments):
    return [sys.executable, "-m", "tests.benchmarks.serve", *map(str, arguments)]


@asynccontextmanager
async def over_stdio(name, tools):
    def send(method, params):
        process.stdin.write(message(method, params) + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())["result"]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(name, tools), **pipes) as process:
        yield send


@asynccontextmanager
async def over_http(name, tools):
    from tests.mcp.support import free_port, listening

    def send(method, params):
        headers = {
            "Authorization": f"Bearer {TOKEN}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": VERSION,
            "Mcp-Method": method,
            "Mcp-Name": params.get("name", ""),
        }
        connection.request("POST", "/mcp", message(method, params), headers)
        return json.loads(connection.getresponse().read())["result"]

    port = free_port()
    async with listening(command(name, tools, port), port):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        yield send
        connection.close()


def serve(name, tools, port=None):
    """The peers' structured output is off, or they would send each text twice."""
    functions = workload.functions(int(tools))
    if name.startswith("hostkit"):
        from hostkit import Host
        from hostkit.bridges.server import asgi_app, serve_stdio
        from hostkit.bridges.server.loopback import LoopbackServer

        logging.getLogger("hostkit").setLevel(logging.ERROR)  # Most of the rules match no tool.
        host = Host({"permissions": workload.rules(100)}, tools=functions, discover=False)
        if name == "hostkit" and port:  # As `hostkit serve --http` does.
            asyncio.run(LoopbackServer(host, int(port), TOKEN, watch=False).serve())
            return
        app = asgi_app(host, token=TOKEN) if port else asyncio.run(serve_stdio(host))
    elif name == "MCP SDK":
        from mcp.server.mcpserver import MCPServer

        server = MCPServer("bench", log_level="WARNING")
        for function in functions:
            server.add_tool(function, structured_output=False)
        app = server.streamable_http_app(stateless_http=True) if port else server.run()
    else:
        from fastmcp import FastMCP

        server = FastMCP("bench")
        for function in functions:
            server.tool(function, output_schema=None)
        quiet = {"show_banner": False, "log_level": "WARNING"}
        app = server.http_app(stateless_http=True) if port else server.run(**quiet)
    if port:
        import uvicorn

        uvicorn.run(app, port=int(port), log_level="warning", timeout_keep_alive=600)


if __name__ == "__main__":
    serve(*sys.argv[1:])
