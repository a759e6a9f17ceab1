"""Running git without blocking the host, prompting its user or outliving a call."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

import attrs

from hostkit import ToolError

# These override the settings with which a user's git would hide or garble something.
SETTINGS = (
    "core.quotePath=false",
    "color.ui=false",
    "commit.cleanup=whitespace",
    "diff.noPrefix=false",
    "diff.mnemonicPrefix=false",
    "i18n.logOutputEncoding=UTF-8",
    "status.showUntrackedFiles=normal",
)
OPTIONS = ("--no-optional-locks", *(part for setting in SETTINGS for part in ("-c", setting)))


@attrs.frozen
class Repository:
    """The repository that holds `folder`."""

    folder: Path

    async def run(self, *arguments: str) -> str:
        """Run git at the repository's root and return its output, or raise its complaint."""
        up = await _git(self.folder, "rev-parse", "--show-cdup")
        return await _git((self.folder / up).resolve(), *arguments)


async def _git(folder: Path, *arguments: str) -> str:
    starting = asyncio.create_task(
        asyncio.create_subprocess_exec(
            *("git", "-C", str(folder), *OPTIONS, *arguments),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            # With no terminal, git and ssh fail instead of waiting for a password.
            start_new_session=True,
        )
    )
    try:
        # If the start itself were cancelled, asyncio would send SIGKILL.
        process = await asyncio.shield(starting)
        streams = await process.communicate()
    except FileNotFoundError:
        raise ToolError("git is not on PATH. Ask the user to install it.") from None
    except asyncio.CancelledError:
        # The deadline has passed or the plugin is unloading. SIGTERM lets git remove its locks,
        # and the group includes its hooks.
        with suppress(OSError):
            process = await starting
            if sys.platform == "win32":
                process.terminate()
            else:
                os.killpg(process.pid, signal.SIGTERM)
            await process.wait()
        raise
    output, complaint = (stream.decode(errors="replace").rstrip("\n") for stream in streams)
    if process.returncode:
        raise ToolError(f"git failed in {folder}:\n" + f"{output}\n{complaint}".strip())
    return output
