import pytest

from tests.conversation.conftest import names, use
from tests.conversation.corpus import Replayed


@pytest.fixture
def skills(tmp_path):
    """Writes a skill, and returns the config that finds it."""

    def write(name, description, more="", folder="skills"):
        path = tmp_path / folder / name
        path.mkdir(parents=True)
        head = f"---\nname: {name}\ndescription: {description}\n{more}---\n"
        (path / "SKILL.md").write_text(f"{head}Steps of {name} in {folder}.\n")
        (path / "notes.md").write_text(f"Notes of {name}.")
        return {"skills": [str(path.parent)]}

    return write


class Explained(Replayed):
    def __init__(self, server, instructions):
        super().__init__(server, [{"name": "ping", "description": "Ping.", "inputSchema": {}}])
        self.instructions = instructions

    async def activate(self, scope):
        await super().activate(scope)
        scope.register_instructions(self.instructions)


async def test_a_skill_is_one_line_until_it_is_loaded(open_host, skills):
    config = skills("tidy", "|\n  Tidy notes.\n  - merge: them")
    conversation = (await open_host([], config)).conversation()
    assert conversation.instructions().splitlines()[1:] == ["- tidy: Tidy notes. - merge: them"]
    assert names(conversation) == ["load_skill", "read_skill_file"]
    body = (await conversation.call("load_skill", {"name": "tidy"})).text
    assert body.startswith("Steps of tidy")
    assert "- notes.md" in body
    file = await conversation.call("read_skill_file", {"name": "tidy", "path": "notes.md"})
    assert file.text == "Notes of tidy."


async def test_a_skills_files_end_at_its_folder(open_host, skills):
    skills("other", "Other.")
    conversation = (await open_host([], skills("tidy", "Tidy."))).conversation()
    result = await conversation.call(
        "read_skill_file", {"name": "tidy", "path": "../other/notes.md"}
    )
    assert not result.ok
    assert "Notes of" not in result.text


async def test_an_unknown_skill_gets_a_suggestion(open_host, skills):
    conversation = (await open_host([], skills("tidy", "Tidy."))).conversation()
    result = await conversation.use_skill("tidey")
    assert result.text == 'There is no skill "tidey". Did you mean "tidy"?'


async def test_a_shadowed_skill_loads_by_the_name_in_its_line(open_host, skills):
    folders = [skills("tidy", "Tidy.", folder=folder)["skills"][0] for folder in "ab"]
    conversation = (await open_host([], {"skills": folders})).conversation()
    lines = conversation.instructions().splitlines()[1:]
    listed = [line.removeprefix("- ").removesuffix(": Tidy.") for line in lines]
    bodies = [(await conversation.call("load_skill", {"name": name})).text for name in listed]
    assert [body.splitlines()[0] for body in bodies] == [f"Steps of tidy in {f}." for f in "ab"]


async def test_only_the_user_can_start_a_skill_that_disables_model_invocation(open_host, skills):
    config = skills("deploy", "Deploy it.", "disable-model-invocation: true\n")
    host = await open_host([], config | {"conversation": {"skills_budget": 0}})
    conversation = host.conversation()
    notes = {"name": "deploy", "path": "notes.md"}
    assert (conversation.instructions(), names(conversation)) == ("", [])
    assert "deploy" not in (await conversation.call("search_tools", {"query": "deploy"})).text
    assert (await conversation.call("load_skill", {"name": "deploy"})).error == "denied"
    assert (await conversation.call("read_skill_file", notes)).error == "denied"

    assert (await conversation.use_skill("deploy")).text.startswith("Steps of deploy")
    assert "read_skill_file" in names(conversation)
    assert (await host.conversation(state=conversation.state()).call("read_skill_file", notes)).ok
    assert not (await host.conversation().call("read_skill_file", notes)).ok


async def test_rules_apply_to_the_skill_tools(open_host, skills):
    rule = {"tool": "load_skill", "when": {"name": {"glob": "ti*"}}}
    host = await open_host([], skills("tidy", "Tidy.") | {"permissions": {"deny": [rule]}})
    assert (await host.conversation().call("load_skill", {"name": "tidy"})).error == "denied"


async def test_past_the_budget_skills_are_found_by_search(open_host, skills):
    for number in range(200):
        skills(f"filler-{number}", "Something else entirely. " * 4)
    conversation = (await open_host([], skills("tidy", "Merge duplicate notes."))).conversation()
    assert conversation.instructions().endswith(
        "There are 201 skills: find them with search_tools."
    )
    assert "search_tools" in names(conversation)
    found = await conversation.call("search_tools", {"query": "merging my notes"})
    assert found.text.endswith("Skills, for load_skill:\n- tidy: Merge duplicate notes.")


async def test_a_servers_instructions_are_quoted_while_it_is_loaded(open_host):
    host = await open_host()
    await host.lifecycle.load(
        [Explained("maps", "Give places as coordinates.\n\n# Units\nMetres.")]
    )
    conversation = host.conversation()
    assert conversation.instructions() == (
        'The source "maps" says of its tools:\n'
        "> Give places as coordinates.\n> \n> # Units\n> Metres."
    )
    await host.unload("mcp:maps")
    assert conversation.instructions() == ""


async def test_instructions_past_the_budget_come_once_with_the_sources_tools(open_host):
    host = await open_host([], {"conversation": {"instructions_budget": 100}})
    await host.lifecycle.load([Explained("long", "Ping gently. " * 10)])
    await host.lifecycle.load([Explained("short", "Ping twice.")])
    conversation = host.conversation()
    assert conversation.instructions() == 'The source "short" says of its tools:\n> Ping twice.'
    first, second = [await conversation.call("search_tools", {"query": "ping"}) for _ in "12"]
    assert "> Ping gently." in first.text
    assert "Ping twice" not in first.text
    assert "Ping gently" not in second.text

    native = host.conversation(style="native")
    (message,) = await native.run("anthropic", [use("search_tools", query="ping")])
    references, note = message["content"]
    assert {block["type"] for block in references["content"]} == {"tool_reference"}
    assert "> Ping gently." in note["text"]
