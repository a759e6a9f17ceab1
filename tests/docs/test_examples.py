"""A page's `python` blocks run in order, in one folder. `# file: NAME` writes a block there."""

import re
import subprocess
import sys
import tomllib

import pytest

from hostkit.config.servers import ServerSettings
from hostkit.config.settings import Settings
from hostkit.config.structure import structure
from tests.docs.pages import PAGES


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks("python")], ids=str)
def test_the_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


def run_examples(page, tmp_path):
    for block in page.blocks("python", "toml"):
        if named := re.match(r"# file: (\S+)\n", block.content):
            file = tmp_path / named[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block.content, encoding="utf-8")
        elif block.info == "python":
            # Padded, so that a traceback gives the page's own line numbers.
            script = tmp_path / f"{page.path.stem}-example.py"
            script.write_text("\n" * (block.map[0] + 1) + block.content, encoding="utf-8")
            ran = subprocess.run(
                [sys.executable, script], cwd=tmp_path, input="", capture_output=True, text=True
            )
            assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks("toml")], ids=str)
def test_the_configs_have_only_keys_that_exist(page):
    for block in page.blocks("toml"):
        # Placeholders stand for their defaults.
        data = tomllib.loads(re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", block.content))
        if data.keys() & Settings.__annotations__.keys():
            for server in structure(data, Settings).mcp.values():
                structure(server, ServerSettings)
