"""Servers that several users share, and servers that run once for each."""

import asyncio

import httpx2
import pytest

from hostkit import ExtensionError, Host
from tests.mcp.support import browse, host_of, names, stdio, tool, until
from tests.runtime.valkey import valkey  # noqa: F401

CALLBACK = "https://app.example/callback"
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
QUESTION = {"method": "elicitation/create", "params": {"message": "?", "requestedSchema": FORM}}
# Asks, waits for the answer, and gives that as the result of each call that is open.
ASK = f"""
calls = [request] + [json.loads(sys.stdin.buffer.readline()) for _ in range(OTHERS)]
print(json.dumps({{'id': 'q', **{QUESTION}}}), flush=True)
answer = json.loads(sys.stdin.buffer.readline())
for call in calls:
    print(json.dumps({{'id': call['id'], 'result': {{'structuredContent': answer}}}}), flush=True)
"""


def asking(scripted, open_calls=1, **settings):
    step = {"exec": ASK.replace("OTHERS", str(open_calls - 1))}
    return scripted.does(replies={"ping": [step]})(**settings)


async def callback_from(url):
    async with httpx2.AsyncClient(trust_env=False) as browser:
        return (await browser.get(url)).headers["location"]


def worker(web, store=None, **settings):
    config = {"mcp": {"s": {"url": web.url, **settings}}, "permissions": {"default": "allow"}}
    return Host(config | ({"store": store} if store else {}), discover=False)


async def test_a_per_user_server_shares_neither_connection_nor_cached_list(scripted):
    for _ in ("live", "cached"):
        async with host_of(s=scripted(per_user=True, start="lazy")) as host:
            for name in ("a", "b"):
                scripted.does(tools=[tool(name)])
                assert names(await host.for_user(name)) == [name]
            assert host.tools() == []
        assert scripted.heard("started") == 2


async def test_a_placeholder_in_another_clients_file_makes_a_server_per_user(web, tmp_path):
    entry = f'{{"s": {{"url": "{web.url}", "headers": {{"X-Key": "${{user:KEY}}"}}}}}}'
    (file := tmp_path / "mcp.json").write_text(entry)
    config = {"mcp_files": [str(file)], "permissions": {"default": "allow"}}
    async with Host(config, discover=False) as host:
        for key in ("first-key", "${HOME}"):
            user = await host.for_user(key, variables={"KEY": key})
            assert (await user.call("mcp__s__ping")).ok
            assert web.seen[-1].headers["x-key"] == key


@pytest.mark.parametrize("kind", ["folder", pytest.param("valkey", marks=pytest.mark.external)])
async def test_a_web_login_ends_in_any_worker_and_only_for_its_user(web, request, home, kind):
    web.protected = True
    store = request.getfixturevalue("valkey").url if kind == "valkey" else None
    async with worker(web, store, per_user=True) as one, worker(web, store, per_user=True) as two:
        first = (await one.for_user("ann")).server("s")
        callback = await callback_from(await first.begin_login(CALLBACK, scopes=["write"]))
        assert callback.startswith(CALLBACK)
        other = await two.for_user("local")
        with pytest.raises(ExtensionError, match=r"different user|unknown or expired"):
            await other.server("s").finish_login(callback)
        ann = await two.for_user("ann")
        for _ in ("the callback", "a reload of its page"):
            await ann.server("s").finish_login(callback)
        assert (names(ann), len(web.tokens)) == (["ping", "write"], 1)
        assert not await other.server("s").has_new_login()
        ann = await one.for_user("ann")
        assert names(ann) == ["ping", "write"]
        assert (await ann.call("mcp__s__write")).ok
        assert "needs a login" in (await other.call("mcp__s__ping")).text
    assert bool(list(home.rglob("oauth.sqlite3"))) == (store is None)


@pytest.mark.external
async def test_a_login_from_the_data_folder_moves_to_the_store(web, valkey):  # noqa: F811
    web.protected = True
    async with worker(web) as host:
        await host.server("s").login(open_url=browse)
    async with worker(web, valkey.url) as host:
        assert (await host.call("mcp__s__ping")).ok
        valkey.stop()
        assert "store" in (await host.call("mcp__s__ping")).text
        valkey.start()
    async with worker(web) as host:
        assert "needs a login" in (await host.call("mcp__s__ping")).text


async def test_each_user_of_a_shared_server_answers_their_own_question():
    both_asked = asyncio.Barrier(2)

    async def plan(city):
        async def elicit(question):
            await both_asked.wait()
            return {"city": city}

        return (await (await host.for_user(city, elicit=elicit)).call("mcp__s__plan")).text

    async with host_of(s=stdio("sdk_server.py", "stdio")) as host:
        assert await asyncio.gather(plan("Oslo"), plan("Lima")) == ["Oslo for 2", "Lima for 2"]


async def test_an_older_servers_question_stops_the_clock_of_each_call_it_may_be_about(scripted):
    async def slowly(question):
        await asyncio.sleep(1.2)
        return {"name": "Ann"}

    async with host_of(s=asking(scripted, open_calls=2, timeout=1)) as host:
        ann = await host.for_user("ann", elicit=slowly)
        results = await asyncio.gather(ann.call("mcp__s__ping"), ann.call("mcp__s__ping"))
    assert [each.structured["result"]["content"] for each in results] == [{"name": "Ann"}] * 2


async def test_a_question_that_may_be_another_users_is_put_to_nobody(scripted):
    asked = []
    async with host_of(s=asking(scripted, open_calls=2), options={"elicit": asked.append}) as host:
        ann, bob = [await host.for_user(name, elicit=asked.append) for name in ("ann", "bob")]
        results = await asyncio.gather(ann.call("mcp__s__ping"), bob.call("mcp__s__ping"))
        assert "Several users" in results[0].text

        scripted.does(replies={"ping": []})
        abandoned = asyncio.create_task(ann.call("mcp__s__ping"))
        await until(lambda: scripted.heard("tools/call") == 2)
        abandoned.cancel()
        await until(lambda: scripted.heard("notifications/cancelled"))
        asking(scripted)
        assert "Several users" in (await bob.call("mcp__s__ping")).text
    assert asked == []


async def test_a_server_hears_that_it_may_ask_only_from_a_caller_who_can_answer(scripted):
    async with host_of(s=scripted.does(modern=True)()) as host:
        await host.call("mcp__s__ping")
        await (await host.for_user("ann", elicit=lambda _: True)).call("mcp__s__ping")
    calls = scripted.entries(method="tools/call")
    assert ["elicitation" in str(call["params"]["_meta"]) for call in calls] == [False, True]
