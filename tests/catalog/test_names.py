import re

from hypothesis import given, strategies as st

from hostkit import Tool
from hostkit.catalog.names import belongs, prefix, qualify
from tests.support import echo, host_of, messages, offer_echo, plugin

LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
words = st.text("a1_-. é", min_size=1, max_size=90)


@given(st.sampled_from([(), ("mcp",)]), words, words, words, words)
def test_names_are_legal_and_distinct_and_stay_in_their_namespace(outer, one, two, first, second):
    start, other = prefix((*outer, one)), prefix((*outer, two))
    name = qualify(start, first)
    assert LEGAL.fullmatch(name) and LEGAL.fullmatch(qualify("", first))
    assert belongs(start, name)
    assert (name == qualify(other, second)) == ((one, first) == (two, second))
    assert one == two or not name.startswith(other)


def test_a_long_namespace_is_shortened_before_the_tools_own_name():
    assert qualify(prefix(("mcp", "s" * 70)), "create_pull_request").endswith(
        "__create_pull_request"
    )


def test_an_altered_name_is_the_same_in_every_release():
    assert (
        qualify(prefix(("mcp", "my.shelf")), "shelf.list")
        == "mcp__my_shelf_09ff3743__shelf_list_0882a739"
    )


async def test_a_rule_matches_the_unshortened_name():
    long = "p" * 70
    config = {"permissions": {"deny": [f"{long}__*"]}}
    async with host_of(config=config, plugins=[plugin(long, offer_echo)]) as host:
        assert (await host.call(qualify(prefix((long,)), "echo"))).error == "denied"


async def test_a_built_in_wins_a_clash_until_it_leaves():
    mine = Tool(name="notes__echo", handler=lambda: "built in")
    async with host_of(mine, plugins=[plugin("notes", offer_echo)]) as host:
        assert (await host.call("notes__echo")).text == "built in"
        assert 'tool "notes__echo" is not offered: builtin has that name' in messages(host)
        await host.unload("builtin")
        assert (await host.call("notes__echo", {"text": "plugin"})).text == "plugin"


async def test_config_chooses_which_tools_are_deferred():
    config = {"tools": {"deferred": ["*echo"], "resident": ["b__*"]}}
    plugins = [plugin("a", offer_echo), plugin("b", offer_echo)]
    async with host_of(echo, config=config, plugins=plugins) as host:
        assert [tool.name for tool in host.tools() if tool.deferred] == ["echo", "a__echo"]
