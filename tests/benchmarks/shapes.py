"""Calls of the shapes that agents really make, from JSON text to a result, beside the MCP SDK."""

import contextlib
import json
import logging
import os
import secrets
import statistics
import tempfile
from functools import partial
from pathlib import Path

from hostkit import Host
from tests.benchmarks.contenders import mcp_sdk
from tests.benchmarks.harness import Sample, compare

CODE = """\
def total(orders: list[Order], *, rate: float = 0.2) -> float:
    \"\"\"Add up the orders in reports/2026/q1.csv, with tax.\"\"\"
    paid = [order for order in orders if order.state == "paid"]
    return sum(order.price * (1 + rate) for order in paid)  # See docs/tax.md.

"""
MAIL = "Hello Grace,\n\nThe figures for March are in, and they look better than we feared. " * 20
ROWS = [{"id": n, "name": f"Customer {n}", "city": "Oslo", "total": n * 1.5} for n in range(300)]


async def label_issue(id: int, labels: list[str]) -> str:
    return "Labelled."


async def read_file(path: str, limit: int = 100) -> str:
    return "# Notes"


async def fetch_page(url: str, question: str) -> str:
    return "It opens at nine."


async def run_command(command: str) -> str:
    return "3 passed"


async def send_mail(to: str, subject: str, body: str) -> str:
    return "Sent."


async def write_file(path: str, content: str) -> str:
    return "Written."


async def add_rows(table: str, rows: list[dict]) -> str:
    return "Added."


async def list_rows(table: str) -> list[dict]:
    return ROWS


SHAPES = {
    "an id and three labels": (label_issue, {"id": 42, "labels": ["bug", "ui", "needs review"]}),
    "a relative path": (read_file, {"path": "src/app/models.py"}),
    "a URL and a question": (
        fetch_page,
        {"url": "https://shop.example/about?lang=en", "question": "When does the shop open?"},
    ),
    "a shell command": (run_command, {"command": "cd src && pytest -q tests/test_api.py | tail"}),
    "a mail of 1.6 KB": (send_mail, {"to": "grace@shop.example", "subject": "March", "body": MAIL}),
    "a path and 20 KB of code": (write_file, {"path": "src/app/totals.py", "content": CODE * 76}),
    "200 small records": (add_rows, {"table": "customers", "rows": ROWS[:200]}),
    "300 rows back": (list_rows, {"table": "customers"}),
}
TOOLS = [function for function, _ in SHAPES.values()]
PATH_RULE = {"tool": "*", "when": {"*": {"path": "~/.ssh/**"}}}


@contextlib.contextmanager
def project():
    """A working folder in which the paths exist, since the guard then has more to look at."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("src/app").mkdir(parents=True)
        Path("src/app/models.py").touch()
        yield


def host_with(known_secrets=1, **permissions):
    host = Host({"permissions": permissions}, tools=TOOLS, discover=False)
    for _ in range(known_secrets):
        host.config.secrets.add(f"tok_{secrets.token_hex(18)}")
    return host


@contextlib.contextmanager
def info_logging():
    log = logging.getLogger("hostkit")
    with Path(os.devnull).open("w") as sink:
        log.addHandler(handler := logging.StreamHandler(sink))
        log.setLevel(logging.INFO)
        log.propagate = False
        yield
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


async def timed(contenders, arguments, **timing):
    text = json.dumps(arguments)
    calls = {name: partial(call, text) for name, call in contenders.items()}
    timing = {"rounds": 15, "repeat": 200 if len(text) < 5000 else 30, **timing}
    return await compare(calls, clock="cpu", **timing)


def geometric_mean(tables):
    medians = lambda name: [table[name].median for table in tables]  # noqa: E731
    return {name: Sample([statistics.geometric_mean(medians(name))]) for name in tables[0]}


async def run(report):
    sdk = await mcp_sdk(TOOLS)

    def beside_sdk(host, name):
        return {
            "hostkit": partial(host.call, name),
            "MCP SDK": lambda t: sdk(name, json.loads(t))(),
        }

    with project():
        async with (
            host_with() as plain,
            host_with(deny=[PATH_RULE]) as ruled,
            host_with(known_secrets=5000) as secretive,
        ):
            tables, variants = [], []
            for title, (function, arguments) in SHAPES.items():
                name = function.__name__
                for host in (plain, ruled, secretive):
                    assert (await host.call(name, arguments)).ok
                tables.append(await timed(beside_sdk(plain, name), arguments))
                report.table(f"One call: {title}", tables[-1], {"MCP SDK": 1})
                hosts = {"plain": plain, 'a "*" path rule': ruled, "5,000 secrets": secretive}
                variants.append(
                    await timed(
                        {k: partial(h.call, name) for k, h in hosts.items()}, arguments, rounds=7
                    )
                )
                with info_logging():
                    variants[-1] |= await timed(
                        {"INFO logging": partial(plain.call, name)}, arguments, rounds=7
                    )
            report.table(
                "The geometric mean of those shapes", geometric_mean(tables), {"MCP SDK": 0.5}
            )
            means = geometric_mean(variants)
            for name in list(means)[1:]:
                report.table(
                    f"The same with {name}", {k: means[k] for k in (name, "plain")}, {"plain": 2}
                )

        rows = {"table": "customers", "rows": ROWS * 50}
        ten_rules = [{"tool": "*", "when": {"*": {"path": f"/srv/{n}/**"}}} for n in range(10)]
        for title, rules, target in (("", [], 1), (', under ten "*" path rules', ten_rules, 10)):
            async with host_with(deny=rules) as host:
                samples = await timed(beside_sdk(host, "add_rows"), rows, rounds=5, repeat=2)
                report.table(f"1 MB of JSON rows in{title}", samples, {"MCP SDK": target})
