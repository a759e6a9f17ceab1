import asyncio
import os
import sys

import pytest

from hostkit import ExtensionError, SyncHost
from tests.mcp.support import browse, host_of, names
from tests.packages import folders


@pytest.fixture(autouse=True)
def protected(web):
    web.protected = True


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_server_says_that_it_needs_a_login_and_works_after_one(web, path):
    server = {"url": web.origin + path}
    async with host_of(s=server) as host:
        assert host.status()["mcp:s"].reason == "it needs a login. Run `hostkit login s`."
        assert host.server("s").needs_login
        await host.server("s").login(open_url=browse)
        assert (names(host), host.status()["mcp:s"].state) == (["ping", "write"], "active")
    async with host_of(s=server) as host:
        assert (await host.call("mcp__s__ping")).ok
    assert web.count("/authorize") == 1


async def test_tokens_are_masked_and_stored_for_their_owner_only(web, home):
    async with host_of(s={"url": web.url}) as host:
        await host.server("s").login(open_url=browse)
    [token] = web.tokens
    web.script["replies"] = {"ping": [{"error": {"code": 1, "message": f"Bad {token}"}}]}
    async with host_of(s={"url": web.url}) as host:
        assert (await host.call("mcp__s__ping")).text.endswith("Bad [hostkit:masked].")
    [stored] = [p for p in home.rglob("*") if p.is_file() and token.encode() in p.read_bytes()]
    assert os.name == "nt" or stored.stat().st_mode & 0o077 == 0


async def test_a_call_that_needs_more_scope_names_the_login_that_grants_it(web):
    async with host_of(s={"url": web.url}) as host:
        await host.server("s").login(open_url=browse)
        assert "Run `hostkit login s --scope=write`" in (await host.call("mcp__s__write")).text
        async with host_of(s={"url": web.url}) as elsewhere:
            await elsewhere.server("s").login(scopes=["write"], open_url=browse)
        assert (await host.call("mcp__s__write")).ok


async def test_logout_revokes_the_token_and_forgets_the_tools(web, home):
    async with host_of(s={"url": web.url}) as host:
        await host.server("s").login(open_url=browse)
        assert len(list(home.glob("cache/mcp/*.json"))) == 1
        await host.server("s").logout()
        assert (web.tokens, host.tools(), list(home.glob("cache/mcp/*.json"))) == ({}, [], [])
        assert "needs a login" in (await host.call("mcp__s__ping")).text


async def test_a_sync_host_logs_in_and_out(web):
    def session():
        with SyncHost({"mcp": {"s": {"url": web.url}}}, discover=False) as host:
            assert host.server("s").needs_login
            host.server("s").login(open_url=browse)
            assert host.call("mcp__s__ping", approved=True).ok
            host.server("s").logout()

    await asyncio.to_thread(session)
    assert web.tokens == {}


async def test_a_refused_login_is_an_error(web):
    web.refuse_login = True
    async with host_of(s={"url": web.url}) as host:
        with pytest.raises(ExtensionError, match="could not be authorized"):
            await host.server("s").login(open_url=browse)


async def test_a_provider_that_registers_no_clients_needs_one_in_the_config(web):
    web.registers_clients = False
    async with host_of(s={"url": web.url}) as host:
        with pytest.raises(ExtensionError, match='Set "issuer" and "client_id"'):
            await host.server("s").login(open_url=browse)
    async with host_of(
        s={"url": web.url, "oauth": {"issuer": web.origin, "client_id": "a"}}
    ) as host:
        await host.server("s").login(open_url=browse)
        assert (await host.call("mcp__s__ping")).ok


async def test_client_credentials_need_no_person(web):
    oauth = {"grant": "client_credentials", "issuer": web.origin, "client_id": "a"}
    right = {**oauth, "client_secret": "right-secret", "scopes": ["write"]}
    async with host_of(s={"url": web.url, "oauth": right}) as host:
        assert (await host.call("mcp__s__write")).ok
    wrong = {"url": web.url, "oauth": {**oauth, "client_secret": "wrong-secret"}}
    async with host_of(s=wrong, options={"startup": "on_demand"}) as host:
        with pytest.raises(ExtensionError, match="could not be authorized"):
            await host.server("s").login()
    assert web.count("/authorize") == 0


async def test_a_configured_authorization_header_is_sent_until_the_user_logs_in(web, home):
    server = {"url": web.url, "headers": {"Authorization": "Bearer mine"}}
    web.tokens["mine"] = []
    async with host_of(s=server) as host:
        assert "HTTP 403" in (await host.call("mcp__s__write")).text
        assert not (home / "oauth").exists()
        await host.server("s").login(scopes=["write"], open_url=browse)
        assert (await host.call("mcp__s__write")).ok


async def test_agent_plugins_7_2_1_a_login_replaces_a_packages_authorization_header(web, tmp_path):
    entry = {"type": "streamable-http", "url": web.url, "headers": {"authorization": "Bearer own"}}
    web.tokens["own"] = []
    async with folders.host_of(folders.write_package(tmp_path / "demo", {"s": entry})) as host:
        assert "HTTP 403" in (await host.call("mcp__demo_s__write")).text
        await host.server("demo_s").login(scopes=["write"], open_url=browse)
        assert (await host.call("mcp__demo_s__write")).ok


async def test_unusable_oauth_settings_are_named(web):
    async with host_of(s={"url": web.url, "oauth": {"client_metadata_url": web.url}}) as host:
        assert '"oauth" settings that cannot be used' in host.status()["mcp:s"].reason


async def test_a_local_server_has_no_login(scripted):
    async with host_of(s=scripted()) as host:
        with pytest.raises(ExtensionError, match="has no login"):
            await host.server("s").logout()


async def test_the_commands_log_in_and_out(web, cli, tmp_path):
    config = tmp_path / "hostkit.toml"
    config.write_text(f'[mcp.s]\nurl = "{web.url}"\n')
    # On Windows a semicolon would end the command, as BROWSER is a list like PATH.
    visit = "import sys, urllib.request as r\nr.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
    env = {"BROWSER": f'"{sys.executable}" -c "{visit}" %s'}

    async def run(*words):
        return (await asyncio.to_thread(cli, *words, "--config", config, env=env)).stdout

    assert await run("login", "s", "--scope", "write") == "Logged in to s.\n"
    assert await run("call", "mcp__s__write", "--yes") == "write\n"
    assert await run("logout", "s") == "Logged out of s.\n"
    assert web.tokens == {}
