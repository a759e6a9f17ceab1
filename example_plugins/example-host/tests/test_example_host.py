import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hostkit import Host

EXAMPLE = Path(__file__).parents[1]
Files = runpy.run_path(EXAMPLE / "files.py")["Files"]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
async def host(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("HOSTKIT_HOME", str(tmp_path / "home"))
    async with Host(tools=Files(workspace).tools(), discover=False) as host:
        yield host


def test_main_calls_every_kind_of_tool_from_any_folder_without_an_activated_venv(tmp_path):
    git = shutil.which("git")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(git)  # The only program on PATH.
    environment = {
        "PATH": str(tmp_path / "bin"),
        "HOME": str(tmp_path),
        "HOSTKIT_HOME": str(tmp_path / "home"),
        "HOSTKIT_GIT__REPOSITORY": str(tmp_path),
    }
    subprocess.run([git, "init", "--quiet"], cwd=tmp_path, env=environment, check=True)

    run = subprocess.run(
        [sys.executable, EXAMPLE / "main.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )

    assert (run.returncode, run.stderr) == (0, ""), run.stdout
    assert 'read_file {"path": "todo.md"}\n  - Summarise' in run.stdout
    assert 'git__log {"limit": 3}\n  No commits.' in run.stdout
    assert 'mcp__dates__iso_week {"day": "2026-03-09"}\n  2026-W11' in run.stdout
    assert "INV-105" in run.stdout


async def test_a_file_is_written_once_approved_and_can_be_listed_and_read(host):
    note = {"path": "notes/today.md", "text": "早上好\n"}
    assert (await host.call("write_file", note)).error == "denied"
    assert (await host.call("write_file", note, approved=True)).ok
    assert (await host.call("list_files", {})).structured == ["notes/"]
    assert (await host.call("read_file", {"path": "notes/today.md"})).text == "早上好\n"


async def test_a_file_saved_with_a_bom_and_crlf_reads_the_same(host, workspace):
    (workspace / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert (await host.call("read_file", {"path": "a.txt"})).text == "one\ntwo\n"


@pytest.mark.parametrize("path", ["../workspace.txt", "link", "{parent}/workspace.txt"])
async def test_no_path_leads_out_of_the_workspace(host, workspace, path):
    outside = workspace.with_suffix(".txt")
    outside.write_text("private")
    (workspace / "link").symlink_to(outside)
    path = path.format(parent=workspace.parent)
    for name, more in [("list_files", {}), ("read_file", {}), ("write_file", {"text": ""})]:
        result = await host.call(name, {"path": path, **more}, approved=True)
        assert result.text == f'"{path}" is outside the workspace.'
    assert outside.read_text() == "private"


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("list_files", "photo", "is not a folder"),
        ("read_file", "missing", "is not a file"),
        ("read_file", "photo", "is not UTF-8 text"),
        ("read_file", "huge", "is larger than the limit"),
    ],
)
async def test_what_cannot_be_read_is_explained(host, workspace, name, path, message):
    (workspace / "photo").write_bytes(b"\xff\xd8")
    (workspace / "huge").touch()
    os.truncate(workspace / "huge", 10_000_001)
    assert message in (await host.call(name, {"path": path})).text
