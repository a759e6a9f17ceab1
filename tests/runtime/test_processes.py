import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from hostkit.runtime.processes import Child, Launch, batch_command_line, running
from tests.mcp.support import alive, until

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork or a shell")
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


@pytest.mark.skipif(os.name != "nt", reason="needs cmd.exe")
async def test_a_cmd_launcher_passes_awkward_arguments_on(tmp_path):
    (tmp_path / "show.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    (launcher := tmp_path / "my npx.cmd").write_text(f'@"{sys.executable}" "%~dp0show.py" %*\n')
    words = ["two words", "a&b|c", "größe", "dir\\", "", "^(x)"]
    assert await first_line(Launch(str(launcher), words)) == ascii(words)
