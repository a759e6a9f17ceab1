"""The app that uvicorn's workers import."""

import os

from hostkit import Host, ToolContext, tool
from hostkit.bridges.server import asgi_app

FORM = {"properties": {"colour": {"type": "string"}}}


@tool(destructive=True)
async def wipe(what: str) -> str:
    """Wipe something, and say which worker did."""
    return f"{os.getpid()} wiped {what}"


async def paint(context: ToolContext) -> str:
    """Ask twice, and say which worker did."""
    answers = [await context.ask(question, FORM) for question in ("Walls?", "Doors?")]
    return f"{os.getpid()} painted {' and '.join(answer['colour'] for answer in answers)}"


async def pid() -> str:
    """Say which worker this is."""
    return str(os.getpid())


app = asgi_app(
    Host(tools=[wipe, paint, pid], discover=False), token=os.environ["HOSTKIT_SERVE_TOKEN"]
)
