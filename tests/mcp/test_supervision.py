import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hostkit import ExtensionError, Host
from hostkit.runtime.processes import (
    GRACE_SECONDS,
    TERM_SECONDS,
)
from tests.mcp.support import alive, host_of, messages, names, tool, until
from tests.platforms import WINDOWS, not_on_windows

closable_pipes = not_on_windows(
    "the python.exe of a virtual environment keeps its child's pipes open"
)
SECRET = "canary-0123456789-abcdefghij"


async def facts(host):
    return (await host.call("mcp__s__ping")).structured


async def test_a_child_gets_a_minimal_environment_and_its_own(scripted, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "1")
    monkeypatch.setenv("TZ", "UTC")
    async with host_of(s=scripted(env={"MODE": "x"}, command="python")) as host:
        env = (await facts(host))["env"]
    assert (env["MODE"], env["PATH"], env["TZ"]) == ("x", os.environ["PATH"], "UTC")
    assert not {"HOST_ONLY", "HOSTKIT_HOME"} & env.keys()


async def test_a_bare_command_is_found_in_the_hosts_environment(scripted, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    if sys.prefix == sys.base_prefix:
        pytest.skip("the tests do not run in a virtual environment")
    async with host_of(s=scripted(command="python3")) as host:
        assert Path((await facts(host))["python"]).parent == Path(sys.executable).parent


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"command": "no-such-command"}, 'needs the command "no-such-command"'),
        ({"command": sys.executable, "cwd": "nowhere"}, 'nowhere", which is not a folder'),
        ({"command": __file__}, "cannot start"),
        ({"command": sys.executable, "args": ["\0"]}, "null"),
        ({}, 'either a "command" or a "url"'),
        ({"command": "x", "type": "sse"}, 'needs a "url"'),
        ({"command": "x", "timeout": 0}, '"timeout" must be more than 0'),
        ({"url": "127.0.0.1"}, "http:// or https://"),
        ({"url": "http://127.0.0.1:port"}, "http:// or https://"),
        ({"url": "x", "headers": {"A B": "c"}}, "not a valid name"),
        ({"url": "x", "headers": {"A": "b\r\nC: d"}}, "line break"),
        ({"url": "x", "oauth": {"client_id": "a", "client_secret": "b"}}, 'needs "oauth.issuer"'),
        ({"url": "x", "oauth": {"grant": "client_credentials"}}, '"oauth.client_secret"'),
    ],
)
async def test_a_server_that_cannot_start_fails_alone_and_says_why(scripted, bad, said):
    async with host_of(bad=bad, good=scripted()) as host:
        assert said in host.status()["mcp:bad"].reason
        assert [each.name for each in host.tools()] == ["mcp__good__ping"]


async def test_a_required_server_that_cannot_start_fails_the_host(faulty):
    with pytest.raises(ExtensionError, match="exited with code 7"):
        async with host_of(a=faulty("ok"), b=faulty("exit-at-start", required=True)):
            pass


async def test_servers_connect_concurrently(scripted):
    wait = "while path.with_suffix('.log').read_text().count('started') < 3: time.sleep(0.01)"
    scripted.does(replies={"server/discover": [{"exec": wait}, {"result": {}}]})
    async with host_of(**dict.fromkeys("abc", scripted())) as host:
        assert names(host) == ["ping"] * 3


async def test_one_server_can_be_closed_from_another_task(faulty):
    async with host_of(a=faulty("ok"), b=faulty("ok")) as host:
        await asyncio.create_task(host.unload("mcp:a"))
        assert len(faulty.survivors()) == 1
        assert (await host.call("mcp__b__echo", {"text": "b"})).text == "b"


async def test_a_kept_handle_of_a_closed_server_starts_nothing(scripted):
    async with host_of(s=scripted()) as host:
        server = host.server("s")
    with pytest.raises(Exception, match='mcp "s" was stopped'):
        await server.prompts()
    assert scripted.heard("started") == 1


async def test_a_cancelled_start_leaves_no_process(faulty):
    opening = asyncio.create_task(host_of(s=faulty("no-initialize")).__aenter__())
    await until(lambda: faulty.events("started"))
    opening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await opening
    assert faulty.survivors() == []


async def test_a_crash_fails_every_pending_call(faulty):
    async with host_of(s=faulty("hang")) as host:
        calls = asyncio.gather(*(host.call("mcp__s__trip") for _ in range(5)))
        await until(lambda: len(faulty.events("request", tool="trip")) == 5)
        psutil.Process(*faulty.survivors()).kill()
        cause = "exited with code 15" if WINDOWS else "killed by signal 9"
        assert all(f"{cause} during trip" in result.text for result in await calls)
        echoes = await asyncio.gather(*(host.call("mcp__s__echo", {"text": c}) for c in "abc"))
        assert [result.text for result in echoes] == list("abc")
    assert len(faulty.events("started")) == 2


@closable_pipes
async def test_a_server_that_closes_its_output_is_replaced(scripted):
    scripted.does(replies={"ping": [{"exec": "os.close(1)"}]})
    async with host_of(s=scripted()) as host:
        assert "closed its output" in (await host.call("mcp__s__ping")).text
        scripted.does()
        assert (await host.call("mcp__s__ping")).ok


async def test_a_crash_loop_is_stopped_until_a_rest_or_a_reload(faulty, monkeypatch):
    async with host_of(s=faulty("crash")) as host:
        results = [await host.call("mcp__s__trip") for _ in range(8)]
        assert len(faulty.events("started")) == 5
        assert {result.error for result in results} == {"unavailable"}
        assert "failed 5 times in a row" in results[-1].text
        await host.reload("mcp:s")
        assert (await host.call("mcp__s__echo", {"text": "a"})).ok
        monkeypatch.setattr("hostkit.runtime.processes.BACK_OFF_SECONDS", (0,))
        monkeypatch.setattr("hostkit.runtime.processes.REST_SECONDS", 0.1)
        await host.call("mcp__s__trip")
        await asyncio.sleep(0.2)
        assert (await host.call("mcp__s__echo", {"text": "a"})).ok


async def test_crashes_between_good_calls_are_no_loop(faulty):
    async with host_of(s=faulty("crash")) as host:
        for _ in range(6):
            await host.call("mcp__s__trip")
            assert (await host.call("mcp__s__echo", {"text": "a"})).ok


@pytest.mark.parametrize("tail", ["x" * 990, "\\n" + " " * 63_990])
async def test_stderr_is_masked_before_it_is_cut(scripted, tail):
    words = f"sys.exit(os.environ['API_TOKEN'] + '{tail}')"
    scripted.does(replies={"ping": [{"exec": words}]})
    async with host_of(s=scripted(env={"API_TOKEN": SECRET})) as host:
        told = (await host.call("mcp__s__ping")).text + messages(host)
    assert "exited with code 1" in told
    assert SECRET[-5:] not in told


async def test_a_launcher_and_all_that_it_started_end_on_close(faulty):
    server = faulty("ignore-shutdown")
    launch = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    launcher = {"args": ["-c", launch, sys.executable, *server["args"]]}
    async with host_of(s=server | launcher) as host:
        assert names(host) == ["echo"]
    await until(lambda: not faulty.survivors(), seconds=2)


async def test_a_child_that_left_the_process_group_ends_too(scripted):
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
    start = f"__import__('subprocess').Popen({sleeper}, start_new_session=True)"
    steps = [{"exec": f"log(child_pid={start}.pid)"}, {"result": {}}]
    async with host_of(s=scripted.does(tools=[tool("fork")], replies={"fork": steps})()) as host:
        await host.call("mcp__s__fork")
        assert len(scripted.survivors()) == 2
    await until(lambda: not scripted.survivors(), seconds=2)


async def test_a_killed_host_leaves_no_server_behind(faulty):
    config = {"mcp": {"a": faulty("ignore-shutdown"), "b": faulty("orphan")}}
    program = (
        "import hostkit, json, sys\n"
        "with hostkit.SyncHost(json.loads(sys.argv[1]), discover=False): input()"
    )
    command = [sys.executable, "-c", program, json.dumps(config)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as host:
        await until(lambda: len(faulty.events("request", method="tools/list")) == 2)
        family = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    assert len(family) >= 3
    await until(lambda: not any(alive(member.pid) for member in family))


async def test_nothing_is_left_after_closing(scripted, web):
    me = psutil.Process()
    tasks, children = asyncio.all_tasks(), set(me.children())
    async with host_of(a=scripted(), b={"url": web.url}) as host:
        assert len(host.tools()) == 3
    # Counted, because on Windows a listening socket replaces its task after each connection.
    await until(lambda: len(asyncio.all_tasks()) == len(tasks), seconds=2)
    assert set(me.children()) <= children


async def test_a_plugins_server_ends_with_the_plugin(scripted):
    class Bringer:
        name = "bringer"

        def activate(self, api):
            api.register_mcp_server("s", scripted())

    async with host_of(options={"plugins": [Bringer]}) as host:
        assert (await host.call("mcp__s__ping")).ok
        await host.unload("bringer")
        assert (host.tools(), scripted.survivors()) == ([], [])


@closable_pipes
async def test_a_server_that_closes_its_input_is_replaced(scripted):
    deaf = [{"exec": "os.close(0)"}, {"result": {"content": []}}, {"exec": "time.sleep(60)"}]
    async with host_of(s=scripted.does(replies={"ping": deaf})()) as host:
        assert (await host.call("mcp__s__ping")).ok
        scripted.does()
        lost = await host.call("mcp__s__ping")
        assert (lost.error, "closed its input" in lost.text) == ("unavailable", True)
        assert (await host.call("mcp__s__ping")).ok


def test_the_default_waits_of_closing_add_up_to_less_than_five_seconds():
    assert Host().config.settings.timeouts.drain + GRACE_SECONDS + TERM_SECONDS < 5
