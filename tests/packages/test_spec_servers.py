"""What Agent Plugins 1.0.0 demands of a package's mcp.json. Names give the section."""

import json

import pytest

from hostkit import read_package
from tests.packages.folders import (
    MCP_SCHEMA,
    REMOTE,
    STDIO,
    parts,
    skipped,
    write_layout,
    write_package,
    write_probe,
)
from tests.platforms import link_or_skip
from tests.skills.folders import messages, write


@pytest.mark.parametrize("key", ["command", "cwd"])
@pytest.mark.parametrize("path", ["./../x", "./../demo-2/x", "./out/x", "./loop/../out/x"])
def test_4_1_a_command_or_cwd_outside_the_root_costs_its_server(root, tmp_path, key, path):
    link_or_skip({root / "out": tmp_path, root / "loop": "loop"}, path)
    assert "leads outside" in skipped(root, STDIO | {key: path})


def test_4_1_arguments_and_env_values_are_opaque(root):
    entry = STDIO | {"args": ["../../x", "/etc"], "env": {"A": "../y"}}
    package = read_package(write_package(root, {"s": entry}))
    assert (package.servers["s"].args, package.diagnostics) == (["../../x", "/etc"], ())


@pytest.mark.parametrize(
    "document",
    [
        "{",
        "[]",
        {"mcpServers": {"s": STDIO}},
        {"$schema": MCP_SCHEMA},
        {"$schema": MCP_SCHEMA, "mcpServers": [STDIO]},
        {"$schema": MCP_SCHEMA, "mcpServers": {"s": STDIO}, "note": 1},
        {"$schema": MCP_SCHEMA.replace("1.0.0", "1.1.0"), "mcpServers": {"s": STDIO}},
    ],
)
def test_7_2_2_and_10_1_a_bad_or_mismatched_file_disables_only_mcp(root, document):
    write(root / "mcp.json", document if isinstance(document, str) else json.dumps(document))
    assert parts(root)[:2] == (["tidy"], [])
    assert "No server of this package is loaded." in parts(root)[2]


def test_7_2_1_an_empty_list_of_servers_is_valid(root):
    assert parts(write_package(root, {})) == (["tidy"], [], "")


@pytest.mark.parametrize(
    ("entry", "field"),
    [
        ("server", "is not an object"),
        ({"command": "server"}, "type: is missing"),
        (REMOTE | {"type": "http"}, 'type: "http" is not known'),
        ({"type": "stdio"}, "command: is missing"),
        ({"type": "sse"}, "url: is missing"),
        (STDIO | {"url": "https://example.invalid"}, "url: is not a field"),
        (REMOTE | {"env": {}}, "env: is not a field"),
        (STDIO | {"trusted": True}, "trusted: is not a field"),
        (STDIO | {"args": [1]}, "args: "),
        (STDIO | {"env": {"PORT": 80}}, "env.PORT: "),
        (REMOTE | {"headers": []}, "headers: "),
    ],
)
def test_7_2_1_and_7_2_2_an_entry_matches_one_closed_variant_or_is_skipped(root, entry, field):
    assert field in skipped(root, entry)


@pytest.mark.parametrize(
    "command",
    ["", "..", "node a.js", "./a --b", "bin/a", "../a", "/bin/sh", "${PLUGIN_ROOT}/a", "./a\0"],
)
def test_7_2_1_a_command_is_one_bare_or_plugin_relative_token(root, command):
    assert "command: " in skipped(root, STDIO | {"command": command})


def test_7_2_1_a_bundled_command_may_have_a_space_in_its_name(root):
    write_probe(root / "my server")
    assert parts(write_package(root, {"s": STDIO | {"command": "./my server"}}))[1:] == (["s"], "")


@pytest.mark.parametrize(
    "cwd",
    [
        "",
        ".",
        "data",
        "/tmp",
        "${HOME}",
        "${PLUGIN_ROOT}x",
        "${PLUGIN_ROOT}/..",
        "${PLUGIN_DATA}/..",
    ],
)
def test_7_2_1_a_cwd_has_one_of_three_forms_and_stays_inside(root, cwd):
    assert "cwd: " in skipped(root, STDIO | {"cwd": cwd})


@pytest.mark.parametrize(
    "url",
    [
        "/mcp",
        "ftp://example.invalid",
        "https://",
        "https://example.invalid:port",
        "https://example.invalid/a b",
        "https://exam\nple.invalid",
        "https://me:hunter2@example.invalid",
        "https://@example.invalid",
        "https://example.invalid/#",
        "http://example.invalid",
        "http://localhost.example.invalid",
        "http://127.0.0.1.example.invalid",
        "http://192.0.2.1",
        "${URL}",
    ],
)
def test_7_2_1_a_url_is_absolute_plain_and_https_unless_loopback(root, url):
    said = skipped(root, REMOTE | {"url": url})
    assert "url: " in said
    assert "hunter2" not in said


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "127.9.9.9:1", "[::1]:1"])
def test_7_2_1_http_is_allowed_on_loopback(root, host):
    write_package(root, {"s": REMOTE | {"url": f"http://{host}/mcp"}})
    assert parts(root)[1:] == (["s"], "")


@pytest.mark.parametrize(
    "headers", [{"": "a"}, {"A B": "a"}, {"A": "a\r\nB: b"}, {"A": " a"}, {"A": "1", "a": "2"}]
)
def test_7_2_1_headers_are_valid_and_distinct_in_any_case(root, headers):
    assert "headers" in skipped(root, REMOTE | {"headers": headers})


def test_7_2_1_a_placeholder_in_a_header_stays_literal_with_a_diagnostic(root):
    package = read_package(write_package(root, {"s": REMOTE | {"headers": {"X-Key": "${KEY}"}}}))
    assert package.servers["s"].headers == {"X-Key": "${KEY}"}
    assert "headers: the placeholder for KEY stays literal" in messages(package.diagnostics)


@pytest.mark.parametrize("name", ["PLUGIN_ROOT", "PLUGIN_DATA"])
def test_9_2_a_reserved_variable_in_env_costs_its_server(root, name):
    assert f"env.{name}: is reserved" in skipped(root, STDIO | {"env": {name: "x"}})


def test_a_missing_bundled_command_is_reported(root):
    write_package(root, {"s": STDIO | {"command": "./absent"}})
    assert "missing or not executable" in parts(root)[2]


def test_too_many_servers_are_refused_in_any_layout(root, tmp_path):
    servers = {f"s{number}": STDIO for number in range(201)}
    for folder in write_package(root, servers), write_layout(tmp_path / "b", mcpServers=servers):
        assert parts(folder)[1] == []
        assert "more than 200 entries" in parts(folder)[2]
