"""Steadiness under load: `python -m tests.benchmarks.soak [CALLS CYCLES]`."""

import asyncio
import gc
import logging
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

from hostkit import Host, hookimpl

SERVER = Path(__file__).parents[1] / "mcp" / "servers" / "faulty_server.py"
CONCURRENCY = 200


async def echo(text: str) -> str:
    await asyncio.sleep(0)
    return text


def threaded(text: str) -> str:
    return text


class Worker:
    name = "worker"

    def activate(self, api):
        self.ballast = bytearray(100_000)
        api.register_tools([self.echo, threaded])
        api.provide("worker", self)
        api.spawn(asyncio.Event().wait())

    async def echo(self, text: str) -> str:
        await asyncio.sleep(0.001)
        return text

    @hookimpl
    def before_call(self, call): ...


def make_host():
    server = {"command": sys.executable, "args": [str(SERVER), "ok"]}
    config = {"mcp": {"a": server, "b": server}, "permissions": {"allow": ["mcp__*"]}}
    return Host(config, tools=[echo, threaded], plugins=[Worker], discover=False)


async def mixed_calls(total):
    """Count the outcomes of calls made while a plugin reloads and servers are killed."""
    names = ["echo", "threaded", "worker__echo", "worker__threaded", "mcp__a__echo", "mcp__b__echo"]
    chance, numbers, outcomes = random.Random(1), iter(range(total)), Counter()

    async def caller():
        for number in numbers:
            name, text = chance.choice(names), f"call {number}"
            result = await host.call(name, {"text": text})
            if result.ok:
                assert result.text == text, "a call got another call's answer"
            else:
                assert name.startswith("mcp") and result.error == "unavailable", result
            outcomes[result.error or "ok"] += 1

    async def disturb():
        while True:
            for _ in range(5):
                await asyncio.sleep(0.05)
                assert not (await host.reload("worker")).reason
                outcomes["reloads"] += 1
            if servers := set(psutil.Process().children()) - strangers:
                chance.choice(sorted(servers, key=lambda one: one.pid)).kill()
                outcomes["kills"] += 1

    strangers = set(psutil.Process().children())
    async with make_host() as host, asyncio.TaskGroup() as group:
        disturbing = group.create_task(disturb())
        await asyncio.gather(*(caller() for _ in range(CONCURRENCY)))
        disturbing.cancel()
    assert outcomes["ok"] + outcomes["unavailable"] == total
    return outcomes


async def footprint():
    await asyncio.sleep(0.1)
    gc.collect()
    process = psutil.Process()
    return {
        "descriptors": process.num_fds(),
        "threads": threading.active_count(),
        "tasks": len(asyncio.all_tasks()),
        "children": len(process.children(recursive=True)),
        "objects": len(gc.get_objects()),
        "MB": round(process.memory_info().rss / 1e6),
    }


async def cycles(count):
    """The footprint after a warm-up, and after loading and unloading a plugin and a server."""
    async with make_host() as host:
        footprints = []
        for rounds in (5, count):
            for _ in range(rounds):
                for id, name in (("worker", "worker__threaded"), ("mcp:a", "mcp__a__echo")):
                    await host.unload(id)
                    await host.load(id)
                    assert (await host.call(name, {"text": "hi"})).ok
            footprints.append(await footprint())
    before, after = footprints
    for key, slack in {
        "descriptors": 0,
        "threads": 0,
        "tasks": 0,
        "children": 0,
        "objects": 300,
        "MB": 10,
    }.items():
        assert after[key] <= before[key] + slack, f"{key} grew: {before} then {after}"
    return before, after


async def main(calls=100_000, count=1000):
    started = time.perf_counter()
    outcomes = {str(key): value for key, value in (await mixed_calls(calls)).items()}
    print(
        f"{calls:,} calls, {CONCURRENCY} at a time, in {time.perf_counter() - started:.0f} s:",
        outcomes,
    )
    print(f"Before and after {count:,} cycles:", *await cycles(count), sep="\n  ")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOSTKIT_HOME"] = home
        asyncio.run(main(*map(int, sys.argv[1:])))
