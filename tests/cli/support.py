import json
import os
import re
import select
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

from hostkit.cli.trust import TrustedFolders
from hostkit.plugins.discovery import DEFAULT_GROUP, discover
from hostkit.runtime.storage import Folders
from tests.support import Site

AMBIENT_PLUGINS = list(discover(DEFAULT_GROUP)[0])
FAULTY_SERVER = Path(__file__).parents[1] / "mcp" / "servers" / "faulty_server.py"

SHOP = '''
    import asyncio, sys
    from typing import Literal
    from hostkit import ImageBlock, ToolContext, ToolError, tool

    config = {"currency": "EUR"}

    def activate(api):
        print("noise from a plugin")
        api.on_destroy(lambda: print("destroyed", file=sys.stderr))
        api.register_tools([price, refund, echo, photo, stall])

    def price(item: str, count: int = 1, size: Literal["S", "L"] | None = None) -> dict:
        """Look up the price of an item.

        It includes tax.

        Args:
            item: What to buy.
        """
        if item == "moon":
            raise ToolError("Not for sale.")
        return {"item": item, "total": 3 * count}

    @tool(destructive=True)
    def refund(order: int) -> str:
        """Give money back."""
        return f"refunded {order}"

    def echo(text: str) -> str:
        """Repeat [bold red]the[/] text."""
        return text

    def photo() -> ImageBlock:
        """Take a picture."""
        return ImageBlock(data="aGk=", mime_type="image/png")

    async def stall(context: ToolContext) -> None:
        """Never end."""
        context.progress(1, 4, "packing")
        await asyncio.Event().wait()
'''


def server(name, mode="ok", more=""):
    command, arguments = json.dumps(sys.executable), json.dumps([str(FAULTY_SERVER), mode])
    return f"[mcp.{name}]\ncommand = {command}\nargs = {arguments}\n{more}\n"


def skill(name, description, more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nThe body of {name}.\n"


def own(rows, key="id"):
    """Rows by one of their keys, without the environment's plugins, such as the examples."""
    return {row[key]: row for row in rows if row[key] not in AMBIENT_PLUGINS}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.site = Site(folder / ".site")
        self.site.group = DEFAULT_GROUP
        self.site.folder.mkdir()

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8", newline="\n")

    def configure(self, *parts, env=None):
        """Write the folder's files, and trust it."""
        self.write("hostkit.toml", "\n".join(map(textwrap.dedent, parts)))
        if env is not None:
            self.write(".env", env)
        TrustedFolders(Folders.of("hostkit", os.environ)).record(self.folder, trusted=True)


class Terminal:
    """The command on a pseudo-terminal of 80 columns."""

    def __init__(self, arguments, folder):
        import termios

        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        self.process = subprocess.Popen(
            [sys.executable, "-m", "hostkit", *arguments],
            cwd=folder,
            env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self.raw = b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self.raw.decode(errors="replace"))

    def expect(self, text):
        while text not in self.text:
            assert self.read(), self.text
        return self

    def type(self, text):
        os.write(self._ours, text.encode())
        return self

    def finish(self):
        while self.read():
            pass
        return self.process.wait(60)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def read(self):
        assert select.select([self._ours], [], [], 60)[0], self.text
        chunk = b""
        with suppress(OSError):  # Linux's way of saying that the other end has closed.
            chunk = os.read(self._ours, 4096)
        self.raw += chunk
        return chunk
