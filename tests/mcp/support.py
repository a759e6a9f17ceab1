import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from hostkit import Host
from tests.platforms import listened_on

SERVERS = Path(__file__).parent / "servers"
ROOT = Path(__file__).parents[2]


def stdio(script, *arguments, **settings):
    return {"command": sys.executable, "args": [str(SERVERS / script), *arguments], **settings}


def host_of(permissions=None, *, options=None, **servers):
    config = {"mcp": servers, "permissions": permissions or {"default": "allow"}}
    return Host(config, discover=False, **(options or {}))


def names(host):
    return [tool.original_name for tool in host.tools()]


def messages(host):
    return "\n".join(diagnostic.message for diagnostic in host.diagnostics())


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def listening(command, port, **options):
    """Run a server's process until the block ends, once its port is open."""

    def is_up():
        assert process.poll() is None
        return listened_on(process.pid, port)

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            await until(is_up, 60)
            yield
        finally:
            process.kill()


def npm_script(package):
    modules = os.environ.get("HOSTKIT_TEST_NODE_MODULES")
    if not modules:
        pytest.skip("HOSTKIT_TEST_NODE_MODULES does not name a node_modules folder")
    return str(Path(modules, "@modelcontextprotocol", package, "dist", "index.js"))


def tool(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}


def answering(*reply):
    async def fault(it):
        it.reply(*reply)

    return fault


async def browse(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get(url)
