"""`load_skill` and `read_skill_file`, with which a model reads a skill."""

import asyncio

from hostkit.conversation.core import Core
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import invocable_skills
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip, suggest, visible
from hostkit.tools.result import ImageBlock
from hostkit.tools.skill import Skill


def admit(core: Core, skill: Skill) -> None:
    """Count a skill as loaded. The model may then read it, even if only a user may start it."""
    if skill.qualified_name not in core.state.skills:
        core.state.skills.append(skill.qualified_name)


async def _load(core: Core, name: str, arguments: str | None = None) -> str:
    """`arguments` is not in the tool's schema, as only a user who starts the skill gives any."""
    from hostkit.skills.reading import skill_body

    skill = _find(core, name)
    body = await asyncio.to_thread(skill_body, skill, arguments)
    admit(core, skill)
    return body


async def _read(core: Core, name: str, path: str) -> str | ImageBlock:
    from hostkit.skills.reading import skill_file

    return await asyncio.to_thread(skill_file, _find(core, name), path)


def _find(core: Core, name: str) -> Skill:
    skill, state = core.view.skill(name), core.state
    if skill is None:
        shown = visible(clip(name, 100))
        hint = suggest(shown, (skill.name for skill in invocable_skills(core.view)))
        raise ToolError(f'There is no skill "{shown}".{hint}', ErrorKind.INVALID_ARGUMENTS)
    if not skill.model_invocable and skill.qualified_name not in state.skills:
        message = f'Only the user can start the skill "{skill.name}". Ask them to.'
        raise ToolError(message, ErrorKind.DENIED)
    if skill.untrusted and (label := f"the skill {skill.name}") not in state.untrusted:
        state.untrusted.append(label)
    return skill


_NAME = {"name": text("The skill's name.")}
LOAD_SKILL = meta_tool(
    "load_skill", "Get a skill's instructions and the list of its files.", _load, _NAME
)
READ_SKILL_FILE = meta_tool(
    "read_skill_file",
    "Read one of a skill's files.",
    _read,
    _NAME | {"path": text("Relative to the skill's folder.")},
)
