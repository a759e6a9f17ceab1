"""The process behind stdio: what is on its stdout, and how it ends."""

import json
import os
import signal
import subprocess
import sys

import pytest

from hostkit.bridges.server.stdio import MAX_MESSAGE_BYTES
from tests.bridges.server.support import request, text_of
from tests.mcp.support import until
from tests.platforms import needs_signals, not_on_windows


def call(name, id=1, **arguments):
    return request("tools/call", id, name=name, arguments=arguments)


def lines(*messages):
    return b"".join(
        (one if isinstance(one, bytes) else json.dumps(one).encode()) + b"\n" for one in messages
    )


def send(process, *messages):
    process.stdin.write(lines(*messages))
    process.stdin.flush()


def answers(output):
    """By id. Every line has to be a message."""
    return {one.get("id"): one for one in map(json.loads, output.splitlines())}


def text(answer):
    return answer["result"]["content"][0]["text"]


def test_stdout_carries_only_messages_whatever_a_plugin_prints(project):
    with project.process() as process:
        output, _ = process.communicate(lines(call("kit__noisy"), call("kit__greet", 2)))
    assert {id: text(one) for id, one in answers(output).items()} == {
        1: "stdin held ''",
        2: "hello",
    }
    for when in ("import", "activation", "print", "the original", "a line end", "a child", "exit"):
        assert when in project.stderr()
    assert process.returncode == 0
    assert project.has("destroyed")


@not_on_windows("needs a POSIX shell")
def test_files_can_stand_in_for_the_pipes_and_stderr_can_be_closed(project, tmp_path):
    (tmp_path / "in").write_bytes(lines(call("kit__greet")).rstrip())
    shell = ["sh", "-c", '"$@" <in >out 2>&-', "sh", *project.command]
    assert subprocess.run(shell, cwd=tmp_path, env=project.env).returncode == 0
    assert text(answers((tmp_path / "out").read_bytes())[1]) == "hello"


def test_an_installed_plugin_is_served_with_no_config_and_a_strangers_is_ignored(project):
    (project.elsewhere / "hostkit.toml").write_text('[permissions]\ndeny = ["*"]')
    with project.process(command=project.command[:4]) as process:
        output, _ = process.communicate(lines(call("kit__greet")))
    assert text(answers(output)[1]) == "hello"
    assert "not trusted" in project.stderr()


def test_bad_and_oversized_lines_do_not_end_the_connection(project):
    huge = call("kit__echo", 2, text="x" * (MAX_MESSAGE_BYTES + 1_000_000))
    bad = [b"not json", b"\xff\xfe", b"", b"[" * 5_000 + b"\r", huge]
    with project.process() as process:
        output, _ = process.communicate(lines(call("kit__greet"), *bad, call("kit__greet", 3)))
    found = answers(output)
    assert text(found[1]) == text(found[3]) == "hello"
    assert "over the limit of 32,000,000 bytes" in found[None]["error"]["message"]


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        pytest.param(signal.SIGTERM, 0, marks=needs_signals),
        pytest.param(signal.SIGINT, 130, marks=needs_signals),
        (None, 0),
    ],
)
async def test_a_running_call_is_answered_before_a_clean_exit(project, stop, code):
    project.config.write_text("[timeouts]\ndrain = 60")
    with project.process() as process:
        listen = request("subscriptions/listen", 2, notifications={"toolsListChanged": True})
        send(process, listen, call("kit__wait"))
        await until(lambda: project.has("started"), 60)
        process.send_signal(stop) if stop else process.stdin.close()
        (project.folder / "go").touch()
        assert text(answers(process.stdout.read())[1]) == "went"
        assert process.wait() == code
    assert project.has("destroyed")
    assert "Traceback" not in project.stderr()


async def test_a_call_that_outlasts_the_drain_time_is_cancelled(project):
    project.config.write_text("[timeouts]\ndrain = 0.1")
    with project.process() as process:
        send(process, call("kit__wait"))
        await until(lambda: project.has("started"), 60)
        output, _ = process.communicate()
    assert "error" in answers(output)[1]
    assert process.returncode == 0
    assert project.has("cleaned")


async def test_the_server_ends_when_nobody_reads_its_stdout_any_more(project):
    with project.process() as process:
        process.stdout.close()
        send(process, call("kit__greet"))
        assert process.wait(60) == 0
    assert project.has("destroyed")


@needs_signals
async def test_sigterm_ends_a_server_whose_client_has_stopped_reading(project):
    project.config.write_text("[timeouts]\ndrain = 0.1")
    with project.process() as process:
        send(process, call("kit__echo", text="x" * 2_000_000))
        process.stdout.read(1)
        process.terminate()
        assert process.wait(60) == 0
    assert project.has("destroyed")


def test_a_failed_extension_is_named_on_stderr_and_the_rest_is_served(project):
    project.config.write_text('[mcp.gone]\ncommand = "no-such-command"')
    (project.folder / ".env").write_text("no assignment here")
    with project.process() as process:
        output, _ = process.communicate(lines(call("kit__greet")))
    assert text(answers(output)[1]) == "hello"
    assert 'Warning: mcp "gone" is not active' in project.stderr()
    assert ".env" in project.stderr()


def test_a_required_extension_that_fails_ends_the_server_with_its_reason(project):
    project.config.write_text('[mcp.gone]\ncommand = "no-such-command"\nrequired = true')
    with project.process() as process:
        assert process.wait(60) == 1
        assert process.stdout.read() == b""
    assert "no-such-command" in project.stderr()


@pytest.mark.parametrize("turned_off", [False, True])
async def test_a_config_that_lists_its_own_server_does_not_start_it_for_ever(project, turned_off):
    entry = {"command": sys.executable, "args": project.command[1:]}
    (project.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"me": entry}}))
    project.config.write_text('mcp_files = [".mcp.json"]\n')
    if turned_off:
        project.env["HOSTKIT_DISABLE"] += ",mcp:me"
    async with project.client("stdio", "auto") as client:
        assert await text_of(client, "kit__greet") == "hello"
    assert ("lists the `hostkit serve` that serves it" in project.stderr()) != turned_off


@not_on_windows("needs a pseudo-terminal")
async def test_at_a_terminal_it_says_what_it_waits_for_and_ctrl_c_stops_it(project):
    ours, theirs = os.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(project.command, env=project.env, **streams) as process:
        shown = b""
        while b"noise at activation" not in shown:
            shown += os.read(ours, 1_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    os.close(theirs)
    assert shown.startswith(b"Serving MCP on stdin and stdout")


def test_http_options_need_http(cli):
    done = cli("serve", "--no-auth")
    assert done.returncode == 2
    assert "need --http" in done.stderr
