import json
from pathlib import Path

import pytest

from tests.mcp.servers.web_server import Web
from tests.mcp.support import alive, stdio, tool, until


class Logged:
    """A server that logs what it does, one JSON object a line."""

    def __init__(self, log: Path):
        self.log = log

    def entries(self, **fields):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [entry for entry in map(json.loads, lines) if fields.items() <= entry.items()]

    def survivors(self):
        pids = {entry.get(key) for entry in self.entries() for key in ("pid", "child_pid")}
        return [pid for pid in pids if pid and alive(pid)]


class Faulty(Logged):
    def __call__(self, mode, env=None, **settings):
        env = {"FAULTY_LOG": str(self.log), **(env or {})}
        return stdio("faulty_server.py", mode, env=env, **settings)

    def events(self, kind, **fields):
        return self.entries(event=kind, **fields)


class Scripted(Logged):
    def __init__(self, log):
        super().__init__(log)
        self.path = log.with_suffix(".json")
        self.does()

    def does(self, **script):
        # Replaced whole, since a running server may read it at any moment.
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps({"tools": [tool("ping")], **script}))
        draft.replace(self.path)
        return self

    def __call__(self, *arguments, **settings):
        return stdio("scripted_server.py", str(self.path), *arguments, **settings)

    def heard(self, method):
        return len(self.entries(method=method))


# Every test that uses one of these two also shows that no process is left.
@pytest.fixture
async def faulty(tmp_path):
    server = Faulty(tmp_path / "faulty.log")
    yield server
    await until(lambda: not server.survivors(), seconds=2)


@pytest.fixture
async def scripted(tmp_path):
    server = Scripted(tmp_path / "script.log")
    yield server
    await until(lambda: not server.survivors(), seconds=2)


@pytest.fixture
async def web():
    server = Web([tool("ping"), tool("write")])
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("hostkit.mcp.supervisor.RETRY_SECONDS", (0.05, 0.1, 0.2))
