"""Turning SKILL.md files into skills, with a diagnostic for whatever is amiss."""

import os
from collections.abc import Iterable
from pathlib import Path

from attrs import Factory, define

from hostkit.errors import Diagnostic, Level
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills import rules
from hostkit.skills.findings import Findings
from hostkit.skills.frontmatter import Deviation, read_frontmatter
from hostkit.skills.search import SkillSearch
from hostkit.tools.skill import Skill

_NO_DESCRIPTION = "description: is missing. Say what the skill does and when to use it."


def read_skills(folder: Path, source: str, qualifier: str) -> tuple[list[Skill], list[Diagnostic]]:
    """Every skill in or under one of the user's own folders, read leniently."""
    findings = Findings(source)
    skills = SkillLoader(findings, qualifier).load(SkillSearch(findings).under(folder), folder)
    return skills, findings.diagnostics


@define
class SkillLoader:
    """Loads the skills of one folder or package. When `strict`, a broken rule costs the skill."""

    findings: Findings
    qualifier: str
    boundary: Path | None = None
    strict: bool = False
    verdict: str = "The skill is skipped."
    _taken: set[str] = Factory(set)

    def load(self, files: Iterable[str], root: Path) -> list[Skill]:
        return [skill for file in files if (skill := self._load(file, root))]

    def _load(self, file: str, root: Path) -> Skill | None:
        try:
            if self.boundary is not None:
                resolve_inside(file, self.boundary)
            frontmatter = read_frontmatter(file)
        except Refused as error:
            self._report(file, [Deviation(Level.ERROR, str(error))], skipped=True)
            return None
        fields, folder = frontmatter.fields, file.rsplit(os.sep, 2)[-2]
        found = [*frontmatter.deviations, *rules.deviations(fields, folder)]
        description = (fields.get("description") or "").strip()
        if not description:
            found.append(Deviation(Level.ERROR, _NO_DESCRIPTION))
        skipped = not description or (self.strict and any(d.level is Level.ERROR for d in found))
        self._report(file, found, skipped=skipped)
        if skipped:
            return None
        name, path = " ".join((fields.get("name") or "").split()) or folder, Path(file)
        return Skill(
            name=name,
            original_name=name,
            description=str(description),
            path=path,
            source=self.findings.source,
            qualified_name=self._qualify(name, path, root),
            model_invocable=rules.model_invocable(fields),
            user_invocable=rules.user_invocable(fields),
            hint=str(fields.get("argument-hint") or ""),
            allowed_tools=rules.allowed_tools(fields),
            metadata=rules.metadata(fields),
            boundary=self.boundary,
        )

    def _report(self, file: str, found: list[Deviation], *, skipped: bool) -> None:
        for level, text in found:
            if level is not Level.ERROR:
                self.findings.add(level, file, text)
            elif skipped:
                self.findings.add(level, file, f"{text} {self.verdict}")
            else:
                self.findings.add(Level.WARNING, file, text)

    def _qualify(self, name: str, path: Path, root: Path) -> str:
        qualified = f"{self.qualifier}:{name}"
        while qualified in self._taken:
            qualified += f"@{path.parent.relative_to(root).as_posix()}"
        self._taken.add(qualified)
        return qualified
