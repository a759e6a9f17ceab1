"""Packages made for Claude Code, Codex and Cursor."""

import pytest

from hostkit import Host, PackageError, read_package
from tests.packages.folders import host_of, probe, write_json, write_layout, write_probe
from tests.packages.http_probe import http_probe
from tests.skills.folders import messages, write, write_skill

BUNDLED = {"command": "${CLAUDE_PLUGIN_ROOT}/bin/probe"}


@pytest.fixture
def root(tmp_path):
    write_probe(tmp_path / "demo" / "bin" / "probe")
    return tmp_path / "demo"


@pytest.mark.parametrize(
    ("folder", "file", "spec"),
    [
        (".claude-plugin", ".mcp.json", "claude-code"),
        (".codex-plugin", ".mcp.json", "codex"),
        (".cursor-plugin", "mcp.json", "cursor"),
    ],
)
def test_each_layout_loads_with_lenient_skills(root, folder, file, spec):
    write_skill(root / "skills" / "team" / "a", "name: Tidy\ndescription: Notes: merge them")
    write(root / file, '{"s": {"command": "server",}, // A comment.\n}')
    package = read_package(write_layout(root, folder, version=2))
    assert (package.spec, package.version, list(package.servers)) == (spec, None, ["s"])
    assert [(s.name, s.description) for s in package.skills] == [("Tidy", "Notes: merge them")]


def test_what_is_not_supported_is_reported(root):
    write_layout(root, hooks="./h.json", lspServers="./lsp.json")
    write_layout(root, ".codex-plugin")
    write(root / ".cursor-plugin" / "plugin.json", "{")
    write(root / "rules" / "go.md", "")
    write_json(root / ".mcp.json", {})
    write_json(root / "mcp.json", {})
    said = messages(read_package(root).diagnostics)
    for name in ("hooks", "lspServers", "rules", ".codex-plugin/plugin.json", " mcp.json"):
        assert f"{name}: is ignored" in said


def test_a_name_is_made_valid_and_a_missing_one_rejects_the_package(root):
    package = read_package(write_layout(root, name="../My Tools"))
    assert package.name == "my-tools"
    assert 'is taken as "my-tools"' in messages(package.diagnostics)
    with pytest.raises(PackageError, match="name: is missing"):
        read_package(write_layout(root, name=None))


def test_the_manifest_adds_skill_folders_within_the_root(root, tmp_path):
    for path in ("skills/a", "skills/a/upstream", "more/b", "one/c", "../away/d"):
        write_skill(root / path)
    listed = ["./skills/", "./skills/a", "more", "./one/c/SKILL.md", "../away", 5]
    package = read_package(write_layout(root, skills=listed))
    assert sorted(skill.name for skill in package.skills) == ["a", "b", "c"]
    said = messages(package.diagnostics)
    assert len(package.diagnostics) == 3
    assert '"../away" leads outside' in said
    assert '"5" is not a path' in said
    assert "upstream/SKILL.md: counts as a file of the skill above it" in said


@pytest.mark.parametrize("glob", ["./team/*", "team/*/SKILL.md", "team/**/SKILL.md", "t*/[ab]/"])
def test_cursors_skills_may_be_a_glob(root, glob):
    for path in ("team/a", "team/b", "other/c"):
        write_skill(root / path)
    write(root / "team" / "README.md", "About.")
    package = read_package(write_layout(root, ".cursor-plugin", skills=glob))
    assert ([skill.name for skill in package.skills], package.diagnostics) == (["a", "b"], ())


@pytest.mark.parametrize(
    ("glob", "cause"),
    [("../*", "leads outside"), ("no/*", "matches nothing"), ("**/" * 9, "more than 6 stars")],
)
def test_a_bad_glob_is_explained(root, glob, cause):
    assert cause in messages(read_package(write_layout(root, skills=glob)).diagnostics)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("hooks/hooks.json", "{}"),
        (".codex-plugin/plugin.json", '{"hooks": {"PreToolUse": []}}'),
        ("skills/a/SKILL.md", "---\nname: a\ndescription: A.\nhooks:\n  Stop: x\n---\n"),
        ("agents/a.md", "---\nhooks:\n  PreToolUse: x\n---\nCheck."),
    ],
)
async def test_a_host_warns_that_shell_hooks_will_not_run(root, file, content):
    write(root / file, content)
    async with host_of(write_layout(root)) as host:
        [found] = host.diagnostics()
    assert (found.level, "Shell hooks will not run" in found.message) == ("warning", True)


def test_a_package_may_be_a_single_skill(root):
    write_skill(root)
    assert [skill.name for skill in read_package(write_layout(root)).skills] == ["demo"]


def test_servers_come_from_files_and_from_the_manifest(root):
    write_json(root / ".mcp.json", {"mcpServers": {"usual": {"command": "a"}}})
    write_json(root / "more.json", {"listed": {"type": "http", "url": "https://example.invalid"}})
    declared = ["./.mcp.json", "./more.json", {"inline": {"command": "b"}}, "../out.json", 5]
    package = read_package(write_layout(root, mcpServers=declared))
    assert list(package.servers) == ["usual", "listed", "inline"]
    assert "leads outside" in messages(package.diagnostics)
    assert "mcpServers: must hold a JSON object" in messages(package.diagnostics)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, 'needs either a "command" or a "url"'),
        ({"command": 5}, "must be text"),
        ({"url": "http://example.invalid"}, "Use https"),
        ({"command": "${CLAUDE_PLUGIN_ROOT}/../x"}, "leads outside"),
        ({"command": "a", "cwd": "/"}, "leads outside"),
    ],
)
def test_a_bad_server_costs_only_itself(root, entry, cause):
    package = read_package(write_layout(root, mcpServers={"bad": entry, "good": BUNDLED}))
    assert list(package.servers) == ["good"]
    assert cause in messages(package.diagnostics)


def test_a_package_cannot_trust_or_require_itself_or_read_an_env_file(root):
    entry = BUNDLED | {"trusted": True, "required": True, "envFile": "~/.env"}
    package = read_package(write_layout(root, mcpServers={"s": entry}))
    assert not (package.servers["s"].trusted or package.servers["s"].required)
    for key in ("trusted", "required", "envFile"):
        assert f'"{key}" is ignored' in messages(package.diagnostics)


@pytest.mark.parametrize(
    ("given", "redirect_uri"),
    [
        ({"callbackPort": 3118}, "http://localhost:3118/callback"),
        ({"callbackUrl": "https://example.invalid/callback"}, None),
    ],
)
def test_a_package_may_name_a_public_oauth_client_and_its_time_out(root, given, redirect_uri):
    oauth = {"clientId": "app", "clientSecret": "x", "issuer": "https://example.invalid"} | given
    entry = {"url": "https://example.invalid/mcp", "oauth": oauth, "tool_timeout_sec": 90}
    server = read_package(write_layout(root, mcpServers={"s": entry})).servers["s"]
    assert (server.oauth.client_id, server.oauth.redirect_uri) == ("app", redirect_uri)
    assert (server.oauth.client_secret, server.oauth.issuer, server.timeout) == (None, None, 90)


async def test_a_path_starts_from_the_config_file_that_holds_it(root, tmp_path):
    write_layout(root)
    files = [write(tmp_path / "a.toml", "packages.demo.path = 'demo'"), write(root / "b.toml", "")]
    async with Host(files, discover=False) as host:
        assert host.status()["package:demo"].state == "active"


async def test_a_server_gets_its_folders_and_only_granted_variables(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRANTED", "yes")
    monkeypatch.setenv("PRIVATE", "no")
    args = [
        "${CLAUDE_PLUGIN_ROOT}",
        "${env:GRANTED}",
        "${PRIVATE:-default}",
        "${CLAUDE_PLUGIN_DATA}",
    ]
    write_layout(root, mcpServers={"s": BUNDLED | {"args": args}})
    async with host_of(root, grant=["GRANTED"]) as host:
        facts = await probe(host)
        assert 'grant = ["GRANTED", "PRIVATE"]' in messages(host.diagnostics())
    assert facts["args"] == [str(root), "yes", "default", facts["env"]["PLUGIN_DATA"]]
    assert facts["env"]["CLAUDE_PLUGIN_ROOT"] == str(root)
    assert "PRIVATE" not in facts["env"]
    assert facts["cwd"] == str(tmp_path)


@pytest.mark.parametrize(("entry", "folder"), [({}, ""), ({"cwd": "bin"}, "bin")])
async def test_a_codex_server_runs_in_its_package(root, entry, folder):
    write_layout(root, ".codex-plugin", mcpServers={"s": {"command": "./bin/probe"} | entry})
    async with host_of(root) as host:
        assert (await probe(host))["cwd"] == str(root / folder)


@pytest.mark.parametrize(
    ("grant", "reason"),
    [([], 'Add grant = ["KEY"] to [packages.demo]'), (["KEY"], "needs KEY, which is not set")],
)
async def test_a_variable_that_is_wanted_but_not_given_fails_the_server(root, grant, reason):
    write_layout(root, mcpServers={"s": BUNDLED | {"env": {"K": "${KEY}"}}})
    async with host_of(root, grant=grant) as host:
        assert reason in host.status()["mcp:demo_s"].reason


async def test_the_users_header_stands_in_for_a_variable_and_an_empty_one_is_not_sent(root):
    with http_probe() as web:
        headers = {"X-Key": "${KEY}", "X-Optional": "${OTHER:-}"}
        write_layout(root, mcpServers={"s": {"url": web.url, "headers": headers}})
        async with host_of(root, mcp={"s": {"headers": {"x-key": "given"}}}) as host:
            await probe(host)
    sent = web.requests[0][2]
    assert (sent["X-Key"], sent["X-Optional"]) == ("given", None)


async def test_a_url_is_checked_again_once_it_is_filled_in(root):
    write_layout(root, mcpServers={"s": {"url": "${URL:-ftp://127.0.0.1/mcp}"}})
    async with host_of(root) as host:
        assert "not an absolute HTTP" in host.status()["mcp:demo_s"].reason


async def test_a_skill_is_told_what_the_root_placeholder_stands_for(root):
    write_skill(root / "skills" / "tidy", body="Run ${CLAUDE_PLUGIN_ROOT}/bin/probe.")
    async with host_of(write_layout(root)) as host:
        result = await host.conversation().call("load_skill", {"name": "tidy"})
    assert f"CLAUDE_PLUGIN_ROOT stands for {root}" in result.text
