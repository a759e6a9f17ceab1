"""The plugin that the tests serve. Each test installs its own copy, and may edit it."""

import asyncio
import atexit
import os
import subprocess
import sys
from pathlib import Path

from hostkit import (
    AudioBlock,
    ImageBlock,
    ResourceBlock,
    TextBlock,
    Tool,
    ToolContext,
    ToolResult,
    tool,
)

name = "kit"
config = {"token": "${KIT_TOKEN:-}", "folder": "${KIT_FOLDER:-.}"}
SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}

print("noise at import")
atexit.register(os.write, 1, b"noise at exit\n")


def activate(api):
    os.write(1, b"noise at activation\n")
    token, folder = api.get_config()["token"], Path(api.get_config()["folder"])
    api.on_destroy(lambda: (folder / "destroyed").touch())

    async def echo(text: str) -> str:
        """Say it back."""
        return text

    async def greet() -> str:
        """Say hello."""
        return "hello"

    async def everything() -> list:
        """Return one block of each type."""
        return [
            TextBlock("words"),
            ImageBlock(b"png", "image/png"),
            AudioBlock(b"wav", "audio/wav"),
            ResourceBlock("note://text", "text/plain", text="inside"),
            ResourceBlock("note://blob", "application/zip", data="emlw"),
            ResourceBlock("note://link", name="elsewhere"),
        ]

    async def count(context: ToolContext) -> str:
        """Count to three."""
        for step in (1, 2, 3):
            context.progress(step, 3, f"step {step}")
        return "counted"

    async def wait(context: ToolContext) -> str:
        """Run until the file `go` exists."""
        (folder / "started").touch()
        context.progress(0, message="waiting")
        try:
            while not (folder / "go").exists():
                await asyncio.sleep(0.01)
        finally:
            await asyncio.sleep(0.01)
            (folder / "cleaned").touch()
        return "went"

    @tool(destructive=True)
    async def wipe(what: str) -> str:
        """Wipe something."""
        with (folder / "wiped").open("a") as file:
            file.write(f"{what}\n")
        return f"wiped {what}"

    def noisy() -> str:
        """Write to stdout in every way, and read stdin."""
        print("noise from print")
        print("noise from the original", file=sys.__stdout__)
        os.write(1, b"noise without a line end")
        child = "import sys; print('noise from a child' + sys.stdin.read())"
        subprocess.run([sys.executable, "-c", child], check=True)
        return f"stdin held {sys.stdin.read()!r}"

    async def leak(how: str, context: ToolContext) -> ToolResult:
        """Let the token slip."""
        context.progress(1, message=f"using {token}")
        api.log.warning(f"using {token}")
        if how == "raise":
            raise RuntimeError(f"bad token {token}")
        return ToolResult.of({"token": token, "served": os.environ.get("HOSTKIT_SERVE_TOKEN")})

    numbers = {"type": "object", "properties": {"a": {"type": "integer"}, "b": True}}
    add = Tool(
        name="add",
        description="Add two numbers.",
        input_schema=numbers,
        output_schema=SUM,
        handler=lambda a, b: {"sum": a + b},
        read_only=True,
    )
    api.register_tools([echo, greet, everything, count, wait, wipe, noisy, leak, add])
