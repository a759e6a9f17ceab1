"""Writing packages for tests."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hostkit import Host, read_package
from tests.platforms import WINDOWS
from tests.skills.folders import messages, write, write_skill

PLUGIN_SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
MCP_SCHEMA = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"
MANIFEST = {"$schema": PLUGIN_SCHEMA, "name": "demo"}
STDIO = {"type": "stdio", "command": "server"}
REMOTE = {"type": "streamable-http", "url": "https://example.invalid/mcp"}
PROBE = {"type": "stdio", "command": "./bin/probe"}
EXAMPLE = Path(__file__).parents[2] / "example_plugins" / "invoice-ops"


def write_json(path: Path, data: object) -> Path:
    return write(path, json.dumps(data))


def write_package(root: Path, servers: dict | None = None, **manifest: object) -> Path:
    """A 1.0.0 package with the skill `tidy`."""
    write_json(root / "plugin.json", MANIFEST | manifest)
    write_skill(root / "skills" / "tidy")
    if servers is not None:
        write_json(root / "mcp.json", {"$schema": MCP_SCHEMA, "mcpServers": servers})
    return root


def write_layout(root: Path, folder: str = ".claude-plugin", **manifest: object) -> Path:
    write_json(root / folder / "plugin.json", {"name": "demo"} | manifest)
    return root


def write_probe(path: Path) -> Path:
    """An executable server whose one tool, `probe`, tells how it was started."""
    source = Path(__file__).with_name("probe_server.py").read_text()
    write(path, f"#!{sys.executable} -S\n{source}").chmod(0o755)
    if WINDOWS:
        write(path.with_name(f"{path.name}.cmd"), f'@"{sys.executable}" -S "%~dpn0" %*')
    return path


def git(folder, *arguments):
    if not shutil.which("git"):
        pytest.skip("git is not on PATH")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", folder, *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def redirect_git(monkeypatch, url: str, repository: Path) -> None:
    """Make git fetch a local repository in place of `url`, and refuse every other transport."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{repository.as_uri()}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", url)


def parts(root):
    """The names of the skills and the servers, and what was said."""
    package = read_package(root)
    skills = [skill.name for skill in package.skills]
    return skills, list(package.servers), messages(package.diagnostics)


def skipped(root, entry):
    """What is said about an entry, which must have cost nothing but itself."""
    skills, servers, said = parts(write_package(root, {"bad": entry, "good": STDIO}))
    assert (skills, servers) == (["tidy"], ["good"])
    assert 'error: mcp.json: server "bad"' in said
    return said


def host_of(root: Path, **table: object) -> Host:
    """A host with this one package, as `demo`, whose tools run without asking."""
    config = {"packages": {"demo": {"path": str(root), **table}}, "permissions": {"allow": ["*"]}}
    return Host(config, discover=False, startup="live")


async def probe(host: Host, server: str = "demo_s") -> dict:
    result = await host.call(f"mcp__{server}__probe", {})
    assert result.ok, (result.text, host.status())
    return result.structured
