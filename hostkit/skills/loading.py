"""Turning SKILL.md files into skills, with a diagnostic for each fault."""

import os
from collections.abc import Iterable
from pathlib import Path

from attrs import Factory, define

from hostkit.errors import Diagnostic, Level
from hostkit.runtime.safe_reading import Refused, decode, read_whole, resolve_inside
from hostkit.skills import rules
from hostkit.skills.findings import Findings
from hostkit.skills.frontmatter import MAX_FRONTMATTER, Deviation, read_fields
from hostkit.skills.search import SkillSearch
from hostkit.skills.yaml_text import Malformed, YamlReader
from hostkit.tools.skill import Skill

_NO_DESCRIPTION = "description: is missing. Say what the skill does and when to use it."


def read_skills(folder: Path, source: str, qualifier: str) -> tuple[list[Skill], list[Diagnostic]]:
    """Every skill in or under one of the user's own folders, read leniently."""
    findings = Findings(source)
    skills = SkillLoader(findings, qualifier).load(SkillSearch(findings).under(folder), folder)
    return skills, findings.diagnostics


def unique_name(name: str, place: str | Path, taken: set[str], root: Path) -> str:
    """`name`, or `name@place` if it is in `taken`. The result is added to `taken`."""
    while name in taken:
        name += f"@{Path(place).relative_to(root).as_posix()}"
    taken.add(name)
    return name


@define
class SkillLoader:
    """Loads the skills of one folder or package."""

    findings: Findings
    # What goes before the colon in qualified names.
    qualifier: str
    # The package's root, which no link may leave.
    boundary: Path | None = None
    # Whether a skill that breaks a rule is skipped.
    strict: bool = False
    skip_note: str = "The skill is skipped."
    _taken: set[str] = Factory(set)

    def load(self, files: Iterable[str], root: Path) -> list[Skill]:
        return [skill for file in files if (skill := self._load(file, root))]

    def _load(self, file: str, root: Path) -> Skill | None:
        found: list[Deviation] = []
        try:
            if self.boundary is not None:
                resolve_inside(file, self.boundary)
            fields = read_fields(file, found)
        except Refused as error:
            self._report(file, [Deviation(Level.ERROR, str(error))], skipped=True)
            return None
        folder = file.rpartition(os.sep)[0]  # As text, since making a `Path` is slow.
        folder_name = folder.rpartition(os.sep)[2]
        found += rules.deviations(fields, folder_name)
        description = (fields.get("description") or "").strip()
        if not description:
            found.append(Deviation(Level.ERROR, _NO_DESCRIPTION))
        skipped = not description or (self.strict and any(d.level is Level.ERROR for d in found))
        self._report(file, found, skipped=skipped)
        if skipped:
            return None
        name = " ".join((fields.get("name") or "").split()) or folder_name
        return Skill(
            name=name,
            original_name=name,
            description=str(description),
            path=Path(file),
            source=self.findings.source,
            qualified_name=unique_name(f"{self.qualifier}:{name}", folder, self._taken, root),
            model_invocable=rules.model_invocable(fields) and self._codex_allows(folder),
            user_invocable=rules.user_invocable(fields),
            hint=str(fields.get("argument-hint") or ""),
            allowed_tools=rules.words(fields.get("allowed-tools")),
            metadata=rules.metadata(fields),
            boundary=self.boundary,
        )

    def _report(self, file: str, found: list[Deviation], *, skipped: bool) -> None:
        for level, text in found:
            if level is not Level.ERROR:
                self.findings.add(level, file, text)
            elif skipped:
                self.findings.add(level, file, f"{text} {self.skip_note}")
            else:
                self.findings.add(Level.WARNING, file, text)

    def _codex_allows(self, folder: str) -> bool:
        """Whether Codex's `agents/openai.yaml`, if there is one, lets a model start the skill."""
        agents = folder + os.sep + "agents"
        file = agents + os.sep + "openai.yaml"
        # Few skills have that folder, and `access` is the quickest way to find that out.
        if not (os.access(agents, os.F_OK) and os.path.lexists(file)):
            return True
        try:
            path = resolve_inside(file, self.boundary) if self.boundary else Path(file)
            text = decode(read_whole(path, MAX_FRONTMATTER))
            match "allow_implicit_invocation" in text and YamlReader().read(text):
                case {"policy": {"allow_implicit_invocation": value}}:
                    return not rules.is_false(value)
        except (Refused, Malformed) as error:
            reason = error if isinstance(error, Refused) else f"is not valid YAML ({error})."
            self.findings.add(Level.WARNING, file, f"{reason} The skill is hidden from the model.")
            return False
        return True
