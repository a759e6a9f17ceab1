"""The meta tools through which a model reads a skill."""

import asyncio

from hostkit.catalog.catalog import Catalog
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import invocable_skills
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip, suggest, visible
from hostkit.tools.result import ImageBlock
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool


class SkillTools:
    """`load_skill` and `read_skill_file`. `loaded` gathers the loaded skills' qualified names."""

    def __init__(self, catalog: Catalog, loaded: list[str]) -> None:
        self._catalog = catalog
        self._loaded = loaded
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
        return invocable_skills(self._catalog)

    def tools(self) -> list[Tool]:
        """Both tools, while there is a skill to use them on."""
        useful = self.listed() or any(map(self._catalog.skill, self._loaded))
        return [self.load_skill, self.read_skill_file] if useful else []

    def admit(self, skill: Skill) -> None:
        """Count a skill as loaded, which opens it to the model even if it is the user's alone."""
        if skill.qualified_name not in self._loaded:
            self._loaded.append(skill.qualified_name)

    async def _load(self, name: str) -> str:
        from hostkit.skills.reading import skill_body

        skill = self._find(name)
        body = await asyncio.to_thread(skill_body, skill)
        self.admit(skill)
        return body

    async def _read(self, name: str, path: str) -> str | ImageBlock:
        from hostkit.skills.reading import skill_file

        return await asyncio.to_thread(skill_file, self._find(name), path)

    def _find(self, name: str) -> Skill:
        skill = self._catalog.skill(name)
        if skill is None:
            shown = visible(clip(name, 100))
            hint = suggest(shown, (skill.name for skill in self.listed()))
            raise ToolError(f'There is no skill "{shown}".{hint}', ErrorKind.INVALID_ARGUMENTS)
        if not skill.model_invocable and skill.qualified_name not in self._loaded:
            message = f'Only the user can start the skill "{skill.name}". Ask them to.'
            raise ToolError(message, ErrorKind.DENIED)
        return skill
