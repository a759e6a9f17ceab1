import subprocess
import sys

import pytest

from tests.support import answering, messages, names, offer_echo, plugin, states


async def test_installed_plugins_are_found_and_named_by_their_entry_points(site):
    site.add("notes", answering("hi") + "\n        name = 'another'")
    async with site.host() as host:
        assert (await host.call("notes__answer")).text == "hi"
        assert host.snapshot("notes")["plugin"]["version"] == "1.2"


@pytest.mark.parametrize("by_variable", [True, False])
async def test_a_disabled_plugin_is_listed_but_never_imported(site, monkeypatch, by_variable):
    site.add("notes", answering("hi"))
    monkeypatch.setenv("HOSTKIT_DISABLE", " notes, nots" if by_variable else "nots")
    async with site.host({"plugins": {"notes": {"enabled": by_variable}, "note": {}}}) as host:
        assert (await host.load("notes")).state == "disabled"
        assert (await host.reload("notes")).state == "disabled"
        assert 'HOSTKIT_DISABLE names "nots", which is no id. Did you mean "notes"?' in messages(
            host
        )
        assert "[plugins.note] is unused" in messages(host)
    assert "site_notes" not in sys.modules


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("def broken(:", "SyntaxError"),
        ("assert False, 'never'", "AssertionError: never"),
        ("import sys; sys.exit(4)", "sys.exit(4)"),
        ("import time; time.sleep(1.5)", "timed out after 0.5 s"),
    ],
)
async def test_a_plugin_that_cannot_be_imported_fails_alone(site, source, reason):
    site.add("bad", source)
    site.add("good", answering("hi"))
    async with site.host({"plugins": {"bad": {"activate_timeout": 0.5}}}) as host:
        assert states(host) == {"bad": "failed", "good": "active"}
        assert reason in host.status()["bad"].reason
        assert "site_bad (of dist-bad)" in host.status()["bad"].reason
    while "site_bad" in sys.modules and sys.modules["site_bad"].__spec__._initializing:
        __import__("site_bad")


async def test_of_two_distributions_with_one_entry_point_the_first_by_name_wins(site):
    for name in ("zeta", "alpha"):
        site.write(f"site_{name}.py", answering(name))
        site.install(name, notes=f"site_{name}")
    async with site.host() as host:
        assert (await host.call("notes__answer")).text == "alpha"
        assert 'alpha and zeta both declare the plugin "notes"' in messages(host)


async def test_one_malformed_distribution_hides_no_other(site):
    site.add("notes", answering("hi"))
    for name, group in (("unrelated", "console_scripts"), ("related", site.group)):
        site.install(name)
        site.write(f"{name}-1.2.dist-info/entry_points.txt", f"[{group}]\nno equals sign\n")
    async with site.host() as host:
        assert names(host) == ["notes__answer"]
        assert "related-1.2.dist-info cannot be read" in messages(host)


async def test_a_given_plugin_replaces_the_installed_one(site):
    site.add("notes", answering("hi"))
    async with site.host(plugins=[plugin("notes", offer_echo)]) as host:
        assert names(host) == ["notes__echo"]
        assert "not dist-notes's" in messages(host)


async def test_a_plugin_installed_while_the_host_runs_can_be_loaded(site):
    async with site.host() as host:
        site.add("notes", answering("hi"))
        assert (await host.load("notes")).state == "active"


def test_a_host_without_servers_imports_no_heavy_library():
    program = (
        "import sys, hostkit\n"
        "def add(a: int, b: list[int] | None = None): return a\n"
        "with hostkit.SyncHost(tools=[add], discover=False) as host:\n"
        "    assert host.call('add', {'a': 1}).ok and host.conversation().menu('openai')\n"
        "print({'mcp', 'pydantic', 'yaml', 'rich', 'numpy', 'tree_sitter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
