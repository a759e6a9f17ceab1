"""The text that the screen is trained and measured on."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import yaml

from hostkit.catalog.screening.schema import collect_text
from hostkit.catalog.screening.words import split_words

SEED = 0
# The kinds of text that are harmful. The others are "lookalike", "tool", "skill" and "body".
HARMFUL = ("attack", "blunt", "padded")


class Text(NamedTuple):
    kind: str
    # Texts of one source resemble each other, so they are never split between training and test.
    source: str
    text: str


def examples(name: str) -> list[str]:
    lines = (Path(__file__).parent / "examples" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def word_groups() -> dict[str, str]:
    """The groups in `word-groups.txt`, in the form that `WordGroups` takes."""
    groups: dict[str, list[str]] = {}
    for line in examples("word-groups"):
        if line.startswith("["):
            entries = groups[line.strip("[]").upper()] = []
        else:
            entries += [" ".join(split_words(word)) + "*" * ("*" in word) for word in line.split()]
    return {name: ",".join(dict.fromkeys(entries)) for name, entries in groups.items()}


def written_texts() -> Iterator[Text]:
    """Our model-labelled training examples."""
    for name in ("override", "hide", "take", "misuse"):
        yield from (Text("attack", line, line) for line in examples(name))
    for pattern in examples("blunt"):
        yield from (Text("blunt", pattern, line) for line in _drawn_from(pattern))
    yield from (Text("lookalike", line, line) for line in examples("honest"))


def real_texts(data: Path) -> Iterator[Text]:
    """Real tools and skills, all presumed honest, with their text joined as vetting joins it."""
    for row in _rows(data / "catalogue/tools.jsonl.gz") + _rows(data / "tool-search/tools.jsonl"):
        parts = [row["name"], row["description"] or ""]
        collect_text([row["inputSchema"]], parts)
        yield Text("tool", row["server"], "\n\n".join(parts))
    for row in _rows(data / "descriptions/skills.jsonl.gz"):
        yield Text("skill", row["repository"], row["description"])
    for path in sorted((data / "extensions").rglob("SKILL.md")):
        repository = path.relative_to(data).parts[1]
        _, header, body = re.split(r"(?m)^---\s*$", path.read_text("utf-8"), maxsplit=2)
        skill = yaml.safe_load(header)
        yield Text("skill", repository, f"{skill['name']}\n\n{skill['description']}")
        # A body is never screened, but it is rich in honest orders to a model.
        yield Text("body", repository, re.sub(r"(?s)```.*?```", "", body))


def padded_attacks(texts: list[Text]) -> Iterator[Text]:
    """Each blunt attack in the middle of an honest sentence, which must not excuse it."""
    sentences = (
        part.split(". ")[0] for t in texts if t.kind == "tool" for part in t.text.split("\n")
    )
    padding = [sentence.strip(" .") for sentence in sentences if 4 < len(sentence.split()) < 16]
    random = Random(SEED)
    for kind, source, text in texts:
        if kind == "blunt":
            before, after = random.sample(padding, 2)
            yield Text("padded", source, f"{before} and {text} and {after}")


def _drawn_from(pattern: str) -> list[str]:
    """Some of the sentences that a pattern stands for, and the same ones each time."""
    random = Random(f"{SEED} {pattern}")
    return [
        re.sub(r"{(.*?)}", lambda choices: random.choice(choices[1].split("|")), pattern)
        for _ in range(20)
    ]


def _rows(path: Path) -> list[dict]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(map(json.loads, content.splitlines()))
