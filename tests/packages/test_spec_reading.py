"""What Agent Plugins 1.0.0 demands of a client that reads a package. Names give the section."""

import json
import os
import socket

import pytest

from hostkit import PackageError, read_package
from tests.packages.folders import (
    MANIFEST,
    MCP_SCHEMA,
    PLUGIN_SCHEMA,
    STDIO,
    parts,
    write_json,
    write_layout,
    write_package,
)
from tests.platforms import enlarge
from tests.skills.folders import in_lower_case, write, write_skill


def move_outside(path, tmp_path):
    path.symlink_to(path.rename(tmp_path / "outside"))


def test_11_1_a_package_loads_from_a_directory_path(root):
    package = read_package(str(root))
    assert (package.name, package.spec, package.diagnostics) == ("demo", "1.0.0", ())
    assert package.skills[0].source == "package:demo"
    assert package.servers["good"].command == "server"


def test_4_1_links_may_resolve_within_the_resolved_root(root, tmp_path):
    write_skill(root / "store" / "neat")
    (root / "skills" / "neat").symlink_to("../store/neat")
    (root / "plugin.json").symlink_to((root / "plugin.json").rename(root / "store" / "real.json"))
    (tmp_path / "link").symlink_to(root)
    assert parts(tmp_path / "link") == (["neat", "tidy"], ["good"], "")


def test_4_1_a_manifest_outside_the_root_rejects_the_package(root, tmp_path):
    move_outside(root / "plugin.json", tmp_path)
    with pytest.raises(PackageError, match=r"plugin\.json: leads outside the package"):
        read_package(root)


@pytest.mark.parametrize(
    ("location", "left"), [("skills", ([], ["good"])), ("mcp.json", (["tidy"], []))]
)
def test_4_1_a_fixed_location_outside_the_root_costs_its_component(root, tmp_path, location, left):
    move_outside(root / location, tmp_path)
    assert parts(root)[:2] == left
    assert f"{location}: leads outside" in parts(root)[2]


@pytest.mark.parametrize("link", ["skills/away", "skills/away/SKILL.md"])
def test_4_1_a_skill_outside_the_root_is_skipped_alone(root, tmp_path, link):
    write_skill(root / "skills" / "away")
    move_outside(root / link, tmp_path)
    assert parts(root)[:2] == (["tidy"], ["good"])
    assert f"{link}: leads outside" in parts(root)[2]


def test_5_1_a_folder_without_a_manifest_is_no_package(root):
    (root / "plugin.json").unlink()
    with pytest.raises(PackageError, match=r"plugin\.json: is missing"):
        read_package(root)
    with pytest.raises(PackageError, match="no folder"):
        read_package(root / "mcp.json")


def test_5_1_no_other_manifest_supplements_the_root_one(root):
    write_layout(root, name="other", version="9", hooks="./h.json", skills="./more")
    write_skill(root / "more" / "extra")
    package = read_package(root)
    assert (package.name, package.version, len(package.skills)) == ("demo", None, 1)
    [said] = [found.message for found in package.diagnostics]
    assert said.startswith(".claude-plugin/plugin.json: is ignored")
    assert "hooks" in said


def test_5_1_no_other_manifest_replaces_a_broken_root_one(root):
    write_layout(root)
    write(root / "plugin.json", "{}")
    with pytest.raises(PackageError, match=r"\$schema: is missing"):
        read_package(root)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        ('{\n"name": "demo"\n"x"}', "line 3"),
        ('{"name": NaN}', "NaN is no JSON value"),
        ("[]", "does not hold a JSON object"),
        (json.dumps(MANIFEST).encode("utf-16"), "Save it as UTF-8"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_5_2_a_manifest_must_be_a_json_object(root, content, cause):
    write(root / "plugin.json", content)
    with pytest.raises(PackageError, match=cause):
        read_package(root)


def test_5_2_each_unknown_field_is_reported_and_ignored(root):
    write_package(root, verison="1", hooks={})
    skills, servers, said = parts(root)
    assert (skills, servers) == (["tidy"], ["good"])
    assert 'verison: is not a field here. Did you mean "version"?' in said
    assert "hooks: is not a field" in said


@pytest.mark.parametrize(
    "change",
    [
        {"version": 1},
        {"description": None},
        {"homepage": []},
        {"repository": {"url": "x"}},
        {"license": True},
        {"keywords": "a"},
        {"keywords": [1]},
        {"extensions": {"com.example": 1}},
    ],
)
def test_5_2_and_11_3_any_other_violation_rejects_the_package(root, change):
    with pytest.raises(PackageError, match=f"plugin.json: {next(iter(change))}: "):
        read_package(write_package(root, **change))


@pytest.mark.parametrize("schema", [PLUGIN_SCHEMA.replace("1.0.0", "1.1.0"), MCP_SCHEMA, 1])
def test_5_2_an_unsupported_version_rejects_the_package_and_is_reported(root, schema):
    with pytest.raises(PackageError, match=f'"{schema}" is not supported'):
        read_package(write_package(root, **{"$schema": schema}))


def test_5_2_and_7_2_1_no_schema_is_retrieved(root):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schemas/1.0.0/plugin.schema.json"
        write_json(root / "mcp.json", {"$schema": url, "mcpServers": {"s": STDIO}})
        assert not read_package(root).servers
        with pytest.raises(PackageError):
            read_package(write_package(root, **{"$schema": url}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("field", ["$schema", "name"])
@pytest.mark.parametrize("value", ["absent", None, "", 7])
def test_5_3_a_bad_required_field_rejects_the_package_and_is_named(root, field, value):
    manifest = {k: v for k, v in (MANIFEST | {field: value}).items() if v != "absent"}
    write_json(root / "plugin.json", manifest)
    with pytest.raises(PackageError) as caught:
        read_package(root)
    assert f"plugin.json: {field}: " in str(caught.value)


@pytest.mark.parametrize("author", ["Me", {"name": 1}, {"name": "Me", "phone": "1"}])
def test_5_4_an_author_holds_only_its_three_strings(root, author):
    with pytest.raises(PackageError, match="author"):
        read_package(write_package(root, author=author))


def test_5_4_and_10_2_metadata_is_checked_only_by_type(root):
    author = {"email": "none", "url": "none"}
    write_package(root, version="spring", homepage="?", repository="", license="?", author=author)
    package = read_package(root)
    assert (package.version, package.diagnostics) == ("spring", ())


@pytest.mark.parametrize("name", ["a", "acme.tools", "lint3r", "a-.b", "a" * 64])
def test_5_5_a_valid_name_is_accepted(root, name):
    assert read_package(write_package(root, name=name)).name == name


@pytest.mark.parametrize(
    "name", ["Invoice-Ops", "-a", "a.", "a--b", "a..b", "a_b", "é", "a\n", "a" * 65]
)
def test_5_5_an_invalid_name_rejects_the_package(root, name):
    with pytest.raises(PackageError, match="Use one such as"):
        read_package(write_package(root, name=name))


def test_6_1_and_7_2_2_components_come_only_from_their_fixed_locations(root):
    write_package(root, skills="./more", mcpServers={"inline": STDIO})
    write_skill(root / "more" / "extra")
    (root / "mcp.json").rename(root / ".mcp.json")
    skills, servers, said = parts(root)
    assert (skills, servers) == (["tidy"], [])
    assert ".mcp.json: is ignored" in said


def test_6_2_a_missing_location_is_no_error(tmp_path):
    write_json(tmp_path / "plugin.json", MANIFEST)
    assert parts(tmp_path) == ([], [], "")


def test_6_2_skills_of_the_wrong_kind_cost_only_skills(root):
    (root / "skills").rename(root / "elsewhere")
    write(root / "skills", "A file.")
    assert parts(root)[:2] == ([], ["good"])
    assert "error: skills: " in parts(root)[2]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_6_2_an_mcp_json_of_the_wrong_kind_costs_only_mcp(root, make):
    (root / "mcp.json").unlink()
    make(root / "mcp.json")
    assert parts(root)[:2] == (["tidy"], [])
    assert "error: mcp.json: " in parts(root)[2]


def test_7_and_11_3_unsupported_component_types_are_ignored_without_an_error(root):
    for path in ("rules/a.md", ".lsp.json", "hooks/hooks.json"):
        write(root / path, "{")
    skills, servers, said = parts(root)
    assert (skills, servers) == (["tidy"], ["good"])
    assert all(f"{name}: is ignored" in said for name in ("rules", ".lsp.json", "hooks"))
    assert "error" not in said


def test_7_1_only_direct_children_with_a_regular_skill_md_are_skills(root):
    write_skill(root / "skills")
    write(root / "skills" / "README.md", "")
    write_skill(root / "skills" / "group" / "deep")
    write_skill(root / "skills" / "tidy" / "inner")
    in_lower_case(write_skill(root / "skills" / "lower"))
    (root / "skills" / "folder" / "SKILL.md").mkdir(parents=True)
    skills, _, said = parts(root)
    assert skills == ["tidy"]
    for path in ("SKILL.md", "group", "lower", "folder/SKILL.md"):
        assert f" skills/{path}: " in said


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("bad", "name: other\ndescription: D"),
        ("Bad", "name: Bad\ndescription: D"),
        ("b--d", "name: b--d\ndescription: D"),
        ("-bad", "name: -bad\ndescription: D"),
        ("b_d", "name: b_d\ndescription: D"),
        ("b" * 65, f"name: {'b' * 65}\ndescription: D"),
        ("bad", "description: D"),
        ("bad", "name: bad"),
        ("bad", "name: bad\ndescription: [D]"),
        ("bad", f"name: bad\ndescription: {'d' * 1025}"),
        ("bad", "name: bad\ndescription: Tidy notes: merge and sort"),
        ("bad", f"name: bad\ndescription: D\ncompatibility: {'c' * 501}"),
        ("bad", "name: bad\ndescription: D\nmetadata: text"),
        ("bad", "name: bad\ndescription: D\nallowed-tools:\n- Read"),
    ],
)
def test_7_1_a_skill_that_breaks_a_rule_is_skipped_alone(root, folder, header):
    write_skill(root / "skills" / folder, header)
    skills, servers, said = parts(root)
    assert (skills, servers) == (["tidy"], ["good"])
    assert f"error: skills/{folder}/SKILL.md: " in said


def test_7_1_an_unknown_key_in_a_skill_is_only_reported(root):
    write_skill(
        root / "skills" / "tidy", f"name: tidy\ndescription: {'d' * 1024}\nargument-hint: c"
    )
    skills, _, said = parts(root)
    assert skills == ["tidy"]
    assert "argument-hint" in said


@pytest.mark.parametrize("value", [[], "text", None])
def test_8_1_a_non_object_extensions_is_reported_and_ignored(root, value):
    skills, servers, said = parts(write_package(root, extensions=value))
    assert (skills, servers) == (["tidy"], ["good"])
    assert "extensions: is not an object" in said


def test_8_1_and_8_2_other_clients_namespaces_are_ignored_unread(root):
    write_package(root, extensions={"com.example.client": {"name": 1, "mcpServers": [None]}})
    write(root / "com.example.client" / "mcp.json", "{")
    assert parts(root) == (["tidy"], ["good"], "")


def test_a_huge_manifest_is_refused_unread(root):
    enlarge(root / "plugin.json", 2**36)
    with pytest.raises(PackageError, match="larger than 1 MiB"):
        read_package(root)


@pytest.mark.parametrize(
    ("make", "cause"),
    [(os.mkfifo, "not a regular file"), (lambda path: path.symlink_to(path), "in a circle")],
)
def test_a_fifo_or_a_link_loop_as_manifest_is_refused(root, make, cause):
    (root / "plugin.json").unlink()
    make(root / "plugin.json")
    with pytest.raises(PackageError, match=cause):
        read_package(root)


def test_files_saved_with_a_bom_and_crlf_read_the_same(root):
    for name in ("plugin.json", "mcp.json"):
        text = json.dumps(json.loads((root / name).read_text()), indent=2)
        write(root / name, "\ufeff" + text.replace("\n", "\r\n"))
    skill = root / "skills" / "tidy" / "SKILL.md"
    write(skill, "\ufeff" + skill.read_text().replace("\n", "\r\n"))
    assert parts(root)[:2] == (["tidy"], ["good"])


def test_a_repeated_key_is_reported(root):
    write(root / "plugin.json", json.dumps(MANIFEST)[:-1] + ', "name": "later"}')
    assert '"name" appears more than once' in parts(root)[2]
