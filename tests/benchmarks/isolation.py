"""Plugins in processes of their own, beside pyisolate."""

import asyncio
import contextlib
import importlib
import importlib.util
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

from hostkit import Host
from tests.benchmarks.harness import Sample, compare
from tests.support import Site

OURS = """
    import re
    from hostkit import tool

    KIND def activate(api):
        api.register_tools([add, count, spin])

    KIND def add(a: int, b: int) -> int:
        return a + b

    KIND def count() -> int:
        return sum(n * n for n in range(5_000_000))

    @tool(timeout=1)
    KIND def spin():
        re.match("(a+)+$", "a" * 64 + "!")
"""
THEIRS = """
    from pyisolate import ExtensionBase

    class Adder(ExtensionBase):
        async def add(self, a, b):
            return a + b
"""


async def echo():
    return "here"


def isolated(site, *names):
    tables = {name: {"isolate": name in names, "enabled": name in names} for name in "abc"}
    return site.host({"plugins": tables}, tools=[echo])


async def add(host: Host, plugin="a"):
    assert (await host.call(f"{plugin}__add", {"a": 1, "b": 2})).structured == 3


@contextlib.asynccontextmanager
async def hostkit_adder(site):
    async with isolated(site, "a") as host:
        yield partial(add, host)


@contextlib.asynccontextmanager
async def pyisolate_adder(site):
    """Without its sandbox, since hostkit has none. Its venv is made once, in the warm-up."""
    import pyisolate

    adder = importlib.import_module("site_adder").Adder
    manager = pyisolate.ExtensionManager(adder, {"venv_root_path": str(site.folder / "venvs")})
    paths = [str(site.folder), str(Path(pyisolate.__file__).parents[1])]
    extension = manager.load_extension(
        {
            "name": "adder",
            "module_path": str(site.folder / "site_adder"),
            "isolated": True,
            "dependencies": [],
            "apis": [],
            "share_torch": False,
            "share_cuda_ipc": False,
            "sandbox_mode": "disabled",
            "env": {"PYTHONPATH": os.pathsep.join(paths)},
        }
    )

    async def call():
        assert await extension.add(1, 2) == 3

    try:
        yield call
    finally:
        extension.proc.terminate()  # It would otherwise wait 3 s for its child.
        manager.stop_all_extensions()


async def beside_pyisolate(report, site):
    adders = {"hostkit": hostkit_adder, "pyisolate": pyisolate_adder}
    starts = {name: [] for name in adders}
    for _ in range(8):
        for name, adder in adders.items():
            started = time.perf_counter()
            async with adder(site) as call:
                await call()
                starts[name].append(time.perf_counter() - started)
    samples = {name: Sample(times[1:]) for name, times in starts.items()}
    report.table("A warm start, to the first answer", samples, {"pyisolate": 0.5})
    async with isolated(site, "a", "c") as host, pyisolate_adder(site) as theirs:
        calls = {
            "hostkit": partial(add, host),
            "pyisolate": theirs,
            "hostkit, a blocking plugin": partial(add, host, "c"),
        }
        report.table("An isolated call", await compare(calls, repeat=300), {"pyisolate": 0.25})


async def side_by_side(report, site):
    async with isolated(site, "a", "b") as host:

        async def in_turn():
            return [await host.call(f"{name}__count") for name in "ab"]

        def together():
            return asyncio.gather(host.call("a__count"), host.call("b__count"))

        times = await compare({"together": together, "one after the other": in_turn}, rounds=5)
        report.table("Two CPU-bound isolated plugins", times, {"best": 0.65})

        calls = {"another plugin's call": partial(add, host, "b")}
        [quiet] = (await compare(calls, repeat=50)).values()
        spinning = asyncio.ensure_future(host.call("a__spin"))
        [busy] = (await compare(calls, repeat=50)).values()
        assert (await spinning).error == "timeout"
        samples = {"while one is in a busy loop": busy, "while all is quiet": quiet}
        report.table("A call to another isolated plugin", samples)


async def run(report):
    # pyisolate looks for uv on the PATH.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(sys, "path", [folder, *sys.path]),
        mock.patch.dict(os.environ, PATH=path),
    ):
        site = Site(Path(folder))
        for name, kind in {"a": "async ", "b": "async ", "c": ""}.items():
            site.add(name, OURS.replace("KIND ", kind))
        site.write("site_adder/__init__.py", THEIRS)
        if importlib.util.find_spec("pyisolate"):
            await beside_pyisolate(report, site)
        else:
            report.skip("Beside pyisolate", "it is not installed")
        await side_by_side(report, site)
