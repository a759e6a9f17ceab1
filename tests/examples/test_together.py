"""Built-ins, both example plugins and a real MCP server from npm, in one registry."""

import os
import runpy
import subprocess
from pathlib import Path

import pytest

from hostkit import Host

pytestmark = pytest.mark.external

EXAMPLES = Path(__file__).parents[2] / "example_plugins"


@pytest.fixture
def github():
    with runpy.run_path(EXAMPLES / "hostkit-github/tests/conftest.py")["MockGitHub"]() as mock:
        mock.add_issue("Crash on start")
        yield mock


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "notes.txt").write_text("Ship on Friday.")
    git = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start the notes"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return folder


async def test_one_registry_lists_and_calls_every_kind_of_tool(project, github, monkeypatch):
    files = runpy.run_path(EXAMPLES / "example-host/files.py")["Files"](project)
    modules = Path(os.environ["HOSTKIT_TEST_NODE_MODULES"])
    server = modules / "@modelcontextprotocol/server-filesystem/dist/index.js"
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    config = {
        "plugins": {
            "git": {"config": {"repository": str(project)}},
            "github": {"config": {"base_url": github.url}},
        },
        "mcp": {"files": {"command": "node", "args": [str(server), str(project)]}},
        "permissions": {"allow": ["mcp__files__read_*"]},
    }
    calls = [
        ("list_files", {}, "notes.txt"),
        ("read_file", {"path": "notes.txt"}, "Ship on Friday."),
        ("git__log", {}, "Start the notes"),
        ("github__list_issues", {"repository": "example/project"}, "Crash on start"),
        ("mcp__files__read_text_file", {"path": str(project / "notes.txt")}, "Ship on Friday."),
    ]

    async with Host(config, tools=[files.list_files, files.read_file]) as host:
        assert {name for name, _, _ in calls} <= {tool.name for tool in host.tools()}
        for name, arguments, expected in calls:
            result = await host.call(name, arguments)
            assert result.ok, result.text
            assert expected in result.text

    assert github.requests[0].headers["Authorization"] == f"Bearer {github.token}"
