"""Tool search against FastMCP's BM25: recall, and the time of a query at 5,910 tools."""

import asyncio
import re
from functools import partial
from importlib.util import find_spec

from hostkit.conversation.search import Search
from hostkit.conversation.terms import token_words
from tests.benchmarks.harness import SHARED_DATA, Report, Sample, compare
from tests.conversation import hotel
from tests.conversation.corpus import QUERY_FILES, host_of, recall, rows, searcher, similar_tools


def fastmcp_searchers(catalogue):
    """Makes new copies of FastMCP's search step, without the listing and rendering around it."""
    from fastmcp.server.transforms.search import BM25SearchTransform
    from fastmcp.tools import Tool

    # Named as its own namespaces would name them, in the characters that it does not warn about.
    origins = {
        re.sub(r"[^\w-]", "_", f"{row['server']}_{row['name']}", flags=re.A): row
        for row in catalogue
    }
    tools = [
        Tool(name=name, description=row["description"], parameters=row["inputSchema"])
        for name, row in origins.items()
    ]

    async def search(transform, query):
        found = [origins[tool.name] for tool in await transform._search(tools, query)]
        return [(row["server"], row["name"]) for row in found]

    return lambda: partial(search, BM25SearchTransform())


async def recalls(tools, query_sets):
    """Each contender's recall on each set of queries."""
    figures = {"FastMCP": [await recall(fastmcp_searchers(tools)(), one) for one in query_sets]}
    for semantic in (False, True) if find_spec("onnxruntime") else (False,):
        async with host_of(tools, {"conversation": {"semantic": semantic}}) as host:
            name = "hostkit[semantic]" if semantic else "hostkit"
            figures[name] = [await recall(searcher(host), one) for one in query_sets]
    return figures


async def print_recall(query_sets):
    table = await recalls(rows(SHARED_DATA / "tool-search/tools.jsonl"), query_sets)
    servers = [
        *similar_tools(SHARED_DATA),
        (hotel.tools(), hotel.queries(hotel.TUNED | hotel.UNTUNED)),
    ]
    similar = [(await recalls(tools, [queries]), len(queries)) for tools, queries in servers]
    print(
        f"\nRecall@5: {', '.join(QUERY_FILES)}, near-identical tools (the last is model-labelled)"
    )
    for name, figures in table.items():
        pooled = sum(one[name][0] * n for one, n in similar) / sum(n for _, n in similar)
        print(f"  {name:44}" + "".join(f"{figure:8.3f}" for figure in [*figures, pooled]))


async def time_first_search(report, tools, query):
    async with host_of(tools) as host:

        def from_nothing():
            token_words.cache_clear()
            return Search(host.config).tools(host.catalog, query)

        new_peer = fastmcp_searchers(tools)
        first = await compare({"hostkit": from_nothing, "FastMCP": lambda: new_peer()(query)})
    report.table(f"The first query at {len(tools):,} tools", first, {"FastMCP": 1.0})


async def run(report: Report):
    if not SHARED_DATA.is_dir() or not find_spec("fastmcp"):
        return report.skip("Tool search", "it needs ../shared/data and fastmcp")
    query_sets = [rows(SHARED_DATA / f"tool-search/{name}.jsonl") for name in QUERY_FILES.values()]
    await print_recall(query_sets)

    catalogue = rows(SHARED_DATA / "catalogue/tools.jsonl.gz")
    queries = [row["query"] for one in query_sets for row in one[::10]]

    def each_query(search):
        async def ask():
            for query in queries:
                await search(query)

        return ask

    async with host_of(catalogue) as host:
        searches = {"hostkit": host.search, "FastMCP": fastmcp_searchers(catalogue)()}
        totals = await compare({name: each_query(s) for name, s in searches.items()}, rounds=5)
        each = {name: Sample([t / len(queries) for t in s.values]) for name, s in totals.items()}
        report.table("A query at 5,910 tools", each, {"FastMCP": 0.05})
    for tools in (hotel.tools(), rows(SHARED_DATA / "tool-search/tools.jsonl"), catalogue):
        await time_first_search(report, tools, queries[0])
    return None


if __name__ == "__main__":
    asyncio.run(run(Report()))
