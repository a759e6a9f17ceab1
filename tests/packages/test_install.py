"""`hostkit install`, `update`, `uninstall` and `validate`."""

import json
import os
import subprocess
import sys

import pytest

from hostkit import Host, PackageError
from hostkit.packages import fetching
from hostkit.packages.manager import Packages
from hostkit.runtime import storage
from hostkit.runtime.storage import Folders
from tests.packages.folders import (
    PROBE,
    REMOTE,
    STDIO,
    git,
    probe,
    redirect_git,
    write_json,
    write_layout,
    write_package,
    write_probe,
)
from tests.platforms import enlarge, not_on_windows
from tests.skills.folders import messages, write, write_skill


@pytest.fixture
def source(tmp_path):
    return write_package(tmp_path / "source", version="1")


def commit(repository, version):
    write_package(repository / "plugins" / "demo", version=version)
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "-m", version)
    git(repository, "tag", f"v{version}")
    return git(repository, "rev-parse", "HEAD")


def version(packages):
    return json.loads((packages.installed()["demo"].root / "plugin.json").read_text())["version"]


async def test_an_installed_package_loads_and_its_data_outlives_it(cli, source, packages, home):
    write_probe(source / "bin" / "probe")
    assert cli("install", write_package(source, {"s": PROBE}), input="y\n").returncode == 0
    async with Host({"permissions": {"allow": ["*"]}}, discover=False) as host:
        assert (await probe(host))["env"]["PLUGIN_DATA"] == str(packages.data_folder("demo"))
        state = write(packages.data_folder("demo") / "state", "kept")
        write_package(source, version="2")
        assert cli("update", "demo", "--yes").returncode == 0
        assert (await host.conversation().call("load_skill", {"name": "tidy"})).ok
        await host.reload("package:demo")
        assert host.snapshot("package:demo")["plugin"]["version"] == "2"
    assert "Its data is kept" in cli("uninstall", "demo").stdout
    assert state.read_text() == "kept"
    assert not list((home / "packages").rglob("plugin.json"))
    async with Host(discover=False) as host:
        assert not host.skills()
    assert cli("uninstall", "demo", "--delete-data").returncode == 0
    assert not state.exists()


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_install_shows_what_would_run_and_takes_no_for_an_answer(
    cli, source, packages, home, answer
):
    local = STDIO | {"args": ["a b", "\x1b[2K\nx"], "env": {"MODE": "x"}, "cwd": "./skills"}
    write_package(source, {"local": local, "web": REMOTE | {"headers": {"X-A": "b"}}, "bad": {}})
    done = cli("install", source, input=answer)
    for words in ("runs: server 'a b' '\\x1b[2K\\nx'", REMOTE["url"], "MODE=x", "X-A=b", '"bad"'):
        assert words in done.stdout
    assert (done.returncode, packages.installed(), list((home / "packages").iterdir())) == (
        1,
        {},
        [],
    )
    assert "--yes" in done.stderr


def test_a_git_source_takes_a_subfolder_and_a_ref(cli, tmp_path, packages, home):
    repository = tmp_path / "repository"
    first = commit(repository, "1")
    commit(repository, "2")
    url = repository.as_uri()
    assert cli("install", url, "--subfolder", "plugins/demo", "--ref", "v1", "-y").returncode == 0
    assert (version(packages), packages.installed()["demo"].commit) == ("1", first)
    assert "up to date" in cli("update", "demo").stdout
    cli("update", "demo", "--ref", "main", "-y")
    assert version(packages) == "2"
    commit(repository, "3")
    cli("update", "demo", "-y")
    assert version(packages) == "3"
    assert len(list(((home / "packages") / "demo").iterdir())) == 2


def test_a_bare_repository_and_a_commit_id_are_fetched_by_git(tmp_path, packages, monkeypatch):
    first = commit(tmp_path / "repository", "1")
    commit(tmp_path / "repository", "2")
    git(tmp_path, "clone", "--bare", "repository", "bare.git")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    packages.install(tmp_path / "bare.git", subfolder="plugins/demo")
    assert version(packages) == "2"
    packages.update("demo", ref=first)
    assert version(packages) == "1"
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("subfolder", "ref", "cause"),
    [
        (".", "absent", "git fetch failed"),
        (".", "--dry-run", "git fetch failed"),
        ("..", "v1", "leads outside its source"),
        (".", "v1", "Choose one with --subfolder: plugins/demo$"),
        ("absent", "v1", "is not a folder of the source"),
        ("plugins/demo/skills", "v1", "repository is rejected. plugin.json: is missing"),
    ],
)
def test_a_bad_ref_or_subfolder_installs_nothing(tmp_path, packages, home, subfolder, ref, cause):
    commit(tmp_path / "repository", "1")
    with pytest.raises(PackageError, match=cause):
        packages.install(tmp_path / "repository", subfolder=subfolder, ref=ref)
    assert list((home / "packages").iterdir()) == []


@not_on_windows("needs a shell script")
def test_a_missing_or_slow_git_is_named(source, packages, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(PackageError, match="git is not on PATH"):
        packages.install(source.as_uri())
    write(tmp_path / "bin" / "git", "#!/bin/sh\nexec /bin/sleep 60").chmod(0o755)
    monkeypatch.setattr(fetching, "GIT_SECONDS", 0.1)
    with pytest.raises(PackageError, match="did not finish"):
        packages.install(source.as_uri())


def test_mistakes_are_explained_and_leave_the_installed_copy(cli, source, packages):
    packages.install(source)
    assert "already installed" in cli("install", source, "-y").stderr
    assert "neither a folder nor a git URL" in cli("install", "absent").stderr
    assert 'Did you mean "demo"?' in cli("uninstall", "dmeo").stderr
    write_package(source, name="other")
    assert 'now holds "other"' in cli("update", "demo", "-y").stderr
    write_package(source, name="Bad")
    assert "is rejected" in cli("update", "demo", "-y").stderr
    assert version(packages) == "1"


def test_an_update_that_fails_at_the_last_step_leaves_the_old_copy(source, packages, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    packages.install(source)
    write_package(source, version="2")
    monkeypatch.setattr(storage, "write_atomic", disk_full)
    with pytest.raises(PackageError, match="No space left"):
        packages.update("demo")
    assert version(packages) == "1"


def test_a_copy_holds_neither_git_data_nor_what_links_point_to(source, packages, tmp_path):
    write(source / ".git" / "config", "")
    (source / "link").symlink_to(write(tmp_path / "private", "private words"))
    packages.install(source)
    assert sorted(path.name for path in packages.installed()["demo"].root.iterdir()) == [
        "link",
        "plugin.json",
        "skills",
    ]
    assert (packages.installed()["demo"].root / "link").is_symlink()


def test_a_source_that_holds_the_store_is_copied_without_it(source):
    packages = Packages(Folders(source / "state", source / "cache"))
    packages.install(source)
    assert not (packages.installed()["demo"].root / "state").exists()


def test_a_source_that_is_too_large_or_holds_a_fifo_is_refused(source, packages):
    enlarge(write(source / "huge", ""), 2**32)
    with pytest.raises(PackageError, match="2 GiB"):
        packages.install(source)
    os.mkfifo(source / "pipe")
    with pytest.raises(PackageError, match="is a pipe"):
        packages.install(source)


@pytest.mark.parametrize(
    "content",
    [
        "{",
        '{"version": 2}',
        '{"version": 1, "packages": [1]}',
        json.dumps({"version": 1, "packages": {"a": {"source": {"location": "."}, "copy": ".."}}}),
    ],
)
async def test_an_unreadable_list_is_reported_and_never_overwritten(
    source, packages, home, content
):
    write((home / "packages" / "installed.json"), content)
    async with Host({"packages": {"own": {"path": str(source)}}}, discover=False) as host:
        assert "installed.json" in messages(host.diagnostics())
        assert len(host.skills()) == 1
    with pytest.raises(storage.StorageError):
        packages.install(source)
    assert (home / "packages" / "installed.json").read_text() == content


async def test_a_path_in_the_config_replaces_the_installed_copy(source, packages):
    packages.install(source)
    config = {"packages": {"demo": {"path": str(write_package(source, version="2"))}}}
    async with Host(config, discover=False) as host:
        assert host.snapshot("package:demo")["plugin"]["version"] == "2"
        assert "the installed copy is not" in messages(host.diagnostics())


def test_validate_reports_every_problem_at_once_and_starts_nothing(cli, source, tmp_path):
    write(source / "run", f"#!/bin/sh\ntouch {tmp_path}/started").chmod(0o755)
    servers = {"a": {"command": "x"}, "b": STDIO | {"command": "./run"}}
    write_package(source, servers, name="Invoice-Ops", keywords="a")
    write_skill(source / "skills" / "odd", "name: Other")
    done = cli("validate", source)
    assert done.returncode == 1
    for words in (
        'plugin.json: name: "Invoice-Ops"',
        'Use one such as "invoice-ops"',
        "plugin.json: keywords: ",
        'mcp.json: server "a": type: is missing. Set it to',
        "skills/odd/SKILL.md: description: is missing",
        "Errors: 6.",
    ):
        assert words in done.stdout
    assert not (tmp_path / "started").exists()


def test_validate_passes_warnings_unless_it_is_strict(cli, tmp_path):
    root = write_layout(tmp_path / "demo", hooks="h.json")
    done = cli("validate", root / ".claude-plugin" / "plugin.json")
    assert (done.returncode, "0 skills, 0 servers. Errors: 0. Warnings: 1." in done.stdout) == (
        0,
        True,
    )
    done = cli("validate", root, "--strict", "--json")
    assert (done.returncode, json.loads(done.stdout)[0]["level"]) == (1, "warning")
    assert "rejected" in cli("validate", write_layout(root, name=None)).stdout


def test_validate_holds_a_skill_to_the_specification(cli, tmp_path):
    assert "neither a plugin.json nor" in cli("validate", ".").stdout
    file = write_skill(tmp_path / "tidy")
    assert cli("validate", "SKILL.md", cwd=file.parent).returncode == 0
    write_skill(tmp_path / "odd", "name: odd\ndescription: a: b")
    done = cli("validate", ".")
    assert (done.returncode, "1 of 2 skills valid" in done.stdout) == (1, True)


def test_validate_lets_no_problem_of_mcp_json_hide_another(cli, source):
    servers = {"a": {"command": "a b", "cwd": "x"}, "b": REMOTE | {"url": "ftp://x", "port": 1}}
    write(source / "mcp.json", json.dumps({"mcpServers": servers}))
    said = cli("validate", source).stdout
    for field in ("$schema", '"a": type', '"a": command', '"a": cwd', '"b": url', '"b": port'):
        assert f"{field}: " in said
    assert "0 servers. Errors: 6." in said


def test_validate_knows_a_linked_skill_by_the_name_of_its_link(cli, tmp_path):
    write_skill(tmp_path / "store" / "v2", "name: tidy\ndescription: Tidy.")
    (tmp_path / "tidy").symlink_to("store/v2")
    assert "1 of 1 skill valid" in cli("validate", tmp_path / "tidy").stdout


def test_what_a_killed_install_left_is_removed_but_not_while_it_lives(source, packages, home):
    command = [sys.executable, "-m", "hostkit", "install", str(source)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as asking:
        try:
            assert asking.stdout.readline().startswith(b"demo")
            packages.install(source)
            assert list((home / "packages").glob(".staging-*/demo/plugin.json"))
        finally:
            asking.kill()
    packages.update("demo")
    assert not list((home / "packages").glob(".staging-*"))


async def test_a_running_host_keeps_its_copy_through_any_number_of_updates(source, packages, home):
    packages.install(source)
    async with Host(discover=False) as host:
        for number in "234":
            write_skill(source / "skills" / "tidy", body=f"Version {number}.")
            packages.update("demo")
        assert "Do it." in (await host.conversation().call("load_skill", {"name": "tidy"})).text
    packages.update("demo")
    assert len(list((home / "packages" / "demo").iterdir())) == 2


async def test_a_list_without_marketplace_fields_opens_whole(source, packages, home):
    origin = {"location": str(source), "subfolder": ".", "ref": None}
    record = {"source": origin, "commit": None, "copy": "0a1b2c3d"}
    write_json(home / "packages" / "installed.json", {"version": 1, "packages": {"demo": record}})
    write_package(home / "packages" / "demo" / "0a1b2c3d" / "demo", version="0")
    async with Host(discover=False) as host:
        assert host.snapshot("package:demo")["plugin"]["version"] == "0"
    assert packages.update("demo").source == str(source)
    assert version(packages) == "1"


def test_a_review_sees_the_package_and_can_refuse_it(source, packages):
    with pytest.raises(PackageError, match="declined"):
        packages.install(source, review=lambda package: not package.skills)
    assert packages.installed() == {}


def test_a_token_in_a_url_is_not_shown(packages, source, monkeypatch):
    commit(source, "1")
    url = "https://me:s3cret-token-123@example.invalid/demo.git"
    redirect_git(monkeypatch, url, source)
    assert "s3cret" not in repr(packages.install(url))
    with pytest.raises(PackageError, match="has no marketplace") as raised:
        packages.marketplace(url)
    assert "s3cret" not in str(raised.value)


def test_validate_takes_a_python_file_for_part_of_a_plugin(cli, packages, tmp_path):
    file = write(tmp_path / "src" / "notes" / "some.py", "")
    done = cli("validate", file)
    assert (done.returncode, "plugin.json" in done.stdout) == (1, False)
    assert "no pyproject.toml above it declares a plugin" in done.stdout
    write(tmp_path / "pyproject.toml", '[project.entry-points."hostkit.plugins"]\nnotes = "notes"')
    assert packages.validate(file).summary == "A Python project with plugins: notes"


def test_validate_checks_the_package_that_a_file_belongs_to(source, packages):
    file = write(source / "commands" / "go.md", "Go.")
    assert packages.validate(file).summary == "demo (1.0.0): 1 skill, 0 servers, 1 command"


def test_uninstalling_removes_read_only_files(root, packages):
    write(root / "fixed.txt", "").chmod(0o444)
    installed = packages.install(root).root
    packages.uninstall("demo")
    assert not installed.exists()
