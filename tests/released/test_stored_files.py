"""What release 0.1.0 stored opens whole, and none of its fingerprints has lapsed."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released import scenario


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, home):
    shutil.copytree(scenario.HERE / "stored", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name, value in (scenario.VARIABLES | {"HOSTKIT_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)


async def test_approvals_releases_pins_packages_and_plugin_data_all_hold():
    async with scenario.host() as host:
        results = [await host.call(name, arguments) for name, arguments in scenario.ALWAYS]
        assert [result.text for result in results] == ["ordered", "ls", "buy tea", "3"]
        assert (await host.check("bash", {"command": "rm x"})).action == "ask"
        assert (await (await host.for_user("ada")).check("order", scenario.ORDER)).action == "ask"
        assert [one.project for one in (await host.approvals()).values()] == [None] * 4
        assert host.tool("odd")
        assert [skill.name for skill in host.skills()] == ["greet"]
        assert "in euros" in host.conversation().instructions()


async def test_a_saved_conversation_keeps_its_finds_approvals_and_outputs():
    async with scenario.host() as host:
        chat = host.conversation(state=json.loads(Path("conversation.json").read_text()))
        assert "report" in [tool.name for tool in chat.tools()]
        assert (await chat.check("report")).action == "allow"
        assert (
            "line 399" in (await chat.call("read_output", {"id": "output-1", "offset": 3000})).text
        )


def test_the_commands_find_nothing_changed(cli):
    for words in (["lock", "--check"], ["snapshot", "--check", "snapshot.json"]):
        ran = cli(*words, "--config", "hostkit.toml")
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "every project" in cli("approvals").stdout
