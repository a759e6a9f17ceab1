"""The meta tools through which a model reads a skill."""

import asyncio
from functools import partial

from attrs import evolve

from hostkit.catalog.view import View
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import invocable_skills
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip, suggest, visible
from hostkit.tools.result import ImageBlock
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool


class SkillTools:
    """`load_skill` and `read_skill_file`. `loaded` gathers the loaded skills' qualified names."""

    def __init__(self, view: View, loaded: list[str], untrusted: list[str]) -> None:
        self._view = view
        self._loaded = loaded
        self._untrusted = untrusted
        name = {"name": text("The skill's name.")}
        self.load_skill = meta_tool(
            "load_skill", "Get a skill's instructions and the list of its files.", self._load, name
        )
        self.read_skill_file = meta_tool(
            "read_skill_file",
            "Read one of a skill's files.",
            self._read,
            name | {"path": text("Relative to the skill's folder.")},
        )

    def listed(self) -> list[Skill]:
        """The skills that a model may know of."""
        return invocable_skills(self._view)

    def tools(self) -> list[Tool]:
        """Both tools, while there is a skill to use them on."""
        useful = self.listed() or any(map(self._view.skill, self._loaded))
        return [self.load_skill, self.read_skill_file] if useful else []

    def admit(self, skill: Skill) -> None:
        """Count a skill as loaded. The model may then read it, even if only a user may start it."""
        if skill.qualified_name not in self._loaded:
            self._loaded.append(skill.qualified_name)

    def load_for_user(self, skill: Skill, arguments: str | None) -> Tool:
        """`load_skill` for the user, who may add arguments and start what a model may not."""
        self.admit(skill)
        return evolve(self.load_skill, handler=partial(self._load, arguments=arguments))

    async def _load(self, name: str, arguments: str | None = None) -> str:
        from hostkit.skills.reading import skill_body

        skill = self._find(name)
        body = await asyncio.to_thread(skill_body, skill, arguments)
        self.admit(skill)
        return body

    async def _read(self, name: str, path: str) -> str | ImageBlock:
        from hostkit.skills.reading import skill_file

        return await asyncio.to_thread(skill_file, self._find(name), path)

    def _find(self, name: str) -> Skill:
        skill = self._view.skill(name)
        if skill is None:
            shown = visible(clip(name, 100))
            hint = suggest(shown, (skill.name for skill in self.listed()))
            raise ToolError(f'There is no skill "{shown}".{hint}', ErrorKind.INVALID_ARGUMENTS)
        if not skill.model_invocable and skill.qualified_name not in self._loaded:
            message = f'Only the user can start the skill "{skill.name}". Ask them to.'
            raise ToolError(message, ErrorKind.DENIED)
        if skill.untrusted and (label := f"the skill {skill.name}") not in self._untrusted:
            self._untrusted.append(label)
        return skill
