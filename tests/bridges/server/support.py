import asyncio
import os
import re
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import mcp_types as types
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from hostkit import Host
from hostkit.bridges.server import HostServer
from tests.mcp.support import until
from tests.platforms import WINDOWS, kill_descendants

TOKEN = "serve-token-0123456789abcdef"
SECRET = "canary-0123456789abcdef"
SHOP = Path(__file__).with_name("shop_server.py")
MODERN = "2026-07-28"
ERAS = ["legacy", "auto"]
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
}


def write_skill(folder, name, description="Write a report.", extra=""):
    (folder / name).mkdir(parents=True, exist_ok=True)
    text = f"---\nname: {name}\ndescription: {description}\n{extra}---\nSteps of {name}.\n"
    (folder / name / "SKILL.md").write_text(text)
    (folder / name / "notes.md").write_text(f"Notes of {name}.")


class Project:
    """An installed plugin, a config and a skill, served from a folder that holds none of them."""

    def __init__(self, folder):
        self.folder, self.elsewhere = folder / "project", folder / "elsewhere"
        self.config, self.log = self.folder / "hostkit.toml", folder / "stderr"
        site, self.plugin = folder / "site", folder / "site" / "served_kit.py"
        (info := site / "kit-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: kit\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[hostkit.plugins]\nkit = served_kit\n")
        shutil.copy(Path(__file__).with_name("kit.py"), self.plugin)
        write_skill(self.folder / "skills", "report")
        self.elsewhere.mkdir()
        self.config.write_text('skills = ["skills"]\naudit_file = "audit.jsonl"\n')
        (self.folder / ".env").write_text(f"KIT_TOKEN={SECRET}\n")
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.getenv("PYTHONPATH")])),
            "KIT_FOLDER": str(self.folder),
            "HOSTKIT_DISABLE": "git,github",
            "HOSTKIT_SERVE_TOKEN": TOKEN,
        }
        self.command = [sys.executable, "-m", "hostkit", "serve", "--config", str(self.config)]

    def has(self, name):
        return (self.folder / name).exists()

    def stderr(self):
        return self.log.read_text()

    @contextmanager
    def process(self, *options, command=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (
            self.log.open("w") as log,
            subprocess.Popen(
                [*(command or self.command), *options],
                cwd=self.elsewhere,
                env=self.env,
                stderr=log,
                **pipes,
            ) as process,
        ):
            try:
                yield process
            finally:
                if WINDOWS:  # There `terminate` kills, so uvicorn cannot end its workers.
                    kill_descendants(process.pid)
                process.terminate()
                try:
                    process.wait(30)
                finally:
                    process.kill()

    async def printed(self, pattern, process=None):
        def found():
            assert process is None or process.poll() is None, self.stderr()
            return re.search(pattern, self.stderr())

        await until(found, 60)
        return found()

    @asynccontextmanager
    async def http(self, *options):
        with self.process("--http", "--port", "0", *options) as process:
            yield (await self.printed(r"(http://\S+)\n", process))[1], process

    @asynccontextmanager
    async def client(self, transport, era, *options, **settings):
        if transport == "http":
            async with self.http(*options) as (url, _), over_http(url, era, **settings) as client:
                yield client
            return
        command, *args = [*self.command, *options]
        server = StdioServerParameters(command=command, args=args, env=self.env, cwd=self.elsewhere)
        with self.log.open("w") as log:
            async with Client(stdio_client(server, log), mode=era, **settings) as client:
                yield client


@asynccontextmanager
async def over_http(url, era, token=TOKEN, **settings):
    async with (
        create_mcp_http_client({"Authorization": f"Bearer {token}"}) as http,
        Client(streamable_http_client(url, http_client=http), mode=era, **settings) as client,
    ):
        yield client


@asynccontextmanager
async def in_process(config=None, era="auto", *, answer=None, one_client=True, **options):
    """A host, and the official client connected to it."""
    async with Host(config, discover=False, **options) as host:
        server = HostServer(host, one_client=one_client)
        async with Client(server, mode=era, elicitation_callback=answer) as client:
            yield host, client


@asynccontextmanager
async def asgi_client(app):
    async with (
        app.router.lifespan_context(app),
        httpx2.AsyncClient(
            transport=httpx2.ASGITransport(app), base_url="http://localhost"
        ) as http,
    ):
        yield http


class User:
    """Gives the answers in turn, each an action or a form's values, and keeps the questions."""

    def __init__(self, *actions):
        self.actions, self.questions = list(actions), []

    async def __call__(self, context, params):
        self.questions.append(params.message)
        action = self.actions.pop(0)
        if isinstance(action, dict):
            return types.ElicitResult(action="accept", content=action)
        return types.ElicitResult(action=action, content={} if action == "accept" else None)


class Changes:
    """The list changes that a client hears of, in either era."""

    def __init__(self):
        self.heard = []

    async def __call__(self, message):
        if method := getattr(message, "method", "").removesuffix("/list_changed"):
            self.heard.append(method.removeprefix("notifications/"))

    @asynccontextmanager
    async def of(self, client):
        if client.protocol_version != MODERN:
            yield
            return
        async with client.listen(tools_list_changed=True, prompts_list_changed=True):
            yield

    async def expect(self, kind):
        await until(lambda: kind in self.heard)
        self.heard.remove(kind)


async def text_of(client, name, /, **arguments):
    return (await client.call_tool(name, arguments)).content[0].text


async def eventually(check):
    async with asyncio.timeout(30):
        while not await check():
            await asyncio.sleep(0.05)


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": {**params, "_meta": ENVELOPE}}


def answer_to(question, **content):
    """The parameters with which a repeated request accepts its question."""
    answer = {"action": "accept", "content": content}
    answers = dict.fromkeys(question["inputRequests"], answer)
    return {"requestState": question["requestState"], "inputResponses": answers}


def headers(message, token=TOKEN):
    name = {"Mcp-Name": message["params"]["name"]} if "name" in message["params"] else {}
    return {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": message["method"],
        **name,
    }
