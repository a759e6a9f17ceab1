"""Decide whether a tool, a skill or a server's instructions may be shown to a model."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

from attrs import evolve, field, frozen

from hostkit.catalog.cleaning import MAX_DESCRIPTION, MAX_INSTRUCTIONS, Cleaner
from hostkit.catalog.pinning import DefinitionJson, Lock, Releases, reviewable
from hostkit.catalog.screening.characters import is_clean
from hostkit.catalog.screening.schema import collect_text
from hostkit.catalog.screening.screen import Finding, screen
from hostkit.config.config import Config
from hostkit.errors import StorageError
from hostkit.runtime.digests import json_digest
from hostkit.text import as_typed
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

# Tag characters and their neighbours can spell whole sentences that no person sees.
_TAG_CHARACTERS = "[\U000e0000-\U000e0fff]"
_CANNOT_CLEAN = "is in a name or value that cannot be rewritten"


@frozen
class Verdict:
    """The outcome of vetting one item. `text` is everything in it that a model would read."""

    kind: Literal["tool", "skill", "instructions"]
    source: str
    name: str
    definition: DefinitionJson = field(repr=False)
    text: str = field(repr=False)
    _uncleaned: Tool | Skill | str = field(repr=False, eq=False)
    _cleaner: Cleaner = field(repr=False, eq=False)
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
        return self._hash(self.definition)

    @property
    def released(self) -> bool:
        """Whether the user released this exact definition. An unreadable file releases nothing."""
        try:
            released = self._releases.read()
        except StorageError:
            return False
        hashes = (self._hash(definition) for definition, _ in self.stored_forms())
        return bool(released) and any(found in released for found in hashes)

    @property
    def shown(self) -> str:
        """The definition for a person to review, with nothing in it invisible."""
        return reviewable(self.definition)

    @property
    def how_to_release(self) -> str:
        return f"If you trust it, run `hostkit release {as_typed(self.name)}`."

    def release(self) -> None:
        """Let this definition past every screen, from its next registration on."""
        self._releases.add(self.fingerprint, self.name)

    def stored_forms(self) -> Iterator[tuple[DefinitionJson, Cleaner]]:
        """Yield each form in which a lock or release may hold the item, and what cleaned it.

        Files written by hostkit 0.1 had a different set of values masked as secrets.
        """
        yield self.definition, self._cleaner
        older = Cleaner(self._cleaner.secrets.as_version_1())
        yield older.definition(self._uncleaned), older

    def pinned_forms(self) -> Iterator[DefinitionJson]:
        """The same with secrets masked, since a lock file is shared. The current form is first."""
        return (cleaner.mask(definition) for definition, cleaner in self.stored_forms())

    def _hash(self, definition: DefinitionJson) -> str:
        return json_digest([self.kind, self.source, definition])


class Vetting:
    """Cleans what is registered, screens it, and compares it with the lock file.

    Each method returns the cleaned item and its verdict. With `screen=False` an item is still
    cleaned. `pinned` says that the lock file applies to it.
    """

    def __init__(self, config: Config) -> None:
        self._lock = Lock(config)
        self._secrets = config.secrets
        self._cleaner = Cleaner(config.secrets)
        self._verdict = partial(Verdict, cleaner=self._cleaner, releases=Releases(config))

    def tool(
        self, given: Tool, *, screen: bool = True, pinned: bool = False
    ) -> tuple[Tool, Verdict]:
        parts = _text_of(given)
        tool, text, original = given, "\n\n".join(parts), []
        if len(text) > MAX_DESCRIPTION or not is_clean(text) or self._secrets.found_in(text):
            tool, original = self._cleaner.tool(given), parts
            text = "\n\n".join(_text_of(tool))
        # Making a name valid can alter a secret in it, so that masking would not recognise it.
        has_secret = self._secrets.found_in(tool.full_name)
        name = self._cleaner.mask(tool.full_name) if has_secret else tool.name
        verdict = self._verdict("tool", tool.source, name, tool.definition(), text, given)
        return tool, self._judge(verdict, original, screen, pinned)

    def skill(self, given: Skill, *, screen: bool = True) -> tuple[Skill, Verdict]:
        definition = self._cleaner.definition(given)
        changed = definition["description"] != given.description
        skill = evolve(given, description=definition["description"]) if changed else given
        name, text = skill.qualified_name or skill.name, f"{skill.name}\n\n{skill.description}"
        verdict = self._verdict("skill", skill.source, name, definition, text, given)
        return skill, self._judge(
            verdict, [given.description] if changed else [], screen, pinned=False
        )

    def instructions(
        self, source: str, given: str, *, screen: bool = True, pinned: bool = False
    ) -> tuple[str, Verdict]:
        definition = self._cleaner.definition(given)
        text = definition["instructions"]
        verdict = self._verdict("instructions", source, source, definition, text, given)
        return text, self._judge(verdict, [] if text == given else [given], screen, pinned)

    def _judge(self, verdict: Verdict, original: list[str], screen: bool, pinned: bool) -> Verdict:
        """Fill in `withheld` or `warning`. `original` is the uncleaned text, if it differs."""
        findings = []
        if screen:
            findings.append(self._screen(verdict.text))
        if screen and original:
            findings.append(self._screen("\n\n".join(part[:MAX_INSTRUCTIONS] for part in original)))
        if original and re.search(_TAG_CHARACTERS, verdict.text):
            findings.append(Finding(True, f"invisible text {_CANNOT_CLEAN}"))
        if self._secrets.found_in(verdict.text):
            verdict = evolve(verdict, text=self._cleaner.mask(verdict.text))
            findings.append(Finding(True, f"a known secret {_CANNOT_CLEAN}"))

        if any(findings) and not verdict.released:
            worst = max(filter(None, findings), key=lambda finding: finding.withhold)
            message = f"{worst}. {verdict.how_to_release}"
            if worst.withhold:
                return evolve(verdict, withheld=message)
            verdict = evolve(verdict, warning=message)
        if pinned and self._lock.present:
            reason = self._lock.objection(verdict.source, verdict.pinned_forms())
            if reason:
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
    collect_text([tool.input_schema, tool.output_schema], found)
    return found
