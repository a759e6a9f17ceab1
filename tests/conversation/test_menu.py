import asyncio
import json
import subprocess
import sys

import pytest

from hostkit import Approval, ConfigError, tool
from tests.conversation.conftest import Plugin, names, returning, stub, use

WEATHER = stub("forecast", "Get the weather for a city.")
MAIL = stub("send_mail", "Send an email.")
RESIDENT = stub("read_file", "Read a file.", deferred=False)


async def test_a_meta_tool_with_nothing_to_do_is_not_on_the_menu(open_host):
    conversation = (await open_host([RESIDENT])).conversation()
    assert names(conversation) == ["read_file"]
    assert conversation.instructions() == ""


async def test_found_tools_are_appended_so_that_each_menu_starts_with_the_last(open_host):
    host = await open_host([RESIDENT, WEATHER, MAIL])
    conversation = host.conversation()
    menus = [conversation.menu("anthropic")]
    for query in ("email", "weather", "email"):
        await conversation.call("search_tools", {"query": query})
        menus.append(conversation.menu("anthropic"))
        assert menus[-1][: len(menus[-2])] == menus[-2]
    await host.load(Plugin("a", stub("late", deferred=False)))
    assert names(conversation) == ["read_file", "search_tools", "send_mail", "forecast", "a__late"]
    assert [tool.name for tool in conversation.tools()] == names(conversation)


async def test_config_and_the_decorator_decide_what_is_deferred(open_host):
    @tool(deferred=True)
    def rare() -> None: ...

    def common() -> None: ...

    def bulky() -> None: ...

    host = await open_host([rare, common, bulky], {"tools": {"deferred": ["bulk*"]}})
    assert names(host.conversation()) == ["common", "search_tools"]


async def test_conversations_do_not_share_what_they_found(open_host):
    host = await open_host([WEATHER])
    first, second = host.conversation(), host.conversation()
    await first.call("search_tools", {"query": "weather"})
    assert (names(first), names(second)) == (["search_tools", "forecast"], ["search_tools"])


async def test_an_unloaded_tool_leaves_the_menu(open_host):
    host = await open_host([MAIL], plugins=[Plugin("sky", WEATHER)])
    conversation = host.conversation()
    await conversation.call("search_tools", {"query": "weather"})
    assert "sky__forecast" in names(conversation)
    await host.unload("sky")
    assert names(conversation) == ["search_tools"]


async def test_a_deferred_tool_called_without_a_search_runs_under_the_same_permissions(open_host):
    host = await open_host([WEATHER, MAIL], {"permissions": {"ask": ["send_mail"]}})
    conversation = host.conversation()
    assert (await conversation.call("forecast", {"city": "Oslo"})).structured == {"city": "Oslo"}
    assert (await conversation.call("send_mail", {})).error == "denied"
    assert names(conversation) == ["search_tools", "forecast"]


async def test_a_denied_tool_cannot_be_found_and_a_denied_meta_tool_is_not_offered(open_host):
    host = await open_host([WEATHER, MAIL], {"permissions": {"deny": ["send_mail"]}})
    result = await host.conversation().call("search_tools", {"query": "send_mail"})
    assert result.text == "No tools match. Try other words."
    host = await open_host([WEATHER], {"permissions": {"deny": ["search_tools"]}})
    assert names(host.conversation()) == []
    assert (await host.conversation().call("search_tools", {"query": "x"})).error == "denied"


async def test_the_largest_sources_are_named_and_the_rest_counted(open_host):
    plugins = [Plugin("alpha", MAIL), Plugin("beta", MAIL), Plugin("gamma", MAIL, WEATHER)]
    host = await open_host([], {"conversation": {"sources_budget": 15}}, plugins=plugins)
    (search,) = host.conversation().menu("anthropic")
    assert search["description"].endswith("Sources: alpha, gamma, and 1 more.")


async def test_a_search_can_be_kept_to_one_source(open_host):
    host = await open_host(plugins=[Plugin("alpha", MAIL), Plugin("beta", MAIL, WEATHER)])
    conversation = host.conversation()
    found = await conversation.call("search_tools", {"query": "send_mail", "source": "Beta"})
    assert found.structured == {"tools": ["beta__send_mail"]}
    listed = await conversation.call("search_tools", {"query": "", "source": "beta"})
    assert listed.structured == {"tools": ["beta__forecast", "beta__send_mail"]}
    wrong = await conversation.call("search_tools", {"query": "mail", "source": "alfa"})
    assert wrong.error == "invalid_arguments"
    assert 'Did you mean "alpha"?' in wrong.text


async def test_at_the_providers_limit_the_least_recently_used_find_makes_way(open_host):
    conversation = (await open_host([stub(f"job_{n}") for n in range(140)])).conversation()
    for number in [*range(127), 0, 127]:
        await conversation.call("search_tools", {"query": f"job_{number}", "limit": 1})
    assert set(names(conversation, "openai")) == {"search_tools", "job_0"} | {
        f"job_{n}" for n in range(2, 128)
    }
    assert "job_1" in names(conversation, "gemini")


@pytest.mark.parametrize(("format", "limit"), [("openai", 128), ("gemini", 512)])
async def test_resident_tools_past_the_limit_are_reported_and_can_be_found(
    open_host, format, limit
):
    tools = [stub(f"job_{n:03}", deferred=False) for n in range(limit)]
    host = await open_host(tools)
    assert len(names(host.conversation(), format)) == limit
    assert "search_tools" not in names(host.conversation(), format)

    await host.load(Plugin("z", stub("last", deferred=False)))
    conversation = host.conversation()
    assert "z__last" not in names(conversation, format)
    assert f'"z__last" is not in the {format} menu' in conversation.diagnostics()[-1].message
    await conversation.call("search_tools", {"query": "z__last"})
    assert {"search_tools", "z__last"} <= set(names(conversation, format))
    assert len(names(conversation, format)) == limit


async def test_the_proxy_menu_never_changes(open_host):
    host = await open_host([WEATHER, returning("x" * 30_000)])
    conversation = host.conversation(style="proxy")
    before = conversation.menu("openai")
    found = await conversation.call("search_tools", {"query": "weather"})
    assert json.loads(found.text.splitlines()[1])["schema"] == WEATHER.input_schema
    assert "call_tool to run read_output" in (await conversation.call("give")).text
    rest = {"name": "read_output", "arguments": {"id": "output-1", "offset": 29_990}}
    assert (await conversation.call("call_tool", rest)).text == "x" * 10
    assert conversation.menu("openai") == before
    assert names(conversation) == ["give", "search_tools", "call_tool"]


async def test_rules_see_the_tool_inside_a_proxy_call(open_host):
    asked = []
    config = {"conversation": {"style": "proxy"}, "permissions": {"ask": ["send_mail"]}}
    host = await open_host([MAIL], config, approver=lambda request: bool(asked.append(request)))
    inner = {"name": "send_mail", "arguments": '{"to": "a"}'}
    assert (await host.conversation().call("call_tool", inner)).error == "denied"
    assert [request.arguments for request in asked] == [{"to": "a"}]


@pytest.mark.parametrize(
    ("style", "arguments", "error"),
    [
        ("proxy", {"arguments": {}}, "invalid_arguments"),
        ("proxy", "{", "invalid_arguments"),
        ("proxy", {"name": "call_tool", "arguments": {"name": "forecast"}}, "unknown_tool"),
        ("reveal", {"name": "forecast"}, "unknown_tool"),
    ],
)
async def test_a_bad_proxy_call_is_an_error_result(open_host, style, arguments, error):
    conversation = (await open_host([WEATHER])).conversation(style=style)
    assert (await conversation.call("call_tool", arguments)).error == error
    (reply,) = await conversation.run("mcp", [{"name": "call_tool", "arguments": arguments}])
    assert reply["isError"]


async def test_anthropic_loads_tools_by_reference_and_keeps_them_declared(open_host):
    host = await open_host(plugins=[Plugin("sky", WEATHER, MAIL)])
    conversation = host.conversation(style="native")
    menu = conversation.menu("anthropic")
    assert [entry.get("defer_loading") for entry in menu] == [None, True, True]
    (message,) = await conversation.run("anthropic", [use("search_tools", query="weather")])
    (result,) = message["content"]
    assert result["content"] == [{"type": "tool_reference", "tool_name": "sky__forecast"}]
    assert conversation.menu("anthropic") == menu

    await host.unload("sky")
    restored = host.conversation(state=json.loads(json.dumps(conversation.state())))
    assert names(restored) == ["search_tools", "sky__forecast"]
    assert restored.menu("anthropic")[1] == menu[1]
    assert (await restored.call("sky__forecast")).error in ("unknown_tool", "unavailable")


async def test_a_native_search_that_loads_nothing_answers_in_text(open_host):
    conversation = (await open_host([WEATHER, RESIDENT])).conversation(style="native")
    (message,) = await conversation.run("anthropic", [use("search_tools", query="read_file")])
    assert "- read_file: Read a file." in message["content"][0]["content"][0]["text"]
    call = {"type": "tool_search_call", "execution": "client", "call_id": "c", "arguments": {}}
    output, note = await conversation.run("openai-responses", [call])
    assert output["tools"] == []
    assert "Invalid arguments" in note["content"]


async def test_the_native_style_reveals_where_a_provider_cannot_defer(open_host):
    conversation = (await open_host([WEATHER])).conversation(style="native")
    await conversation.call("search_tools", {"query": "weather"})
    assert names(conversation, "openai") == ["search_tools", "forecast"]


RESUME = """
import asyncio, json, sys
from hostkit import Host
from tests.conversation.test_menu import MAIL, WEATHER, names, returning

async def main():
    config = {"permissions": {"ask": ["send_mail"]}}
    async with Host(config, tools=[MAIL, WEATHER, returning("")], discover=False) as host:
        chat = host.conversation(state=json.load(sys.stdin))
        rest = await chat.call("read_output", {"id": "output-1", "offset": 30_000})
        print(json.dumps([names(chat), rest.text, (await chat.call("send_mail")).ok]))

asyncio.run(main())
"""


async def test_a_saved_conversation_goes_on_in_another_process(open_host, pytestconfig):
    tools = [MAIL, WEATHER, returning("x" * 30_000 + "end")]
    config = {"permissions": {"ask": ["send_mail"]}}
    host = await open_host(tools, config, approver=lambda request: Approval.CONVERSATION)
    conversation = host.conversation()
    for name in ("send_mail", "give", "forecast"):
        await conversation.call(name)
        menu = names(conversation)
    child = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-c", RESUME],
        input=json.dumps(conversation.state()),
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(child.stdout) == [menu, "end", True]
    refusing = await host.conversation().call("send_mail", approver=lambda request: False)
    assert refusing.error == "denied"


async def test_saved_state_is_a_copy(open_host):
    host = await open_host([WEATHER])
    first = host.conversation()
    saved = first.state()
    for conversation in (first, host.conversation(state=saved)):
        await conversation.call("forecast")
    assert saved == host.conversation().state() | {"id": saved["id"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 3}, "not in format version 1"), ({"found": 3}, '"found" must be a list')],
)
async def test_state_that_cannot_be_read_is_refused(open_host, change, message):
    host = await open_host()
    with pytest.raises(ConfigError, match=message):
        host.conversation(state=host.conversation().state() | change)
