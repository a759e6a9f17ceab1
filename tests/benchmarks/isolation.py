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


async def add(host: Host, plugin="a"):
    assert (await host.call(f"{plugin}__add", {"a": 1, "b": 2})).structured == 3


# Each of these two opens an empty host. It yields a function that starts the plugin of a name, in a
# process of its own, and returns a function that calls that plugin.


@contextlib.asynccontextmanager
async def hostkit_host(site):
    config = site.folder / "hostkit.toml"

    def enable(*names):
        table = "[plugins.{}]\nisolate = true\nenabled = {}\n"
        config.write_text("".join(table.format(one, str(one in names).lower()) for one in "abc"))

    async def start(name):
        enable(name)
        await host.load(name)
        return partial(add, host, name)

    enable()
    async with site.host(config) as host:
        yield start


@contextlib.asynccontextmanager
async def pyisolate_host(site):
    """Without its sandbox, since hostkit has none. Its venvs are made once, in the warm-up."""
    import pyisolate

    adder = importlib.import_module("site_adder").Adder
    manager = pyisolate.ExtensionManager(adder, {"venv_root_path": str(site.folder / "venvs")})
    paths = [str(site.folder), str(Path(pyisolate.__file__).parents[1])]
    extensions = []

    async def start(name):
        extension = manager.load_extension(
            {
                "name": name,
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
        extensions.append(extension)

        async def call():
            assert await extension.add(1, 2) == 3

        return call

    try:
        yield start
    finally:
        for extension in extensions:
            extension.proc.terminate()  # It would otherwise wait 3 s for its child.
        manager.stop_all_extensions()


async def beside_pyisolate(report, site):
    hosts = {"hostkit": hostkit_host, "pyisolate": pyisolate_host}
    first, warm = ({name: [] for name in hosts} for _ in range(2))
    for _ in range(8):
        for name, open_host in hosts.items():
            started = time.perf_counter()
            async with open_host(site) as start:
                for plugin, times in (("a", first), ("b", warm)):
                    await (await start(plugin))()
                    times[name].append(time.perf_counter() - started)
                    started = time.perf_counter()
    for title, times, targets in (
        ("A new host and its first isolated plugin, to the first answer", first, {}),
        ("A warm start: one more in that host, to the first answer", warm, {"pyisolate": 0.5}),
    ):
        report.table(title, {name: Sample(times[name][1:]) for name in hosts}, targets)
    async with hostkit_host(site) as ours, pyisolate_host(site) as theirs:
        calls = {
            "hostkit": await ours("a"),
            "pyisolate": await theirs("a"),
            "hostkit, a blocking plugin": await ours("c"),
        }
        report.table("An isolated call", await compare(calls, repeat=300), {"pyisolate": 0.25})


async def side_by_side(report, site):
    tables = {name: {"isolate": True, "enabled": name != "c"} for name in "abc"}
    async with site.host({"plugins": tables}) as host:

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
