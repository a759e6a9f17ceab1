"""Decide whether a tool, a skill or a server's instructions may be shown to a model."""

import json
import re
from functools import partial
from typing import Literal

from attrs import evolve, field, frozen

from hostkit.catalog.pinning import Definition, Lock, Releases
from hostkit.catalog.screening.schema import clean_schema, collect_text
from hostkit.catalog.screening.screen import is_clean, screen, without_invisible
from hostkit.config.config import Config
from hostkit.errors import StorageError
from hostkit.text import clip
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

MAX_DESCRIPTION = 8_000
MAX_INSTRUCTIONS = 16_000
# Tag characters and their neighbours can spell whole sentences that no person sees.
_HIDDEN_TEXT = re.compile("[\U000e0000-\U000e0fff]")


@frozen
class Verdict:
    """What became of one item. `text` is all that a model would read of it."""

    kind: Literal["tool", "skill", "instructions"]
    source: str
    name: str
    definition: Definition = field(repr=False)
    text: str = field(repr=False)
    _releases: Releases = field(repr=False, eq=False)
    withheld: str | None = None
    # Whether it is the lock file that withholds it, which no release overrules.
    unpinned: bool = False
    # Why an item that is offered looks suspicious, quoting the passage.
    warning: str | None = None

    @property
    def fingerprint(self) -> str:
        """A hash of the definition and of where it came from."""
        from hashlib import sha256

        identity = json.dumps([self.kind, self.source, self.definition], sort_keys=True)
        return sha256(identity.encode()).hexdigest()

    @property
    def released(self) -> bool:
        """Whether the user released this very definition. An unreadable file releases nothing."""
        try:
            released = self._releases.read()
        except StorageError:
            return False
        return bool(released) and self.fingerprint in released

    @property
    def how_to_release(self) -> str:
        from shlex import quote

        return f"If you trust it, run `hostkit release {quote(self.name)}`."

    def release(self) -> None:
        """Let this definition past every screen, from its next registration on."""
        self._releases.add(self.fingerprint, self.name)


class Vetting:
    """Cleans what is registered, screens it, and holds it against the lock file."""

    def __init__(self, config: Config) -> None:
        self._lock = Lock(config)
        self._releases = Releases(config)
        self._secrets = config.secrets
        self._mask = partial(config.secrets.mask_data, unmistakable_only=True)

    def tool(
        self, tool: Tool, *, screen: bool = True, pinned: bool | None = None
    ) -> tuple[Tool, Verdict]:
        parts = _text_of(tool)
        text, sent = "\n\n".join(parts), []
        if len(text) > MAX_DESCRIPTION or not is_clean(text) or self._secrets.found_in(text):
            tool, sent = self._clean_tool(tool), parts
            text = "\n\n".join(_text_of(tool))
        # A name that was altered to fit may hold a secret that no mask would know.
        name = self._mask(tool.full_name) if self._secrets.found_in(tool.full_name) else tool.name
        verdict = Verdict("tool", tool.source, name, tool.definition(), text, self._releases)
        return tool, self._judge(verdict, sent, screen, tool.external if pinned is None else pinned)

    def skill(
        self, skill: Skill, *, screen: bool = True, pinned: bool = False
    ) -> tuple[Skill, Verdict]:
        description = self._clean(skill.description)
        name = skill.qualified_name or skill.name
        definition = {"name": skill.name, "description": description}
        text = f"{skill.name}\n\n{description}"
        verdict = Verdict("skill", skill.source, name, definition, text, self._releases)
        sent = [] if description == skill.description else [skill.description]
        return evolve(skill, description=description), self._judge(
            verdict, sent, screen, pinned=False
        )

    def instructions(
        self, source: str, text: str, *, screen: bool = True, pinned: bool = True
    ) -> tuple[str, Verdict]:
        shown = self._clean(text, MAX_INSTRUCTIONS)
        definition = {"instructions": shown}
        verdict = Verdict("instructions", source, source, definition, shown, self._releases)
        return shown, self._judge(verdict, [] if shown == text else [text], screen, pinned)

    def _clean(self, text: str, limit: int = MAX_DESCRIPTION) -> str:
        # Servers do echo their keys. Masking comes before the cut, which could halve one.
        return clip(self._mask(without_invisible(text)), limit)

    def _clean_tool(self, tool: Tool) -> Tool:
        return evolve(
            tool,
            description=self._clean(tool.description),
            title=tool.title and self._clean(tool.title),
            input_schema=clean_schema(tool.input_schema, self._clean, self._mask),
            output_schema=clean_schema(tool.output_schema, self._clean, self._mask),
        )

    def _judge(self, verdict: Verdict, sent: list[str], screen: bool, pinned: bool) -> Verdict:
        """`sent` is the text before cleaning, if that changed it: what was hidden counts too."""
        reason = self._screen(verdict.text) if screen else None
        if screen and sent and not reason:
            reason = self._screen("\n\n".join(part[:MAX_INSTRUCTIONS] for part in sent))
        if sent and _HIDDEN_TEXT.search(verdict.text):
            reason = reason or "invisible text is in a name or value that cannot be rewritten"
        if self._secrets.found_in(verdict.text):
            verdict = evolve(verdict, text=self._mask(verdict.text))
            reason = reason or "a known secret is in a name or value that cannot be rewritten"
        if reason and not verdict.released:
            return evolve(verdict, withheld=f"{reason}. {verdict.how_to_release}")
        if pinned and (reason := self._lock.objection(verdict.source, verdict.definition)):
            return evolve(verdict, withheld=reason, unpinned=True)
        return verdict

    def _screen(self, text: str) -> str | None:
        reason = screen(text)
        if reason and (masked := self._secrets.mask(text)) != text:
            # A quotation could cut a secret in two, after which no mask would know it.
            return screen(masked) or reason.partition(":")[0]
        return reason


def _text_of(tool: Tool) -> list[str]:
    found = [tool.original_name or tool.name, tool.description]
    if tool.title:
        found.append(tool.title)
    collect_text(tool.input_schema, found)
    if tool.output_schema:
        collect_text(tool.output_schema, found)
    return found
