"""Asks the person at the terminal whether a call may run."""

import asyncio
import json
import os
import sys

from hostkit import Approval, ApprovalRequest
from hostkit.cli.output import as_one_line

_ANSWERS: dict[str, bool | Approval] = {
    "y": True,
    "yes": True,
    "a": Approval.ALWAYS,
    "always": Approval.ALWAYS,
}


async def terminal_approver(request: ApprovalRequest) -> bool | Approval:
    """Prompt on stderr and read a line from stdin. Anything but a clear yes is a no."""
    # Nothing is cut short, since the end of a long value is the place to hide something.
    arguments = (
        f"  {name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in request.arguments.items()
    )
    lines = [
        f"{request.tool.name} needs your approval: {request.reason}.",
        *arguments,
        f'"Always" would allow {request.remembers}.',
        f"Run {request.tool.name}? [y]es, [a]lways, [N]o: ",
    ]
    return _ANSWERS.get((await prompt(*lines)).lower(), False)


async def prompt(*lines: str) -> str:
    """Show each text as exactly one line, and read the answer after the last."""
    text = "\n".join(map(as_one_line, lines))
    print(text, end="", file=sys.stderr, flush=True)
    return (await _read_line()).strip()


async def _read_line() -> str:
    """Read unbuffered and without blocking the loop, so Ctrl-C cancels and exits cleanly."""
    line = b""
    while (byte := await _read_byte(sys.stdin.fileno())) not in (b"", b"\n"):
        line += byte
    return line.decode(errors="replace")


async def _read_byte(descriptor: int) -> bytes:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    try:
        loop.add_reader(descriptor, readable.set)
    except (NotImplementedError, PermissionError):  # Windows, or a file in place of a terminal.
        from hostkit.adapters import in_thread  # Too slow to import for every call.

        return await in_thread(lambda: os.read(descriptor, 1), "prompt")
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)
    return os.read(descriptor, 1)
