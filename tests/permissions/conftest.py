from importlib.metadata import entry_points

import pytest

INSTALLED = ",".join(entry_points(group="hostkit.plugins").names)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with a home folder of the test's own beside it."""
    folder = tmp_path / "project"
    for name in ("project/docs", "project/private", "user/.ssh", "user/notes"):
        (tmp_path / name).mkdir(parents=True)
    (folder / "docs/a.txt").write_text("public")
    (folder / "private/a.txt").write_text("private")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("HOSTKIT_DISABLE", INSTALLED)
    monkeypatch.chdir(folder)
    return folder
