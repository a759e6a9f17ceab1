"""A host whose calls wait for approval. As a program, it approves the paused runs in a file."""

import asyncio
import pickle
import sys
from pathlib import Path

from hostkit import Approval, Host, tool
from tests.bridges.frameworks import FRAMEWORKS


def make_host(log, permissions=None, description="Send a text.", **options):
    def send(text: str) -> str:
        with Path(log).open("a") as file:
            print(text, file=file)
        return f"Sent {text}."

    @tool(untrusted=True, read_only=True)
    def browse() -> str:
        """Read a page."""
        return "A stranger's words."

    @tool(outbound=True)
    def post() -> str:
        """Publish."""
        return "Posted."

    send.__doc__ = description
    config = {"permissions": {"ask": ["send"]} if permissions is None else permissions}
    options.setdefault("approver", lambda _: Approval.LATER)
    return Host(config, tools=[tool(deferred=True)(send), browse, post], discover=False, **options)


async def main(file, log):
    paused = pickle.loads(file.read_bytes())
    async with make_host(log) as host:
        user = await host.for_user("ada")
        pairs = zip(FRAMEWORKS, paused, strict=True)
        runs = [await framework(user).resume(run, True) for framework, run in pairs]
    file.write_bytes(pickle.dumps(runs))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
