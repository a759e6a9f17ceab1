import pytest

from tests.bridges.server.support import Project


@pytest.fixture
def project(tmp_path, home):
    return Project(tmp_path)
