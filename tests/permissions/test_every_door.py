"""One table of cases gets the same decisions for every kind of tool, through every door.

To add a door, write an async generator that yields `call(name, arguments) -> text`, where the text
is what a model would be given, and mark it with `@door`. Nobody approves anything.
"""

import asyncio
import json
import shutil
import sys
from contextlib import asynccontextmanager

import pytest
from click.testing import CliRunner

from hostkit import Host, SyncHost
from hostkit.cli.main import main
from tests.permissions import kit
from tests.platforms import CAN_LINK

SECRET = "canary-0123456789abcdef"
CONFIG = """
[mcp.kit]
command = {python}
args = [{server}]

[permissions]
default = "{default}"
allow = [
  {{ tool = "*bash", when.command.shell = ["ls *", "make *", "date *"] }},
  {{ tool = "*read", when.path.path = "docs/**" }},
  {{ tool = "*fetch", when.url.host = "*.good.example" }},
]
ask = [{{ tool = "*push", when.options.force.equals = true }}]
deny = [
  "*wipe",
  {{ tool = "*bash", when.command.shell = "make wipe *" }},
  {{ tool = "*push", when.branch.equals = "main" }},
  {{ tool = "*fetch", when.url.host = "bad.example" }},
  {{ tool = "*", when."*".path = "private/**" }},
]
"""

# The last column has the outcome under a default of allow, of ask and of deny, or one for all.
CASES = [
    ("bash", {"command": "ls -l && date 2>/dev/null"}, "allow"),
    ("bash", {"command": "ls && make wipe"}, "deny"),
    ("bash", {"command": "timeout 9 make wipe"}, "deny"),
    ("bash", {"command": "date > notes.txt"}, "ask ask deny"),
    ("bash", {"command": "make $TARGET"}, "ask"),
    ("bash", {"command": "ls .env"}, "ask"),
    ("bash", {"command": ["make wipe"]}, "invalid"),
    ("read", {"path": "PROJECT/docs/a.txt"}, "allow"),
    ("read", {"path": "PROJECT/docs/.env"}, "ask"),
    ("read", {"path": "PROJECT/other.txt"}, "ask ask deny"),
    ("read", {"path": "docs/../private/a.txt"}, "deny"),
    ("read", {"path": "PROJECT/private/a.txt"}, "deny"),
    *([("read", {"path": "PROJECT/docs/link"}, "deny")] if CAN_LINK else []),
    ("fetch", {"url": "https://www.good.example/"}, "allow"),
    ("fetch", {"url": f"https://www.good.example/?q={SECRET}"}, "ask"),
    ("fetch", {"url": "https://www.good.example@bad.example/"}, "deny"),
    ("push", {}, "deny"),
    ("push", {"branch": "topic"}, "allow ask deny"),
    ("push", {"branch": "topic", "options": '{"force": true}'}, "ask"),
    ("wipe", {}, "deny"),
]
DEFAULTS = ["allow", "ask", "deny"]
PREFIXES = {"built-in": "", "plugin": "kit__", "mcp": "mcp__kit__"}
DOORS = []


def door(function=None, *, sources=tuple(PREFIXES)):
    def add(function):
        DOORS.append(pytest.param(asynccontextmanager(function), sources, id=function.__name__))

    return add(function) if function else add


@door
async def host(config):
    async with Host(config, tools=kit.tools()) as opened:

        async def call(name, arguments):
            return (await opened.call(name, arguments)).text

        yield call


@door
async def sync_host(config):
    with SyncHost(config, tools=kit.tools()) as opened:

        async def call(name, arguments):
            return opened.call(name, arguments).text

        yield call


@door
async def conversation(config):
    async with Host(config, tools=kit.tools()) as opened:
        chat = opened.conversation()

        async def call(name, arguments):
            return (await chat.call(name, arguments)).text

        yield call


@door
async def call_tool_meta_tool(config):
    async with Host(config, tools=kit.tools()) as opened:
        chat = opened.conversation(style="proxy")

        async def call(name, arguments):
            return (await chat.call("call_tool", {"name": name, "arguments": arguments})).text

        yield call


@door
async def provider_tool_calls(config):
    async with Host(config, tools=kit.tools()) as opened:
        chat = opened.conversation()

        async def call(name, arguments):
            function = {"name": name, "arguments": json.dumps(arguments)}
            (message,) = await chat.run("openai", [{"id": "1", "function": function}])
            return message["content"]

        yield call


@asynccontextmanager
async def bridged(config, framework, style):
    from tests.bridges import frameworks

    async with Host(config, tools=kit.tools()) as opened:
        agent = getattr(frameworks, framework)(lambda _: opened.conversation(style=style))

        async def call(name, arguments):
            proxied = ("call_tool", {"name": name, "arguments": arguments})
            return (await agent.run([proxied if style == "proxy" else (name, arguments)])).texts[0]

        yield call


@door
async def pydantic_ai(config):
    async with bridged(config, "PydanticAI", "reveal") as call:
        yield call


@door
async def openai_agents(config):  # The SDK passes on no call to an unlisted tool.
    async with bridged(config, "OpenAIAgents", "proxy") as call:
        yield call


@door
async def langchain(config):
    async with bridged(config, "LangChain", "reveal") as call:
        yield call


@door(sources=("plugin", "mcp"))  # The command line has no built-in tools.
async def command_line(config):
    async def call(name, arguments):
        words = ["call", "--config", str(config), "--json", name, json.dumps(arguments)]
        done = await asyncio.to_thread(CliRunner().invoke, main, words)
        return json.loads(done.stdout)["text"]

    yield call


@door
async def serve(config):
    from mcp import Client

    from hostkit.bridges.server import HostServer

    async with Client(HostServer(Host(config, tools=kit.tools()))) as client:

        async def call(name, arguments):
            return (await client.call_tool(name, arguments)).content[0].text

        yield call


def outcome(text):
    """Reads a decision from what the model is told."""
    if text.startswith("ran "):
        return "allow"
    signs = {"needs approval": "ask", "is denied": "deny", "Invalid arguments": "invalid"}
    return next((found for sign, found in signs.items() if sign in text), text)


@pytest.fixture
def configure(project, tmp_path, monkeypatch):
    """Installs the plugin, and returns a function that writes the config for a default."""
    site = tmp_path / "site"
    (site / "kit-1.dist-info").mkdir(parents=True)
    (site / "kit-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: kit\nVersion: 1\n")
    (site / "kit-1.dist-info/entry_points.txt").write_text("[hostkit.plugins]\nkit = door_kit\n")
    shutil.copy(kit.__file__, site / "door_kit.py")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    if CAN_LINK:
        (project / "docs/link").symlink_to("../private/a.txt")
    (project / ".env").write_text(f"API_TOKEN={SECRET}")

    def write(default):
        python, server = json.dumps(sys.executable), json.dumps(kit.__file__)
        config = project / "hostkit.toml"
        config.write_text(CONFIG.format(python=python, server=server, default=default))
        return config

    return write


@pytest.mark.parametrize("default", DEFAULTS)
@pytest.mark.parametrize(("opened", "sources"), DOORS)
async def test_every_source_gets_the_same_decisions(opened, sources, default, configure, project):
    found, expected = {}, {}
    async with opened(configure(default)) as call:
        for source in sources:
            for name, arguments, outcomes in CASES:
                text = json.dumps(arguments).replace("PROJECT", project.as_posix())
                case = (source, name, text)
                found[case] = outcome(await call(PREFIXES[source] + name, json.loads(text)))
                expected[case] = (outcomes.split() * 3)[DEFAULTS.index(default)]
    assert found == expected


async def test_an_mcp_server_is_sent_no_default_that_the_rules_saw(configure):
    config = configure("allow")
    config.write_text(config.read_text().replace('equals = "main"', 'equals = "other"'))
    async with Host(config) as opened:
        assert (await opened.call("mcp__kit__push", {})).text == "ran {}"
