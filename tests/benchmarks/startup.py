"""Whole processes: their time and their peak memory."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.contenders import PEERS
from tests.benchmarks.harness import Sample, compare
from tests.benchmarks.workload import ANSWER, ARGUMENTS, source
from tests.support import Site

ROOT = Path(__file__).parents[2]
PLUGINS = 20

OURS = f"""
import asyncio, hostkit
async def main():
    async with hostkit.Host(discover="hostkit.benchmark") as host:
        assert len(host.tools()) == {PLUGINS * 10}
        print(await host.call("plugin0__tool_0", {ARGUMENTS}))
asyncio.run(main())
"""
THEIRS = f"""
import asyncio, importlib, sys
from tests.benchmarks.contenders import PEERS
async def main():
    modules = [importlib.import_module(f"plugin{{n}}") for n in range({PLUGINS})]
    tools = [tool for module in modules for tool in module.TOOLS]
    print(repr(await (await PEERS[sys.argv[1]](tools))("tool_0", {ARGUMENTS})()))
asyncio.run(main())
"""
LIBRARIES = ("numpy", "pandas", "sqlalchemy")
LISTING = f"""
import asyncio, hostkit, sys
async def main():
    async with hostkit.Host(discover={Site.group!r}, startup=sys.argv[1]) as host:
        print(len(host.tools()), "numpy" in sys.modules)
asyncio.run(main())
"""
# A child's own figure: the one that its parent is told starts from the parent's size.
PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def install_plugins(site):
    for n in range(PLUGINS):
        code = source(range(n * 10, n * 10 + 10)) + "def activate(api): api.register_tools(TOOLS)\n"
        (site / f"plugin{n}.py").write_text(code)
        info = site / f"plugin{n}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: plugin{n}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[hostkit.benchmark]\nplugin{n} = plugin{n}\n")


def install_heavy_plugins(site, number):
    for n in range(number):
        code = f"import {LIBRARIES[n % len(LIBRARIES)]}\n" + source(range(3))
        site.add(f"p{n}", code + "def activate(api): api.register_tools(TOOLS)\n")


async def with_heavy_plugins(number, *contenders):
    """Time whole processes that list the tools."""
    with tempfile.TemporaryDirectory() as folder:
        install_heavy_plugins(Site(Path(folder)), number)
        plugins = {"PYTHONPATH": folder}
        settings = {
            "lazy": ("on_demand", plugins, f"{3 * number} False"),
            "eager": ("cached", plugins, f"{3 * number} True"),
            "an empty host": ("cached", {}, "0 False"),
        }

        def listing(name):
            startup, env, _ = settings[name]
            words = [sys.executable, "-c", LISTING, startup]
            return subprocess.check_output(words, env=os.environ | env, text=True).strip()

        def checked(name):
            assert listing(name) == settings[name][2]

        listing("lazy")
        return await compare({name: partial(checked, name) for name in contenders}, rounds=9)


async def plugins_with_real_imports(report):
    times = await with_heavy_plugins(3, "lazy", "eager", "an empty host")
    report.table(f"Listing 3 plugins that import {', '.join(LIBRARIES)}", times)
    times = await with_heavy_plugins(100, "lazy", "an empty host")
    report.table("Listing 100 such plugins, of 3 tools each", times, {"an empty host": 1.5})


async def run(report):
    await plugins_with_real_imports(report)
    peaks = {name: [] for name in ("hostkit", *PEERS)}
    with tempfile.TemporaryDirectory() as site:
        install_plugins(Path(site))
        env = os.environ | {"PYTHONPATH": os.pathsep.join([site, str(ROOT)])}

        def process(name):
            program = (OURS if name == "hostkit" else THEIRS) + PEAK
            output = subprocess.check_output(
                [sys.executable, "-c", program, name], env=env, text=True
            )
            assert ANSWER in output
            peaks[name].append(int(output.split()[-1]) / 1024)

        times = await compare({name: partial(process, name) for name in peaks}, rounds=7)
    title = "A whole process: start, 20 installed plugins of 10 tools, list, one call, close"
    report.table(title, times, {"best": 0.33})
    report.table(
        "Its peak memory", {k: Sample(v[1:], "MB") for k, v in peaks.items()}, {"best": 0.6}
    )

    commands = {
        "hostkit --help": [Path(sys.executable).with_name("hostkit"), "--help"],
        "empty Python": [sys.executable, "-c", "pass"],
    }
    runs = {name: partial(subprocess.check_output, command) for name, command in commands.items()}
    report.table("The command's help", await compare(runs, rounds=25), {"best": 4})
