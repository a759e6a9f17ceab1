"""Who may start a skill."""

import pytest

from hostkit import Host
from tests.skills.folders import write, write_skill


async def loaded(folder):
    async with Host({"skills": [str(folder)]}, discover=False) as host:
        [skill] = host.skills()
        return skill, "tidy" in host.conversation().instructions()


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ("policy:\n  allow_implicit_invocation: false", False),
        ("\ufeffpolicy: {allow_implicit_invocation: False}\r\n", False),
        ("policy:\n\tallow_implicit_invocation: false", False),
        ("policy:\n  allow_implicit_invocation: true", True),
        ("interface:\n  display_name: Notes: tidy", True),
    ],
)
async def test_codex_can_keep_a_skill_from_the_model(tmp_path, settings, offered):
    write_skill(tmp_path / "tidy")
    write(tmp_path / "tidy" / "agents" / "openai.yaml", settings)
    skill, in_prompt = await loaded(tmp_path / "tidy")
    assert (skill.model_invocable, in_prompt, skill.user_invocable) == (offered, offered, True)


@pytest.mark.parametrize(
    ("line", "user_invocable", "hint"),
    [
        ("user-invocable: false", False, ""),
        ("user_invocable: 'No'", False, ""),
        ("argument-hint: [file]", True, "[file]"),
        ("argument-hint: [file] [line]", True, "[file] [line]"),
    ],
)
async def test_claude_code_says_whether_and_how_a_user_starts_it(
    tmp_path, line, user_invocable, hint
):
    write_skill(tmp_path / "tidy", f"name: tidy\ndescription: Tidy.\n{line}")
    skill, in_prompt = await loaded(tmp_path / "tidy")
    assert (skill.user_invocable, skill.hint, in_prompt) == (user_invocable, hint, True)
