import asyncio
import contextvars
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import hostkit
from hostkit import Conversation, ExtensionError, Host, SyncHost
from hostkit.mcp.handle import Server
from hostkit.sync import SyncConversation, SyncServer
from tests.packages.folders import write_probe
from tests.platforms import windows_only
from tests.support import echo, names, offer_echo, plugin


def test_every_public_name_imports():
    assert all(getattr(hostkit, name) for name in dir(hostkit))
    assert not hasattr(hostkit, "Hots")


@pytest.mark.parametrize(
    ("awaited", "blocking"),
    [(Host, SyncHost), (Conversation, SyncConversation), (Server, SyncServer)],
)
def test_it_has_every_method_of_the_host(awaited, blocking):
    public = {name for name, one in vars(awaited).items() if callable(one) and name[0] != "_"}
    assert public - {"opened", "for_client"} <= set(dir(blocking))


def test_it_has_the_config_and_its_conversations_a_style():
    with SyncHost(tools=[echo], discover=False) as host:
        assert host.conversation(style="proxy").style == "proxy"
        host.config.secrets.add("fetched-from-a-vault")
        result = host.call("echo", {"text": "fetched-from-a-vault"}, approved=True)
    assert result.text == "[hostkit:masked]"


def test_it_can_be_called_from_many_threads_and_leaves_none():
    before = set(threading.enumerate())
    with SyncHost(tools=[echo], discover=False) as host, ThreadPoolExecutor(8) as pool:
        host.load(plugin("a", offer_echo))
        texts = pool.map(lambda n: host.call("a__echo", {"text": f"n{n}"}).text, range(200))
        assert list(texts) == [f"n{n}" for n in range(200)]
        assert host.conversation().call("echo", {"text": "hi"}).text == "hi"
        with pytest.raises(ExtensionError, match='no MCP server "files"'):
            host.server("files")
    assert set(threading.enumerate()) <= before
    assert (host.call("echo").error, names(host)) == ("unavailable", [])
    with pytest.raises(ExtensionError, match="opened already"), host:
        pass


def test_a_sync_tool_can_use_the_host_but_async_code_is_told_not_to():
    user = contextvars.ContextVar("user")

    def outer():
        return host.call("echo", {"text": user.get()}).text

    async def blocking():
        return host.call("echo")

    with SyncHost(tools=[echo, outer, blocking], discover=False) as host:
        user.set("al")
        assert host.call("outer").text == "al"
        assert "cannot be used from async code" in host.call("blocking").text


def test_a_start_that_is_interrupted_cleans_up():
    events = []

    def interrupt(api):
        api.on_destroy(lambda: events.append("released"))
        raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        SyncHost(plugins=[plugin("a", interrupt)], discover=False),
    ):
        pass
    assert events == ["released"]
    assert "hostkit loop" not in [thread.name for thread in threading.enumerate()]


async def test_it_can_be_closed_twice_inside_a_running_loop():
    with SyncHost(discover=False) as host:
        pass
    host.close()
    assert host.call("anything").error == "unavailable"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_in_a_forked_process_it_says_what_to_do_at_once():
    program = """
import os, hostkit
with hostkit.SyncHost(discover=False) as host:
    if os.fork() == 0:
        try:
            host.tools()
        except hostkit.ExtensionError as error:
            print(error, flush=True)
    else:
        os.wait()
        print(host.tools())
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    assert "Open one in each worker" in ran.stdout
    assert ran.stdout.endswith("[]\n")


@windows_only
def test_it_runs_servers_where_the_default_loop_cannot_as_in_jupyter(tmp_path):
    server = {"command": str(write_probe(tmp_path / "probe"))}
    usual = asyncio.get_event_loop_policy()
    asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    try:
        with SyncHost({"mcp": {"one": server}}, discover=False) as host:
            assert names(host) == ["mcp__one__probe"]
    finally:
        asyncio.set_event_loop_policy(usual)
