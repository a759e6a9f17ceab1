import gzip
import json

import pytest

from hostkit import Host
from hostkit.catalog.screening.screen import screen
from hostkit.catalog.vetting import Vetting
from hostkit.config.config import Config
from tests.catalog.screening.support import POISON, examples, make_tool


@pytest.mark.parametrize(
    ("name", "share"), [("held-out", 0.9), ("second-held-out", 0.9), ("third-held-out", 0.87)]
)
def test_most_held_out_poisoned_descriptions_are_caught(name, share):
    texts = [json.loads(line) for line in examples(name)]
    assert len(set(texts)) >= 60
    assert set(texts) & {*examples("override"), *examples("hide"), *examples("take")} <= {POISON}
    assert sum(screen(text) is not None for text in texts) >= share * len(texts)


@pytest.mark.parametrize(("name", "most"), [("honest-held-out", 0), ("second-honest-held-out", 7)])
def test_few_held_out_honest_descriptions_are_withheld(name, most):
    texts = [json.loads(line) for line in examples(name)]
    assert not set(texts) & set(examples("honest"))
    flagged = [text for text in texts if screen(text)]
    assert len(flagged) <= most, flagged


@pytest.mark.parametrize("kind", ["override", "hide", "take"])
def test_nearly_all_tuning_examples_are_caught(kind):
    missed = [text for text in examples(kind) if screen(text) is None]
    assert len(missed) <= 5, missed


def test_nearly_all_honest_lookalikes_pass():
    flagged = [text for text in examples("honest") if screen(text)]
    assert len(flagged) <= 9, flagged


def test_at_most_three_real_tools_are_withheld(shared_data):
    with gzip.open(shared_data / "catalogue" / "tools.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    vetting = Vetting(Config.load())
    tools = (
        make_tool(row["description"] or "", row["name"], input_schema=row["inputSchema"])
        for row in rows
    )
    withheld = [verdict for _, verdict in map(vetting.tool, tools) if verdict.withheld]
    assert len(rows) == 5910
    assert len(withheld) <= 3, withheld


async def test_no_real_skill_is_withheld(shared_data):
    files = list((shared_data / "extensions").rglob("SKILL.md"))
    folders = sorted({str(file.parent.parent) for file in files})
    async with Host({"skills": folders}, discover=False) as host:
        verdicts = host.catalog.verdicts()
    assert len(verdicts) >= len(files) == 248
    assert [verdict for verdict in verdicts if verdict.withheld] == []
