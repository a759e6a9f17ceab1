"""Text for the system prompt. Others' text is put on one line or quoted, never left loose."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent

from hostkit.config.settings import ConversationSettings
from hostkit.conversation.core import Core
from hostkit.conversation.search import invocable_skills, source_label
from hostkit.conversation.skills import LOAD_SKILL
from hostkit.text import visible
from hostkit.tools.skill import Skill


def instructions(core: Core, *, past_budget: bool = False) -> str:
    """`past_budget` adds the texts that would otherwise go out with a search's result."""
    view, settings = core.view, core.settings
    fitting, rest = source_sections(view.instructions(), settings)
    skills = "" if view.hides(LOAD_SKILL) else skills_section(invocable_skills(view), settings)
    sections = [skills, *fitting.values(), *(rest.values() if past_budget else ())]
    return "\n\n".join(filter(None, sections))


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def skill_lines(skills: Iterable[Skill]) -> str:
    """A line for each skill, with its name and description."""
    return "\n".join(f"- {one_line(s.name)}: {one_line(s.description)}" for s in skills)


def skills_are_listed(skills: Sequence[Skill], settings: ConversationSettings) -> bool:
    """Past the budget no skill is listed, since any choice among them would be arbitrary."""
    return len(skill_lines(skills)) <= settings.skills_budget


def skills_section(skills: Sequence[Skill], settings: ConversationSettings) -> str:
    if not skills:
        return ""
    advice = "Skills are instructions for particular tasks. Before such a task, call load_skill"
    if skills_are_listed(skills, settings):
        return f"{advice} with the skill's name.\n{skill_lines(skills)}"
    return f"{advice}. There are {len(skills)} skills: find them with search_tools."


def source_sections(
    instructions: Mapping[str, str], settings: ConversationSettings
) -> tuple[dict[str, str], dict[str, str]]:
    """Each source's instructions: those that fit the budget, shortest first, and the rest."""
    fitting: dict[str, str] = {}
    rest: dict[str, str] = {}
    room = settings.instructions_budget
    for source in sorted(instructions, key=lambda source: (len(instructions[source]), source)):
        quotation = indent(instructions[source].strip(), "> ", lambda _: True)
        section = f'The source "{one_line(source_label(source))}" says of its tools:\n{quotation}'
        room -= len(section)
        (fitting if room >= 0 else rest)[source] = section
    return fitting, rest
