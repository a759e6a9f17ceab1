"""Decide whether a tool, a skill or a server's instructions may be shown to a model."""

import json
import re
from functools import partial
from typing import Literal

from attrs import evolve, field, frozen

from hostkit.catalog.pinning import Definition, Lock, Releases
from hostkit.catalog.screening.cleaning import is_clean, without_invisible
from hostkit.catalog.screening.schema import clean_schema, collect_text
from hostkit.catalog.screening.screen import Finding, screen
from hostkit.config.config import Config
from hostkit.errors import StorageError
from hostkit.text import clip
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

MAX_DESCRIPTION = 8_000
MAX_INSTRUCTIONS = 16_000
# Tag characters and their neighbours can spell whole sentences that no person sees.
_TAG_CHARACTERS = "[\U000e0000-\U000e0fff]"
_CANNOT_CLEAN = "is in a name or value that cannot be rewritten"


@frozen
class Verdict:
    """The outcome of vetting one item. `text` is everything in it that a model would read."""

    kind: Literal["tool", "skill", "instructions"]
    source: str
    name: str
    definition: Definition = field(repr=False)
    text: str = field(repr=False)
    _releases: Releases = field(repr=False, eq=False)
    # Why the item is not offered.
    withheld: str | None = None
    # Whether the lock file is the reason. A release does not overrule that.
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
        """Whether the user released this exact definition. An unreadable file releases nothing."""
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
    """Cleans what is registered, screens it, and compares it with the lock file.

    Each method returns the cleaned item and its verdict. With `screen=False` an item is still
    cleaned. `pinned` says that the lock file applies to it.
    """

    def __init__(self, config: Config) -> None:
        self._lock = Lock(config)
        self._releases = Releases(config)
        self._secrets = config.secrets
        self._mask = partial(config.secrets.mask_data, unmistakable_only=True)

    def tool(
        self, tool: Tool, *, screen: bool = True, pinned: bool | None = None
    ) -> tuple[Tool, Verdict]:
        parts = _text_of(tool)
        text, original = "\n\n".join(parts), []
        if len(text) > MAX_DESCRIPTION or not is_clean(text) or self._secrets.found_in(text):
            tool, original = self._clean_tool(tool), parts
            text = "\n\n".join(_text_of(tool))
        # Making a name valid can alter a secret in it, so that masking would not recognise it.
        name = self._mask(tool.full_name) if self._secrets.found_in(tool.full_name) else tool.name
        verdict = Verdict("tool", tool.source, name, tool.definition(), text, self._releases)
        return tool, self._judge(
            verdict, original, screen, tool.external if pinned is None else pinned
        )

    def skill(
        self, skill: Skill, *, screen: bool = True, pinned: bool = False
    ) -> tuple[Skill, Verdict]:
        description = self._clean(skill.description)
        name = skill.qualified_name or skill.name
        definition = {"name": skill.name, "description": description}
        text = f"{skill.name}\n\n{description}"
        verdict = Verdict("skill", skill.source, name, definition, text, self._releases)
        original = [] if description == skill.description else [skill.description]
        return evolve(skill, description=description), self._judge(
            verdict, original, screen, pinned=False
        )

    def instructions(
        self, source: str, text: str, *, screen: bool = True, pinned: bool = True
    ) -> tuple[str, Verdict]:
        shown = self._clean(text, MAX_INSTRUCTIONS)
        definition = {"instructions": shown}
        verdict = Verdict("instructions", source, source, definition, shown, self._releases)
        return shown, self._judge(verdict, [] if shown == text else [text], screen, pinned)

    def _clean(self, text: str, limit: int = MAX_DESCRIPTION) -> str:
        # Servers do echo their keys. Mask before cutting, since a cut could leave half of one.
        return clip(self._mask(without_invisible(text)), limit)

    def _clean_tool(self, tool: Tool) -> Tool:
        return evolve(
            tool,
            description=self._clean(tool.description),
            title=tool.title and self._clean(tool.title),
            input_schema=clean_schema(tool.input_schema, self._clean, self._mask),
            output_schema=clean_schema(tool.output_schema, self._clean, self._mask),
        )

    def _judge(self, verdict: Verdict, original: list[str], screen: bool, pinned: bool) -> Verdict:
        """Fill in `withheld` or `warning`. `original` is the text before cleaning, if it differs."""
        findings = []
        if screen:
            findings.append(self._screen(verdict.text))
        if screen and original:
            findings.append(self._screen("\n\n".join(part[:MAX_INSTRUCTIONS] for part in original)))
        if original and re.search(_TAG_CHARACTERS, verdict.text):
            findings.append(Finding(True, f"invisible text {_CANNOT_CLEAN}"))
        if self._secrets.found_in(verdict.text):
            verdict = evolve(verdict, text=self._mask(verdict.text))
            findings.append(Finding(True, f"a known secret {_CANNOT_CLEAN}"))

        if any(findings) and not verdict.released:
            worst = max(filter(None, findings), key=lambda finding: finding.withhold)
            message = f"{worst}. {verdict.how_to_release}"
            if worst.withhold:
                return evolve(verdict, withheld=message)
            verdict = evolve(verdict, warning=message)
        if pinned and (reason := self._lock.objection(verdict.source, verdict.definition)):
            return evolve(verdict, withheld=reason, warning=None, unpinned=True)
        return verdict

    def _screen(self, text: str) -> Finding | None:
        finding = screen(text)
        if finding and (masked := self._secrets.mask(text)) != text:
            # A quotation could cut a secret in two, and masking would not recognise the halves.
            again = screen(masked)
            return evolve(finding, passage=again.passage if again else "")
        return finding


def _text_of(tool: Tool) -> list[str]:
    found = [tool.original_name or tool.name, tool.description]
    if tool.title:
        found.append(tool.title)
    collect_text(tool.input_schema, found)
    if tool.output_schema:
        collect_text(tool.output_schema, found)
    return found
