import json
import os
import signal
import subprocess
import sys

import pytest

from hostkit import Approval, ApprovalRequest, Host
from hostkit.cli.asking import terminal_approver
from tests.permissions import kit
from tests.permissions.support import TOOLS, host_with

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


@pytest.fixture
def config(project):
    path = project / "agent.toml"
    python, server = json.dumps(sys.executable), json.dumps(kit.__file__)
    path.write_text(
        f"mcp.kit = {{ command = {python}, args = [{server}] }}\n"
        'permissions.deny = [{ tool = "*bash", when.command.shell = "make wipe *" }]\n'
    )
    return path


def test_explain_shows_the_decision_and_its_rule(cli, config):
    done = cli("explain", "--config", config, "mcp__kit__bash", "command=ls && make wipe")
    rule = '{ tool = "*bash", when = { command = { shell = "make wipe *" } } }'
    assert done.stdout.splitlines() == [
        "deny",
        f"  reason: the deny rule {rule} applies",
        "  layer:  rule",
        f"  rule:   {rule}",
    ]


async def test_explain_says_when_a_stored_approval_would_answer(cli, config):
    async with Host(config, discover=False, approver=lambda request: Approval.ALWAYS) as host:
        assert (await host.call("mcp__kit__bash", {"command": "ls"})).ok
    words = ("explain", "--config", config, "mcp__kit__bash")
    assert "A stored approval answers this ask" in cli(*words, "command=ls").stdout
    found = json.loads(cli(*words, '{"command": "pwd"}', "--json").stdout)
    assert (found["action"], found["layer"], found["remembered"]) == ("ask", "default", False)


async def test_approvals_are_listed_and_revoking_one_reaches_a_running_host(cli):
    calls = [("read", {}), ("note", {}), ("bash", {"command": "ls"}), ("bash", {"command": "pwd"})]
    async with host_with({"default": "ask"}) as host:

        async def passing(**options):
            return [(await host.call(*call, **options)).ok for call in calls]

        await passing(approver=lambda request: Approval.ALWAYS)
        listed = json.loads(cli("approvals", "--json").stdout)
        assert listed[2]["covers"] == 'bash with exactly command = "ls"'
        assert "read with any arguments" in cli("approvals", "revoke", listed[0]["id"]).stdout
        assert await passing() == [False, True, True, True]
        assert 'Did you mean "bash"?' in cli("approvals", "revoke", "note", "bsh").stderr
        cli("approvals", "revoke", "bash")
        assert await passing() == [False, True, False, False]
        assert cli("approvals", "revoke").returncode == 2
        cli("approvals", "revoke", "--all")
        assert await passing() == [False] * 4
    assert cli("approvals").stderr == "No stored approvals.\n"


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("y\n", True),
        (" Always\r\n", Approval.ALWAYS),
        ("\n", False),
        ("yes?\n", False),
        ("", False),
    ],
)
async def test_the_prompt_shows_control_characters_as_text(
    typed, answer, tmp_path, monkeypatch, capsys
):
    (tmp_path / "typed").write_bytes(typed.encode())
    trick = "\x1b[2K\rls\n\u202e\x9b"
    request = ApprovalRequest(TOOLS[0], {"command": trick, trick: "你好"}, trick, trick)
    with (tmp_path / "typed").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert await terminal_approver(request) is answer
    out, err = capsys.readouterr()
    lines = err.split("\n")
    assert (out, len(lines)) == ("", 5)
    assert all(line.isprintable() for line in lines)
    assert lines[1] == r'  command = "\u001b[2K\rls\n\u202e\x9b"'
    assert lines[2].endswith('= "你好"')


@pytest.fixture
def prompted(config):
    """`hostkit call` on a terminal of its own, once it has put its question."""
    ours, theirs = os.openpty()
    words = [sys.executable, "-m", "hostkit", "call", "--config", config, "mcp__kit__read"]
    with subprocess.Popen(words, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        shown = b""
        while b"[N]o: " not in shown:
            shown += os.read(ours, 4096)
        yield process, ours
        process.kill()
    os.close(ours)


@posix
def test_answering_always_on_a_terminal_runs_the_call_and_stores_it(prompted, cli):
    process, terminal = prompted
    os.write(terminal, b"a\n")
    assert process.communicate(timeout=60)[0] == b"ran {}\n"
    assert "mcp__kit__read with any arguments" in cli("approvals").stdout


@posix
def test_ctrl_c_at_the_prompt_ends_the_command_without_running_the_call(prompted):
    process, _ = prompted
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == 130
