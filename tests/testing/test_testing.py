import asyncio
import itertools
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import anyio
import pytest

from hostkit import Tool, hookimpl, tool
from hostkit.testing import check_plugin
from tests.support import offer_echo, plugin


async def test_the_fixture_sees_no_ambient_variable_or_state(plugin_host, monkeypatch, home):
    monkeypatch.setenv("AMBIENT", "yes")
    seen = []
    definition = plugin(
        "a",
        lambda api: seen.extend([api.get_config(), api.data_dir]),
        config={"x": "${AMBIENT:-no}"},
    )
    host = await plugin_host(definition, config={"y": "${GIVEN}"}, env={"GIVEN": "yes"})
    assert (seen[0], list(host.status())) == ({"x": "no", "y": "yes"}, ["a"])
    assert not seen[1].is_relative_to(home)


async def test_a_tidy_plugin_passes_the_check():
    def activate(api):
        offer_echo(api)
        api.spawn(asyncio.sleep(60))

    assert await check_plugin(plugin("a", activate, requires=["b"]), plugin("b")) is None


def offering(**fields):
    return lambda api: api.register_tools(
        [Tool(**{"name": "t", "description": "T.", "handler": print, **fields})]
    )


async def leaks_a_task(api):
    api.task = asyncio.create_task(asyncio.sleep(60))


def second_time(activate):
    turns = itertools.count()
    return lambda api: activate(api) if next(turns) == 1 else None


@pytest.mark.parametrize(
    ("activate", "problem"),
    [
        (lambda api: 1 / 0, "it does not activate: ZeroDivisionError"),
        (leaks_a_task, "the task sleep outlives it"),
        (lambda api: threading.Timer(3, int).start(), "outlives it. Stop it in destroy"),
        (lambda api: api.on_destroy(lambda: 1 / 0), "clean-up failed"),
        (second_time(lambda api: 1 / 0), "it does not reload"),
        (second_time(offer_echo), "other tools after a reload"),
        (offering(description=""), "no description"),
        (offering(input_schema={"required": ["x"]}), 'requires "x"'),
        (
            offering(input_schema={"properties": {"x": {"type": "string", "default": 1}}}),
            'default of "x"',
        ),
    ],
)
async def test_the_check_finds(activate, problem):
    with pytest.raises(AssertionError, match=problem):
        await check_plugin(plugin("a", activate))


def test_the_pytest_plugin_imports_next_to_nothing_and_works_in_strict_mode(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys, pytest\n"
        "loaded = sorted(name for name in sys.modules if name.startswith('hostkit.'))\n"
        "@pytest.mark.asyncio\n"
        "async def test_it(plugin_host):\n"
        "    assert loaded == ['hostkit.testing', 'hostkit.testing.fixtures', 'hostkit.version']\n"
        "    assert (await plugin_host()).tools() == []\n"
    )
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in run.stdout, run.stdout


def test_the_fixture_runs_under_anyio_too(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.anyio\n"
        "@pytest.mark.parametrize('anyio_backend', ['asyncio'])\n"
        "async def test_it(anyio_backend, plugin_host):\n"
        "    assert (await plugin_host()).tools() == []\n"
    )
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:asyncio"]
    run = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in run.stdout, run.stdout


async def test_the_idle_workers_of_shared_pools_are_no_leak():
    async def activate(api):
        await asyncio.to_thread(int)
        await anyio.to_thread.run_sync(int)

    assert await check_plugin(plugin("a", activate)) is None


async def test_the_fixture_reads_no_file_of_the_folder(plugin_host, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("NEEDED=1")
    (tmp_path / "hostkit.toml").write_text("not toml")
    monkeypatch.chdir(tmp_path)
    host = await plugin_host(plugin("a", config={"x": "${NEEDED}"}))
    assert "NEEDED, which is not set" in host.status()["a"].reason


async def test_a_config_with_no_plugin_to_take_it_is_refused(plugin_host):
    with pytest.raises(TypeError, match="the host's `settings`"):
        await plugin_host(config={"x": 1})


class Ledger:
    name = "ledger"

    def activate(self, api):
        self.db = api.enter(closing(sqlite3.connect(":memory:", **api.get_config())))
        api.register_tools([self.total, self.greet])

    def total(self):
        """Add up."""
        return self._query("SELECT 1")

    def greet(self):
        """Say hello."""
        return self.name

    def _query(self, text):
        return self.db.execute(text).fetchall()


class MixedLedger(Ledger):
    async def destroy(self):
        pass


class SharedLedger(Ledger):
    thread_safe = True


@pytest.mark.parametrize("definition", [MixedLedger, SharedLedger])
async def test_the_check_names_the_tool_that_would_use_sqlite_in_another_thread(definition):
    with pytest.raises(AssertionError, match="ledger__total runs in a pool of threads") as caught:
        await check_plugin(definition)
    assert "ledger__greet" not in str(caught.value)
    await check_plugin(definition, config={"check_same_thread": False})


class Provider:
    name = "provider"

    def activate(self, api):
        api.provide("db", 1)


async def test_the_check_says_whether_a_plugin_can_be_isolated():
    await check_plugin(Ledger)
    await check_plugin(Ledger, isolate=True)
    with pytest.raises(AssertionError, match='provides the service "db", so it cannot run in a'):
        await check_plugin(Provider, isolate=True)


class Guarded:
    name = "guarded"

    def activate(self, api): ...

    @hookimpl
    def classify_call(self, call): ...


class Overriding(Guarded):
    def classify_call(self, call):
        return super().classify_call(call)


@pytest.mark.parametrize(
    ("definition", "problem"),
    [
        (Overriding, "its classify_call is named like a hook"),
        (plugin("a", tools_changed=lambda: None), "its tools_changed is named like a hook"),
        ({"name": "a", "activate": id, "after_reply": lambda: None}, "its after_reply is named"),
        (plugin("a", search=tool(lambda: None)), "its search has @tool, but is not offered"),
    ],
)
async def test_the_check_finds_a_method_that_nothing_will_call(definition, problem):
    with pytest.raises(AssertionError, match=problem):
        await check_plugin(definition)


class Deliberate:
    name = "deliberate"

    def activate(self, api):
        api.register_tools([getattr(self, name) for name in ("read", "after_reply")])
        if api.get_config().get("writable"):
            api.register_tools([self.write, *self.admin_tools])
        self.tools_changed()

    def tools_changed(self): ...

    def after_reply(self):
        """A tool with a hook's name."""

    @tool(description="Read.")
    def read(self): ...

    @tool
    def write(self): ...

    @staticmethod
    @tool
    def wipe(): ...

    admin_tools = (wipe,)


class Subset(Deliberate):
    def activate(self, api):
        api.register_tools([self.read, self.after_reply])


@pytest.mark.parametrize("definition", [Deliberate, Subset])
async def test_helpers_and_tools_that_are_left_out_on_purpose_pass_the_check(definition):
    assert await check_plugin(definition) is None


async def test_an_unset_variable_is_to_be_passed_to_the_test_host(monkeypatch):
    monkeypatch.setenv("SHOP_URL", "https://shop.example")
    plugin = {"name": "shop", "config": {"url": "${SHOP_URL}"}, "activate": lambda api: None}
    with pytest.raises(AssertionError, match=r"SHOP_URL.*Set it in the test host's `env=`\."):
        await check_plugin(plugin)
    await check_plugin(plugin, env={"SHOP_URL": "https://shop.example"})
