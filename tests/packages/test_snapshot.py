"""Snapshots, and the example package that has one as a fixture."""

import json
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema_rs
import pytest

from hostkit import Host, HostkitError, Tool, read_package
from tests.packages.folders import EXAMPLE, STDIO, write_json, write_package
from tests.skills.folders import write, write_skill

FIXTURE = Path(__file__).with_name("invoice-ops.snapshot.json")
SCHEMA = json.loads(files("hostkit").joinpath("snapshot.schema.json").read_text())
QUERY = "mcp__invoice-ops_invoices__query_invoices"


def example_host(root=EXAMPLE):
    config = {"packages": {"invoice-ops": {"path": str(root)}}, "permissions": {"allow": [QUERY]}}
    return Host(config, discover=False)


@pytest.fixture
def config(tmp_path):
    return write(tmp_path / "own.toml", f"[packages.invoice-ops]\npath = '{EXAMPLE}'")


async def test_the_example_matches_its_fixture_wherever_it_lies_and_stays_untouched(tmp_path):
    root = shutil.copytree(EXAMPLE, tmp_path / "some where")
    before = sorted(root.rglob("*"))
    for _ in ("cold", "warm"):
        async with example_host(root) as host:
            await host.ready()
            assert host.snapshot("package:invoice-ops") == json.loads(FIXTURE.read_text())
    assert sorted(root.rglob("*")) == before
    assert read_package(root).diagnostics == ()
    jsonschema_rs.validate(SCHEMA, json.loads(FIXTURE.read_text()))


async def test_the_example_answers_for_an_iso_week_from_its_data_folder(home):
    async with example_host() as host:
        week = (await host.call(QUERY, {"week": "2026-W10"})).structured
        assert [row["number"] for row in week["invoices"]] == ["INV-102", "INV-103", "INV-104"]
        assert (week["total_cents"], week["open_cents"]) == (177950, 52950)
        paid = (await host.call(QUERY, {"week": "2026-W10", "status": "paid"})).structured
        assert paid["total_cents"] == 125000
        for arguments in ({}, {"week": "March"}):
            assert (await host.call(QUERY, arguments)).error == "invalid_arguments"
        assert "Invalid week" in (await host.call(QUERY, {"week": "2025-W53"})).text
    assert (home / "package-data" / "invoice-ops" / "invoices.db").is_file()


def test_the_examples_server_needs_only_the_standard_library(tmp_path):
    done = subprocess.run(
        [sys.executable, "-I", "-S", EXAMPLE / "server.py", tmp_path / "db"],
        input='{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n',
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout)["result"]["tools"][0]["name"] == "query_invoices"


async def test_every_kind_of_extension_has_the_same_shape_without_paths_or_secrets(
    tmp_path, monkeypatch
):
    secret = "correct-horse-battery-staple"
    monkeypatch.setenv("DEMO_TOKEN", secret)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "me"))

    class Notes:
        name, version = "notes", "2"

        def activate(self, api):
            text = {"type": "string", "default": f"{tmp_path / 'me'}/notes", "examples": [secret]}
            schema = {"type": "object", "properties": {"folder": text}}
            api.register_tools([Tool(name="add", input_schema=schema, handler=print)])
            api.register_skills(write_skill(tmp_path / "own" / "jot").parents[1])

    root = tmp_path / "demo"
    write_package(root, {"gone": STDIO | {"command": "no-such-program"}, "off": STDIO})
    write_skill(root / "skills" / "tidy", f"name: tidy\ndescription: See {root}/a.")
    config = {
        "skills": [str(write_skill(tmp_path / top / "skills" / "tidy").parents[1]) for top in "ab"],
        "packages": {
            "demo": {"path": str(root), "mcp": {"off": {"enabled": False}}},
            "broken": {"path": str(tmp_path)},
        },
    }
    async with Host(config, plugins=[Notes], discover=False) as host:
        whole = host.snapshot()
        assert whole["extensions"]["notes"] == host.snapshot("notes")
        with pytest.raises(HostkitError, match='Did you mean "package:demo"'):
            host.snapshot("package:dmeo")
    jsonschema_rs.validate(SCHEMA, whole)
    assert str(tmp_path) not in json.dumps(whole)
    assert secret not in json.dumps(whole)
    found = whole["extensions"]
    assert {"skills:a/skills", "skills:b/skills"} < found.keys()
    assert found["notes"]["plugin"] == {"name": "notes", "version": "2", "spec": None}
    assert found["notes"]["skills"][0]["path"] == "jot/SKILL.md"
    assert found["notes"]["tools"][0]["inputSchema"]["properties"]["folder"]["default"] == "~/notes"
    assert found["package:broken"]["plugin"]["status"] == "failed"
    [shadowed] = found["package:demo"]["skills"]
    assert (shadowed["name"], shadowed["description"]) == ("tidy", "See ${PLUGIN_ROOT}/a.")
    servers = [(one["id"], one["status"]) for one in found["package:demo"]["mcpServers"]]
    assert servers == [("gone", "failed"), ("off", "disabled")]


def test_the_command_prints_a_snapshot_that_it_then_accepts(cli, config, tmp_path):
    assert cli("snapshot", "package:invoice-ops", "--config", config).stdout == FIXTURE.read_text()
    whole = cli("snapshot", "--config", config).stdout
    saved = write(tmp_path / "saved.json", "\ufeff" + whole.replace("\n", "\r\n"))
    assert cli("snapshot", "--check", saved, "--config", config).returncode == 0


def test_a_check_fails_on_drift_and_says_where(cli, config, tmp_path):
    saved = json.loads(FIXTURE.read_text())
    saved["tools"][0]["inputSchema"]["required"] = []
    saved["tools"].insert(0, {"name": "gone", "server": "invoices"})
    saved["skills"] = []
    done = cli("snapshot", "--check", write_json(tmp_path / "s.json", saved), "--config", config)
    lines = done.stdout.splitlines()
    assert (done.returncode, len(lines)) == (1, 5)
    assert lines[0].startswith("- tools[invoices/gone]: ")
    assert lines[1:3] == [
        "- tools[invoices/query_invoices].inputSchema.required: []",
        '+ tools[invoices/query_invoices].inputSchema.required: ["week"]',
    ]
    assert lines[3].startswith("+ skills[skills/weekly-summary/SKILL.md]: ")


@pytest.mark.parametrize(("text", "cause"), [("{", "not valid JSON"), ("[]", "not a snapshot")])
def test_a_check_refuses_a_file_that_is_no_snapshot(cli, tmp_path, text, cause):
    done = cli("snapshot", "--check", write(tmp_path / "s.json", text))
    assert (done.returncode, cause in done.stderr) == (2, True)


async def test_commands_and_agents_are_listed_by_their_own_names_even_when_shadowed(tmp_path):
    for name in "ab":
        write_package(tmp_path / name)
        write(tmp_path / name / "commands" / "go.md", "---\nargument-hint: <to>\n---\nGo.")
        write(tmp_path / name / "agents" / "critic.md", "---\ntools: Read\n---\nBe frank.")
    config = {"packages": {name: {"path": str(tmp_path / name)} for name in "ab"}}
    async with Host(config, discover=False) as host:
        snapshot = host.snapshot("package:b")
        assert snapshot == host.snapshot("package:a")
    jsonschema_rs.validate(SCHEMA, snapshot)
    assert snapshot["commands"] == [{"name": "go", "description": "Go.", "hint": "<to>"}]
    agent = {"name": "critic", "description": "Be frank.", "tools": ["Read"], "model": None}
    assert snapshot["agents"] == [agent]
