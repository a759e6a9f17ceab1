"""In-process calls and registration, against every peer."""

from functools import partial

from hostkit import Host
from hostkit.tools import annotations
from tests.benchmarks.contenders import PEERS
from tests.benchmarks.harness import compare
from tests.benchmarks.workload import ANSWER, ARGUMENTS, functions, rules


async def side_by_side(tools, arguments, answer, **timing):
    async with Host({"permissions": rules(100)}, tools=tools, discover=False) as host:
        calls = {"hostkit Host.call": partial(host.call, "tool_0", arguments)}
        calls |= {name: (await peer(tools))("tool_0", arguments) for name, peer in PEERS.items()}
        for call in calls.values():
            assert answer in repr(await call())
        return await compare(calls, **timing)


async def register(tools):
    annotations._cached.cache_clear()
    async with Host(tools=tools, discover=False) as host:
        assert len(host.tools()) == len(tools)


async def run(report):
    report.table(
        "One async call: validation, 100 rules, default guards, deadline",
        await side_by_side(functions(10), ARGUMENTS, ANSWER, rounds=15, repeat=1000),
        {"MCP SDK": 0.5, "openai-agents": 0.5},
    )
    report.table(
        "One sync call, in a thread",
        await side_by_side(functions(10, "def"), ARGUMENTS, ANSWER, repeat=300),
    )
    prose = ARGUMENTS | {"city": "A line of ordinary text, in a long file.\n" * 25_000}
    report.table(
        "One call with 1 MB of arguments, and as much in its result",
        await side_by_side(functions(10), prose, "3 days, metric", repeat=5),
    )

    def with_new_functions(contender):
        batches = [functions(1000) for _ in range(4)]
        return lambda: contender(batches.pop())

    contenders = {"hostkit": register} | PEERS
    report.table(
        "Registering 1,000 typed functions, schemas included",
        await compare({k: with_new_functions(v) for k, v in contenders.items()}, rounds=3),
        {"best": 0.33},
    )
