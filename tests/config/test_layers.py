from dataclasses import dataclass
from pathlib import Path

import pytest

from hostkit import ConfigError, Host
from hostkit.config.config import Config
from tests.support import echo, plugin


@pytest.fixture
def load(tmp_path):
    """Load a user's file under a project's, each in a folder of its own."""

    def load(user, project="", **options):
        paths = [tmp_path / name / "hostkit.toml" for name in ("user", "project")]
        for path, text in zip(paths, (user, project), strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return Config.load(paths, **{"environment": {}, **options})

    return load


def test_a_later_file_wins_key_by_key(load, tmp_path):
    config = load(
        "timeouts = { call = 1, hook = 2 }\nplugins.app.config = { a = [1], b = { c = 1 } }",
        "timeouts.call = 3\nplugins.app.config = { a = [2], b = { d = 2 } }",
    ).reread()
    assert (config.settings.timeouts.call, config.settings.timeouts.hook) == (3, 2)
    assert config.settings.plugins["app"].config == {"a": [2], "b": {"c": 1, "d": 2}}
    assert config.file_of("plugins", "app", "config", "b", "c") == config.paths[0]
    assert (config.path, config.base) == (config.paths[1], tmp_path / "project")


def test_rules_add_up_and_each_keeps_its_folder(load):
    config = load('permissions.deny = ["a"]', 'permissions = { deny = ["b"], ask = [] }')
    assert config.settings.permissions.deny == ["a", "b"]
    folders = [config.base_of("permissions", "deny", index).name for index in range(3)]
    assert folders == ["user", "project", "project"]


def test_paths_start_from_the_file_that_has_them(load, tmp_path):
    user = """
        audit_file = "audit.jsonl"
        skills = ["skills", "${RELATIVE}", "${ABSOLUTE}"]
        mcp.near = { command = "bin/server" }
        mcp.far = { command = "npx", cwd = "work" }
        packages.kit.path = "kit"
    """
    environment = {"RELATIVE": "more", "ABSOLUTE": str(tmp_path)}
    settings = load(user, "mcp.far.timeout = 5", environment=environment).settings
    folder = tmp_path / "user"
    assert settings.audit_file == str(folder / "audit.jsonl")
    assert settings.skills == [str(folder / "skills"), str(folder / "more"), str(tmp_path)]
    assert settings.packages["kit"].path == str(folder / "kit")
    assert settings.mcp == {
        "near": {"command": str(folder / "bin/server"), "cwd": str(folder)},
        "far": {"command": "npx", "cwd": str(folder / "work"), "timeout": 5},
    }


def test_a_server_that_is_defined_anew_inherits_no_credentials(load):
    user = 'mcp.docs = { url = "https://a.invalid", headers = { Authorization = "mine" } }'
    config = load(user, 'mcp.docs.url = "https://b.invalid"')
    assert config.settings.mcp == {"docs": {"url": "https://b.invalid"}}


def test_each_file_brings_its_own_env_file(load, tmp_path):
    load("")
    (tmp_path / "user" / ".env").write_text("A=user\nB=user")
    (tmp_path / "project" / ".env").write_text("B=project")
    assert dict(load("").variables) == {"A": "user", "B": "project"}


def test_an_error_names_the_file_that_has_it(load):
    with pytest.raises(ConfigError, match=r'user.hostkit\.toml: .*unknown key "skils"'):
        load("skils = []", "skills = []")


def test_home_beats_the_variable(load, tmp_path):
    config = load("", home=tmp_path / "mine", environment={"HOSTKIT_HOME": "elsewhere"})
    assert config.reread().folders.data == tmp_path / "mine"


def test_rules_and_paths_that_a_variable_gives_are_layered_too(load, tmp_path):
    user = 'mcp_files = "${LIST}"\npermissions.deny = "${LIST}"'
    settings = load(user, 'permissions.deny = ["b"]', environment={"LIST": '["a"]'}).settings
    assert settings.permissions.deny == ["a", "b"]
    assert settings.mcp_files == [str(tmp_path / "user" / "a")]


async def test_a_rule_and_a_plugins_path_start_from_their_own_file(load, tmp_path):
    @dataclass
    class Settings:
        first: Path
        second: Path

    user = """
        permissions.deny = [{ tool = "echo", when.text.path = "private/**" }]
        plugins.app.config.first = "data"
    """
    seen = []
    app = plugin("app", lambda api: seen.append(api.get_config(Settings)))
    config = load(user, 'plugins.app.config.second = "data"', home=tmp_path / "home")
    async with Host(config, tools=[echo], plugins=[app], discover=False) as host:
        files = [tmp_path / name / "private" / "a" for name in ("user", "project")]
        errors = [(await host.call("echo", {"text": str(file)})).error for file in files]
    assert errors == ["denied", None]
    assert seen == [Settings(tmp_path / "user" / "data", tmp_path / "project" / "data")]
