import os
import subprocess
import sys
import time

import pytest

from hostkit import StorageError
from hostkit.runtime.storage import StoredFile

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
