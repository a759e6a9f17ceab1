"""A package's commands and agents."""

import os

import pytest

from hostkit import ToolError, read_package
from tests.packages.folders import host_of, write_layout, write_package
from tests.platforms import enlarge
from tests.skills.folders import messages, write, write_skill

COMMAND = "---\ndescription: Fix it.\nargument-hint: [issue] [how]\n---\nFix $0.\nThen test.\n"
AGENT = "---\nname: critic\ndescription: Reviews.\ntools: Read, Bash(git log:*)\nmodel: opus\n---\nBe frank.\n"  # noqa: E501


@pytest.fixture
def root(tmp_path):
    return write_layout(tmp_path / "demo")


def read(root, file, content):
    write(root / file, content)
    return read_package(root)


@pytest.mark.parametrize("layout", [None, ".claude-plugin", ".codex-plugin", ".cursor-plugin"])
@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: f"\n{text}\n"]
)
def test_every_layout_has_commands_and_agents_however_they_are_saved(tmp_path, layout, save):
    root = write_layout(tmp_path, layout) if layout else write_package(tmp_path)
    write(root / "commands" / "fix.md", save(COMMAND))
    package = read(root, "agents/reviewer.md", save(AGENT))
    [command], [agent] = package.commands, package.agents
    assert (command.name, command.description, command.hint) == ("fix", "Fix it.", "[issue] [how]")
    assert (command.qualified_name, command.source) == ("demo:fix", "package:demo")
    assert command.expand("7") == "Fix 7.\nThen test."
    assert (agent.name, agent.description, agent.prompt) == ("critic", "Reviews.", "Be frank.")
    assert (agent.tools, agent.model) == (("Read", "Bash(git log:*)"), "opus")
    assert "error" not in messages(package.diagnostics)


@pytest.mark.parametrize(
    ("content", "description", "body"),
    [
        ("# Tidy up\n\nSort.", "Tidy up", "# Tidy up\n\nSort."),
        ("---\n---\nSort.", "Sort.", "Sort."),
        ("---\nSort.\n---\nMerge.", "---", "---\nSort.\n---\nMerge."),
        ("---\ndescription: Notes: tidy them\n---\nSort.", "Notes: tidy them", "Sort."),
    ],
)
def test_frontmatter_may_be_missing_or_not_quite_yaml(root, content, description, body):
    [command] = read(root, "commands/tidy.md", content).commands
    assert (command.description, command.expand("")) == (description, body)


async def test_a_host_offers_them_to_the_user_until_the_package_is_unloaded(root):
    write(root / "commands" / "fix.md", COMMAND)
    write(root / "agents" / "a.md", AGENT)
    write_skill(root / "skills" / "tidy", body="Tidy $ARGUMENTS.")
    write_skill(root / "skills" / "lore", "name: lore\ndescription: Lore.\nuser-invocable: false")
    async with host_of(root) as host:
        chat = host.conversation()
        assert sorted(command.name for command in host.commands()) == ["fix", "tidy"]
        assert [(agent.name, agent.source) for agent in host.agents()] == [
            ("critic", "package:demo")
        ]
        assert await chat.before_prompt("/demo:fix 7") == "Fix 7.\nThen test."
        assert "Tidy my notes." in await chat.before_prompt("/tidy my notes")
        assert await chat.before_prompt("/lore") == "/lore"
        await host.unload("package:demo")
        assert not (host.commands() or host.agents())


def test_shell_lines_and_file_references_stay_text(root, tmp_path):
    write(root / "notes.txt", "private words")
    body = f"!`touch {tmp_path}/ran`\n```!\ntouch {tmp_path}/ran\n```\nSee @{root}/notes.txt"
    package = read(root, "commands/go.md", body)
    assert package.commands[0].expand("") == body
    assert not (tmp_path / "ran").exists()
    assert "They will not run" in messages(package.diagnostics)


def test_the_root_is_filled_in_and_neither_it_nor_an_argument_is_read_again(tmp_path):
    root = write_layout(tmp_path / "$0")
    write(root / "agents" / "a.md", "${CLAUDE_PLUGIN_ROOT}/x")
    package = read(root, "commands/go.md", "---\narguments: a\n---\n${CLAUDE_PLUGIN_ROOT} $a ${X}")
    typed = "${CLAUDE_PLUGIN_ROOT}"
    assert package.commands[0].expand(typed) == f"{root} {typed} ${{X}}"
    assert package.agents[0].prompt == f"{root}/x"


def test_a_command_is_read_when_it_is_used(root):
    [command] = read(root, "commands/go.md", "Old.").commands
    file = write(root / "commands" / "go.md", "New.")
    assert command.expand("") == "New."
    file.unlink()
    with pytest.raises(ToolError, match=r"go\.md does not exist"):
        command.expand("")


def test_folders_become_part_of_a_name_and_namesakes_are_told_apart(root):
    for path in ("commands/db/reset all.md", "commands/README.md", "commands/.draft.md"):
        write(root / path, "Go.")
    write(root / "agents" / "a.md", AGENT)
    (root / "commands" / "loop").symlink_to(".")
    package = read(root, "agents/b.md", AGENT)
    assert [command.name for command in package.commands] == ["db:reset-all"]
    assert [a.qualified_name for a in package.agents] == ["demo:critic", "demo:critic@agents/b"]


@pytest.mark.parametrize(
    ("listed", "names"),
    [
        ("./more", ["b", "c"]),
        (["./more/b.md", "./commands/", "./commands/a.md"], ["b", "a"]),
        ("${CLAUDE_PLUGIN_ROOT}/more", ["b", "c"]),
        ("more/*.md", ["b", "c"]),
        ({"x": {"source": "./more/b.md"}, "y": {"content": "Go."}, "z": 5}, ["x", "y"]),
    ],
)
def test_the_manifests_list_replaces_the_usual_folder(root, listed, names):
    for path in ("commands/a.md", "more/b.md", "more/c.md"):
        write(root / path, "Go.")
    package = read_package(write_layout(root, commands=listed))
    assert {one.name: one.expand("") for one in package.commands} == dict.fromkeys(names, "Go.")
    assert ("commands/a.md: is ignored" in messages(package.diagnostics)) == ("a" not in names)


@pytest.mark.parametrize(
    ("line", "tools"),
    [
        ("", None),
        ("tools: '*'", None),
        ("tools: []", ()),
        ('Tools: ["Read", "Grep"]', ("Read", "Grep")),
        ("tools:\n- Read\n- Write\ndisallowedTools: Write", ("Read",)),
    ],
)
def test_an_agents_tools_may_be_written_in_several_ways(root, line, tools):
    [agent] = read(root, "agents/a.md", f"---\ndescription: A.\n{line}\n---\nGo.").agents
    assert (agent.name, agent.tools, agent.model) == ("a", tools, None)


def test_an_unindented_example_stays_in_its_description(root):
    example = 'Use it. Examples:\n\n<example>\nuser: "Hi"\nmodel: no\n</example>'
    [agent] = read(
        root, "agents/a.md", f"---\ndescription: {example}\nmodel: opus\n---\nGo."
    ).agents
    assert (agent.description, agent.model) == (" ".join(example.split()), "opus")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: write(path, " \n"), "is empty"),
        (lambda path: write(path, AGENT.encode("utf-16-le")), "is not UTF-8"),
        (lambda path: write(path, "---\ntools: Read\nGo."), "does not end"),
        (lambda path: write(path, f"My agent\n\n{AGENT}"), "text before its frontmatter"),
        (lambda path: enlarge(write(path, ""), 2**30), "larger than 1 MiB"),
        (lambda path: path.symlink_to(write(path.parents[2] / "out.md", "Go.")), "leads outside"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_bad_file_costs_only_itself(root, make, cause):
    write(root / "agents" / "good.md", AGENT)
    make(root / "agents" / "bad.md")
    package = read_package(root)
    [found] = package.diagnostics
    assert [agent.name for agent in package.agents] == ["critic"]
    assert (found.message.startswith("agents/bad.md: "), cause in found.message) == (True, True)


@pytest.mark.parametrize("listed", ["../", "/", "absent", "x" * 300, 5, [None], "\0", "a**/b"])
def test_a_bad_path_in_the_manifest_is_reported(root, listed):
    package = read_package(write_layout(root, commands=listed))
    [found] = package.diagnostics
    assert (package.commands, found.level in ("warning", "error")) == ((), True)
