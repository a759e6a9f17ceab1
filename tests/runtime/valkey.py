"""A real Valkey or Redis server on loopback. Import `valkey`, and mark the test `external`."""

import os
import shutil
import socket
import subprocess
import time

import pytest


class ValkeyServer:
    """`stop` and `start` make an outage, and what was stored outlives it."""

    password = "store-Pw-4f9c2e71"

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--requirepass", self.password, "--dir", folder, "--save", "3600 1"]

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            try:
                return socket.create_connection(("127.0.0.1", self.port)).close()
            except OSError:
                time.sleep(0.01)
        raise RuntimeError(f"{self._command[0]} exited with code {self._process.returncode}")

    def stop(self):
        self._process.terminate()
        self._process.wait()


@pytest.fixture
def valkey(tmp_path_factory):
    """The program is HOSTKIT_TEST_VALKEY, or else is found on PATH."""
    found = map(shutil.which, ("valkey-server", "redis-server"))
    program = os.environ.get("HOSTKIT_TEST_VALKEY") or next(filter(None, found), None)
    if not program:
        pytest.skip("neither valkey-server nor redis-server is installed")
    server = ValkeyServer(program, tmp_path_factory.mktemp("valkey"))
    server.start()
    yield server
    server.stop()
