import pytest

from hostkit.plugins.isolation import process


@pytest.fixture(autouse=True)
def measured_children(monkeypatch):
    """Under `coverage run`, the code that runs in an isolated plugin's process is measured too."""
    variables = (*process.LIBRARY_VARIABLES, "COVERAGE_PROCESS_CONFIG")
    monkeypatch.setattr(process, "LIBRARY_VARIABLES", variables)
