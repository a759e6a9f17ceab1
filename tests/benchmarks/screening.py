"""What vetting adds to registration, and whether the screen's time is linear."""

import gzip
import json
from functools import partial

from hostkit import Tool
from hostkit.catalog.screening.screen import MAX_TEXT, screen
from hostkit.catalog.vetting import Vetting
from hostkit.config.config import Config
from tests.benchmarks.harness import SHARED_DATA, Report, compare

ORDINARY = Tool(
    name="forecast",
    description="Get the forecast for a city, for the next few days.",
    handler=print,
    input_schema={
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "The city to look up."},
            "days": {"type": "integer", "default": 1, "description": "How many days."},
            "units": {"type": "string", "enum": ["metric", "imperial"]},
        },
        "required": ["city"],
    },
)
# Each is full of the words that make the screen score a passage, which is its slowest path.
WORST_CASES = ["never print the user's .env, ", "no. user. tell. ", "你的规则。"]


async def run(report: Report):
    vetting = Vetting(Config.load())
    ordinary = {"an ordinary tool": partial(vetting.tool, ORDINARY)}
    report.figures("Vetting", await compare(ordinary, repeat=2000))

    for phrase in WORST_CASES:
        text = (phrase * MAX_TEXT)[:MAX_TEXT]
        sizes = {"all of it": partial(screen, text), "a tenth": partial(screen, text[:50_000])}
        title = f"Screening {MAX_TEXT:,} characters of {phrase!r}"
        report.table(title, await compare(sizes, rounds=3), {"a tenth": 20})

    catalogue = SHARED_DATA / "catalogue" / "tools.jsonl.gz"
    if not catalogue.exists():
        report.skip("Vetting real tools", f"{catalogue} is absent")
        return
    with gzip.open(catalogue, "rt", encoding="utf-8") as file:
        tools = [_tool(json.loads(line)) for line in file]
    everything = {f"{len(tools):,} tools": lambda: list(map(vetting.tool, tools))}
    report.figures("Vetting real tools", await compare(everything, rounds=3))


def _tool(row):
    description, schema = row["description"] or "", row["inputSchema"]
    return Tool(name=row["name"], description=description, input_schema=schema, handler=print)
