import os
import sys
from pathlib import Path

import pytest

from tests.cli.support import AMBIENT_PLUGINS, SHOP, Project, Terminal


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder to work in, whose commands run only the plugins that the test installs."""
    project = Project(tmp_path)
    monkeypatch.setenv("HOSTKIT_DISABLE", ",".join(AMBIENT_PLUGINS))
    monkeypatch.setenv("PYTHONPATH", str(project.site.folder), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    return project


@pytest.fixture
def shop(project):
    project.site.add("shop", SHOP)


@pytest.fixture
def terminal(project):
    if os.name != "posix":
        pytest.skip("needs a pseudo-terminal")
    opened = []

    def run(*arguments):
        opened.append(Terminal(arguments, project.folder))
        return opened[-1]

    yield run
    for one in opened:
        one.close()
