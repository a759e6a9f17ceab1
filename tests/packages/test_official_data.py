"""Agreement with the official schemas, and public packages. Nothing here starts a server."""

import copy
import json
import random
from collections import Counter

import jsonschema_rs

from hostkit import PackageError, read_package
from tests.packages.folders import MANIFEST, MCP_SCHEMA, REMOTE, STDIO, write_json

JUNK = [None, True, 0, 1.5, [], [1], ["a"], [[]], {}, {"a": 1}, {"a": "b"}, {"a": {}}, "a", ""]
KEYS = ["name", "email", "type", "command", "url", "args", "env", "cwd", "headers", "other"]
KEYS += ["$schema", "extensions", "mcpServers", "PLUGIN_ROOT", "PLUGIN_DATA"]
FULL_MANIFEST = MANIFEST | {
    "version": "1",
    "description": "d",
    "author": {"name": "n", "email": "e", "url": "u"},
    "homepage": "h",
    "repository": "r",
    "license": "l",
    "keywords": ["k"],
    "extensions": {"com.example": {"a": 1}},
}
CWDS = ["./", "./a", "a", ".", "/a", "${PLUGIN_ROOT}", "${PLUGIN_DATA}/a", "${PLUGIN_DATA}a"]


def oracle(shared_data, kind):
    return json.loads((shared_data / "schemas" / f"{kind}.schema.json").read_bytes())


def objects_in(value):
    if isinstance(value, dict):
        yield value
        for inner in value.values():
            yield from objects_in(inner)


def mutated(document, rng):
    document = copy.deepcopy(document)
    for _ in range(rng.randrange(3)):
        target = rng.choice(list(objects_in(document)))
        key = rng.choice(list(target) if target and rng.random() < 0.7 else KEYS)
        if rng.random() < 0.3:
            target.pop(key, None)
        else:
            target[key] = copy.deepcopy(rng.choice(JUNK))
    return document


def test_manifests_are_judged_as_the_official_schema_judges_them(shared_data, tmp_path):
    schema = oracle(shared_data, "plugin")
    validator, rng, seen = jsonschema_rs.validator_for(schema), random.Random(1), Counter()
    for _ in range(3000):
        name = "".join(rng.choices("aaaz00-.A_", k=rng.choice([1, 2, 3, 5])))
        name += "a" * rng.choice([0, 0, 0, 61])
        manifest = mutated(FULL_MANIFEST | {"name": name}, rng)
        write_json(tmp_path / "plugin.json", manifest)
        try:
            verdict = "reported" if read_package(tmp_path).diagnostics else "clean"
        except PackageError:
            verdict = "rejected"
        # Sections 5.2 and 8.1 pardon these two violations.
        pardoned = {
            key: value
            for key, value in manifest.items()
            if key in schema["properties"] and (key != "extensions" or isinstance(value, dict))
        }
        expected = "reported" if validator.is_valid(pardoned) else "rejected"
        assert verdict == ("clean" if validator.is_valid(manifest) else expected), manifest
        seen[verdict] += 1
    assert min(seen[verdict] for verdict in ("clean", "reported", "rejected")) > 25


def test_servers_are_judged_as_the_official_schema_judges_them(shared_data, tmp_path):
    validator = jsonschema_rs.validator_for(oracle(shared_data, "mcp"))
    rng, seen = random.Random(2), Counter()
    write_json(tmp_path / "plugin.json", MANIFEST)
    for _ in range(1200):
        servers = {
            "local": STDIO | {"args": ["a"], "env": {"A": "b"}, "cwd": rng.choice(CWDS)},
            "remote": REMOTE | {"type": rng.choice(["sse", "streamable-http", "http"])},
            "headed": REMOTE | {"headers": {"X-A": "b"}},
        }
        document = mutated({"$schema": MCP_SCHEMA, "mcpServers": servers}, rng)
        write_json(tmp_path / "mcp.json", document)
        entries = document["mcpServers"] if isinstance(document.get("mcpServers"), dict) else {}
        expected = [
            name
            for name, entry in entries.items()
            if validator.is_valid(document | {"mcpServers": {name: entry}})
            # The schema leaves the form of a URL to the text of section 7.2.1.
            and entry.get("url") != "a"
        ]
        assert list(read_package(tmp_path).servers) == expected, document
        seen[len(expected)] += 1
    assert min(seen[count] for count in range(4)) > 25


def test_every_public_package_is_read_or_rightly_rejected(shared_data):
    top = shared_data / "extensions"
    folders = {file.parent for file in top.rglob("plugin.json")}
    roots = {folder.parent if folder.name.startswith(".") else folder for folder in folders}
    assert len(roots) > 50
    for root in sorted(roots):
        manifest = root / "plugin.json"
        try:
            package = read_package(root)
        except PackageError:
            assert "$schema" not in json.loads(manifest.read_text()), root
            continue
        assert [found for found in package.diagnostics if found.level == "error"] == []
        files = set((root / "skills").rglob("SKILL.md"))
        own = {
            file for file in files if not any(up / "SKILL.md" in files for up in file.parents[1:])
        }
        assert {skill.path for skill in package.skills} == own, root
        listed = [root / name for name in ("mcp.json", ".mcp.json") if (root / name).exists()]
        declared = json.loads(listed[0].read_text()) if listed else {}
        assert set(package.servers) == set(declared.get("mcpServers", declared)), root
