"""Server objects of the MCP SDK and of FastMCP, which a plugin registers as they are."""

from contextlib import asynccontextmanager

import pytest
from mcp.server.mcpserver import MCPServer

from hostkit import Host
from tests.mcp.support import host_of, names


def host_with(server, **options):
    class Bringer:
        name = "bringer"

        async def activate(self, api):
            api.register_mcp_server("s", server)

    return host_of(options={"plugins": [Bringer], **options})


@pytest.mark.parametrize("library", ["mcp.server.mcpserver:MCPServer", "fastmcp:FastMCP"])
async def test_a_server_object_runs_within_its_lifespan_and_ends_with_its_plugin(library, home):
    module, _, name = library.partition(":")
    events = []

    @asynccontextmanager
    async def lifespan(server):
        events.append("up")
        try:
            yield {}
        finally:
            events.append("down")

    server = getattr(pytest.importorskip(module), name)("sums", lifespan=lifespan)

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    async with host_with(server) as host:
        assert (await host.call("mcp__s__add", {"a": 1, "b": 2})).text == "3"
        assert (await host.call("mcp__s__add", {"a": "x"})).error == "invalid_arguments"
        await host.unload("bringer")
        assert (names(host), events) == ([], ["up", "down"])
    assert not list(home.glob("cache/mcp/*"))


async def test_a_server_object_can_ask_the_user():
    from tests.mcp.servers.sdk_server import server

    async with host_with(server, elicit=lambda question: {"city": "Oslo"}) as host:
        assert (await host.call("mcp__s__plan")).text == "Oslo for 2"


async def test_a_lifespan_that_raises_fails_only_its_server():
    from mcp.server import Server

    def lifespan(server):
        raise RuntimeError("no database")

    async with host_with(Server("broken", lifespan=lifespan)) as host:
        assert "no database" in host.status()["mcp:s"].reason
        assert host.status()["bringer"].state == "active"


async def test_anything_else_is_refused_by_name():
    async with host_with("python server.py") as host:
        assert "or FastMCP, not a str" in host.status()["bringer"].reason


async def test_each_instance_of_a_plugin_has_its_own_server():
    class Bringer:
        name = "bringer"

        async def activate(self, api):
            server, account = MCPServer("crm"), api.get_config().get("account", "shared")
            server.tool(name="who")(lambda: account)
            api.register_mcp_server("crm", server)

    config = {
        "plugins": {"mine": {"use": "bringer", "config": {"account": "${user:NAME}"}}},
        "permissions": {"allow": ["*"]},
    }
    async with Host(config, plugins=[Bringer], discover=False) as host:
        ada = await host.for_user("u-1", variables={"NAME": "ada"})
        answers = [await ada.call(f"mcp__{name}__who") for name in ("crm", "mine_crm")]
        assert [answer.text for answer in answers] == ["shared", "ada"]
