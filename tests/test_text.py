"""The commands that messages offer for copying."""

import json
import subprocess
import sys

import pytest

from hostkit.text import as_typed
from tests.platforms import windows_only


@pytest.fixture(autouse=True)
def outside_git_bash(monkeypatch):
    monkeypatch.delenv("MSYSTEM", raising=False)


def test_the_systems_shell_reads_back_the_words_that_were_quoted():
    words = ["C:\\kit", "C:\\my kit\\", "./kit[test]", "a&b|c>d", "it's", 'a "b" & c', ""]
    show = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = as_typed(sys.executable, "-c", show, *words)
    assert json.loads(subprocess.check_output(line, shell=True)) == words


@windows_only
def test_what_powershell_would_expand_is_escaped():
    assert as_typed("mcp:shop", "$(a)`b\u201d") == 'mcp:shop "`$(a)``b`\u201d"'


def test_git_bash_gets_posix_quotes(monkeypatch):
    monkeypatch.setenv("MSYSTEM", "MINGW64")
    assert as_typed("C:\\kit", "$(a)") == "'C:\\kit' '$(a)'"
