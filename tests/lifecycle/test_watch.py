import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from hostkit import State
from hostkit.lifecycle import watch
from tests.support import names, states, until

SERVER = """
import json, os, sys
tool = {"name": "mood", "description": os.environ.get("MOOD", "none"), "inputSchema": {}}
tool["inputSchema"]["type"] = "object"
results = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    },
    "tools/list": {"tools": [tool]},
}
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        known = message["method"] in results
        error = {"error": {"code": -32601, "message": "unknown"}}
        reply = {"result": results[message["method"]]} if known else error
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def source(version, extra="pass"):
    return f"""
        config = {{"word": "${{WORD:-none}}"}}
        def activate(api):
            api.service("starts").append((api.name, {version!r}, api.get_config()["word"]))
            api.register_tools([version])
            {extra}
        def version():
            return {version!r}
    """


def skill(description):
    return f"---\nname: notes\ndescription: {description}\n---\nBody.\n"


class Project:
    """Two plugins, of which only `a` takes its word from WORD, under a watched config."""

    def __init__(self, site, folder):
        self.site, self.folder, self.starts = site, folder, []
        site.add("a", source("a1"))
        site.add("z", source("z1").replace("WORD", "OTHER"))
        self.write("hostkit.toml", "")

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    @asynccontextmanager
    async def watched(self):
        config, services = self.folder / "hostkit.toml", {"starts": self.starts}
        async with self.site.host(config, services=services) as host:
            self.starts.clear()
            task = asyncio.create_task(host.watch())
            await asyncio.sleep(0)
            yield host
        await task

    async def caught_up(self):
        """Edit `z`, the last to be looked at, and return every other start up to its reload."""
        mark = "z" * (3 + len(self.starts))
        self.site.write("site_z.py", source(mark).replace("WORD", "OTHER"))
        await until(lambda: any(start[1] == mark for start in self.starts))
        return [start for start in self.starts if start[0] != "z"]


@pytest.fixture
def project(site, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "INTERVAL_SECONDS", 0.02)
    return Project(site, tmp_path / "project")


def descriptions(things):
    return [one.description for one in things if one.description]


async def test_editing_a_plugin_reloads_it_and_no_other(project, site):
    async with project.watched() as host:
        site.write("site_a.py", source("a, edited"))
        await until(lambda: project.starts)
        assert (await host.call("a__version")).text == "a, edited"
        assert project.starts == [("a", "a, edited", "none")]
        assert len(await project.caught_up()) == 1


async def test_a_syntax_error_leaves_the_old_version_serving_until_it_is_mended(project, site):
    async with project.watched() as host:
        site.write("site_a.py", "def activate(api:\n")
        await until(lambda: host.status()["a"].reason)
        assert "old version is serving" in host.status()["a"].reason
        assert "SyntaxError" in host.status()["a"].reason
        assert ((await host.call("a__version")).text, project.starts) == ("a1", [])
        site.write("site_a.py", source("mended"))
        await until(lambda: project.starts)
        assert (await host.call("a__version")).text == "mended"
        assert host.status()["a"].reason == ""


async def test_a_plugin_that_never_started_starts_once_it_is_mended(project, site):
    site.write("site_a.py", "import\n")
    async with project.watched() as host:
        site.write("site_a.py", source("mended"))
        await until(lambda: "a__version" in names(host))


async def test_an_inner_module_counts_but_data_beside_the_code_does_not(project, site):
    site.write("site_p/__init__.py", "from site_p.inner import *")
    site.write("site_p/inner.py", source("p1"))
    site.install("dist-p", p="site_p")
    async with project.watched():
        site.write("site_p/notes.db", "data")
        site.write("site_p/.#inner.py", "an editor's lock")
        assert await project.caught_up() == []
        site.write("site_p/inner.py", source("p, edited"))
        assert await project.caught_up() == [("p", "p, edited", "none")]


async def test_an_env_file_reloads_only_the_plugin_that_reads_the_variable(project):
    async with project.watched():
        project.write(".env", "WORD=new\nUNRELATED=1\n")
        await until(lambda: project.starts)
        project.write(".env", "WORD=new\nUNRELATED=22\n# a comment\n")
        assert await project.caught_up() == [("a", "a1", "new")]
        assert [start[0] for start in project.starts] == ["a", "z"]


async def test_setting_a_missing_variable_starts_the_plugin_and_losing_it_keeps_it(project):
    project.write("hostkit.toml", 'plugins.a.config.word = "${NEEDED}"')
    async with project.watched() as host:
        assert host.status()["a"].state is State.FAILED
        project.write(".env", "NEEDED=here\n")
        await until(lambda: "a__version" in names(host))
        project.write(".env", "")
        await until(lambda: "NEEDED" in host.status()["a"].reason)
        assert (await host.call("a__version")).ok


async def test_a_skill_follows_its_file_and_no_plugin_restarts(project):
    project.write("hostkit.toml", 'skills = ["skills"]')
    project.write("skills/notes/SKILL.md", skill("First."))
    (project.folder / "skills/notes/loop").symlink_to(project.folder / "skills")
    async with project.watched() as host:
        project.write("skills/notes/SKILL.md", skill("The second."))
        await until(lambda: descriptions(host.skills()) == ["The second."])
        (project.folder / "skills/notes/SKILL.md").unlink()
        await until(lambda: not host.skills())
        assert await project.caught_up() == []


async def test_a_plugins_own_skill_reloads_without_the_plugin(project, site):
    site.write("site_a.py", source("a1", "api.register_skills('own')"))
    site.write("own/notes/SKILL.md", skill("First."))
    async with project.watched() as host:
        site.write("own/notes/SKILL.md", skill("The second."))
        await until(lambda: descriptions(host.skills()) == ["The second."])
        assert await project.caught_up() == []


async def test_the_config_adds_drops_and_switches_extensions(project):
    project.write("skills/notes/SKILL.md", skill("First."))
    async with project.watched() as host:
        for _ in range(2):
            project.write("hostkit.toml", 'skills = ["skills"]\nplugins.a.enabled = false')
            await until(lambda: host.skills() and "a__version" not in names(host))
            project.write("hostkit.toml", "")
            await until(lambda: not host.skills() and "a__version" in names(host))


async def test_what_the_application_unloaded_stays_unloaded(project, site):
    async with project.watched() as host:
        await host.unload("a")
        site.write("site_a.py", source("a, edited"))
        assert await project.caught_up() == []


async def test_a_broken_config_is_reported_and_code_still_reloads(project, site, caplog):
    async with project.watched():
        project.write("hostkit.toml", "[plugins")
        site.write("site_a.py", source("a, edited"))
        assert await project.caught_up() == [("a", "a, edited", "none")]
    assert "is not valid TOML" in caplog.text


async def test_an_edit_to_the_permissions_is_put_in_force(project):
    async with project.watched() as host:
        project.write("hostkit.toml", 'permissions.default = "deny"')
        await until(lambda: host.config.settings.permissions.default == "deny")
        assert (await host.call("a__version")).error == "denied"
        assert host.tools() == []


@pytest.mark.parametrize(
    "table",
    [
        'mcp.s = {{ command = {python}, args = ["p/server.py"], env.MOOD = "${{MOOD}}" }}',
        'packages.s = {{ path = "p", grant = ["MOOD"] }}',
        'packages.s = {{ path = "p", mcp.s.env.MOOD = "${{MOOD}}" }}',
    ],
)
async def test_a_server_restarts_when_its_variable_changes(project, monkeypatch, table):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    schema = "https://agent-plugins.org/schemas/1.0.0/{}.schema.json".format
    server = {"type": "stdio", "command": "python", "args": ["server.py"]}
    project.write("p/server.py", SERVER)
    project.write("p/plugin.json", json.dumps({"$schema": schema("plugin"), "name": "s"}))
    project.write("p/mcp.json", json.dumps({"$schema": schema("mcp"), "mcpServers": {"s": server}}))
    project.write("hostkit.toml", table.format(python=json.dumps(sys.executable)))
    project.write(".env", "MOOD=calm")
    async with project.watched() as host:
        assert descriptions(host.tools()) == ["calm"]
        running = host.server("s")
        project.write(".env", "MOOD=calm\nUNRELATED=1")
        await project.caught_up()
        assert host.server("s") is running
        project.write(".env", "MOOD=cheerful")
        await until(lambda: descriptions(host.tools()) == ["cheerful"])
        project.write(".env", "MOOD=${NOT_SET}")
        await until(lambda: "NOT_SET" in str(host.status()))
        project.write(".env", "MOOD=calm\nHOSTKIT_DISABLE=mcp:s")
        await until(lambda: states(host).get("mcp:s") is State.DISABLED)
