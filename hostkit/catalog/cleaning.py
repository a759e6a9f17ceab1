"""Make third-party text fit for a model: no invisible characters, no secrets, and not too long."""

from functools import partial

from attrs import evolve

from hostkit.catalog.pinning import DefinitionJson
from hostkit.catalog.screening.characters import without_invisible
from hostkit.catalog.screening.schema import clean_schema
from hostkit.config.secrets import Secrets
from hostkit.text import clip
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

MAX_DESCRIPTION = 8_000
MAX_INSTRUCTIONS = 16_000


class Cleaner:
    """Cleans definitions. Locks and releases hold its output, so that must stay the same."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.mask = partial(secrets.mask_data, unmistakable_only=True)

    def text(self, text: str, limit: int = MAX_DESCRIPTION) -> str:
        # Servers do echo their keys. Mask before cutting, since a cut could leave half of one.
        return clip(self.mask(without_invisible(text)), limit)

    def tool(self, tool: Tool) -> Tool:
        return evolve(
            tool,
            description=self.text(tool.description),
            title=tool.title and self.text(tool.title),
            input_schema=clean_schema(tool.input_schema, self.text, self.mask),
            output_schema=clean_schema(tool.output_schema, self.text, self.mask),
        )

    def definition(self, item: Tool | Skill | str) -> DefinitionJson:
        """The cleaned definition of a tool, a skill or a server's instructions."""
        if isinstance(item, Tool):
            return self.tool(item).definition()
        if isinstance(item, Skill):
            return {"name": item.name, "description": self.text(item.description)}
        return {"instructions": self.text(item, MAX_INSTRUCTIONS)}
