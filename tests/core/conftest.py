import sys

import pytest

from tests.core.support import Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield Site(folder)
    for name in [name for name in sys.modules if name.startswith("site_")]:
        del sys.modules[name]
