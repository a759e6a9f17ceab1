import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.support import answering, echo, names, plugin, states, until

RISKY = """
    import asyncio, ctypes, os, re, sys
    from hostkit import ToolContext, tool

    def activate(api):
        api.register_tools([pid, wait, crash, leave, spin, hog, environment, use_context])

    def pid():
        return os.getpid()

    async def wait():
        await asyncio.Event().wait()

    async def crash():
        print("about to read address 0", file=sys.stderr)
        ctypes.string_at(0)

    async def leave():
        os._exit(7)

    @tool(timeout=0.3)
    async def spin():
        re.match("(a+)+$", "a" * 64 + "!")

    def hog(megabytes: int):
        kept = [b"x" * (megabytes * 2**20) for _ in range(400 // megabytes or 1)]
        __import__("time").sleep(30)

    def environment():
        return [sorted(os.environ), sys.stdin.read()]

    def use_context(ctx: ToolContext):
        return ctx.context.name
"""
CHECKS = """
    import os, hostkit
    def activate(api):
        api.register_tools([pid])
    def pid():
        return os.getpid()
    @hostkit.hookimpl
    def classify_call(call): ...
"""

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns it into an OSError")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux refuses it outright")


def isolated(site, source=RISKY, **table):
    site.add("a", source)
    return site.host({"plugins": {"a": {"isolate": True, **table}}}, tools=[echo])


async def pid_of(host):
    return int((await host.call("a__pid")).text)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("name", "words"),
    [
        pytest.param("crash", ["signal 11 (SIGSEGV)", "about to read address 0"], marks=posix_only),
        ("leave", ["exited with code 7"]),
    ],
)
async def test_a_crash_fails_every_pending_call_and_the_next_call_restarts_it(site, name, words):
    async with isolated(site) as host:
        first = await pid_of(host)
        for result in await asyncio.gather(host.call("a__wait"), host.call(f"a__{name}")):
            assert result.error == "unavailable" and all(one in result.text for one in words)
        assert states(host)["a"] == "failed" and "a__pid" in names(host)
        second = await pid_of(host)
        assert (states(host)["a"], second == first) == ("active", False)
    assert "site_a" not in sys.modules and not is_running(second)


async def test_a_crash_loop_is_given_a_rest(site, monkeypatch):
    monkeypatch.setattr("hostkit.runtime.processes.BACK_OFF_SECONDS", (0, 0))
    async with isolated(site) as host:
        for _ in "ab":
            await host.call("a__leave")
        assert "so it rests" in (await host.call("a__pid")).text


async def test_a_call_that_will_not_stop_costs_its_process_and_holds_up_nobody(site):
    async with isolated(site) as host:
        first = await pid_of(host)
        spinning = asyncio.ensure_future(host.call("a__spin"))
        assert (await host.call("echo")).ok and not spinning.done()
        assert (await spinning).error == "timeout"
        assert await pid_of(host) != first
        assert not is_running(first)


@pytest.mark.parametrize("megabytes", [10, pytest.param(100_000, marks=linux_only)])
async def test_going_over_the_memory_limit_ends_the_process(site, megabytes):
    async with isolated(site, memory_limit_mb=120) as host:
        result = await host.call("a__hog", {"megabytes": megabytes})
        assert result.error == "unavailable" and "over its memory limit" in result.text


async def test_calls_are_denied_while_a_checking_plugin_is_down(site):
    async with isolated(site, CHECKS) as host:
        psutil.Process(await pid_of(host)).kill()
        assert (await host.call("echo")).error == "denied"
        await until(lambda: states(host)["a"] == "active")
        assert (await host.call("echo")).ok


async def test_the_child_gets_neither_the_hosts_variables_nor_its_objects(site, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "secret")
    async with isolated(site) as host:
        variables, typed = (await host.call("a__environment")).structured
        assert ("PATH" in variables, "OTHER_TOKEN" in variables, typed) == (True, False, "")
        assert "`context` is not JSON" in (await host.call("a__use_context", context=host)).text


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def activate(api): api.service('db')", 'needs the service "db"'),
        (
            "import hostkit\ndef activate(api): ...\n@hostkit.hookimpl\ndef before_prompt(): ...",
            'has the hook "before_prompt"',
        ),
        ("import absent", "importing site_a (of dist-a) failed: ModuleNotFoundError"),
        ("import os; os._exit(3)", "exited with code 3"),
    ],
)
async def test_what_cannot_be_isolated_fails_with_the_reason(site, source, reason):
    async with isolated(site, source) as host:
        assert reason in host.status()["a"].reason


async def test_an_import_that_hangs_is_killed(site):
    async with isolated(site, "while True: pass", activate_timeout=0.3) as host:
        assert "timed out after 0.3 s" in host.status()["a"].reason
        # Only the template may remain.
        await until(lambda: len(started_for(site)) <= (sys.platform == "linux"))


def started_for(site):
    found = []
    for one in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [one] * (str(site.folder) in one.cmdline())
    return found


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"isolate": True}, "neither a module nor a class"),
        ({"memory_limit_mb": 100}, "Add isolate = true"),
        ({"python": "absent/python"}, "is not a file"),
    ],
)
async def test_a_table_that_cannot_be_honoured_is_refused(site, table, reason):
    async with site.host({"plugins": {"a": table}}, plugins=[plugin("a")]) as host:
        assert reason in host.status()["a"].reason


async def test_an_edit_is_picked_up_and_a_broken_one_leaves_the_old_process_serving(site):
    async with isolated(site, answering("old")) as host:
        stamp = (site.folder / "site_a.py").stat()
        site.write("site_a.py", answering("odd"))
        os.utime(site.folder / "site_a.py", (stamp.st_atime, stamp.st_mtime))
        await host.reload("a")
        site.write("site_a.py", "def broken(:")
        assert "SyntaxError" in (await host.reload("a")).reason
        assert (await host.call("a__answer")).text == "odd"
        watching = asyncio.create_task(host.watch())
        await asyncio.sleep(0)
        site.write("site_a.py", answering("new").replace("answer", "reply"))
        await until(lambda: "a__reply" in names(host))
        assert (await host.call("a__reply")).text == "new"
    await watching


LOCKS = """
    import os, socket
    class Locker:
        def activate(self, api):
            self.port = socket.create_server(("127.0.0.1", api.get_config()["port"]))
            api.register_tools([self.pid, self.answer])
        def pid(self):
            return os.getpid()
        def answer(self):
            return "old"
"""


async def test_the_old_code_comes_back_if_the_new_cannot_activate(site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        config = {"port": free.getsockname()[1]}
    site.write("site_a.py", LOCKS)
    site.install("a", a="site_a:Locker")
    async with site.host({"plugins": {"a": {"isolate": True, "config": config}}}) as host:
        first = await pid_of(host)
        site.write("site_a.py", LOCKS.replace("api.register_tools", "api.misspelt"))
        for _ in "ab":
            assert "the old version is serving: AttributeError" in (await host.reload("a")).reason
            assert ((await host.call("a__answer")).text, await pid_of(host)) == ("old", first)
        site.write("site_a.py", LOCKS.replace("old", "new"))
        assert (await host.reload("a")).reason == ""
        assert ((await host.call("a__answer")).text, is_running(first)) == ("new", False)


async def test_a_busy_child_does_not_outlive_a_killed_host(site):
    site.add("a", RISKY.replace("timeout=0.3", "timeout=60"))
    program = f"""
        import sys, hostkit
        sys.path.insert(0, {str(site.folder)!r})
        config = {{"plugins": {{"a": {{"isolate": True}}}}}}
        with hostkit.SyncHost(config, discover={site.group!r}) as host:
            print(host.call("a__pid").text, flush=True)
            host.call("a__spin")
    """
    words = [sys.executable, "-c", textwrap.dedent(program)]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as host:
        child = psutil.Process(int(host.stdout.readline()))
        before = child.cpu_times().user
        await until(lambda: child.cpu_times().user > before + 0.02)
        family = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    await until(lambda: not any(is_running(one.pid) for one in [child, *family]))


async def test_a_process_that_is_never_activated_does_not_outlive_the_host(site, monkeypatch):
    monkeypatch.setattr("hostkit.plugins.isolation.launcher.UNUSED_SECONDS", 600)
    site.add("a", "import os\nversion = str(os.getpid())\nrequires = ['absent']\nactivate = id")
    async with site.host({"plugins": {"a": {"isolate": True}}}) as host:
        [info] = [one for one in host.extensions() if one.id == "a"]
        assert "absent" in info.status.reason
    await until(lambda: not psutil.pid_exists(int(info.version)))


async def test_the_child_imports_none_of_the_libraries_that_only_the_host_needs(site):
    source = answering("").replace("''", "sorted(__import__('sys').modules)")
    async with isolated(site, source) as host:
        imported = (await host.call("a__answer")).structured
    assert "site_a" in imported
    assert not {"jsonschema_rs", "cattrs", "pluggy", "psutil", "pydantic"} & {*imported}
