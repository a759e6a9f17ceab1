import pytest

from hostkit import Host
from tests.packages.folders import STDIO, write_package


@pytest.fixture
def root(tmp_path):
    return write_package(tmp_path / "demo", {"good": STDIO})


@pytest.fixture
def packages(home):
    return Host(discover=False).packages
