import asyncio
import contextlib
import sqlite3
import threading

import pytest

from hostkit import hookimpl, tool
from tests.support import host_of, offer_echo, plugin, states, until


class Ledger:
    name = "ledger"

    def activate(self, api):
        self.db = api.enter(contextlib.closing(sqlite3.connect(":memory:")))
        self.db.execute("CREATE TABLE entries (amount)")
        api.register_tools([self.add])

    def add(self, amount: int) -> int:
        self.db.execute("INSERT INTO entries VALUES (?)", [amount])
        return self.db.execute("SELECT count(*) FROM entries").fetchone()[0]


async def test_sqlite_opened_in_activate_works_under_parallel_calls():
    async with host_of(plugins=[Ledger]) as host:
        results = await asyncio.gather(
            *(host.call("ledger__add", {"amount": 1}) for _ in range(20))
        )
        assert sorted(one.structured for one in results) == list(range(1, 21))
    assert host.diagnostics() == []


async def test_the_failure_of_a_plugin_that_mixes_def_and_async_def_names_the_fix():
    class Mixed(Ledger):
        async def other(self):
            pass

    async with host_of(plugins=[Mixed]) as host:
        assert "thread_safe = False" in (await host.call("ledger__add", {"amount": 1})).text


async def test_all_of_a_blocking_plugin_runs_on_one_thread_which_ends_with_it():
    threads = []

    def note():
        threads.append(threading.current_thread())

    @contextlib.contextmanager
    def resource():
        note()
        yield
        note()

    class Blocking:
        name = "a"

        def __init__(self):
            note()

        def activate(self, api):
            note()
            api.enter(resource())
            api.on_destroy(note)
            api.register_tools([note, tool(name="quick", thread=False)(lambda: note())])

        def destroy(self):
            note()

    async with host_of(plugins=[Blocking]) as host:
        assert (await host.call("a__note")).ok and (await host.call("a__quick")).ok
    [thread] = set(threads)
    assert len(threads) == 8 and thread is not threading.current_thread()
    await until(lambda: not thread.is_alive())


async def test_the_tools_of_a_thread_safe_plugin_run_side_by_side():
    barrier = threading.Barrier(3)

    def meet():
        barrier.wait(30)

    safe = plugin("a", lambda api: api.register_tools([meet]), thread_safe=True)
    async with host_of(plugins=[safe]) as host:
        assert all(one.ok for one in await asyncio.gather(*(host.call("a__meet") for _ in "abc")))


async def test_an_activate_that_blocks_fails_alone_and_is_cleaned_up_when_it_returns():
    release, cleaned = threading.Event(), threading.Event()

    def activate(api):
        api.on_destroy(cleaned.set)
        release.wait(30)

    config = {"plugins": {"slow": {"activate_timeout": 0.3}}}
    plugins = [plugin("slow", activate), plugin("good", offer_echo)]
    async with host_of(config=config, plugins=plugins) as host:
        assert states(host) == {"good": "active", "slow": "failed"}
        assert "activate timed out" in host.status()["slow"].reason
        assert not cleaned.is_set()
        release.set()
        await until(cleaned.is_set)


def needs_the_loop(api):
    asyncio.get_running_loop()


def with_a_nested_coroutine(api):
    async def answer():
        pass

    needs_the_loop(api)


@pytest.mark.parametrize(
    "definition",
    [
        plugin("a", with_a_nested_coroutine),
        plugin("a", needs_the_loop, tools_changed=hookimpl(lambda: None)),
    ],
)
async def test_a_plugin_with_an_async_def_or_a_hook_is_activated_on_the_event_loop(definition):
    async with host_of(plugins=[definition]) as host:
        assert states(host) == {"a": "active"}


@pytest.mark.parametrize(
    "activate", [needs_the_loop, lambda api: api.enter(contextlib.AsyncExitStack())]
)
async def test_a_blocking_activate_that_needs_the_loop_is_told_what_to_do(activate):
    async with host_of(plugins=[plugin("a", activate)]) as host:
        assert "async def" in host.status()["a"].reason


def writes_and_raises(api):
    db = api.service("db")
    api.enter(db).execute("INSERT INTO entries VALUES (1)")
    raise RuntimeError("no luck")


async def writes_and_raises_later(api):
    (await api.enter(api.service("db"))).execute("INSERT INTO entries VALUES (1)")
    raise RuntimeError("no luck")


@pytest.mark.parametrize(
    "definition",
    [
        plugin("a", writes_and_raises),
        plugin("a", writes_and_raises, other=writes_and_raises_later),
        plugin("a", writes_and_raises_later),
    ],
)
async def test_a_transaction_is_rolled_back_when_activate_raises(definition):
    with contextlib.closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.execute("CREATE TABLE entries (amount)")
        async with host_of(plugins=[definition], services={"db": db}) as host:
            assert host.status()["a"].reason == "RuntimeError: no luck"
        assert db.execute("SELECT * FROM entries").fetchall() == []


class Memory(Ledger):
    thread_safe = False

    @hookimpl
    def before_prompt(self, prompt):
        return f"{self.add(0)} so far"

    @hookimpl
    def around_call(self, proceed):
        self.add(0)
        return proceed()

    @hookimpl
    async def after_reply(self):
        return "on the loop" if asyncio.current_task() else None


async def test_thread_safe_false_keeps_every_plain_def_on_the_plugins_thread():
    async with host_of(plugins=[Memory]) as host:
        chat = host.conversation()
        assert await chat.before_prompt("Hi") == "Hi\n\n1 so far"
        assert (await chat.call("ledger__add", {"amount": 1})).structured == 3
        assert await chat.after_reply("Done") == "on the loop"
    assert host.diagnostics() == []


async def test_a_busy_thread_holds_up_a_prompt_no_longer_than_the_hook_time_out():
    started, release = threading.Event(), threading.Event()

    def wait():
        started.set()
        release.wait(30)

    busy = plugin(
        "a",
        lambda api: api.register_tools([wait]),
        thread_safe=False,
        before_prompt=hookimpl(lambda: "more"),
    )
    async with host_of(config={"timeouts": {"hook": 0.1}}, plugins=[busy]) as host:
        call = asyncio.ensure_future(host.call("a__wait"))
        await until(started.is_set)
        assert await host.conversation().before_prompt("Hi") == "Hi"
        release.set()
        assert (await call).ok and states(host) == {"a": "active"}


async def test_a_connection_that_was_opened_before_activate_is_sent_there():
    def count():
        return db.execute("SELECT 1").fetchall()

    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        async with host_of(plugins=[plugin("a", lambda api: api.register_tools([count]))]) as host:
            assert "never as its module is imported" in (await host.call("a__count")).text
