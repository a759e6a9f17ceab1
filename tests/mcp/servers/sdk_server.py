"""A server on the official SDK that offers one of everything.

Usage: python sdk_server.py stdio | streamable-http PORT | sse PORT
"""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, ElicitationResult, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("everything", instructions="Count before you grow.")


class Trip(BaseModel):
    city: str
    days: int = 2


def ask_for_trip() -> Elicit[Trip]:
    return Elicit("Where to?", Trip)


@server.tool()
def version(context: Context) -> str:
    return context.protocol_version


@server.tool()
async def count(context: Context) -> Trip:
    for step in (1, 2):
        await context.report_progress(step, 2, f"step {step}")
    return Trip(city="Oslo")


@server.tool()
def plan(answer: Annotated[ElicitationResult[Trip], Resolve(ask_for_trip)]) -> str:
    return (
        f"{answer.data.city} for {answer.data.days}" if answer.action == "accept" else answer.action
    )


@server.tool()
async def grow(context: Context) -> None:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()


@server.resource("notes://today", mime_type="text/plain")
def today() -> str:
    return "Buy milk."


@server.resource("files://{name}", mime_type="application/octet-stream")
def file(name: str) -> bytes:
    return name.encode()


@server.prompt(description="Greets someone.")
def greet(name: str) -> str:
    return f"Greet {name}."


if __name__ == "__main__":
    transport, *port = sys.argv[1:]
    server.run(transport, **({"port": int(port[0])} if port else {}))
