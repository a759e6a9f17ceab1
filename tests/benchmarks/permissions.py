"""What a permission decision costs, and how that grows with rules and with arguments."""

from functools import partial

from hostkit import Host, Tool, ToolCall
from tests.benchmarks.harness import compare

SHORT = {"city": "Oslo", "days": 2, "units": "metric"}
STRINGS = {"city": "Oslo", "days": "two days", "units": "metric"}


def stub(name):
    return Tool(name=name, handler=lambda **arguments: "")


def rules(count):
    return {
        "allow": [{"tool": "bash", "when": {"command": {"shell": ["git status *", "ls *"]}}}],
        "ask": [{"tool": "fetch", "when": {"url": {"host": "*.example.org"}}}],
        "deny": [
            {"tool": "read", "when": {"*": {"path": "private/**"}}},
            *({"tool": f"other{n}_*", "when": {"a": {"glob": "b*"}}} for n in range(count - 3)),
        ],
    }


def decision(host, name, arguments):
    return partial(host.policy.decide, ToolCall(host.catalog.tool(name), arguments))


async def run(report):
    tools = [stub(name) for name in ("forecast", "bash", "read", "fetch")]
    async with (
        Host({"permissions": rules(100)}, tools=tools, discover=False) as host,
        Host({"permissions": rules(10_000)}, tools=tools, discover=False) as crowded,
    ):
        small = {
            "two strings and a number": decision(host, "forecast", SHORT),
            "three strings": decision(host, "forecast", STRINGS),
            "three strings, 10,000 rules": decision(crowded, "forecast", STRINGS),
            "a path, guard only": decision(host, "forecast", {"path": "docs/a.txt"}),
            "a path rule": decision(host, "read", {"path": "docs/a.txt"}),
            "a host rule": decision(host, "fetch", {"url": "https://example.com/a"}),
            "a shell rule": decision(host, "bash", {"command": "git status -s && ls docs"}),
        }
        report.figures("A decision, with 100 rules and the guard", await compare(small, repeat=300))

        line = "import a from '../lib/a.js'; // see https://example.com/a\n"
        large = {
            f"{size // 1000} kB to {name}": decision(host, name, {key: line * (size // len(line))})
            for name, key in (("forecast", "text"), ("read", "text"), ("bash", "command"))
            for size in (250_000, 1_000_000)
        }
        report.figures("A decision on a large argument", await compare(large, rounds=3))
