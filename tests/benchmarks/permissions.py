"""What the guard and the rules add to a call, and how that grows with the arguments."""

import json
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from hostkit import Host, Tool
from tests.benchmarks.harness import compare

DENIED = ["private/**", "~/.ssh/**", "**/*.db", *(f"/srv/data{n}/**" for n in range(7))]
CODE = "".join(f"def step_{n}(a, b):\n    return a / b + {n}  # A ratio.\n\n" for n in range(380))


def rows(count):
    return [
        {"id": n, "name": f"user {n}", "email": f"u{n}@example.com", "tags": ["a", "b"]}
        for n in range(count)
    ]


SMALL = {
    "an id and three labels": {"id": "A-12", "labels": ["bug", "ui", "p1"]},
    "a path that exists": {"path": str(Path(__file__))},
    "a URL and a question": {"url": "https://example.com/a?b=1", "question": "What is new?"},
    "a shell command": {"command": "git status -s && pytest -q | tail -5"},
    "a mail of 1.6 KB": {"to": "a@example.com", "body": "Hello,\n" + "One more line. " * 106},
    "a path and 20 KB of code": {"path": "lib/steps.py", "content": CODE},
    "200 records": {"rows": rows(200)},
}
LARGE = {
    "1 MB of rows": {"rows": rows(12_500)},
    "a path of 30 MB": {"path": "a/../" * 6_000_000},
    "a command of 10 MB": {"command": "echo 'a b' | wc -w; " * 500_000},
}


def path_rules(count):
    return {"deny": [{"tool": "*", "when": {"*": {"path": path}}} for path in DENIED[:count]]}


SETTINGS = {
    "default": {},
    "guard off": {"guard": False},
    'one "*" path rule': path_rules(1),
    'ten "*" path rules': path_rules(10),
}


async def do_nothing(**arguments):
    return "done"


async def run(report):
    schema = {"type": "object", "properties": {"command": {"type": "string"}}}
    tool = Tool(name="work", input_schema=schema, handler=do_nothing)
    async with AsyncExitStack() as stack:
        hosts = {}
        for name, permissions in SETTINGS.items():
            host = Host({"permissions": permissions}, tools=[tool], discover=False)
            hosts[name] = await stack.enter_async_context(host)
        for shapes, timing in ((SMALL, {"rounds": 5, "repeat": 100}), (LARGE, {"rounds": 2})):
            for shape, arguments in shapes.items():
                text = json.dumps(arguments)
                calls = {name: partial(host.call, "work", text) for name, host in hosts.items()}
                for call in calls.values():
                    assert (await call()).ok
                report.figures(f"One call from JSON text: {shape}", await compare(calls, **timing))
