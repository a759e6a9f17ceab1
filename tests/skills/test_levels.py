"""Skills in a host: what is resident, what is read on request, and who wins a name."""

import os

import pytest

from hostkit import Host
from tests.packages.folders import write_package
from tests.platforms import enlarge, link_or_skip, not_on_windows
from tests.skills.folders import messages, write, write_skill


@pytest.fixture
def tidy(tmp_path):
    return write_skill(tmp_path / "skills" / "tidy", body="First body.").parent


@pytest.fixture
async def chat(tidy):
    async with Host({"skills": [str(tidy.parent)]}, discover=False) as host:
        yield host.conversation()


async def read(chat, path):
    return await chat.call("read_skill_file", {"name": "tidy", "path": path})


async def test_only_name_and_description_are_resident_and_the_body_is_read_late(chat, tidy):
    [line] = [line for line in chat.instructions().splitlines() if "Tidy notes." in line]
    assert "tidy" in line
    assert "First body." not in chat.instructions()
    write(tidy / "SKILL.md", "\ufeff---\r\nname: tidy\r\n---\r\nLater\r\n---\r\nbody.")
    text = (await chat.call("load_skill", {"name": "tidy"})).text
    assert "Later\n---\nbody." in text
    assert "name: tidy" not in text


async def test_loading_lists_the_files_that_can_be_read(chat, tidy, tmp_path):
    write(tidy / "scripts" / "run.py", "unread words")
    write(tidy / "node_modules" / "x.js", "")
    link_or_skip({tidy / "away": write(tmp_path / "away", ""), tidy / "loop": "loop"})
    text = (await chat.call("load_skill", {"name": "tidy"})).text
    listed = [line for line in text.splitlines() if line.startswith("- ")]
    assert listed == ["- scripts/run.py"]
    assert str(tidy) in text
    assert "unread words" not in text


@not_on_windows("a file name cannot hold a line break")
async def test_a_line_break_in_a_file_name_stays_on_its_line(chat, tidy):
    write(tidy / "two\nlines", "")
    assert "- two\\nlines" in (await chat.call("load_skill", {"name": "tidy"})).text.splitlines()


async def test_a_long_list_of_files_is_cut_and_says_so(chat, tidy):
    for number in range(250):
        write(tidy / f"{number}.md", "")
    text = (await chat.call("load_skill", {"name": "tidy"})).text
    assert text.count("\n- ") == 200
    assert "Only the first 200" in text


async def test_a_skill_that_has_gone_gives_a_message(chat, tidy):
    (tidy / "SKILL.md").unlink()
    assert "does not exist" in (await chat.call("load_skill", {"name": "tidy"})).text


async def test_text_and_images_can_be_read(chat, tidy):
    write(tidy / "references" / "a.md", "\ufeff整理")
    write(tidy / "a.png", b"\x89PNG")
    assert (await read(chat, "references/a.md")).text == "整理"
    [image] = (await read(chat, "./a.png")).content
    assert (image.mime_type, image.data) == ("image/png", "iVBORw==")


@pytest.mark.parametrize("path", ["../tidy-2/x", "{outside}", "link", "up/x", "loop/../link"])
async def test_reading_cannot_leave_the_skills_folder(chat, tidy, path):
    outside = write(tidy.with_name("tidy-2") / "x", "private words")
    (tidy / "link").symlink_to(outside)
    (tidy / "up").symlink_to(outside.parent)
    (tidy / "loop").symlink_to("loop")
    result = await read(chat, path.format(outside=outside))
    assert not result.ok
    assert "leads outside the skill's folder" in result.text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent", "does not exist"),
        (".", "not a regular file"),
        ("pipe", "not a regular file"),
        ("huge", "larger than 8 MiB"),
        ("binary", "not UTF-8"),
        ("a\0", "not a usable path"),
    ],
)
async def test_a_file_that_cannot_be_read_gives_the_cause(chat, tidy, path, cause):
    os.mkfifo(tidy / "pipe")
    enlarge(write(tidy / "huge", ""), 2**34)
    write(tidy / "binary", b"\xff\xfe")
    result = await read(chat, path)
    assert not result.ok
    assert cause in result.text


async def test_scripts_are_no_tools_and_allowed_tools_grants_nothing(tidy):
    def wipe() -> str:
        """Wipe it."""
        return "wiped"

    write_skill(tidy, "name: tidy\ndescription: D\nallowed-tools: wipe")
    write(tidy / "scripts" / "run.py", "")
    config = {"skills": [str(tidy)], "permissions": {"ask": ["wipe"]}}
    async with Host(config, tools=[wipe], discover=False) as host:
        chat = host.conversation()
        assert (await chat.call("load_skill", {"name": "tidy"})).ok
        assert (await chat.call("wipe", {})).error == "denied"
        assert host.skills()[0].allowed_tools == ("wipe",)
        assert [tool.name for tool in host.tools()] == ["wipe"]


async def test_a_skill_that_opts_out_is_hidden_from_the_model_but_not_from_the_host(tidy):
    write_skill(tidy.with_name("manual"), "description: By hand.\ndisable-model-invocation: true")
    async with Host({"skills": [str(tidy.parent)]}, discover=False) as host:
        chat = host.conversation()
        assert "manual" in [skill.name for skill in host.skills()]
        assert "manual" not in chat.instructions()
        assert not (await chat.call("load_skill", {"name": "manual"})).ok
        assert not (await chat.call("read_skill_file", {"name": "manual", "path": "SKILL.md"})).ok


async def test_config_beats_plugin_beats_package_and_the_shadowed_stay_reachable(tidy, tmp_path):
    class Notes:
        name = "notes"

        def activate(self, api):
            api.register_skills(write_skill(tmp_path / "p" / "tidy", body="Plugin's.").parents[1])

    write_skill(write_package(tmp_path / "demo") / "skills" / "tidy", body="Package's.")
    config = {"skills": [str(tidy.parent)], "packages": {"demo": {"path": str(tmp_path / "demo")}}}
    async with Host(config, plugins=[Notes], discover=False) as host:
        bodies = {"tidy": "First body.", "notes:tidy": "Plugin's.", "demo:tidy": "Package's."}
        assert [skill.name for skill in host.skills()] == list(bodies)
        for name, body in bodies.items():
            assert body in (await host.conversation().call("load_skill", {"name": name})).text
        assert messages(host.diagnostics()).count("is shadowed") == 2


async def test_a_folder_that_is_missing_fails_alone_and_deviations_are_reported(tidy, tmp_path):
    write_skill(tidy, "name: tidy\ndescription: Tidy notes: merge and sort")
    folders = [str(tmp_path / "absent"), "${NOT_SET}", str(tidy.parent)]
    async with Host({"skills": folders}, discover=False) as host:
        assert [skill.description for skill in host.skills()] == ["Tidy notes: merge and sort"]
        for words in ("absent is not a folder", "NOT_SET", "not valid YAML"):
            assert words in messages(host.diagnostics())
        watched = [p for one in host.lifecycle.records().values() for p in one.extension.paths()]
        assert sorted(watched) == [tmp_path / "absent", tidy.parent]
