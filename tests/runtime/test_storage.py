import os
import subprocess
import sys
import time

import pytest

from hostkit import StorageError, SyncHost
from hostkit.runtime.storage import NO_HOME, StoredFile
from tests.support import echo

WRITER = """
import itertools, pathlib, sys
from hostkit.runtime.storage import StoredFile
for _ in itertools.islice(itertools.count(), int(sys.argv[2])):
    with StoredFile(pathlib.Path(sys.argv[1])).edit() as data:
        data["count"] = data.get("count", 0) + 1
        data["filler"] = [data["count"]] * 20_000
    print(flush=True)
"""


def writer(path, times):
    command = [sys.executable, "-c", WRITER, path, str(times)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"version": 2}', b"\xff"])
def test_a_file_that_cannot_be_read_is_never_overwritten(tmp_path, content):
    path = tmp_path / "state.json"
    path.write_bytes(content)
    with pytest.raises(StorageError, match=r"state\.json"), StoredFile(path).edit():
        pass
    assert path.read_bytes() == content


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="cannot be"), StoredFile(tmp_path / "file" / "a").edit():
        pass


def test_processes_that_edit_at_once_lose_nothing(tmp_path):
    path = tmp_path / "state.json"
    for process in [writer(path, 5) for _ in range(3)]:
        process.communicate()
    assert StoredFile(path).read()["count"] == 15
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600


def test_killing_a_writer_leaves_the_old_version_or_the_new(tmp_path):
    path = tmp_path / "state.json"
    for moment in range(8):
        with writer(path, 10_000) as process:
            process.stdout.readline()
            time.sleep(moment * 0.003)
            process.kill()
        data = StoredFile(path).read()
        assert data["filler"] == [data["count"]] * 20_000
    StoredFile(path).write({})
    assert not list(tmp_path.glob(".*.tmp"))


def test_a_write_clears_away_only_abandoned_temporary_files(tmp_path):
    endings = ("999999999-0123456789ab", "0123456789ab", f"{os.getpid()}-0123456789ab", "mine")
    _, old, *kept = drafts = [tmp_path / f".state.json.{ending}.tmp" for ending in endings]
    for draft in drafts:
        draft.touch()
    os.utime(old, (0, 0))
    StoredFile(tmp_path / "state.json").write({})
    assert set(tmp_path.glob(".*")) == set(kept)


def test_a_file_is_read_and_replaced_at_the_same_time(tmp_path):
    path = tmp_path / "state.json"
    with writer(path, 20) as process:
        process.stdout.readline()
        while process.poll() is None:
            assert StoredFile(path).read()["count"]
    assert StoredFile(path).read()["count"] == 20


def test_a_symbolic_link_stays_one(tmp_path):
    link, target = tmp_path / "state.json", tmp_path / "dotfiles.json"
    link.symlink_to(target.name)
    for key in "ab":
        with StoredFile(link).edit() as data:
            data[key] = 1
    assert link.is_symlink()
    assert StoredFile(target).read() == {"a": 1, "b": 1}


@pytest.mark.skipif(os.name == "nt", reason="every Windows user has a profile")
def test_a_user_without_a_home_folder_gets_a_host(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("HOME", "XDG_", "HOSTKIT_HOME"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    with SyncHost(tools=[echo], discover=False) as host:
        assert host.call("echo", {"text": "hello"}).ok
        assert host.config.folders.data.is_relative_to(NO_HOME)
