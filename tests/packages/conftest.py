import os

import pytest

from hostkit.packages.manager import Packages
from hostkit.runtime.storage import Folders
from tests.packages.folders import STDIO, write_package


@pytest.fixture
def root(tmp_path):
    return write_package(tmp_path / "demo", {"good": STDIO})


@pytest.fixture
def packages(home):
    return Packages(Folders.of("hostkit", os.environ))
