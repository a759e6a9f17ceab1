"""`hostkit install`, `update`, `uninstall` and `validate`."""

import json
import os
import subprocess
import sys

import pytest

from hostkit import Host, PackageError
from hostkit.packages import staging
from hostkit.packages.staging import source_of, staged
from hostkit.packages.store import Store
from hostkit.runtime import storage
from hostkit.runtime.storage import Folders
from tests.packages.folders import (
    PROBE,
    REMOTE,
    STDIO,
    probe,
    write_layout,
    write_package,
    write_probe,
)
from tests.skills.folders import messages, write, write_skill


@pytest.fixture
def source(tmp_path):
    return write_package(tmp_path / "source", version="1")


@pytest.fixture
def store(home):
    return Store(Folders.of("hostkit", os.environ))


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", folder, *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(repository, version):
    write_package(repository / "plugins" / "demo", version=version)
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "-m", version)
    git(repository, "tag", f"v{version}")
    return git(repository, "rev-parse", "HEAD")


def version(store):
    return json.loads((store.root("demo") / "plugin.json").read_text())["version"]


def install(store, source, *, replace=False):
    with staged(source, store) as (package, record):
        store.add(package.name, package.root, record, replace=replace)


async def test_an_installed_package_loads_and_its_data_outlives_it(cli, source, store):
    write_probe(source / "bin" / "probe")
    assert cli("install", write_package(source, {"s": PROBE}), input="y\n").returncode == 0
    async with Host({"permissions": {"allow": ["*"]}}, discover=False) as host:
        assert (await probe(host))["env"]["PLUGIN_DATA"] == str(store.data_folder("demo"))
        state = write(store.data_folder("demo") / "state", "kept")
        write_package(source, version="2")
        assert cli("update", "demo", "--yes").returncode == 0
        assert (await host.conversation().call("load_skill", {"name": "tidy"})).ok
        await host.reload("package:demo")
        assert host.snapshot("package:demo")["plugin"]["version"] == "2"
    assert "Its data is kept" in cli("uninstall", "demo").stdout
    assert state.read_text() == "kept"
    assert not list(store.home.rglob("plugin.json"))
    async with Host(discover=False) as host:
        assert not host.skills()
    assert cli("uninstall", "demo", "--delete-data").returncode == 0
    assert not state.exists()


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_install_shows_what_would_run_and_takes_no_for_an_answer(cli, source, store, answer):
    local = STDIO | {"args": ["a b", "\x1b[2K\nx"], "env": {"MODE": "x"}, "cwd": "./skills"}
    write_package(source, {"local": local, "web": REMOTE | {"headers": {"X-A": "b"}}, "bad": {}})
    done = cli("install", source, input=answer)
    for words in ("runs: server 'a b' '\\x1b[2K\\nx'", REMOTE["url"], "MODE=x", "X-A=b", '"bad"'):
        assert words in done.stdout
    assert (done.returncode, store.installed(), list(store.home.iterdir())) == (1, {}, [])
    assert "--yes" in done.stderr


def test_a_git_source_takes_a_subfolder_and_a_ref(cli, tmp_path, store):
    repository = tmp_path / "repository"
    first = commit(repository, "1")
    commit(repository, "2")
    url = repository.as_uri()
    assert cli("install", url, "--subfolder", "plugins/demo", "--ref", "v1", "-y").returncode == 0
    assert (version(store), store.record("demo").commit) == ("1", first)
    assert "up to date" in cli("update", "demo").stdout
    cli("update", "demo", "--ref", "main", "-y")
    assert version(store) == "2"
    commit(repository, "3")
    cli("update", "demo", "-y")
    assert version(store) == "3"
    assert len(list((store.home / "demo").iterdir())) == 2


def test_a_bare_repository_and_a_commit_id_are_fetched_by_git(tmp_path, store, monkeypatch):
    first = commit(tmp_path / "repository", "1")
    commit(tmp_path / "repository", "2")
    git(tmp_path, "clone", "--bare", "repository", "bare.git")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    install(store, source_of(str(tmp_path / "bare.git"), "plugins/demo"))
    assert version(store) == "2"
    install(store, source_of(str(tmp_path / "repository"), "plugins/demo", first), replace=True)
    assert version(store) == "1"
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
def test_a_bad_ref_or_subfolder_installs_nothing(tmp_path, store, subfolder, ref, cause):
    commit(tmp_path / "repository", "1")
    with pytest.raises(PackageError, match=cause):
        install(store, source_of(str(tmp_path / "repository"), subfolder, ref))
    assert list(store.home.iterdir()) == []


def test_a_missing_or_slow_git_is_named(source, store, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(PackageError, match="git is not on PATH"):
        install(store, source_of(source.as_uri()))
    write(tmp_path / "bin" / "git", "#!/bin/sh\nexec /bin/sleep 60").chmod(0o755)
    monkeypatch.setattr(staging, "GIT_SECONDS", 0.1)
    with pytest.raises(PackageError, match="did not finish"):
        install(store, source_of(source.as_uri()))


def test_mistakes_are_explained_and_leave_the_installed_copy(cli, source, store):
    install(store, source_of(str(source)))
    assert "already installed" in cli("install", source, "-y").stderr
    assert "neither a folder nor a git URL" in cli("install", "absent").stderr
    assert 'Did you mean "demo"?' in cli("uninstall", "dmeo").stderr
    write_package(source, name="other")
    assert 'now holds "other"' in cli("update", "demo", "-y").stderr
    write_package(source, name="Bad")
    assert "is rejected" in cli("update", "demo", "-y").stderr
    assert version(store) == "1"


def test_an_update_that_fails_at_the_last_step_leaves_the_old_copy(source, store, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    install(store, source_of(str(source)))
    monkeypatch.setattr(storage, "write_atomic", disk_full)
    with pytest.raises(PackageError, match="No space left"):
        install(store, source_of(str(write_package(source, version="2"))), replace=True)
    assert version(store) == "1"


def test_a_copy_holds_neither_git_data_nor_what_links_point_to(source, store, tmp_path):
    write(source / ".git" / "config", "")
    (source / "link").symlink_to(write(tmp_path / "private", "private words"))
    install(store, source_of(str(source)))
    assert sorted(path.name for path in store.root("demo").iterdir()) == [
        "link",
        "plugin.json",
        "skills",
    ]
    assert (store.root("demo") / "link").is_symlink()


def test_a_source_that_holds_the_store_is_copied_without_it(source):
    store = Store(Folders(source / "state", source / "cache"))
    install(store, source_of(str(source)))
    assert not (store.root("demo") / "state").exists()


def test_a_source_that_is_too_large_or_holds_a_fifo_is_refused(source, store):
    os.truncate(write(source / "huge", ""), 2**32)
    with pytest.raises(PackageError, match="2 GiB"):
        install(store, source_of(str(source)))
    os.mkfifo(source / "pipe")
    with pytest.raises(PackageError, match="is a pipe"):
        install(store, source_of(str(source)))


@pytest.mark.parametrize("content", ["{", '{"version": 2}', '{"version": 1, "packages": [1]}'])
async def test_an_unreadable_list_is_reported_and_never_overwritten(source, store, content):
    write(store.index.path, content)
    async with Host({"packages": {"own": {"path": str(source)}}}, discover=False) as host:
        assert "installed.json" in messages(host.diagnostics())
        assert len(host.skills()) == 1
    with pytest.raises(storage.StorageError):
        install(store, source_of(str(source)))
    assert store.index.path.read_text() == content


async def test_a_path_in_the_config_replaces_the_installed_copy(source, store):
    install(store, source_of(str(source)))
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


def test_what_a_killed_install_left_is_removed_but_not_while_it_lives(source, store):
    command = [sys.executable, "-m", "hostkit", "install", str(source)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as asking:
        try:
            assert asking.stdout.readline().startswith(b"demo")
            install(store, source_of(str(source)))
            assert list(store.home.glob(".staging-*/demo/plugin.json"))
        finally:
            asking.kill()
    install(store, source_of(str(source)), replace=True)
    assert not list(store.home.glob(".staging-*"))
