"""`hostkit serve` with both generations of the official TypeScript client."""

import asyncio
import json
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.bridges.server.support import MODERN, TOKEN
from tests.mcp.support import npm_script

pytestmark = pytest.mark.external

SCRIPT = Path(__file__).with_name("client.mjs")


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(
    ("library", "mode", "version"),
    [("sdk", None, None), ("client", "legacy", "2025-11-25"), ("client", "auto", MODERN)],
)
async def test_a_typescript_client_uses_every_feature(project, transport, library, mode, version):
    npm_script(library)
    async with project.http("--watch") if transport == "http" else nullcontext([None]) as served:
        job = {
            "library": library,
            "mode": mode,
            "command": [*project.command, "--watch"],
            "url": served[0],
            "token": TOKEN,
            "plugin": str(project.plugin),
            "edited": project.plugin.read_text().replace("greet", "welcome"),
        }
        run = await asyncio.to_thread(
            subprocess.run,
            ["node", SCRIPT, json.dumps(job)],
            cwd=project.elsewhere,
            env=project.env,
            capture_output=True,
            text=True,
            timeout=100,
        )
    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)
    assert seen["version"] == version
    assert "- report: Write a report." in seen["instructions"]
    assert seen["sum"] == {"sum": 3}
    assert seen["types"] == ["text", "image", "audio", "resource", "resource", "resource_link"]
    assert seen["noisy"] == ("stdin held ''" if transport == "stdio" else None)
    assert seen["wiped"] == ["wiped cache", "kit__wipe is denied: the user declined it."]
    assert seen["prompt"].startswith("Steps of report.")
    assert seen["progress"] == "waiting"
    assert project.has("cleaned")
    assert set(seen["tools"]) ^ set(seen["after"]) == {"kit__greet", "kit__welcome"}
