import asyncio
import os
import subprocess
import time
from pathlib import Path

import pytest
from hostkit_git import Git

from hostkit.testing import check_plugin


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).strip()


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """The working directory: a repository with one commit, away from the user's git config."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    git("config", "--global", "user.name", "Tester")
    git("config", "--global", "user.email", "tester@example.com")
    git("config", "--global", "color.ui", "always")
    git("config", "--global", "init.defaultBranch", "main")
    git("init", "project")
    monkeypatch.chdir("project")
    Path("notes.txt").write_text("one\n")
    git("add", ".")
    git("commit", "-m", "Start the notes")
    return Path.cwd()


@pytest.fixture
def origin(tmp_path):
    git("init", "--bare", tmp_path / "origin")
    git("remote", "add", "origin", tmp_path / "origin")
    return tmp_path / "origin"


@pytest.fixture
async def host(plugin_host, repository):
    return await plugin_host(Git)


async def test_the_plugin_has_a_clean_lifecycle():
    await check_plugin(Git)


async def test_status_names_the_branch_and_files_in_any_script(host):
    Path("notes.txt").write_text("two\n")
    Path("笔记.txt").touch()
    assert (await host.call("git__status", {})).text == "## main\n M notes.txt\n?? 笔记.txt"


@pytest.mark.parametrize(
    ("arguments", "subjects"),
    [
        ({}, ["Second", "Start the notes"]),
        ({"limit": 1}, ["Second"]),
        ({"revision": "HEAD~1"}, ["Start the notes"]),
        ({"paths": ["notes.txt"]}, ["Start the notes"]),
    ],
)
async def test_log_lists_the_chosen_commits_newest_first(host, arguments, subjects):
    git("commit", "--allow-empty", "-m", "Second")
    result = await host.call("git__log", arguments)
    assert [line.partition(" Tester: ")[2] for line in result.text.splitlines()] == subjects


@pytest.mark.parametrize("options", [[], ["--bare"]])
async def test_log_works_in_a_new_repository(plugin_host, tmp_path, options):
    git("init", *options, tmp_path / "new")
    host = await plugin_host(Git, config={"repository": str(tmp_path / "new")})
    assert (await host.call("git__log", {})).text == "No commits."


async def test_an_unknown_revision_is_an_error(host):
    result = await host.call("git__log", {"revision": "nowhere"})
    assert result.error == "failed"
    assert "nowhere" in result.text


async def test_paths_start_at_the_root_when_the_host_runs_in_a_subfolder(plugin_host, monkeypatch):
    Path("docs").mkdir()
    monkeypatch.chdir("docs")
    host = await plugin_host(Git)
    assert "Start the notes" in (await host.call("git__log", {"paths": ["notes.txt"]})).text


async def test_diff_tells_staged_changes_from_unstaged_ones(host):
    assert (await host.call("git__diff", {})).text == "No changes."
    Path("notes.txt").write_text("two\n")
    git("add", ".")
    Path("notes.txt").write_text("three\n")
    assert (await host.call("git__diff", {"paths": ["notes.txt"]})).text.endswith("-two\n+three")
    assert (await host.call("git__diff", {"staged": True})).text.endswith("-one\n+two")
    assert (await host.call("git__diff", {"revision": "HEAD"})).text.endswith("-one\n+three")


@pytest.mark.parametrize("prefix", ["..", "docs/../..", "{outside}"])
async def test_diff_shows_no_file_outside_the_repository(host, tmp_path, prefix):
    (tmp_path / "outside.txt").write_text("private\n")
    path = prefix.format(outside=tmp_path) + "/outside.txt"
    result = await host.call("git__diff", {"paths": [path, "notes.txt"]})
    assert result.text == 'Give paths from the repository\'s root, without "..".'


async def test_commit_takes_only_the_named_paths(host):
    Path("notes.txt").write_text("two\n")
    git("add", ".")
    Path("new.txt").touch()
    assert (await host.call("git__commit", {"message": "Add", "paths": ["new.txt"]})).ok
    assert git("status", "--porcelain") == "M  notes.txt"
    assert (await host.call("git__commit", {"message": "Edit"})).ok
    assert git("log", "--format=%s") == "Edit\nAdd\nStart the notes"


@pytest.mark.parametrize(
    ("change", "paths", "files"),
    [
        (["mv", "notes.txt", "new.txt"], ["notes.txt", "new.txt"], "docs/a.txt new.txt"),
        (["mv", "docs", "manual"], ["docs", "manual"], "manual/a.txt notes.txt"),
        (["rm", "notes.txt"], ["notes.txt"], "docs/a.txt"),
        (["rm", "notes.txt"], ["notes.txt", "*.md"], "docs/a.txt extra.md"),
    ],
)
async def test_commit_takes_the_paths_of_a_staged_rename_or_removal(host, change, paths, files):
    Path("docs").mkdir()
    Path("docs/a.txt").write_text("a\n")
    git("add", ".")
    git("commit", "-m", "Add docs")
    Path("extra.md").touch()
    git(*change)
    assert (await host.call("git__commit", {"message": "Tidy", "paths": paths})).ok
    assert git("ls-tree", "-r", "--name-only", "HEAD").split() == files.split()


async def test_commit_takes_a_rename_that_was_made_without_git(host):
    Path("notes.txt").rename("new.txt")
    assert (
        await host.call("git__commit", {"message": "Move", "paths": ["notes.txt", "new.txt"]})
    ).ok
    assert git("status", "--porcelain") == ""


async def test_the_users_settings_hide_and_garble_nothing(host):
    git("config", "status.showUntrackedFiles", "no")
    git("config", "commit.cleanup", "strip")
    git("config", "diff.noPrefix", "true")
    git("config", "i18n.logOutputEncoding", "ISO-8859-1")
    Path("new.txt").touch()
    Path("notes.txt").write_text("two\n")
    assert "?? new.txt" in (await host.call("git__status", {})).text
    assert "+++ b/notes.txt" in (await host.call("git__diff", {})).text
    assert (await host.call("git__commit", {"message": "#12 café", "paths": ["new.txt"]})).ok
    assert (await host.call("git__log", {"limit": 1})).text.endswith(": #12 café")


async def test_commit_says_when_there_is_nothing_to_commit(host):
    result = await host.call("git__commit", {"message": "Nothing"})
    assert result.error == "failed"
    assert git("rev-list", "--count", "HEAD") == "1"


async def test_a_message_or_path_that_looks_like_an_option_stays_text(host):
    Path("--all").touch()
    Path("notes.txt").write_text("two\n")
    assert (await host.call("git__commit", {"message": "--amend", "paths": ["--all"]})).ok
    assert git("log", "--format=%s") == "--amend\nStart the notes"
    assert git("status", "--porcelain") == "M notes.txt"


@pytest.mark.parametrize("name", ["git__log", "git__diff"])
async def test_a_revision_that_looks_like_an_option_is_refused(host, name):
    assert (await host.call(name, {"revision": "--output=out"})).error == "invalid_arguments"
    assert (await host.call(name, {"paths": ["--output=out"]})).ok
    assert not Path("out").exists()


async def test_push_needs_approval(host, origin):
    assert (await host.call("git__push", {})).error == "denied"
    assert git("-C", origin, "branch") == ""
    assert (await host.call("git__push", {}, approved=True)).ok
    assert git("-C", origin, "rev-parse", "main") == git("rev-parse", "main")


async def test_push_does_not_overwrite_the_remote(host, origin):
    git("push", "origin", "main")
    git("commit", "--amend", "-m", "Rewritten")
    result = await host.call("git__push", {}, approved=True)
    assert "[rejected]" in result.text
    assert git("-C", origin, "log", "--format=%s") == "Start the notes"


async def test_push_takes_a_remotes_name_and_not_an_address(host, origin):
    result = await host.call("git__push", {"remote": str(origin)}, approved=True)
    assert result.text == f'No remote is named "{origin}". Known: origin.'
    assert git("-C", origin, "branch") == ""


async def test_a_folder_that_is_no_repository_is_named(plugin_host, tmp_path):
    (tmp_path / "plain").mkdir()
    host = await plugin_host(Git, config={"repository": str(tmp_path / "plain")})
    result = await host.call("git__diff", {})
    assert result.text.startswith(f"git failed in {tmp_path / 'plain'}:\n")


async def test_a_missing_git_is_explained(host, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = await host.call("git__status", {})
    assert result.text == "git is not on PATH. Ask the user to install it."


@pytest.mark.parametrize("loop_is_busy", [False, True])
async def test_a_cancelled_commit_ends_its_hook_and_leaves_no_lock(host, loop_is_busy):
    hook = Path(".git/hooks/pre-commit")
    hook.write_text("#!/bin/sh\ntouch started\nsleep 600\n")
    hook.chmod(0o755)
    Path("notes.txt").write_text("two\n")
    call = asyncio.create_task(host.call("git__commit", {"message": "x", "paths": ["notes.txt"]}))
    while not Path("started").exists():
        time.sleep(0.1 if loop_is_busy else 0)  # git reaches its hook before asyncio hands it over.
        await asyncio.sleep(0)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert list(Path(".git").glob("*.lock")) == []
