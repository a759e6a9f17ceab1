"""The examples in the manual of release 0.1.0 run unchanged."""

import subprocess

import pytest

from tests.docs.pages import ROOT, Page
from tests.docs.test_examples import run_examples

RELEASE = "e4c192e"
PAGES = (
    "configuration context embedding frameworks mcp packages permissions plugins screening "
    "secrets serve skills tools"
)


@pytest.mark.external
@pytest.mark.parametrize("path", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_its_examples_run(path, tmp_path, tmp_path_factory):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{path}"], cwd=ROOT, capture_output=True)
    if shown.returncode:
        pytest.skip("this checkout does not have the release's commit")
    (file := tmp_path_factory.mktemp("manual") / "page.md").write_bytes(shown.stdout)
    assert Page(file).blocks("python")
    run_examples(Page(file), tmp_path)
