import signal
import subprocess
import sys
import textwrap
import time

import pytest

import hostkit
from hostkit import SyncHost
from hostkit.plugins.source import PluginSource
from tests.support import answering, names, plugin, states

SETS_A_HANDLER = """
        import builtins
        from signal import SIGTERM, signal
        builtins.imports_of_the_plugin += 1
        def handler(*_): pass
        signal(SIGTERM, handler)
"""


@pytest.fixture
def signals(monkeypatch):
    monkeypatch.setattr("builtins.imports_of_the_plugin", 0, raising=False)
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def run_host(site, config=None):
    """The states in a new process, where no library is imported yet."""
    program = f"""
        import sys, hostkit
        sys.path.insert(0, {str(site.folder)!r})
        with hostkit.SyncHost({config!r}, discover={site.group!r}) as host:
            print(*(f"{{id}}={{status.state}}" for id, status in host.status().items()))
    """
    words = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.check_output(words, text=True, timeout=60).split()


def test_plugins_that_enter_numpy_by_different_modules_all_load(site):
    site.add("a", "        import numpy" + answering("a"))
    site.add("b", "        from numpy.typing import NDArray" + answering("b"))
    assert run_host(site) == ["a=active", "b=active"]


async def test_imports_never_overlap_even_inside_activate(site):
    site.write("site_log.py", "events = []")
    slow = (
        "import site_log, time\nsite_log.events += '('\ntime.sleep(0.02)\nsite_log.events += ')'\n"
    )
    for name in "abc":
        site.write(f"site_library_{name}.py", slow)
        site.add(name, f"{slow}def activate(api):\n    import site_library_{name}")
    async with site.host() as host:
        assert set(states(host).values()) == {"active"}
    assert "".join(sys.modules["site_log"].events) == "()" * 6


def test_a_hanging_import_costs_only_those_who_need_it_and_does_not_hold_up_exit(site):
    site.write("site_hangs.py", "import threading; threading.Event().wait()")
    for name in "ab":
        site.add(name, "        import site_hangs" + answering(name))
    site.add("c", answering("c"))
    # The last one waits for its turn for longer than its own time-out.
    limits = {name: {"activate_timeout": 0.5} for name in "ab"} | {"c": {"activate_timeout": 0.9}}
    assert run_host(site, {"plugins": limits}) == ["a=failed", "b=failed", "c=active"]


async def test_a_module_can_set_a_signal_handler_and_is_imported_once(site, signals):
    site.add("a", SETS_A_HANDLER + answering("a"))
    async with site.host() as host:
        assert states(host) == {"a": "active"}
    assert signal.getsignal(signal.SIGTERM) is sys.modules["site_a"].handler
    assert sys.modules["builtins"].imports_of_the_plugin == 1


def test_a_module_can_set_a_signal_handler_under_a_sync_host(site, signals):
    site.add("a", SETS_A_HANDLER + answering("a"))
    with SyncHost(discover=site.group) as host:
        assert states(host) == {"a": "active"}
    assert signal.getsignal(signal.SIGTERM) is sys.modules["site_a"].handler


@pytest.mark.parametrize(
    "line",
    [
        "import asyncio; asyncio.get_event_loop()",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import threading as t; assert t.current_thread() is t.main_thread()",
    ],
)
async def test_what_a_script_could_import_loads(site, line):
    site.add("a", f"        {line}" + answering("a"))
    async with site.host() as host:
        assert host.status()["a"].reason == ""


async def test_an_editable_install_made_while_the_host_runs_can_be_loaded(site, tmp_path):
    async with site.host() as host:
        (tmp_path / "site_notes.py").write_text(textwrap.dedent(answering("hi")))
        site.write("_notes.pth", str(tmp_path))
        site.install("dist-notes", notes="site_notes")
        assert (await host.load("notes")).state == "active"


@pytest.mark.parametrize("editable", [False, True])
async def test_a_reload_imports_every_package_of_the_distribution_afresh(
    site, monkeypatch, editable
):
    source = "src/" if editable else ""
    files = ["_a.pth"] if editable else ["site_a/__init__.py", "site_core/__init__.py"]
    site.write(f"{source}site_core/__init__.py", "WORD = 'old'")
    site.write(
        f"{source}site_a/__init__.py",
        "        from site_core import WORD" + answering("").replace("''", "WORD"),
    )
    site.install("a", a="site_a")
    site.write("a-1.2.dist-info/RECORD", "".join(f"{file},,\n" for file in files))
    monkeypatch.syspath_prepend(site.folder / source)
    async with site.host() as host:
        site.write(f"{source}site_core/__init__.py", "WORD = 'new'")
        await host.reload("a")
        assert (await host.call("a__answer")).text == "new"


def require(site, name, *requirements):
    with (site.folder / f"dist_{name}-1.2.dist-info/METADATA").open("a") as file:
        file.writelines(f"Requires-Dist: {one}\n" for one in requirements)


async def test_a_plugin_for_another_hostkit_is_refused_before_its_import(site):
    for name in ("new", "fits"):
        site.add(name, answering(name))
    require(site, "new", "Agent_Hostkit[test] (>=99)")
    require(site, "fits", "agent-hostkit>=0.1", "agent-hostkit>=99; extra == 'x'")
    require(site, "fits", "agent-hostkit-tools>=99", "agent-hostkit<0; python_version < '3'")
    async with site.host() as host:
        assert names(host) == ["fits__answer"]
        reason = host.status()["new"].reason
    assert f"dist-new 1.2 needs agent-hostkit>=99, and this is {hostkit.__version__}." in reason
    assert "site_new" not in sys.modules


def test_other_unmet_requirements_are_listed(site):
    site.add("a", answering("a"))
    site.install("old-library")
    require(site, "a", "old-library>=2", "absent-library", "pytest", "absent; extra == 'x'", "?")
    source = PluginSource([], site.group)
    source.discover()
    assert [(one.source, one.message) for one in source.unmet_requirements()] == [
        ("a", "dist-a needs old-library>=2, and 1.2 is installed."),
        ("a", "dist-a needs absent-library, which is not installed."),
    ]


async def test_an_import_does_not_pay_for_a_neighbour_that_blocks_the_event_loop(site):
    async def activate(api):
        time.sleep(1)

    site.add("a", answering("a"))
    config = {"plugins": {"a": {"activate_timeout": 0.8}}}
    async with site.host(config, plugins=[plugin("blocker", activate)]) as host:
        assert states(host)["a"] == "active"
