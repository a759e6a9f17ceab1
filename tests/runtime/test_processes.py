import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from hostkit.runtime.processes import Child, Launch, LaunchError, batch_command_line, running
from tests.mcp.support import alive, until
from tests.platforms import WINDOWS, not_on_wine, windows_only

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork or a shell")
PERCENTS = ["%PATH%", "100%", "https://a.example/%20a%20?b=1&c=2"]
PRELUDE = """
import asyncio, contextlib, os, sys, time, psutil
from hostkit.runtime.processes import Child, Launch, LaunchError, running
def fork():
    if (pid := os.fork()) == 0:
        time.sleep(60)
        os._exit(0)
    return pid
"""


class Listener(Child):
    def __init__(self):
        super().__init__()
        self.lines = asyncio.Queue()

    def line_received(self, line):
        self.lines.put_nowait(line.decode().strip())

    def stopped(self, cause):
        self.lines.put_nowait(cause)


async def first_line(launch):
    async with running(child := Listener(), launch):
        return await child.lines.get()


def host_program(body):
    command = [sys.executable, "-c", f"{PRELUDE}async def main():{body}\nasyncio.run(main())"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("name", "seen"), [("SSL_CERT_FILE", "x"), ("DISPLAY", "x"), ("SSH_AUTH_SOCK", "None")]
)
async def test_a_child_inherits_what_tls_and_a_desktop_need(monkeypatch, name, seen):
    monkeypatch.setenv(name, "x")
    program = f"import os; print(os.getenv({name!r}))"
    assert await first_line(Launch(sys.executable, ["-c", program])) == seen


@posix
@pytest.mark.parametrize("interpreter", ["node", "some-ruby"])
async def test_a_launcher_finds_the_interpreter_beside_it(tmp_path, interpreter):
    (tmp_path / "npx").write_text(f"#!/usr/bin/env {interpreter}\n")
    (tmp_path / interpreter).write_text("#!/bin/sh\necho beside\n")
    for name in ("npx", interpreter):
        (tmp_path / name).chmod(0o700)
    assert await first_line(Launch(str(tmp_path / "npx"))) == "beside"


@posix
async def test_a_killed_child_is_reported_with_its_signal():
    async with running(child := Listener(), Launch("sleep", ["60"])):
        child.kill()
        assert await child.lines.get() == "was killed by signal 9"


@posix
async def test_a_fork_of_a_killed_host_keeps_no_child_alive():
    body = """
    async with running(child := Child(), Launch("sleep", ["60"])):
        print(child.transport.get_pid(), fork(), flush=True)
        time.sleep(60)"""
    with host_program(body) as host:
        child, fork = map(int, host.stdout.readline().split())
        host.kill()
    try:
        await until(lambda: not alive(child), seconds=10)
    finally:
        psutil.Process(fork).kill()


@posix
def test_a_fork_does_not_hide_the_end_of_input_from_a_child():
    body = """
    async with running(child := Child(), Launch("cat")):
        child.has_spoken, pid = True, fork()
    os.kill(pid, 9)
    print(child.transport.get_returncode())"""
    with host_program(body) as host:
        assert host.stdout.read() == "0\n"


@posix
def test_running_out_of_descriptors_leaves_no_process():
    body = """
    import resource
    me, outcomes = psutil.Process(), set()
    usual, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for room in range(0, 20):
        resource.setrlimit(resource.RLIMIT_NOFILE, (me.num_fds() + room, hard))
        try:
            async with contextlib.AsyncExitStack() as stack:
                for _ in range(9):
                    await stack.enter_async_context(running(Child(), Launch("sleep", ["60"])))
        except LaunchError as error:
            outcomes.add(str(error))
        resource.setrlimit(resource.RLIMIT_NOFILE, (usual, hard))
    print(*outcomes, me.children())"""
    with host_program(body) as host:
        assert host.stdout.read() == 'cannot start "sleep": Too many open files []\n'


@posix
def test_running_out_of_descriptors_under_uvloop_leaks_none():
    pytest.importorskip("uvloop")
    body = """
    import resource, uvloop
    async def leaked():
        me, (usual, hard) = psutil.Process(), resource.getrlimit(resource.RLIMIT_NOFILE)
        counts = []
        for room in [100, *range(24)]:
            resource.setrlimit(resource.RLIMIT_NOFILE, (me.num_fds() + room, hard))
            with contextlib.suppress(LaunchError):
                async with running(Child(), Launch("true")):
                    pass
            resource.setrlimit(resource.RLIMIT_NOFILE, (usual, hard))
            await asyncio.sleep(0.01)
            counts.append(me.num_fds())
        return counts[-1] - counts[0]
    print(await asyncio.to_thread(uvloop.run, leaked()))"""
    with host_program(body) as host:
        assert host.stdout.read() == "0\n"


@posix
async def test_a_start_that_is_cancelled_leaves_nothing_behind(tmp_path):
    noted = tmp_path / "pid"
    launch = Launch("sh", args=["-c", f"sleep 60 & echo $! >{noted}; wait"])

    async def start():
        async with running(Child(), launch):
            await asyncio.Event().wait()

    starting = asyncio.create_task(start())
    while not (noted.exists() and noted.read_text()):
        await asyncio.sleep(0)
        time.sleep(0.1)  # On a busy loop, the launcher has forked before asyncio hands it over.
    starting.cancel()
    await until(lambda: starting.done() and not alive(int(noted.read_text())), seconds=10)


def test_arguments_of_a_windows_launcher_stay_text():
    words = ["C:\\my tools\\npx.cmd", "a&b|c", '\\"q"', "%PATH%", "dir\\", ""]
    assert batch_command_line(words) == (
        r'"C:\my tools\npx.cmd" "a&b|c" "\\""q""" "%%cd:~,%PATH%%cd:~,%" "dir\\" ""'
    )
    with pytest.raises(ValueError, match="line break"):
        batch_command_line(["npx.cmd", "a\nb"])


async def test_a_killed_host_leaves_no_child_or_grandchild():
    body = """
    start = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])"
    program = f"import os, subprocess, sys; p = {start}; "
    program += "print(os.getpid(), p.pid, flush=True); p.wait()"
    child = Child()
    child.line_received = lambda line: print(line.decode(), flush=True)
    async with running(child, Launch(sys.executable, ["-c", program])):
        await asyncio.sleep(60)"""
    with host_program(body) as host:
        tree = list(map(int, host.stdout.readline().split()))
        host.kill()
    assert len(tree) == 2
    await until(lambda: not any(map(alive, tree)), seconds=10)


@pytest.fixture
def launcher(tmp_path):
    """An `npx` as Node installs it on Windows: a .cmd file, beside a shell script."""
    (folder := tmp_path / "Program Files (x86)" / "R&D").mkdir(parents=True)
    (folder / "show.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    (folder / "npx.cmd").write_text(f'@"{sys.executable}" "%~dp0show.py" %*\n')
    (folder / "npx").write_text("#!/bin/sh\n")
    return folder / "npx.cmd"


@windows_only
@pytest.mark.parametrize(
    "words",
    [
        ["two words", "a&b|c", "größe 文件", "dir\\", "", "^(x)", "<in >out", "a,b;c=d", "!PATH!"],
        ['{"key": "a & b"}', '" & echo no & "', 'a\\"b'],
        pytest.param(PERCENTS, marks=not_on_wine("Wine's cmd.exe expands the result of %* again")),
    ],
)
async def test_a_cmd_launcher_passes_awkward_arguments_on(launcher, words):
    assert await first_line(Launch(str(launcher), words)) == ascii(words)


@windows_only
def test_cmd_expands_no_variable_in_a_launchers_arguments(launcher):
    line = batch_command_line([sys.executable, str(launcher.with_name("show.py")), *PERCENTS])
    assert subprocess.check_output(line, shell=True, text=True).strip() == ascii(PERCENTS)


@windows_only
async def test_a_cmd_launcher_is_found_without_its_ending(launcher):
    folder = str(launcher.parent)
    assert await first_line(Launch("npx", env={"Path": folder})) == "[]"
    assert await first_line(Launch(str(launcher.with_suffix("")))) == "[]"
    assert await first_line(Launch("./npx", cwd=folder)) == "[]"


async def test_a_command_is_not_taken_from_the_working_folder(launcher, tmp_path, monkeypatch):
    launcher.with_suffix("").chmod(0o700)
    monkeypatch.chdir(launcher.parent)
    with pytest.raises(LaunchError, match="was not found"):
        await first_line(Launch("npx.cmd" if WINDOWS else "npx", env={"PATH": str(tmp_path)}))


@windows_only
async def test_what_a_launcher_leaves_running_ends_with_it(launcher):
    start = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])"
    launcher.with_name("show.py").write_text(f"import subprocess, sys; print({start}.pid)")
    async with running(child := Listener(), Launch(str(launcher))):
        orphan = int(await child.lines.get())
        await child.exited
        assert alive(orphan)
    await until(lambda: not alive(orphan), seconds=10)


@windows_only
def test_a_loop_that_cannot_run_processes_is_named_as_the_cause():
    runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
    with runner, pytest.raises(LaunchError, match="ProactorEventLoop"):
        runner.run(first_line(Launch(sys.executable)))
