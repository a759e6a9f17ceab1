import pytest

from tests.serve.support import Project


@pytest.fixture
def project(tmp_path, home):
    return Project(tmp_path)
