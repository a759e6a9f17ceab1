"""Two databases through two instances, from the command line, as the README sets them up."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parents[1]


@pytest.mark.external
@pytest.mark.timeout(600)
def test_an_installed_copy_queries_two_databases_named_in_an_env_file(
    tmp_path, sqlite_url, postgres_url
):
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    install = [programs / "pip", "install", "--quiet", "--no-compile", PLUGIN.parents[1], PLUGIN]
    subprocess.run(install, env=environment, check=True)
    readme = (PLUGIN / "README.md").read_text("utf-8")
    (tmp_path / "hostkit.toml").write_text(re.search(r"```toml\n(.*?)```", readme, re.DOTALL)[1])
    (tmp_path / ".env").write_text(f"STAGING_URL={sqlite_url}\nPRODUCTION_URL={postgres_url}\n")

    def hostkit(*arguments):
        return subprocess.run(
            [programs / "hostkit", *arguments],
            cwd=tmp_path,
            env={"HOSTKIT_HOME": str(tmp_path / "home")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    assert hostkit("trust").returncode == 0
    staging = hostkit("call", "staging__query", "sql=SELECT typeof(1)")
    production = hostkit("call", "production__query", "sql=SELECT current_user")
    assert (staging.stderr, production.stderr) == ("", "")
    assert json.loads(staging.stdout)["rows"] == [["integer"]]
    assert json.loads(production.stdout)["rows"] == [["tester"]]
    listed = hostkit("tools").stdout
    assert "staging__execute" in listed and "production__execute" not in listed
