"""The app that uvicorn's workers import."""

import os

from hostkit import Host, tool
from hostkit.bridges.server import asgi_app


@tool(destructive=True)
async def wipe(what: str) -> str:
    """Wipe something, and say which worker did."""
    return f"{os.getpid()} wiped {what}"


async def pid() -> str:
    """Say which worker this is."""
    return str(os.getpid())


app = asgi_app(Host(tools=[wipe, pid], discover=False), token=os.environ["HOSTKIT_SERVE_TOKEN"])
