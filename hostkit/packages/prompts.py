"""A package's commands and agents: Markdown files that hold a prompt, read leniently.

A prompt is only ever text. Its shell lines (!`...`) are not run, and its @files are not read.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from attrs import frozen

from hostkit.errors import Level, ToolError
from hostkit.packages.documents import MAX_DOCUMENT, as_list, matching_paths
from hostkit.packages.vendor_servers import CLIENT_PREFIXES
from hostkit.runtime.safe_reading import Refused, read_whole, resolve_inside
from hostkit.skills import rules
from hostkit.skills.arguments import fill_arguments
from hostkit.skills.findings import Findings, quote
from hostkit.skills.frontmatter import Deviation, split_prompt
from hostkit.skills.loading import unique_name
from hostkit.skills.search import SkillSearch
from hostkit.text import clip, visible
from hostkit.tools.command import Agent, Command

MAX_PROMPTS = 10_000
_SUFFIXES = (".md", ".mdc", ".markdown")
_ROOT_VARIABLES = [f"{prefix}PLUGIN_ROOT" for prefix in CLIENT_PREFIXES]
_SHELL_LINE = re.compile(r"(?<!\S)!`|^[ \t]*+```!", re.M)


class _PromptFile(NamedTuple):
    name: str
    path: Path
    fields: dict[str, Any]
    body: str
    # Whether the body is in the manifest itself, and not in a file of its own.
    inline: bool = False

    @property
    def description(self) -> str:
        """The frontmatter's description, or else the first line of the text, as in Claude Code."""
        first_line = self.body.partition("\n")[0].lstrip("# ")
        return _text(self.fields.get("description")) or clip(first_line, 100)


@frozen
class PromptReader:
    """Reads `commands/` and `agents/`, or the paths that the manifest lists in their place."""

    root: Path
    manifest_file: Path
    manifest: Mapping[str, Any]
    package: str
    findings: Findings

    def commands(self) -> Iterator[Command]:
        taken: set[str] = set()
        for file in self._read("commands"):
            if not rules.user_invocable(file.fields):
                self.findings.add(Level.INFO, file.path, "is not user-invocable, so it is skipped.")
                continue
            if _SHELL_LINE.search(file.body):
                text = "has shell lines (!`...`). They will not run: the model gets them as text."
                self.findings.add(Level.INFO, file.path, text)
            # Only an inline body is kept. A file is read when it is used, as a skill's is.
            kept = file if file.inline else file._replace(body="")
            yield Command(
                **self._identity(file.name, file, taken),
                hint=_text(file.fields.get("argument-hint")),
                expand=partial(self._expand, kept),
            )

    def agents(self) -> Iterator[Agent]:
        taken: set[str] = set()
        for file in self._read("agents"):
            prompt = file.body
            for variable in _ROOT_VARIABLES:
                prompt = prompt.replace(f"${{{variable}}}", str(self.root))
            yield Agent(
                **self._identity(_text(file.fields.get("name")) or file.name, file, taken),
                prompt=prompt,
                tools=self._tools(file),
                model=_text(file.fields.get("model")) or None,
            )

    def _identity(self, name: str, file: _PromptFile, taken: set[str]) -> dict[str, Any]:
        place = file.path.with_suffix("")
        return {
            "name": name,
            "description": file.description,
            "qualified_name": unique_name(f"{self.package}:{name}", place, taken, self.root),
            "source": f"package:{self.package}",
        }

    def _expand(self, file: _PromptFile, arguments: str) -> str:
        try:
            file = file if file.inline else self._parse(file.name, file.path, [])
        except Refused as error:
            message = f"Command {quote(file.name)}: {file.path.name} {error}"
            raise ToolError(visible(message)) from None
        variables = dict.fromkeys(_ROOT_VARIABLES, str(self.root))
        names = rules.words(file.fields.get("arguments"))
        return fill_arguments(file.body, arguments, names, variables)

    def _tools(self, file: _PromptFile) -> tuple[str, ...] | None:
        written, denied = file.fields.get("tools"), rules.words(file.fields.get("disallowedtools"))
        if isinstance(written, dict):
            self.findings.add(Level.WARNING, file.path, "tools: is not a list, so it names none.")
        if written is not None and rules.words(written) != ("*",):
            return tuple(tool for tool in rules.words(written) if tool not in denied)
        if denied:
            text = "disallowedTools: is ignored. List the tools that it may use under `tools`."
            self.findings.add(Level.WARNING, file.path, text)
        return None

    def _read(self, kind: str) -> Iterator[_PromptFile]:
        """Each command or agent, once. A file that cannot be used is skipped."""
        usual = [kind] if os.path.lexists(self.root / kind) else []
        listed = as_list(self.manifest.get(kind))
        seen: set[Path] = set()
        for item in listed or usual:
            if isinstance(item, dict):
                yield from self._named(kind, item, seen)
                continue
            with self.findings.catching(self.manifest_file, f"{kind}: {quote(item)}"):
                for name, path in self._files(item):
                    if len(seen) >= MAX_PROMPTS:
                        raise Refused(f"goes past the limit of {MAX_PROMPTS:,}. Split the package.")
                    if path not in seen:
                        seen.add(path)
                        yield from self._load(name, path)
        if listed and usual:
            unlisted = (path for path in (self.root / kind).glob("*.md") if path not in seen)
            for path in sorted(islice(unlisted, MAX_PROMPTS)):
                self.findings.add(Level.INFO, path, f"is ignored, since `{kind}` does not list it.")

    def _files(self, written: object) -> Iterator[tuple[str, Path]]:
        """The files that a path or a glob names. `db/reset.md` in a folder is named `db:reset`."""
        for top in matching_paths(written, self.root):
            is_folder = os.path.isdir(resolve_inside(top, self.root))  # noqa: PTH112
            for path in SkillSearch(self.findings, self.root).files(top) if is_folder else [top]:
                if not os.path.lexists(path):
                    self.findings.add(Level.WARNING, path, "is listed, but does not exist.")
                elif path.suffix.lower() in _SUFFIXES:
                    parts = path.with_suffix("").relative_to(top if is_folder else top.parent).parts
                    yield "-".join(":".join(parts).split()), path
                else:
                    self.findings.add(Level.INFO, path, "is not Markdown, so it is ignored.")

    def _named(self, kind: str, table: Mapping[str, Any], seen: set[Path]) -> Iterator[_PromptFile]:
        """Claude Code's other form: a table from each name to a `source` file or a `content`."""
        for name, entry in table.items():
            match entry:
                case {"source": str(source)}:
                    files = []
                    with self.findings.catching(self.manifest_file, f"{kind}: {quote(source)}"):
                        seen.add(path := resolve_inside(self.root / source, self.root))
                        files = list(self._load(name, path))
                case {"content": str(body)}:
                    files = [_PromptFile(name, self.manifest_file, {}, body.strip(), inline=True)]
                case _:
                    text = f"{kind}: {quote(name)} needs a `source` or a `content`. It is skipped."
                    self.findings.add(Level.ERROR, self.manifest_file, text)
                    continue
            given = {"description": entry.get("description")}
            given["argument-hint"] = entry.get("argumentHint")
            for file in files:
                file.fields.update({key: value for key, value in given.items() if value})
                yield file

    def _load(self, name: str, path: Path) -> Iterator[_PromptFile]:
        deviations: list[Deviation] = []
        with self.findings.catching(path, after="It is skipped."):
            file = self._parse(name, path, deviations)
            if path.name == "README.md" and not file.fields:
                self.findings.add(Level.INFO, path, "is taken as documentation, and not loaded.")
                return
            if not (file.body or file.description):
                raise Refused("is empty. Write a prompt in it.")
            for level, text in (*deviations, *rules.hook_deviations(file.fields)):
                if level is not Level.INFO:  # Such notes are about skills' specification.
                    self.findings.add(Level.WARNING, path, text)
            yield file

    def _parse(self, name: str, path: Path, deviations: list[Deviation]) -> _PromptFile:
        data = read_whole(resolve_inside(path, self.root), MAX_DOCUMENT)
        return _PromptFile(name, path, *split_prompt(data, deviations))


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""
