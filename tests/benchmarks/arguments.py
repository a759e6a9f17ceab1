"""What wrong arguments cost beside right ones of the same size, and how a large result stalls."""

import asyncio
import json
import resource
import time
from contextlib import contextmanager
from functools import partial

import psutil

from hostkit import Host
from tests.benchmarks.harness import Sample, compare
from tests.tools.test_arguments import select, tree
from tests.tools.test_unions import grow, nested

MEMORY_CAP = 1_000_000_000


@contextmanager
def memory_cap():
    """Growth past the cap ends this process, and spares the machine."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


async def total(numbers: list[int]):
    return sum(numbers)


async def longest_stall(work):
    """The longest wait for the event loop's turn while the work goes on."""
    task, longest, last = asyncio.ensure_future(work), 0.0, time.perf_counter()
    while not task.done():
        await asyncio.sleep(0.001)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    assert task.result().ok
    return longest


async def run(report):
    rows = [{"id": n, "name": f"item {n}", "price": n * 1.5} for n in range(240_000)]

    def export():
        return rows

    async def export_async():
        return rows

    ones = [1] * 200_000
    cases = {
        "a tree of models, 11 deep": ("select", tree(11, value="x"), tree(11)),
        "a tree of models, 29 deep": ("select", tree(29, value="x"), tree(29)),
        "a tree of models with the same keys, 29 deep": (
            "grow",
            {"tree": nested({"day": "tomorrow"}, 29, size=1)},
            {"tree": nested({"day": "2026-05-01"}, 29, size=1)},
        ),
        "200,000 items, all wrong": ("total", {"numbers": ["x"] * len(ones)}, {"numbers": ones}),
        "200,000 items, the last wrong": ("total", {"numbers": [*ones, "x"]}, {"numbers": ones}),
    }
    async with Host(tools=[select, grow, total, export, export_async], discover=False) as host:
        with memory_cap():
            for title, (name, wrong, right) in cases.items():
                refused = partial(host.call, name, json.dumps(wrong))
                accepted = partial(host.call, name, json.dumps(right))
                assert (await refused()).error == "invalid_arguments" and (await accepted()).ok
                samples = await compare({"refused": refused, "accepted": accepted})
                report.table(f"Wrong arguments: {title}", samples, {"accepted": 5})
        chat = host.conversation()
        stalls = {
            label: Sample([await longest_stall(chat.call(name)) for _ in range(5)])
            for label, name in [("sync tool", "export"), ("async tool", "export_async")]
        }
        report.figures("The event loop's longest stall while 240,000 rows go out", stalls)
