"""The README and the manual, read as Markdown."""

import re
from functools import cached_property
from pathlib import Path

import attrs
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@attrs.frozen(slots=False)
class Page:
    path: Path

    def __str__(self):
        return self.path.name

    @cached_property
    def tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))

    def blocks(self, *languages):
        return [one for one in self.tokens if one.type == "fence" and one.info in languages]

    def links(self):
        inline = (child for token in self.tokens for child in token.children or ())
        return [link for one in inline if (link := one.attrGet("href") or one.attrGet("src"))]

    @cached_property
    def sections(self):
        """The `code spans` under each heading, by the anchor that GitHub gives the heading."""
        sections, spans = {}, []
        for before, token in zip([None, *self.tokens], self.tokens, strict=False):
            children = token.children or ()
            if before and before.type == "heading_open":
                title = "".join(child.content for child in children).lower()
                spans = sections.setdefault(re.sub(r"[^\w -]", "", title).replace(" ", "-"), [])
            spans += [child.content for child in children if child.type == "code_inline"]
        return sections

    def spans(self, anchor=""):
        """The code spans under one heading, or on the whole page."""
        chosen = [self.sections[anchor]] if anchor else self.sections.values()
        return [span for spans in chosen for span in spans]


PAGES = [Page(ROOT / "README.md"), *map(Page, sorted((ROOT / "docs").glob("*.md")))]
