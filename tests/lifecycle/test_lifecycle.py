import asyncio

import pytest

from hostkit import ExtensionError, hookimpl
from tests.support import (
    hangs,
    host_of,
    logged,
    messages,
    names,
    offer_echo,
    plugin,
    states,
    until,
)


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


@pytest.mark.parametrize("place", ["activate", "destroy", "plugin_activated", "plugin_destroyed"])
@pytest.mark.parametrize("action", ["load", "unload", "reload"])
async def test_a_transition_from_inside_another_is_refused_and_not_left_hanging(place, action):
    async def meddle():
        await getattr(host, action)("other")

    members = {"activate": lambda api: meddle(), "destroy": meddle}
    member = members.get(place) or hookimpl(lambda: meddle())
    async with host_of(plugins=[plugin("other")]) as host:
        await host.load(plugin("a", **{place: member}))
        await host.unload("a" if place == "destroy" else "other")
        assert "Do that in a task, with api.spawn." in messages(host)


async def test_a_hook_can_call_a_tool_that_has_just_been_reloaded():
    results = []

    @hookimpl
    async def plugin_activated():
        results.append((await host.call("a__echo")).ok)

    definition = plugin(
        "a", offer_echo, plugin_activated=plugin_activated, before_call=hookimpl(lambda: None)
    )
    async with host_of() as host:
        await host.load(definition)
        await host.reload("a")
        assert (results, host.diagnostics()) == ([True, True], [])


async def test_a_background_task_that_awaits_something_cancelled_has_not_failed():
    awaited, tasks = asyncio.get_running_loop().create_future(), []

    async def poll():
        await awaited

    async with host_of(plugins=[plugin("p", lambda api: tasks.append(api.spawn(poll())))]) as host:
        awaited.cancel()
        await asyncio.wait(tasks)
        assert (tasks[0].cancelled(), host.diagnostics()) == (True, [])
