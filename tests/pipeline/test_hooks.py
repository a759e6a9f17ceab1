import asyncio
import sys

import attrs
import pytest

from hostkit import ExtensionError, Tool, ToolResult, hookimpl, hookspec
from tests.support import echo, host_of, messages, names, offer_echo, plugin, states, until


def appending(name, delay=0, **options):
    @hookimpl(**options)
    async def before_call(call):
        return {"text": call.arguments["text"] + name}

    return plugin(name, lambda api: asyncio.sleep(delay), before_call=before_call)


async def test_hooks_run_in_pluggys_order_whichever_plugin_was_quicker():
    plugins = [
        appending("f", tryfirst=True),
        appending("a", 0.03),
        appending("b"),
        appending("l", trylast=True),
    ]
    async with host_of(echo, plugins=plugins) as host:
        assert (await host.call("echo", {"text": ""})).text == "fbal"
        await host.reload("a")
        await host.unload("l")
        assert (await host.call("echo", {"text": ""})).text == "fba"


@pytest.mark.parametrize(
    "rewrite", [lambda call: {"text": 1}, lambda call: call.arguments.update(text=1)]
)
async def test_a_rewrite_is_validated_again(rewrite):
    async with host_of(echo, plugins=[plugin("a", before_call=hookimpl(rewrite))]) as host:
        assert (await host.call("echo")).error == "invalid_arguments"


async def test_rules_see_the_rewritten_arguments():
    config = {"permissions": {"deny": [{"tool": "echo", "when": {"text": {"equals": "xa"}}}]}}
    async with host_of(echo, config=config, plugins=[appending("a")]) as host:
        assert (await host.check("echo", {"text": "x"})).action == "deny"


async def test_after_call_sees_failures_and_can_replace_a_result():
    replace = hookimpl(
        lambda call, result: ToolResult.of(f"{call.name} {call.context} {result.error}")
    )
    async with host_of(
        Tool(name="bad", handler=lambda: 1 / 0), plugins=[plugin("a", after_call=replace)]
    ) as host:
        assert (await host.call("bad", context="al")).text == "bad al failed"


@pytest.mark.parametrize(
    "fault", [lambda: 1 / 0, lambda: sys.exit(), lambda: asyncio.sleep(60), lambda: 3]
)
@pytest.mark.parametrize("hook", ["before_call", "classify_call", "after_call", "screen_text"])
async def test_a_guard_that_fails_fails_closed(hook, fault):
    guard = plugin("guard", **{hook: hookimpl(lambda: fault())})
    async with host_of(echo, config={"timeouts": {"hook": 0.05}}, plugins=[guard]) as host:
        result = await host.call("echo", {"text": "private"}, approved=True)
        assert (result.error, "private" in result.text) == ("denied", False)
        assert f'the {hook} hook of plugin "guard" failed' in messages(host)


async def test_a_screen_reads_everything_before_it_is_offered():
    apis = []

    async def screen_text(text, source):
        await asyncio.sleep(0.01)
        return "it echoes" if source == "late" else None

    plugins = [plugin("late", apis.append), plugin("screen", screen_text=hookimpl(screen_text))]
    async with host_of(echo, plugins=plugins) as host:
        offer_echo(apis[0])
        assert names(host) == ["echo"]
        result = await host.call("late__echo")
        assert (result.error, "it echoes" in result.text) == ("denied", False)
        assert 'plugin "screen" objects: it echoes' in messages(host)
        await host.unload("screen")
        assert names(host) == ["echo", "late__echo"]


async def test_notifications_arrive_and_their_failures_are_only_reported():
    events = []
    observer = plugin(
        "observer",
        plugin_activated=hookimpl(lambda name: events.append(f"+{name}")),
        plugin_destroyed=hookimpl(lambda name: events.append(f"-{name}") or 1 / 0),
        tools_changed=hookimpl(lambda: listings.append(names(host))),
    )
    listings = []
    host = host_of(plugins=[plugin("a", offer_echo), observer])
    async with host:
        assert listings[-1] == ["a__echo"]
        await host.unload("a")
        assert (events, listings[-1]) == (["+a", "+observer", "-a"], [])
        assert "its plugin_destroyed hook failed: ZeroDivisionError" in messages(host)


async def test_a_subscriber_hears_of_changes_until_it_leaves():
    heard = []
    async with host_of() as host:
        host.subscribe(lambda: 1 / 0)
        leave = host.subscribe(lambda: heard.append(names(host)))
        await host.load(plugin("a", offer_echo))
        await until(lambda: heard)
        leave()
        await host.unload("a")
    assert heard[-1] == ["a__echo"]


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        (
            {"befor_call": hookimpl(lambda call: None)},
            'no hook "befor_call". Did you mean "before_call"',
        ),
        (
            {"before_call": hookimpl(lambda cal: None)},
            'no argument "cal". It may take any of: call.',
        ),
        ({"before_call": hookimpl(wrapper=True)(lambda call: (yield))}, "wrapper"),
    ],
)
async def test_a_wrong_hook_fails_its_plugin_alone(members, reason):
    optional = plugin("good", for_another_host=hookimpl(optionalhook=True)(lambda: None))
    async with host_of(plugins=[plugin("bad", offer_echo, **members), optional]) as host:
        assert (states(host), names(host)) == ({"bad": "failed", "good": "active"}, [])
        assert reason in host.status()["bad"].reason


async def test_a_hosts_own_hooks_take_sync_and_async_answers_from_equal_plugins():
    class Specs:
        @hookspec
        def greet(self, user): ...

        @hookspec(firstresult=True)
        def pick(self): ...

    @attrs.define
    class Greeter:
        name: str = attrs.field(eq=False)

        def activate(self, api): ...

        @hookimpl
        def greet(self, user):
            return f"{self.name} greets {user}"

        @hookimpl
        async def pick(self):
            return self.name if self.name == "a" else None

    async with host_of(plugins=[Greeter("a"), Greeter("b")], hookspecs=[Specs]) as host:
        assert await host.call_hook("greet", user="al") == ["b greets al", "a greets al"]
        assert await host.call_hook("pick") == "a"
        with pytest.raises(ExtensionError, match='Did you mean "greet"'):
            await host.call_hook("gret")
        with pytest.raises(TypeError, match="needs user"):
            await host.call_hook("greet")


async def test_requiring_a_plugin_does_not_move_its_hooks():
    order = []
    plugins = [plugin(n, before_call=hookimpl(lambda *, n=n: order.append(n))) for n in "abc"]
    config = {"plugins": {"c": {"required": True}}}
    async with host_of(echo, config=config, plugins=plugins) as host:
        await host.call("echo")
    assert order == ["c", "b", "a"]
