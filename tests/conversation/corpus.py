"""The shared tool catalogues as hosts, and the scoring of their queries."""

import gzip
import json
import tomllib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from hostkit import Host, Tool
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.tools.repair import repair

Row = dict[str, Any]
Found = Sequence[tuple[str, str]]

QUERY_FILES = {"tasks": "queries", "steps": "queries_steps", "agent": "queries_agent"}


def rows(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def similar_tools(data: Path) -> list[tuple[list[Row], list[Row]]]:
    """The tools and queries of each server whose tools are nearly alike."""
    catalogue = rows(data / "catalogue/tools.jsonl.gz")
    tables = tomllib.loads(Path(__file__).with_name("similar_tools.toml").read_text("utf-8"))
    return [
        (
            [row for row in catalogue if row["server"] == server],
            [{"query": query, "gold": [[server, name]]} for name, query in table.items()],
        )
        for server, table in tables.items()
    ]


async def echo(**arguments: Any) -> Row:
    return arguments


class Replayed(Extension):
    """Registers a server's tools as the MCP source would, without 843 processes."""

    def __init__(self, server: str, tools: Iterable[Row]) -> None:
        super().__init__(Kind.MCP, server, Origin.CONFIG)
        self.server = server
        self.tools = [
            Tool(
                name=row["name"],
                description=row["description"],
                input_schema=repair(row["inputSchema"])[0],
                handler=echo,
                deferred=True,
            )
            for row in tools
        ]

    async def prepare(self, config) -> Prepared:
        return Prepared(self.activate)

    async def activate(self, scope: Any) -> None:
        scope.namespace = ("mcp", self.server)
        scope.register_tools(self.tools)


@asynccontextmanager
async def host_of(tools: Iterable[Row], config: Row | None = None) -> AsyncIterator[Host]:
    servers = defaultdict(dict)
    for row in tools:
        servers[row["server"]][row["name"]] = row
    async with Host(config or {}, discover=False) as host:
        await host.lifecycle.load([Replayed(name, own.values()) for name, own in servers.items()])
        assert all(status.state == "active" for status in host.status().values())
        yield host


def searcher(host: Host) -> Callable[[str], Awaitable[Found]]:
    async def search(query: str) -> Found:
        found = await host.search(query)
        return [(tool.source.removeprefix("mcp:"), tool.original_name) for tool in found]

    return search


async def recall(search: Callable[[str], Awaitable[Found]], queries: Sequence[Row]) -> float:
    """Mean recall. Each gold name counts once, whichever of its servers is returned."""
    total = 0.0
    for query in queries:
        found = set(await search(query["query"]))
        hits = {name for server, name in query["gold"] if (server, name) in found}
        total += len(hits) / len({name for _, name in query["gold"]})
    return total / len(queries)
