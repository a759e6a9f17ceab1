"""Every client scenario that the official suite requires, for both protocol eras."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.mcp.support import npm_script

pytestmark = pytest.mark.external

REQUIRED = {"2025-11-25": 18, "2026-07-28": 32}
CLIENT = Path(__file__).with_name("conformance_client.py")


def required(revision):
    package = Path(npm_script("conformance")).parents[1]
    return yaml.safe_load((package / "requirements" / f"{revision}.yaml").read_text())["client"]


def scenarios():
    if not os.environ.get("HOSTKIT_TEST_NODE_MODULES"):
        return []
    return [(revision, scenario) for revision in REQUIRED for scenario in required(revision)]


def test_the_suite_requires_the_scenarios_that_the_docs_count():
    assert {revision: len(required(revision)) for revision in REQUIRED} == REQUIRED


@pytest.mark.parametrize(("revision", "scenario"), scenarios())
def test_a_required_scenario_passes(revision, scenario, tmp_path):
    options = ["--scenario", scenario, "--spec-version", revision, "--timeout", "90000"]
    command = ["client", "--command", f'"{sys.executable}" "{CLIENT}"', *options]
    run = subprocess.run(
        ["node", npm_script("conformance"), *command], cwd=tmp_path, capture_output=True, text=True
    )
    output = run.stdout + run.stderr
    assert run.returncode == 0, output
    # A scenario that is skipped exits with 0 too.
    assert "OVERALL: PASSED" in output, output
