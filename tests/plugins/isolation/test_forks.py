"""On Linux a plugin's process is forked from a template, which must make no difference to it."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

import hostkit
from hostkit.runtime.processes import spawn
from tests.plugins.isolation.test_environments import environment
from tests.plugins.isolation.test_faults import is_running
from tests.support import answering, states, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PROBE = """
    import os, random, subprocess, sys, time
    import psutil

    FOUND = {
        "pid": os.getpid(),
        "random": random.random(),
        "pipes": [os.readlink(one.path) for one in os.scandir("/proc/self/fd")],
        "leads a session": os.getsid(0) == os.getpgid(0) == os.getpid(),
        "threads": psutil.Process().num_threads(),
        "a child's exit code": subprocess.call(["sh", "-c", "exit 3"]),
        "options": [sys.argv, dict(sys._xoptions), sys.path],
        "variables": dict(os.environ),
        "zone": time.tzname,
        "folder": os.getcwd(),
        "umask": os.umask(0),
    }

    def activate(api):
        api.register_tools([probe, leave])

    def probe():
        return FOUND

    def leave():
        os._exit(7)
"""


def probes(site, *names, **table):
    for name in names:
        site.add(name, PROBE)
    return site.host({"plugins": {name: {"isolate": True, **table} for name in names}})


async def probe(host, name="a"):
    return (await host.call(f"{name}__probe")).structured


def template_of(found):
    template = psutil.Process(found["pid"]).parent().parent()
    assert template.ppid() == os.getpid()
    return template


async def test_forks_of_one_template_are_as_spawned_processes_and_share_nothing(site, monkeypatch):
    async with probes(site, "a", "b") as host:
        a, b = await probe(host), await probe(host, "b")
        template = template_of(a)
        assert template == template_of(b) and template.num_threads() == 1
        family = [template, *template.children(recursive=True)]
    assert not any(is_running(one.pid) for one in family)
    assert a["random"] != b["random"]
    assert not any(one.startswith(("pipe", "socket")) for one in {*a["pipes"]} & {*b["pipes"]})
    monkeypatch.setattr("hostkit.runtime.forks.ForkServer.start", staticmethod(spawn))
    async with probes(site, "a", "b") as host:
        spawned = await probe(host)
    for found in (a, spawned):
        found |= {"pid": 0, "random": 0, "pipes": [one[:4] for one in found["pipes"]]}
    assert a == spawned


async def test_a_new_process_has_the_hosts_present_surroundings(site, tmp_path, monkeypatch):
    async with probes(site, "a") as host:
        templates = [template_of(await probe(host))]
        monkeypatch.setenv("TZ", "XYZ-3")
        await host.reload("a")
        assert (await probe(host))["zone"] == ["XYZ", "XYZ"]
        monkeypatch.chdir(tmp_path)
        await host.reload("a")
        assert (await probe(host))["folder"] == str(tmp_path)
        usual = os.umask(0o057)
        try:
            await host.reload("a")
        finally:
            os.umask(usual)
        assert (await probe(host))["umask"] == 0o057
        await until(lambda: not is_running(templates[0].pid))


async def test_a_template_that_dies_costs_nothing_and_is_replaced(site):
    async with probes(site, "a") as host:
        first = await probe(host)
        (template := template_of(first)).kill()
        await until(lambda: not is_running(template.pid))
        assert await probe(host) == first
        assert "exited with code 7" in (await host.call("a__leave")).text
        assert template_of(await probe(host)) != template


async def test_a_template_that_is_stuck_costs_one_start(site):
    async with probes(site, "a", activate_timeout=2) as host:
        (template := template_of(await probe(host))).send_signal(signal.SIGSTOP)
        assert "timed out" in (await host.reload("a")).reason
        await host.reload("a")
        assert template_of(await probe(host)) != template
        template.send_signal(signal.SIGCONT)


async def test_an_idle_plugin_starts_no_template(site):
    async with probes(site, "a", start="lazy"):
        before = {*psutil.Process().children()}
    async with site.host({"plugins": {"a": {"isolate": True, "start": "lazy"}}}) as host:
        await asyncio.sleep(0)
        assert states(host) == {"a": "idle"} and {*psutil.Process().children()} <= before


async def test_what_is_installed_in_the_other_environment_meanwhile_counts(site, tmp_path):
    other, python = environment(tmp_path / "other")
    other.add("a", answering("old"))
    async with site.host({"plugins": {"a": {"python": python}}}) as host:
        (editable := tmp_path / "editable").mkdir()
        (editable / "library.py").write_text("")
        other.write("editable.pth", str(editable))
        other.write("site_a.py", "        import library" + answering("new"))
        await host.reload("a")
        assert (await host.call("a__answer")).text == "new"
        other.write("hostkit/__init__.py", "__version__ = '9.9'")
        reason = (await host.reload("a")).reason
        assert f"hostkit 9.9, and the host has hostkit {hostkit.__version__}" in reason


async def test_an_interpreter_behind_a_wrapper_is_spawned(site, tmp_path):
    other, python = environment(tmp_path / "other")
    other.add("a", PROBE)
    (wrapper := Path(tmp_path, "wrapper")).write_text(f'#!/bin/sh\n"{python}" "$@"\nexit $?\n')
    wrapper.chmod(0o700)
    async with site.host({"plugins": {"a": {"python": str(wrapper)}}}) as host:
        assert psutil.Process((await probe(host))["pid"]).parent().ppid() == os.getpid()


async def test_an_interpreter_that_starts_with_a_thread_is_spawned(site, tmp_path):
    other, python = environment(tmp_path / "other")
    other.add("a", PROBE)
    thread = "threading.Thread(target=threading.Event().wait, daemon=True)"
    other.write("agent.pth", f"import threading; {thread}.start()")
    async with site.host({"plugins": {"a": {"python": python}}}) as host:
        assert (await probe(host))["threads"] > 1
