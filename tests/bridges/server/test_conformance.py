"""The official suite's server scenarios, for both eras. What does not pass is listed here."""

import asyncio
import json
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from tests.bridges.server.support import write_skill
from tests.mcp.support import free_port, listening, npm_script

pytestmark = pytest.mark.external

SERVER = Path(__file__).with_name("conformance_server.py")
PROMPTS = [
    "test_simple_prompt",
    "test_prompt_with_arguments",
    "test_prompt_with_embedded_resource",
    "test_prompt_with_image",
    "test_input_required_result_prompt",
]

NOT_ADVERTISED = ["resources-*", "*-resource-not-found", "completion-*", "*logging*"]
# Before 2026-07-28, a question needs a session, which the app does not give.
NEED_A_SESSION = ["tools-call-elicitation", "elicitation-*"]
# These need a tool that asks for sampling or roots, or that chooses the keys of its requests.
OWN_REQUESTS = [
    "tools-call-sampling",
    "input-required-result-basic-*",
    "input-required-result-multiple-*",
    "input-required-result-capability-check",
    # It sends an answer to a question that was never put, which must not count as an approval.
    "input-required-result-ignore-extra-params",
]
# Checks within the other scenarios: of resources, and of a tool that needs sampling.
OTHER_CHECKS = {
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}
# Not required yet, but passed.
PENDING = {
    "2025-11-25": ["json-schema-2020-12"],
    "2026-07-28": [
        "json-schema-2020-12",
        "http-header-validation",
        "http-custom-header-server-validation",
    ],
}


@pytest.mark.parametrize(
    ("kind", "revision", "count"),
    [
        ("command", "2025-11-25", 20),
        ("app", "2025-11-25", 17),
        ("command", "2026-07-28", 25),
        ("app", "2026-07-28", 25),
    ],
)
async def test_every_scenario_for_what_is_advertised_passes(kind, revision, count, tmp_path):
    suite, port = npm_script("conformance"), free_port()
    listed = Path(suite).parents[1] / "requirements" / f"{revision}.yaml"
    left_out = NOT_ADVERTISED + OWN_REQUESTS + (NEED_A_SESSION if kind == "app" else [])
    scenarios = [
        name
        for name in yaml.safe_load(listed.read_text())["server"]
        if not any(fnmatch(name, pattern) for pattern in left_out)
    ]
    assert len(scenarios) == count
    for folder, name in [("0", "even"), ("1", "odd"), *(("fixed", name) for name in PROMPTS)]:
        write_skill(tmp_path / folder, name)

    options = ["--url", f"http://127.0.0.1:{port}/mcp", "--requirements", revision, "-o", "results"]
    async with listening([sys.executable, SERVER, kind, str(port), tmp_path], port):
        command = ["node", suite, "server", *options]
        await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True)

    missed = {}
    for name in scenarios + PENDING[revision]:
        (report,) = tmp_path.glob(f"results/server-{name}-2*/checks.json")
        checks = json.loads(report.read_text())
        assert checks
        missed |= {
            (name, check["id"]): check.get("errorMessage")
            for check in checks
            if check["status"] in ("FAILURE", "WARNING") and check["id"] not in OTHER_CHECKS
        }
    if (kind, revision) == ("app", "2025-11-25"):  # A warning, that the app gives no session id.
        del missed["server-sse-multiple-streams", "server-sse-multiple-streams-session"]
    assert missed == {}
