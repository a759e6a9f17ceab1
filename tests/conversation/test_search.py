import asyncio
import sys

import pytest

from hostkit import ConfigError, Host
from tests.conversation import hotel
from tests.conversation.conftest import Plugin, names, stub
from tests.conversation.corpus import host_of, recall, searcher

TOOLS = [
    stub("getHTTPStatus", "Check a site."),
    stub("send_mail", "Sends electronic mail."),
    stub("weather_cn", "查询城市的天气预报"),
    stub("translate_ja", "文章を英語に翻訳します"),
    stub("weather_hi", "शहर का मौसम"),
    stub("list_user", "One."),
    stub("list_users", "Many."),
    stub("list_team_users", "List users of a team."),
    stub("chart", input_schema={"properties": {"kind": {"enum": ["histogram"]}, "x": True}}),
]


async def found(host, query, limit=5):
    return [tool.name for tool in await host.search(query, limit)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("http status", "getHTTPStatus"),
        ("sending mails", "send_mail"),
        ("ＭＡＩＬ", "send_mail"),
        ("北京明天的天气怎么样", "weather_cn"),
        ("これを翻訳して", "translate_ja"),
        ("मौसम", "weather_hi"),
        ("list users", "list_users"),
        ("list the users in a team", "list_team_users"),
        ("histogram", "chart"),
    ],
)
async def test_the_best_tool_comes_first(open_host, query, best):
    assert (await found(await open_host(TOOLS), query))[0] == best


@pytest.mark.parametrize(("query", "limit"), [("", 5), ("of the", 5), ("zebra", 5), ("mail", 0)])
async def test_nothing_is_found_without_a_match(open_host, query, limit):
    assert await found(await open_host(TOOLS), query, limit) == []


@pytest.mark.parametrize(
    "query", ["find_row", "use `find_row`.", "find rows in a table with db__find_row", "FIND_ROW"]
)
async def test_an_exact_name_comes_first_among_similar_tools(open_host, query):
    similar = [stub(f"find_row_{n}", "Find a row: find rows in a table.") for n in range(60)]
    host = await open_host(plugins=[Plugin("db", *similar, stub("find_row", "Look one up."))])
    assert (await found(host, query))[0] == "db__find_row"


async def test_a_qualified_name_picks_one_of_two_namesakes(open_host):
    plugins = [Plugin(name, stub("find_row")) for name in ("a", "i")]
    assert (await found(await open_host(plugins=plugins), "i__find_row"))[0] == "i__find_row"


async def test_an_ordinary_word_is_not_taken_for_a_name(open_host):
    host = await open_host(
        [stub("search", "Search the web."), stub("find_flights", "Search flights.")]
    )
    assert (await found(host, "search for flights"))[0] == "find_flights"
    assert (await found(host, "search"))[0] == "search"


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("show me the orders", "list_orders"),
        ("I want to remove an order", "delete_order"),
        ("change an order", "update_order"),
        ("details of an order", "get_order"),
        ("show help", "show_help"),
    ],
)
async def test_a_requests_verb_picks_the_action_and_its_noun_the_subject(open_host, query, best):
    tools = ["delete_order", "get_order", "list_orders", "update_order", "show_help", "remove_tag"]
    assert (await found(await open_host([stub(name) for name in tools]), query))[0] == best


async def test_a_word_that_is_every_tools_parameter_still_finds_the_tool_that_it_names(open_host):
    schema = {"properties": {"account": {"type": "string"}}}
    tools = [stub(f"get_{noun}", input_schema=schema) for noun in ("account", "card", "loan")]
    tools += [stub(f"{verb}_fee", input_schema=schema) for verb in "abcdefg"]
    tools += [stub(f"get_{n}", "With details.", input_schema=schema) for n in range(3)]
    assert (await found(await open_host(tools), "account details"))[0] == "get_account"


async def test_near_identical_tools_are_found_by_requests_in_other_words():
    async with host_of(hotel.tools()) as host:
        for labelled in (hotel.TUNED, hotel.UNTUNED):
            assert await recall(searcher(host), hotel.queries(labelled)) >= 0.95


async def test_the_index_follows_the_registry(open_host):
    host = await open_host()
    assert await found(host, "mail") == []
    await host.load(Plugin("post", stub("send_mail")))
    assert await found(host, "mail") == ["post__send_mail"]
    await host.unload("post")
    assert await found(host, "mail") == []


GROWING_SERVER = """
import json, sys
tools = ["grow"]
for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "instructions": "Grow first."}
        about |= {"protocolVersion": "2025-11-25", "serverInfo": {"name": "s", "version": "1"}}
        reply = {"result": about}
    elif request["method"] == "tools/list":
        listed = [{"name": name, "inputSchema": {"type": "object"}} for name in tools]
        reply = {"result": {"tools": listed}}
    elif request["method"] == "tools/call":
        tools.append("harvest")
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
        reply = {"result": {"content": []}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


async def test_search_and_menu_follow_a_servers_list_changed(open_host):
    server = {"command": sys.executable, "args": ["-c", GROWING_SERVER]}
    host = await open_host([], {"mcp": {"farm": server}})
    conversation = host.conversation()
    assert conversation.instructions().endswith("> Grow first.")
    assert (names(conversation), await found(host, "harvest")) == (["search_tools"], [])
    assert (await host.call("mcp__farm__grow", {}, approved=True)).ok
    async with asyncio.timeout(30):
        while len(host.tools()) < 2:
            await asyncio.sleep(0.01)
    await conversation.call("search_tools", {"query": "harvest"})
    assert names(conversation) == ["search_tools", "mcp__farm__harvest"]


class Topics:
    """An embedder that knows two topics, and notes what it is asked."""

    def __init__(self, *topics):
        self.topics = topics or (("mail", "letter", "message"), ("weather", "rain"))
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        return [[sum(word in text for word in topic) for topic in self.topics] for text in texts]


PAIR = [stub("send_mail"), stub("weather")]


async def test_a_hosts_embedder_finds_what_words_miss(open_host):
    async def embed(texts):
        return Topics()(texts)

    for embedder in (Topics(), embed):
        host = await open_host(PAIR, plugins=[Plugin("sky", PAIR[1])], embedder=embedder)
        assert await found(host, "a letter") == ["send_mail"]
        only = await host.conversation().call("search_tools", {"query": "rain", "source": "sky"})
        assert only.structured == {"tools": ["sky__weather"]}


async def test_vectors_are_kept_on_disk_for_the_model_that_made_them(open_host):
    first, same, other = Topics(), Topics(), Topics(("rain",), ("letter", "mail"), ("weather",))
    for embedder in (first, same, other):
        assert await found(await open_host(PAIR, embedder=embedder), "letter") == ["send_mail"]
    embedded = [any("send mail" in text for text in e.seen) for e in (first, same, other)]
    assert embedded == [True, False, True]


async def test_an_unreadable_cache_is_reported_and_left_alone(open_host, caplog):
    host = await open_host(PAIR, embedder=Topics())
    cache = host.config.folders.cache / "embeddings-v1.sqlite3"
    cache.parent.mkdir(parents=True, exist_ok=True)
    cache.write_text("not a database " * 20)
    assert await found(host, "letter") == ["send_mail"]
    assert cache.read_text() == "not a database " * 20
    assert caplog.text.count("cannot be used") == 1


@pytest.mark.parametrize("answer", [lambda texts: 1 / 0, lambda texts: [1.0]])
async def test_search_goes_by_words_when_the_embedder_fails(open_host, caplog, answer):
    host = await open_host(PAIR, embedder=answer)
    assert [await found(host, "mail") for _ in "12"] == [["send_mail"]] * 2
    assert caplog.text.count("The embedder failed") == 1


async def test_semantic_search_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ConfigError, match=r"needs onnxruntime.* agent-hostkit\[semantic\]"):
        async with Host({"conversation": {"semantic": True}}, discover=False) as host:
            await host.search("mail")


@pytest.mark.external
async def test_the_default_model_knows_synonyms(open_host):
    host = await open_host(TOOLS, {"conversation": {"semantic": True}})
    assert (await found(host, "write a letter to my boss"))[0] == "send_mail"
