import json
import sys
from pathlib import Path

import pytest

from hostkit import Host


class Project:
    """A config file with one MCP server, `shop`, and a skills folder."""

    def __init__(self, folder, cli):
        self.folder = folder
        self.config = folder / "hostkit.toml"
        self.lock = folder / "hostkit.lock"
        self._cli = cli
        (folder / "skills").mkdir()
        self.configure()
        self.offer(price="Get a price.")

    def configure(self, extra=""):
        arguments = [str(Path(__file__).with_name("server.py")), "offer.json"]
        self.config.write_text(
            'skills = ["skills"]\n[permissions]\ndefault = "allow"\n[mcp.shop]\n'
            f"command = {json.dumps(sys.executable)}\nargs = {json.dumps(arguments)}\n{extra}"
        )

    def offer(self, instructions="", **tools):
        """Each tool is given by its description, or by a mapping of its fields."""
        listed = [
            {"name": name, "inputSchema": {"type": "object"}}
            | (given if isinstance(given, dict) else {"description": given})
            for name, given in tools.items()
        ]
        offer = {"instructions": instructions, "tools": listed}
        (self.folder / "offer.json").write_text(json.dumps(offer))

    def skill(self, name, description):
        path = self.folder / "skills" / name / "SKILL.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f"---\nname: {name}\ndescription: {json.dumps(description)}\n---\nBody.", newline="\n"
        )

    def host(self, **options):
        return Host(self.config, **{"discover": False, "startup": "live", **options})

    def run(self, *arguments):
        return self._cli(*arguments, "--config", self.config)

    async def offered(self):
        """The names of the tools on offer, and the diagnostics as one text."""
        async with self.host() as host:
            messages = "\n".join(found.message for found in host.diagnostics())
            return [tool.original_name for tool in host.tools()], messages


@pytest.fixture
def project(tmp_path, cli):
    return Project(tmp_path, cli)
