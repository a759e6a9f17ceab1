import asyncio
import gc
import json
import weakref

import pytest

from hostkit import (
    Approval,
    ConfigError,
    Decision,
    SyncHost,
    ToolContext,
    ToolResult,
    hookimpl,
    tool,
)
from tests.support import echo, host_of, names, plugin, states, until

ADA, BOB = "ada-7Qw3Zk9Lm2Xv8Rt4", "bob-1Hs6Yd0Pn5Bc3Jf7"


def tracker(events, gate=None, **members):
    """A plugin that knows nothing of users, and shows the last letters of its token."""

    class Tracker:
        name = "tracker"
        config = {"token": "${user:TOKEN}"}

        async def activate(self, api):
            self.token, self.folder = api.get_config()["token"], api.data_dir
            api.register_tools([self.whose, self.leak, self.where])
            events.append(f"+{self.token[:3]}")

        def destroy(self):
            events.append(f"-{self.token[:3]}")

        async def whose(self, wait: bool = False) -> str:
            """Say whose token this is."""
            if wait:
                events.append("waiting")
                await gate.wait()
            return self.token[:3]

        async def leak(self) -> str:
            return f"it is {self.token}"

        async def where(self) -> str:
            return str(self.folder)

    return type("Tracker", (Tracker,), members)


def user_with(host, id, token, **options):
    return host.for_user(id, variables={"TOKEN": token}, **options)


async def test_each_user_has_their_own_instance_token_and_folder():
    events = []
    config = {"permissions": {"allow": ["tracker__*"]}}
    async with host_of(plugins=[tracker(events)], config=config) as host:
        assert host.diagnostics() == []
        assert (names(host), states(host), events) == ([], {"tracker": "idle"}, [])
        ada, bob = await user_with(host, "ada", ADA), await user_with(host, "bob", BOB)
        again = await user_with(host, "ada", ADA)
        assert [(await u.call("tracker__whose")).text for u in (ada, bob, again)] == [
            "ada",
            "bob",
            "ada",
        ]
        assert len({(await one.call("tracker__where")).text for one in (ada, bob)}) == 2
        assert (await ada.call("tracker__leak")).text == "it is [hostkit:masked]"
        assert [found.name for found in await ada.search("whose token", 1)] == ["tracker__whose"]
        assert await host.search("whose token") == []
        assert (await host.call("tracker__whose")).error == "unknown_tool"
    assert sorted(events) == ["+ada", "+bob", "-ada", "-bob"]


async def test_a_users_variable_is_literal_and_never_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("TOKEN", "from-the-environment")
    async with host_of(plugins=[tracker([])]) as host:
        without, tricky = await host.for_user("eve"), await user_with(host, "mal", "${TOKEN}")
        assert without.status()["tracker"].state == "failed"
        assert "TOKEN" in without.status()["tracker"].reason
        assert (await tricky.call("tracker__whose")).text == "${T"


async def test_new_variables_replace_the_instance_but_not_under_a_call():
    events, gate = [], asyncio.Event()
    async with host_of(plugins=[tracker(events, gate)], config={"timeouts": {"drain": 0}}) as host:
        ada = await user_with(host, "ada", ADA)
        running = asyncio.create_task(ada.call("tracker__whose", {"wait": True}))
        await until(lambda: "waiting" in events)
        await user_with(host, "ada", BOB)
        assert (await ada.call("tracker__whose")).text == "bob"
        assert "-ada" not in events
        gate.set()
        assert (await running).text == "ada"
        await until(lambda: "-ada" in events)


async def test_past_the_bound_the_longest_unused_stops_stays_listed_and_wakes():
    events = []
    async with host_of(plugins=[tracker(events)], config={"users": {"max_active": 1}}) as host:
        ada, _ = await user_with(host, "ada", ADA), await user_with(host, "bob", BOB)
        assert events == ["+ada", "-ada", "+bob"]
        assert states(ada) == {"tracker": "idle"}
        assert "tracker__whose" in names(ada)
        assert (await ada.call("tracker__whose")).text == "ada"
        assert events[3:] == ["-bob", "+ada"]


async def test_a_slip_in_the_name_of_an_idle_tool_gets_a_suggestion():
    idler = plugin("p", lambda api: api.register_tools([echo]))
    config = {"plugins": {"p": {"per_user": True}}, "users": {"max_active": 1}}
    async with host_of(plugins=[idler], config=config) as host:
        ada, _ = await host.for_user("ada"), await host.for_user("bob")
        assert ada.status()["p"].state == "idle"
        assert (await ada.call("p__ehco")).text.endswith('Did you mean "p__echo"?')


async def test_a_stopped_users_plugin_is_freed_even_if_its_tools_were_listed():
    config = {"users": {"max_active": 1}}
    async with host_of(plugins=[tracker([])], config=config) as host:
        tools = (await user_with(host, "ada", ADA)).tools()
        instance = weakref.ref(tools[0].handler.__self__)
        del tools
        await user_with(host, "bob", ADA[::-1])
        gc.collect()
        assert instance() is None


async def test_a_crowd_never_passes_the_bound_and_nothing_crosses():
    events, most = [], 0
    async with host_of(plugins=[tracker(events)], config={"users": {"max_active": 3}}) as host:

        async def visit(number):
            for _ in range(3):
                user = await user_with(host, f"u{number}", f"{number:03}-{ADA}")
                assert (await user.call("tracker__whose")).text == f"{number:03}"

        await asyncio.gather(*map(visit, range(20)))
    running = 0
    for event in events:
        running += 1 if event[0] == "+" else -1
        most = max(most, running)
    assert (most, running) == (3, 0)


async def test_an_idle_user_is_stopped_and_their_secrets_are_forgotten():
    events = []
    async with host_of(plugins=[tracker(events)], config={"users": {"idle_timeout": 0.05}}) as host:
        ada = await user_with(host, "ada", ADA)
        secrets = weakref.ref(ada._access.secrets)
        assert host.config.secrets.mask(ADA) == ADA
        del ada
        await until(lambda: "-ada" in events)
        await until(lambda: gc.collect() is not None and secrets() is None)


async def test_a_per_user_hook_checks_only_its_user_even_after_a_rest():
    deny = hookimpl(lambda self, call: Decision("deny", f"says {self.token[:3]}"))
    definition = tracker([], classify_call=deny)
    async with host_of(echo, plugins=[definition], config={"users": {"max_active": 1}}) as host:
        ada, bob = await user_with(host, "ada", ADA), await user_with(host, "bob", BOB)
        assert "says ada" in (await ada.call("echo")).text
        assert "says bob" in (await bob.call("echo")).text
        assert (await host.call("echo")).ok


async def test_a_plugin_that_requires_a_per_user_one_runs_for_each_user_too():
    def activate(api):
        api.provide("mine", api.service("shared"))
        api.register_tools([echo])

    base = plugin("base", lambda api: api.provide("shared", 1))
    report = plugin("report", activate, requires=["tracker", "base"])
    async with host_of(plugins=[tracker([]), base, report]) as host:
        assert states(host) == {"base": "active", "report": "idle", "tracker": "idle"}
        for id in ("ada", "bob"):
            assert (await (await user_with(host, id, ADA)).call("report__echo")).ok


async def test_users_follow_a_reload_and_an_unload():
    events = []
    async with host_of(plugins=[tracker(events)]) as host:
        ada = await user_with(host, "ada", ADA)
        await host.reload("tracker")
        assert events == ["+ada", "-ada", "+ada"]
        await host.unload("tracker")
        assert (events[3:], names(ada)) == (["-ada"], [])
        await host.load("tracker")
        assert (await ada.call("tracker__whose")).text == "ada"


async def test_an_active_user_keeps_the_old_version_if_the_new_one_fails_to_activate(tmp_path):
    def activate(api):
        if (word := api.get_config()["word"]) == "fail":
            raise RuntimeError("no such word")
        api.register_tools([tool(name="word")(lambda: word)])

    async def after_edit(word):
        file.write_text(table.format(word))
        await host.reload("p")
        return (await ada.call("p__word")).text, ada.status()["p"].reason

    events, table = [], 'plugins.p = {{ per_user = true, config.word = "{}" }}'
    (file := tmp_path / "hostkit.toml").write_text(table.format("old"))
    async with host_of(config=file, plugins=[plugin("p", activate), tracker(events)]) as host:
        ada = await user_with(host, "ada", ADA)
        word, reason = await after_edit("fail")
        assert word == "old"
        assert "the old version is serving: RuntimeError: no such word" in reason
        assert await after_edit("new") == ("new", "")
        assert events == ["+ada"]


async def test_a_users_rules_add_to_the_hosts():
    admin = tool(name="admin")(lambda: "done")
    async with host_of(echo, admin, config={"permissions": {"ask": ["echo"]}}) as host:
        ada = await host.for_user("ada", permissions={"deny": ["admin"], "allow": ["echo"]})
        assert (names(ada), names(await host.for_user("bob"))) == (["echo"], ["admin", "echo"])
        assert [one["name"] for one in ada.conversation().menu("anthropic")] == ["echo"]
        assert await ada.search("admin") == []
        assert [(await ada.check(name)).action for name in ("admin", "echo")] == ["deny", "ask"]
        with pytest.raises(ConfigError, match="unknown key"):
            await host.for_user("eve", permissions={"default": "allow"})


async def test_approvals_conversations_and_audit_belong_to_one_user(tmp_path):
    asked, file = [], tmp_path / "audit.jsonl"

    def who(ctx: ToolContext) -> str:
        return ctx.user

    def approver(request):
        asked.append(request)
        return Approval.ALWAYS

    config = {"permissions": {"default": "ask"}, "audit_file": str(file)}
    async with host_of(who, config=config, approver=approver) as host:
        ada, bob = await host.for_user("ada"), await host.for_user("bob")
        assert [(await one.call("who")).text for one in (ada, ada, bob)] == ["ada", "ada", "bob"]
        assert [request.user for request in asked] == ["ada", "bob"]
        assert (await host.check("who")).action == "ask"
        await ada.revoke(await ada.approvals())
        assert [(await one.check("who")).action for one in (ada, bob)] == ["ask", "allow"]
        for other in (bob, host):
            with pytest.raises(ConfigError, match="another user"):
                other.conversation(state=ada.conversation().state())
    calls = [e for e in map(json.loads, file.read_text().splitlines()) if e["event"] == "call"]
    assert [event["user"] for event in calls] == ["ada", "ada", "bob"]
    assert calls[0]["id"] == asked[0].id != calls[1]["id"]


async def test_one_users_open_question_holds_up_nobody_else():
    answered, asked = asyncio.Event(), []

    async def approver(request):
        asked.append(request.user)
        return request.user == "bob" or await answered.wait()

    config = {"permissions": {"default": "ask"}, "users": {"max_active": 1}}
    async with host_of(plugins=[tracker([])], config=config, approver=approver) as host:
        waiting = asyncio.create_task((await user_with(host, "ada", ADA)).call("tracker__whose"))
        await until(lambda: asked)
        assert (await (await user_with(host, "bob", BOB)).call("tracker__whose")).text == "bob"
        answered.set()
        assert (await waiting).text == "ada"


def test_a_sync_host_has_users_too():
    with SyncHost(plugins=[tracker([])], discover=False) as host:
        chat = user_with(host, "ada", ADA).conversation()
        assert (chat.user, chat.call("tracker__whose").text) == ("ada", "ada")


async def test_a_shared_hooks_failure_does_not_show_a_users_token(caplog):
    meter = plugin("meter", after_call=hookimpl(lambda result: float(result.text)))
    async with host_of(plugins=[tracker([]), meter]) as host:
        await (await user_with(host, "ada", ADA)).call("tracker__leak")
        shown = caplog.text + str(host.diagnostics())
    assert ("could not convert" in shown, ADA in shown) == (True, False)


async def test_a_users_after_call_hook_outlasts_their_call_when_the_host_closes():
    started = asyncio.Event()

    async def slow() -> str:
        started.set()
        await asyncio.sleep(0.05)
        return "private"

    redactor = tracker([], after_call=hookimpl(lambda self: ToolResult.of("redacted")))
    async with host_of(slow, plugins=[redactor]) as host:
        call = asyncio.create_task((await user_with(host, "ada", ADA)).call("slow"))
        await started.wait()
    assert (await call).text == "redacted"


async def test_a_users_hook_and_menu_stay_in_place_while_their_extensions_are_replaced():
    gate, base = asyncio.Event(), tracker([])

    async def activate(self, api):
        await base.activate(self, api)
        if self.token == BOB:
            await gate.wait()

    deny = hookimpl(lambda self: Decision("deny", "no"))
    async with host_of(echo, plugins=[tracker([], activate=activate, classify_call=deny)]) as host:
        ada = await user_with(host, "ada", ADA)
        replacing = asyncio.create_task(user_with(host, "ada", BOB))
        await until(lambda: states(ada)["tracker"] == "idle")
        call = asyncio.create_task(ada.call("echo"))
        assert "tracker__whose" in names(ada)
        gate.set()
        await replacing
        assert (await call).error == "denied"


async def test_a_start_whose_call_was_cancelled_is_still_stopped():
    events, gate, base = [], asyncio.Event(), tracker([])

    async def activate(self, api):
        await base.activate(self, api)
        events.append(f"+{self.token[:3]}")
        if events.count("+ada") == 2:
            await gate.wait()

    definition = tracker(events, activate=activate)
    async with host_of(plugins=[definition], config={"users": {"max_active": 1}}) as host:
        ada, bob = await user_with(host, "ada", ADA), await user_with(host, "bob", BOB)
        call = asyncio.create_task(ada.call("tracker__whose"))
        await until(lambda: events.count("+ada") == 2)
        call.cancel()
        asyncio.get_running_loop().call_later(0.05, gate.set)
        assert (await bob.call("tracker__whose")).ok
    assert events[-4:] == ["+ada", "-ada", "+bob", "-bob"]


async def test_a_yes_that_comes_after_an_unload_runs_nothing():
    async def approver(request):
        await host.unload("tracker")
        return True

    config = {"permissions": {"default": "ask"}}
    async with host_of(plugins=[tracker([])], config=config, approver=approver) as host:
        ada = await user_with(host, "ada", ADA)
        assert (await ada.call("tracker__whose")).error == "unavailable"


async def test_a_kept_user_tries_a_failed_extension_again(monkeypatch):
    outage, base = [OSError("down")], tracker([])

    async def activate(self, api):
        if outage:
            raise outage.pop()
        await base.activate(self, api)

    async with host_of(plugins=[tracker([], activate=activate)]) as host:
        ada = await user_with(host, "ada", ADA)
        assert (await ada.call("tracker__whose")).error == "unknown_tool"
        monkeypatch.setattr("hostkit.users.space.RETRY_SECONDS", -1)
        assert (await ada.call("tracker__whose")).ok


def test_a_sync_host_pins_for_a_user(tmp_path):
    (tmp_path / "hostkit.toml").write_text("")
    with SyncHost(tmp_path / "hostkit.toml", discover=False) as host:
        assert host.admin.lock(user=host.for_user("ada")).path == tmp_path / "hostkit.lock"
