import compileall
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.platforms import hide_socket_options_that_wine_refuses, skip_on_making_special_files
from tests.support import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the processes under test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

skip_on_making_special_files()
hide_socket_options_that_wine_refuses()

ROOT = Path(__file__).parent.parent

# Where Python is told to write no bytecode, each process that a test starts would compile hostkit.
compileall.compile_dir(ROOT / "hostkit", quiet=2)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has state folders of its own, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("HOSTKIT_")]:
        if not name.startswith("HOSTKIT_TEST_"):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOSTKIT_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared_data():
    folder = (ROOT.parent / "shared" / "data").resolve()
    if not folder.is_dir():
        pytest.skip("the third-party data in ../shared/data is absent")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the command in a real process, by default in the test's own folder."""

    def run(*arguments, cwd=None, input=None, env=None):
        return subprocess.run(
            [sys.executable, "-m", "hostkit", *map(str, arguments)],
            cwd=cwd or tmp_path,
            input=input or "",
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=100,
        )

    return run


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield Site(folder)
    for name in [name for name in sys.modules if name.startswith("site_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def scanners_compile_at_once(monkeypatch):
    """As in a host that has run for a while. A test makes too few calls to get that far."""
    monkeypatch.setattr("hostkit.runtime.scanner.WORTH_COMPILING", 0)
