import asyncio
import contextlib
import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from hostkit import DefinitionError, ExtensionError
from tests.skills.folders import write_skill
from tests.support import (
    echo,
    hangs,
    host_of,
    messages,
    names,
    plugin,
    states,
)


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


async def test_a_sync_tool_can_use_the_api_from_its_thread():
    held = {}

    def activate(api):
        def connect():
            held["undo"] = api.register_tools([echo])
            held["task"] = api.spawn(hangs())

        def disconnect():
            held["undo"]()

        api.register_tools([connect, disconnect])

    async with host_of(plugins=[plugin("a", activate)]) as host:
        assert (await host.call("a__connect")).ok
        assert (await host.call("a__echo", {"text": "here"})).text == "here"
        assert "registered twice" in (await host.call("a__connect")).text
        assert (await host.call("a__disconnect")).ok
        assert names(host) == ["a__connect", "a__disconnect"]
    assert held["task"].cancelled()


async def test_a_thread_that_the_loop_waits_for_is_refused_and_not_left_hanging(monkeypatch):
    monkeypatch.setattr("hostkit.runtime.resources.HANDOVER_SECONDS", 0.05)

    async def activate(api):
        with ThreadPoolExecutor() as pool:
            pool.submit(api.register_tools, [echo]).result()

    async with host_of(plugins=[plugin("a", activate)]) as host:
        assert "Is it waiting for this thread?" in host.status()["a"].reason
        assert names(host) == []


async def test_two_folders_of_skills_may_have_one_name(tmp_path):
    folders = [tmp_path / name / "skills" for name in ("one", "two")]
    for folder in folders:
        write_skill(folder / folder.parent.name)

    async with host_of(
        plugins=[plugin("a", lambda api: [*map(api.register_skills, folders)])]
    ) as host:
        assert [skill.name for skill in host.skills()] == ["one", "two"]
        assert list(host.status()) == ["a", "skills:a/skills", "skills:a/two/skills"]


@pytest.mark.parametrize("value", ["pa${ss}word", "$WORD", "a$${b"])
async def test_a_setting_that_is_handed_on_to_a_server_is_not_scanned_again(monkeypatch, value):
    monkeypatch.setenv("GIVEN", value)
    monkeypatch.setenv("OTHER", "other")

    def activate(api):
        arguments = ["-c", "import sys; sys.exit(' '.join(sys.argv[1:]))"]
        arguments += [api.get_config()["word"], "${OTHER}"]
        api.register_mcp_server("s", {"command": sys.executable, "args": arguments})

    async with host_of(plugins=[plugin("a", activate, config={"word": "${GIVEN}"})]) as host:
        await host.ready()
        assert f"{value} other" in host.status()["mcp:s"].reason
