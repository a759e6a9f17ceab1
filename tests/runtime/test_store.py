import asyncio
import json
import os
import socket
import subprocess
import sys

import pytest

from hostkit import ConfigError, StorageError
from hostkit.runtime.storage import Folders
from hostkit.runtime.stores import open_store
from tests.runtime.valkey import valkey  # noqa: F401

CLAIMANT = """
import asyncio, pathlib, sys
from hostkit.runtime.storage import Folders
from hostkit.runtime.stores import open_store
async def main():
    store = open_store(sys.argv[1], Folders(*[pathlib.Path(sys.argv[2])] * 2), "app")
    claim = lambda key: store.compare_and_set(key, None, "claimed", 60)
    print(sum(await asyncio.gather(*(claim(f"call-{n % 5}") for n in range(20)))))
    await store.close()
asyncio.run(main())
"""


def claim(store, key, seconds):
    return store.compare_and_set(key, None, "claimed", seconds)


@pytest.fixture
async def connect(tmp_path):
    opened = []

    def connect(url=None, host_name="app"):
        opened.append(open_store(url, Folders(tmp_path, tmp_path / "cache"), host_name))
        return opened[-1]

    yield connect
    for store in opened:
        await store.close()


@pytest.fixture(params=["folder", pytest.param("valkey", marks=pytest.mark.external)])
def url(request):
    return request.getfixturevalue("valkey").url if request.param == "valkey" else ""


async def test_what_one_store_writes_another_reads(connect, url):
    writer, reader = connect(url), connect(url)
    assert await reader.items("users/a/notes") == {}
    await writer.put("users/a/notes", "é", {"list": [1, None]})
    await writer.put("users/a/notes", "gone", 2)
    await writer.remove("users/a/notes", ["gone", "never there"])
    await writer.remove("users/a/notes", [])
    (await reader.items("users/a/notes"))["é"]["list"].clear()
    assert await reader.items("users/a/notes") == {"é": {"list": [1, None]}}
    assert await reader.items("users/b/notes") == {}
    with pytest.raises(StorageError, match="only JSON"):
        await writer.put("notes", "key", object())


def test_of_many_claims_in_many_processes_one_wins(url, tmp_path):
    command = [sys.executable, "-c", CLAIMANT, url, tmp_path]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert sum(int(process.communicate()[0]) for process in processes) == 5


async def test_a_record_changes_only_from_what_was_expected(connect, url):
    store = connect(url)
    assert await store.compare_and_set("key", None, "", None)
    assert not await store.compare_and_set("key", None, "other", None)
    assert await store.compare_and_set("key", "", "second", 60)
    assert await store.record("key") == "second"
    assert await store.compare_and_set("key", "second", None, None)
    assert await store.record("key") is None


async def test_a_claim_expires(connect, url):
    store = connect(url)
    assert await claim(store, "call", 0.01)
    await asyncio.sleep(0.03)
    assert [await claim(store, "call", 60), await claim(store, "call", 60)] == [True, False]


async def test_a_table_is_a_stored_file_whose_changes_are_seen(connect, tmp_path):
    store, path = connect(), tmp_path / "approvals.json"
    for value in "ab":
        path.write_text(json.dumps({"version": 1, "approvals": {"key": value}}))
        os.utime(path, (0, ord(value)))
        assert await store.items("approvals") == {"key": value}
    path.write_text('{"version": 1, "approvals": []}')
    with pytest.raises(StorageError, match=r"approvals\.json.*must be a table"):
        await store.put("approvals", "key", "c")


@pytest.mark.parametrize(
    "wrong",
    [
        "cache:6379",
        "http://:hunter2@cache",
        "redis://:hunter2@cache:port",
        "redis://:hunter2@cache/main",
        "redis://al:12#hunter2@cache",
        "redis://al:12?hunter2@cache",
        "redis://al:12/hunter2@cache",
    ],
)
async def test_a_wrong_url_is_refused_without_being_quoted(connect, wrong):
    with pytest.raises(ConfigError, match="must be a URL") as caught:
        connect(wrong)
    assert "hunter2" not in str(caught.value)


async def test_a_missing_extra_is_named(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(ConfigError, match=r"agent-hostkit\[redis\]"):
        connect("redis://127.0.0.1")


async def test_a_server_that_never_answers_is_given_up(connect, monkeypatch):
    pytest.importorskip("redis")
    monkeypatch.setattr("hostkit.runtime.stores.redis.ANSWER_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = connect(f"redis://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(StorageError, match="did not answer"):
            await claim(store, "call", 60)


@pytest.mark.external
async def test_an_outage_is_explained_and_the_store_recovers(connect, valkey):  # noqa: F811
    store = connect(valkey.url)
    assert await claim(store, "call", 60)
    valkey.stop()
    with pytest.raises(StorageError, match=f"127.0.0.1:{valkey.port} cannot be used") as caught:
        await claim(store, "other", 60)
    assert valkey.password not in str(caught.value)
    valkey.start()
    assert not await claim(store, "call", 60)
    await asyncio.to_thread(lambda: (valkey.stop(), valkey.start()))
    assert await claim(store, "after a restart that it did not notice", 60)


@pytest.mark.external
async def test_hosts_of_other_names_share_nothing(connect, valkey):  # noqa: F811
    assert all([await claim(connect(valkey.url, name), "call", 60) for name in ("one", "two")])
    with pytest.raises(StorageError, match="invalid username-password"):
        await connect(valkey.url.replace(valkey.password, "not-this")).items("approvals")
