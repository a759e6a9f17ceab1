"""hostkit against itself, as the work grows."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from hostkit import Host, Tool
from tests.benchmarks.harness import Sample, compare
from tests.benchmarks.workload import ARGUMENTS, functions, plugins, rules, write_skills


async def open_and_list(config=None, **options):
    async with Host(config, discover=False, **options) as host:
        assert host.tools() or host.skills()


async def give(size):
    async with Host(
        tools=[Tool(name="give", handler=lambda: "text " * size)], discover=False
    ) as host:
        assert (await host.conversation().call("give", {})).ok


async def peak(work):
    tracemalloc.start()
    await work()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Sample([most / 1e6], "MB")


async def run(report):
    large = Host({"permissions": rules(1000)}, tools=functions(10_000), discover=False)
    async with large, Host(tools=functions(10), discover=False) as small:
        hosts = {"10,000 tools, 1,000 rules": large, "10 tools, no rules": small}
        calls = {name: partial(host.call, "tool_0", ARGUMENTS) for name, host in hosts.items()}
        report.table("A call in a large host", await compare(calls, repeat=3000), {"best": 1.5})

    with tempfile.TemporaryDirectory() as folder:
        for what, size, make in [
            ("plugins", 50, lambda n: partial(open_and_list, plugins=plugins(n, functions(5)))),
            ("tools", 500, lambda n: partial(open_and_list, tools=functions(n))),
            (
                "skills",
                300,
                lambda n: partial(
                    open_and_list, {"skills": [write_skills(Path(folder, str(n)), n)]}
                ),
            ),
            ("words of result", 400_000, lambda n: partial(give, n)),
        ]:
            works = {f"{n:,} {what}": make(n) for n in (10 * size, size)}
            report.table(
                f"Ten times the {what}: time", await compare(works, rounds=5), {"best": 12}
            )
            peaks = {name: await peak(work) for name, work in works.items()}
            report.table(f"Ten times the {what}: memory", peaks, {"best": 12})
