import asyncio
import contextlib
import logging
import sys

import anyio
import pytest

from hostkit import ConfigError, DefinitionError, ExtensionError, hookimpl
from tests.core.support import echo, host_of, messages, names, offer_echo, plugin, states, until

QUICK = {"timeouts": {"activate": 0.2, "destroy": 0.2, "drain": 0.2}}


def logged(name, events, **members):
    def activate(api):
        offer_echo(api)
        events.append(f"+{name}")

    return plugin(name, activate, destroy=lambda: events.append(f"-{name}"), **members)


async def test_a_plugin_is_activated_used_and_destroyed(monkeypatch, caplog):
    monkeypatch.setenv("WEATHER_UNITS", "metric")
    caplog.set_level(logging.INFO, "hostkit.plugins")
    events = []

    class Weather:
        name = "weather"
        config = {"units": "${WEATHER_UNITS}"}

        async def activate(self, api):
            self.units = api.getConfig()["units"]
            api.registerTools([self.forecast])
            api.log("ready at 100%")
            api.log.warning("%d degrees", 3)

        async def destroy(self):
            events.append("destroyed")

        async def forecast(self, city: str) -> str:
            return f"{city}, {self.units}"

    async with host_of(plugins=[Weather]) as host:
        [found] = host.tools()
        assert (found.name, found.original_name, found.source) == (
            "weather__forecast",
            "forecast",
            "weather",
        )
        assert (await host.call("weather__forecast", {"city": "Oslo"})).text == "Oslo, metric"
    assert events == ["destroyed"]
    assert [(r.name, r.levelname, r.message, r.funcName) for r in caplog.records] == [
        ("hostkit.plugins.weather", "INFO", "[weather] ready at 100%", "activate"),
        ("hostkit.plugins.weather", "WARNING", "[weather] 3 degrees", "activate"),
    ]


async def test_requirements_activate_first_and_are_destroyed_last():
    events = []
    plugins = [
        logged("c", events, requires=["b"]),
        logged("b", events, requires=["a"]),
        logged("a", events),
    ]
    async with host_of(plugins=plugins):
        pass
    assert events == ["+a", "+b", "+c", "-c", "-b", "-a"]


async def test_independent_plugins_activate_at_the_same_time():
    barrier = asyncio.Barrier(3)
    async with host_of(
        plugins=[plugin(name, lambda api: barrier.wait()) for name in "abc"]
    ) as host:
        assert set(states(host).values()) == {"active"}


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


async def raises():
    raise RuntimeError("no luck")


async def asserts():
    raise AssertionError


async def exits():
    sys.exit(2)


async def hangs():
    await asyncio.Event().wait()


async def cancels():
    raise asyncio.CancelledError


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
        "bad", lambda api: api.on_destroy(lambda: events.append("released")), destroy=fault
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


async def test_resources_are_released_in_reverse_by_the_task_that_entered_them():
    events = []

    @contextlib.contextmanager
    def resource():
        yield "value"
        events.append("left")

    async def activate(api):
        events.append(await api.enter(resource()))
        await api.enter(anyio.create_task_group())
        api.on_destroy(lambda: events.append("callback"))

    async with host_of(
        plugins=[plugin("a", activate, destroy=lambda: events.append("destroy"))]
    ) as host:
        await asyncio.create_task(host.unload("a"))
        assert host.diagnostics() == []
    assert events == ["value", "destroy", "callback", "left"]


async def test_registration_is_all_or_none_undoable_and_over_once_the_plugin_is():
    apis = []
    async with host_of(plugins=[plugin("a", apis.append)]) as host:
        [api] = apis
        with pytest.raises(DefinitionError):
            api.register_tools([echo, lambda: 1])
        assert names(host) == []
        undo = api.register_tools([echo])
        assert names(host) == ["a__echo"]
        undo()
        api.register_tools([echo])
        undo()
        assert names(host) == ["a__echo"]
        await host.unload("a")
        for late in (lambda: api.register_tools([echo]), lambda: api.spawn(hangs())):
            with pytest.raises(ExtensionError, match="no longer active"):
                late()
        assert names(host) == []


@pytest.mark.parametrize("fault", [raises, exits])
async def test_a_failed_background_task_is_only_reported(fault):
    async with host_of(plugins=[plugin("a", lambda api: api.spawn(fault()) and None)]) as host:
        await until(lambda: "a background task failed" in messages(host))
        assert states(host) == {"a": "active"}


async def test_services_pass_between_the_host_and_its_plugins():
    store = plugin("store", lambda api: api.provide("db", f"db for {api.service('user')}"))
    app = plugin("app", lambda api: api.provide("app", api.service("db")), requires=["store"])
    rival = plugin("rival", lambda api: api.provide("user", "someone else"))
    async with host_of(plugins=[app, store, rival], services={"user": "al"}) as host:
        assert host.service("app") == "db for al"
        assert "provided already" in host.status()["rival"].reason


async def test_each_plugin_has_a_lasting_folder_inside_the_hosts_own(home):
    folders = []
    plugins = [plugin(name, lambda api: folders.append(api.data_dir)) for name in ("a", "../a")]
    async with host_of(plugins=plugins):
        pass
    assert [folder.parent for folder in set(folders) if folder.is_dir()] == [home / "plugins"] * 2


async def test_two_hosts_share_nothing():
    async with (
        host_of(plugins=[plugin("a", offer_echo)]) as one,
        host_of(plugins=[plugin("a", offer_echo)]) as two,
    ):
        await one.unload("a")
        assert (names(one), names(two)) == ([], ["a__echo"])


async def test_unload_stops_dependents_and_load_brings_them_back():
    events = []
    async with host_of(plugins=[logged("a", events), logged("b", events, requires=["a"])]) as host:
        assert (await host.unload("a")).state == "stopped"
        await host.unload("a")
        assert host.status()["b"].reason == 'it requires "a", which was unloaded'
        assert (await host.call("b__echo")).error == "unknown_tool"
        await host.load("a")
        await host.load("a")
        assert events == ["+a", "+b", "-b", "-a", "+a", "+b"]
        for transition in (host.load, host.unload, host.reload):
            with pytest.raises(ExtensionError, match=r'no extension "aa"\. Did you mean "a"'):
                await transition("aa")


async def test_unload_lets_calls_finish_for_a_while_and_then_cancels_them():
    events = []

    async def work(seconds: float):
        events.append("started")
        await asyncio.sleep(seconds)
        events.append("finished")

    worker = plugin(
        "a", lambda api: api.register_tools([work]), destroy=lambda: events.append("destroyed")
    )
    async with host_of(config={"timeouts": {"drain": 0.5}}, plugins=[worker]) as host:
        calls = asyncio.gather(*(host.call("a__work", {"seconds": s}) for s in (0.1, 60)))
        await until(lambda: len(events) == 2)
        await host.unload("a")
        assert [result.error for result in await calls] == [None, "unavailable"]
    assert events[2:] == ["finished", "destroyed"]


@pytest.mark.parametrize("action", ["unload", "reload"])
@pytest.mark.parametrize("caller", ["tool", "task"])
async def test_a_plugin_can_unload_or_reload_itself(action, caller):
    apis = []

    async def restart():
        await getattr(host, action)("a")

    definition = plugin("a", lambda api: apis.append(api) or api.register_tools([restart]))
    async with host_of(plugins=[definition]) as host:
        if caller == "tool":
            assert (await host.call("a__restart")).ok
        else:
            await asyncio.wait([apis[0].spawn(restart())])
        expected = (1, "stopped") if action == "unload" else (2, "active")
        await until(lambda: (len(apis), states(host)["a"]) == expected)
        assert host.diagnostics() == []


async def test_cancelling_the_start_cleans_up_and_propagates():
    events = []

    async def activate(api):
        api.on_destroy(lambda: events.append("released"))
        events.append("waiting")
        await hangs()

    host = host_of(plugins=[logged("a", events), plugin("b", activate, requires=["a"])])
    task = asyncio.create_task(host.__aenter__())
    await until(lambda: "waiting" in events)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert events == ["+a", "waiting", "released", "-a"]


async def test_cancelling_the_close_waits_for_the_clean_up():
    events = []

    async def destroy():
        events.append("begun")
        await asyncio.sleep(0.05)
        events.append("ended")

    host = await host_of(plugins=[plugin("a", destroy=destroy)]).__aenter__()
    task = asyncio.create_task(host.close())
    await until(lambda: events)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert events == ["begun", "ended"]


async def test_closing_ends_a_load_that_hangs():
    async with host_of() as host:
        loading = asyncio.create_task(host.load(plugin("a", lambda api: hangs())))
        await until(lambda: "a" in host.status())
    assert (await loading).state == "stopped"


@pytest.mark.parametrize("step", ["activate", "destroy"])
async def test_ctrl_c_reaches_the_caller_after_the_clean_up(step):
    events = []

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        async with host_of(
            plugins=[logged("a", events), plugin("b", requires=["a"], **{step: interrupt})]
        ):
            pass
    assert events == ["+a", "-a"]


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


async def test_a_call_at_closing_time_still_passes_the_guards():
    async def slow():
        await asyncio.sleep(0.05)
        return "raw"

    seen = []
    guard = plugin("guard", after_call=hookimpl(lambda result: seen.append(result.text)))
    async with host_of(slow, plugins=[guard]) as host:
        call = asyncio.create_task(host.call("slow"))
        await asyncio.sleep(0)
    assert ((await call).ok, seen) == (True, ["raw"])


async def test_a_plugins_server_and_skills_end_with_it_and_lose_clashes_by_id(tmp_path):
    skill = tmp_path / "skills" / "tidy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidy notes.\n---\nSort them.")

    async def bring(api):
        await asyncio.sleep(0.05 if api.name == "a" else 0)
        api.register_mcp_server("files", {"command": f"no-such-command-of-{api.name}"})
        api.register_skills(tmp_path / "skills")

    async with host_of(plugins=[plugin("b", bring), plugin("a", bring)]) as host:
        await host.ready()
        assert "no-such-command-of-a" in host.status()["mcp:files"].reason
        assert "its mcp:files is not started: a has one of that name" in messages(host)
        assert [one.name for one in host.skills()] == ["tidy", "b:tidy"]
        await host.unload("a")
        await host.ready()
        assert "no-such-command-of-b" in host.status()["mcp:files"].reason
        await host.unload("b")
        assert (host.skills(), states(host)) == ([], {"a": "stopped", "b": "stopped"})
