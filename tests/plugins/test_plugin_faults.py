import asyncio

import pytest

from hostkit import ConfigError, ExtensionError, hookimpl, hookspec
from tests.support import (
    echo,
    exits,
    hangs,
    host_of,
    logged,
    messages,
    names,
    offer_echo,
    plugin,
    raises,
    states,
    until,
)

QUICK = {"timeouts": {"activate": 0.2, "destroy": 0.2, "drain": 0.2}}


async def asserts():
    raise AssertionError


async def cancels():
    raise asyncio.CancelledError


async def test_a_missing_requirement_and_a_cycle_are_named():
    plugins = [
        plugin("a", requires=["b"]),
        plugin("b", requires=["a"]),
        plugin("c", requires=["a"]),
        plugin("lonely", requires=["stor"]),
        plugin("store"),
    ]
    async with host_of(plugins=plugins) as host:
        assert {id: status.reason for id, status in host.status().items()} == {
            "a": "its requirements form a cycle: a -> b -> a.",
            "b": "its requirements form a cycle: b -> a -> b.",
            "c": 'it requires "a", which is failed.',
            "lonely": 'it requires "stor", which is not installed. Did you mean "store"?',
            "store": "",
        }
        await host.load(plugin("stor"))
        assert states(host)["lonely"] == "active"


FAULTS = [
    (raises, "RuntimeError: no luck"),
    (asserts, "AssertionError"),
    (exits, "sys.exit(2)"),
    (hangs, "0.2 s"),
    (cancels, "CancelledError"),
]


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
async def test_failed_activation_leaves_nothing_behind(fault, reason):
    events = []

    async def activate(api):
        offer_echo(api)
        api.provide("thing", 1)
        api.on_destroy(lambda: events.append("released"))
        events.append(api.spawn(hangs()))
        await fault()

    bad = plugin("bad", activate, destroy=lambda: events.append("destroyed"))
    plugins = [bad, plugin("good", offer_echo), plugin("leaning", offer_echo, requires=["bad"])]
    async with host_of(config=QUICK, plugins=plugins) as host:
        assert states(host) == {"bad": "failed", "good": "active", "leaning": "failed"}
        assert reason in host.status()["bad"].reason
        assert reason in (await host.call("bad__echo")).text
        assert names(host) == ["good__echo"]
        assert events[0].cancelled()
        with pytest.raises(ExtensionError, match="no service"):
            host.service("thing")
    assert events[1:] == ["released"]


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
async def test_a_failed_destroy_does_not_stop_the_clean_up(fault, reason):
    events = []
    bad = plugin(
        "bad",
        lambda api: api.on_destroy(lambda: events.append("released")),
        destroy=fault,
        requires=["good"],
    )
    async with host_of(config=QUICK, plugins=[logged("good", events), bad]) as host:
        pass
    assert events == ["+good", "released", "-good"]
    assert host.status()["bad"].state == "stopped"
    assert reason in host.status()["bad"].reason


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        (plugin("mcp"), "reserved"),
        (plugin("mcp:files"), "reserved"),
        (type("A", (), {"name": "a"}), "no activate"),
        (plugin("a", config=[1]), "mapping"),
        (plugin("a", requires="store"), "list of names"),
        (plugin("a", requires=[plugin("store")]), "list of names"),
        (plugin("a", lambda api: (yield)), "activate yields"),
        (plugin("a", lambda api: api.spawn(hangs)), "takes a coroutine"),
        (plugin("a", lambda api: api.on_destroy(None)), "must be a function"),
        (plugin("a", lambda api: api.register_tools(echo)), "takes a list"),
        (plugin("a", lambda api: api.service("db")), 'no service "db"'),
    ],
)
async def test_a_wrong_definition_fails_alone_and_says_why(definition, reason):
    async with host_of(plugins=[definition]) as host:
        assert reason in host.status()[definition.name].reason


@pytest.mark.parametrize("plugins", [[object()], [plugin("a"), plugin("a")]])
def test_a_given_plugin_needs_a_name_of_its_own(plugins):
    with pytest.raises(ConfigError, match="name"):
        host_of(plugins=plugins)


@pytest.mark.parametrize("fault", [raises, exits])
async def test_a_failed_background_task_is_only_reported(fault):
    async with host_of(plugins=[plugin("a", lambda api: api.spawn(fault()) and None)]) as host:
        await until(lambda: "a background task failed" in messages(host))
        assert states(host) == {"a": "active"}


@pytest.mark.parametrize("plugins", [[], [plugin("guard", lambda api: raises())]])
async def test_a_required_plugin_that_cannot_start_stops_the_host(plugins):
    events = []
    config = {"plugins": {"guard": {"required": True}}}
    with pytest.raises(ExtensionError, match='plugin "guard" is required, but is not active'):
        async with host_of(config=config, plugins=[*plugins, logged("a", events)]):
            pass
    assert events == ["+a", "-a"]


async def test_calls_are_denied_while_a_required_plugin_is_down():
    config = {"plugins": {"guard": {"required": True}}}
    async with host_of(echo, config=config, plugins=[plugin("guard")]) as host:
        await host.unload("guard")
        assert (await host.call("echo", approved=True)).error == "denied"
        assert (await host.check("echo")).action == "deny"
        await host.load("guard")
        assert (await host.call("echo")).ok


async def test_a_reload_follows_a_change_of_required(tmp_path):
    config = tmp_path / "hostkit.toml"
    config.write_text("")
    async with host_of(echo, config=config, plugins=[plugin("guard")]) as host:
        config.write_text("plugins.guard.required = true")
        await host.reload("guard")
        await host.unload("guard")
        assert (await host.call("echo")).error == "denied"
        config.write_text("plugins.guard.enabled = false")
        assert (await host.reload("guard")).reason == "enabled = false"
        assert (await host.call("echo")).ok


async def test_a_guard_without_its_marker_is_reported():
    class Forgetful:
        name = "forgetful"

        def activate(self, api):
            pass

        def before_call(self, call):
            raise RuntimeError

        @hookimpl
        def after_call(self, call):
            pass

    async with host_of(plugins=[Forgetful]) as host:
        assert messages(host) == (
            "its before_call is named like a hook, but is never called. Mark it with @hookimpl."
        )


class TakesTheApi:
    name = "a"

    def __init__(self, api): ...
    def activate(self, api): ...


class Options:
    size: int


@pytest.mark.parametrize(
    ("definition", "advice"),
    [
        (TakesTheApi, "its __init__ needs api, but the class is called with no arguments. The api"),
        (type("A", (plugin("a"),), {"config": Options}), "call api.get_config(Options) in"),
        (plugin("a", config=Options()), "call api.get_config(Options) in"),
        (plugin("a", before_prompt=hookimpl(lambda text: None)), "any of: prompt, conversation."),
        (plugin("a", x=hookimpl(specname="tools_changed")(lambda tools: None)), "It takes none."),
    ],
)
async def test_a_common_slip_in_a_definition_is_told_what_to_write(definition, advice):
    async with host_of(plugins=[definition]) as host:
        assert advice in host.status()["a"].reason


async def test_an_unmarked_method_named_like_one_of_the_hosts_own_hooks_gets_a_warning():
    class Specs:
        @hookspec
        def greet(self): ...

    async with host_of(plugins=[plugin("a", greet=lambda: "Hi")], hookspecs=[Specs]) as host:
        assert "its greet is named like a hook" in messages(host)
