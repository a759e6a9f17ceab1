"""Targets on the shared catalogues of real tools."""

import json

import pytest

from hostkit.conversation.formats import FORMATS
from tests.conversation.corpus import QUERY_FILES, host_of, recall, rows, searcher, similar_tools
from tests.conversation.test_schemas import PROVIDERS, assert_within_limits, declared


def context_size(host):
    chats = [host.conversation(style=style) for style in ("reveal", "proxy")]
    return max(len(json.dumps(c.menu(f))) + len(c.instructions()) for c in chats for f in FORMATS)


async def test_527_deferred_tools_take_at_most_4000_characters(shared_data):
    async with host_of(rows(shared_data / "tool-search/tools.jsonl")) as host:
        assert len(host.tools()) > 520
        assert context_size(host) <= 4_000


@pytest.mark.external
async def test_the_whole_catalogue_takes_at_most_8000_characters_and_exports(shared_data):
    catalogue = rows(shared_data / "catalogue/tools.jsonl.gz")
    async with host_of(catalogue) as host:
        assert context_size(host) <= 8_000
        tools = host.tools()
        offered = {(tool.source, tool.original_name) for tool in tools}
        reports = "\n".join(diagnostic.message for diagnostic in host.diagnostics())
    absent = [row for row in catalogue if (f"mcp:{row['server']}", row["name"]) not in offered]
    assert all(row["name"] in reports for row in absent)
    for format in PROVIDERS:
        exported = declared(FORMATS[format].menu(tools), format)
        assert len(exported) >= 0.998 * len(catalogue)
        for name, schema in exported.items():
            assert_within_limits(name, schema, format)


@pytest.mark.parametrize(
    ("semantic", "targets"),
    [
        (False, (0.40, 0.70, 0.66)),
        pytest.param(True, (0.42, 0.74, 0.74), marks=pytest.mark.external),
    ],
)
async def test_recall_meets_its_targets(shared_data, semantic, targets):
    folder = shared_data / "tool-search"
    async with host_of(
        rows(folder / "tools.jsonl"), {"conversation": {"semantic": semantic}}
    ) as host:
        for name, target in zip(QUERY_FILES.values(), targets, strict=True):
            assert await recall(searcher(host), rows(folder / f"{name}.jsonl")) >= target, name


async def test_near_identical_tools_are_told_apart(shared_data):
    for tools, queries in similar_tools(shared_data):
        async with host_of(tools) as host:
            assert await recall(searcher(host), queries) >= 0.9
