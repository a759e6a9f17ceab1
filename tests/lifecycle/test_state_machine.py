"""Whatever is loaded, unloaded, reloaded, cancelled or broken, nothing outlives its plugin."""

import asyncio
import sys
from collections import Counter

from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hostkit import ExtensionError, Host, hookimpl, hookspec

REQUIRES = {"a": [], "b": ["a"], "c": ["b"], "d": []}
ids = st.sampled_from(sorted(REQUIRES))
faults = st.sampled_from([None, None, "raise", "exit", "hang"])
transitions = st.sampled_from(["load", "unload", "reload"])


class Specs:
    @hookspec
    def roll_call(self): ...


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner()
        self.faults = {}
        self.alive = Counter()
        self.resources = Counter()
        self.tasks = []
        self.closed = False
        config = {"timeouts": {"activate": 0.02, "destroy": 0.02, "drain": 0.01}}
        plugins = [self.define(name) for name in REQUIRES]
        self.host = Host(config, plugins=plugins, discover=False, hookspecs=[Specs])
        self.runner.run(self.host.__aenter__())

    def define(machine, id):
        class Plugin:
            name, requires = id, REQUIRES[id]

            async def activate(self, api):
                api.register_tools([self.work])
                api.provide(id, self)
                machine.tasks.append((id, api.spawn(asyncio.Event().wait())))
                machine.resources[id] += 1
                api.on_destroy(lambda: machine.resources.subtract([id]))
                await machine.strike(id, "activate")
                machine.alive[id] += 1

            async def destroy(self):
                machine.alive[id] -= 1
                await machine.strike(id, "destroy")

            async def work(self):
                await asyncio.sleep(0.001)
                return id

            @hookimpl
            def roll_call(self):
                return id

            @hookimpl
            def before_call(self): ...

        return Plugin

    async def strike(self, id, step):
        await asyncio.sleep(0)
        match self.faults.pop((id, step), None):
            case "raise":
                raise RuntimeError
            case "exit":
                sys.exit()
            case "hang":
                await asyncio.Event().wait()

    def active(self):
        return {id for id, status in self.host.status().items() if status.state == "active"}

    @rule(id=ids, step=st.sampled_from(["activate", "destroy"]), fault=faults)
    def inject(self, id, step, fault):
        self.faults[id, step] = fault

    @precondition(lambda self: not self.closed)
    @rule(
        steps=st.lists(st.tuples(transitions, ids), min_size=1, max_size=3),
        callee=ids,
        cancel_after=st.none() | st.integers(0, 30),
    )
    def change(self, steps, callee, cancel_after):
        async def together():
            call = asyncio.create_task(self.host.call(f"{callee}__work"))
            tasks = [asyncio.create_task(getattr(self.host, how)(id)) for how, id in steps]
            if cancel_after is not None:
                for _ in range(cancel_after):
                    await asyncio.sleep(0)
                tasks[0].cancel()
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                assert not isinstance(outcome, Exception)
            result = await call
            assert result.text == callee or result.error in ("unknown_tool", "unavailable")
            await self.host.load("d")  # Takes its turn after a reload that has outlived its caller.

        self.runner.run(together())

    @rule(id=ids)
    def call(self, id):
        assert self.runner.run(self.host.call(f"{id}__work")).ok == (id in self.active())

    @precondition(lambda self: len(self.tasks) > 10)
    @rule()
    def close(self):
        self.runner.run(self.host.close())
        self.closed = True
        assert not self.active()

    @invariant()
    def nothing_outlives_its_plugin(self):
        active = self.active()
        assert {tool.source for tool in self.host.tools()} == active
        assert sorted(self.runner.run(self.host.call_hook("roll_call"))) == sorted(active)
        assert sorted(id for id, task in self.tasks if not task.done()) == sorted(active)
        assert self.alive == self.resources == Counter(active)
        assert {id for id in REQUIRES if self.provides(id)} == active
        assert all(set(REQUIRES[id]) <= active for id in active)

    def provides(self, id):
        try:
            return bool(self.host.service(id))
        except ExtensionError:
            return False

    def teardown(self):
        with self.runner:
            self.close()
            self.nothing_outlives_its_plugin()
            assert not asyncio.all_tasks(self.runner.get_loop())


TestLifecycle = Machine.TestCase
TestLifecycle.settings = settings(max_examples=60, stateful_step_count=25)
