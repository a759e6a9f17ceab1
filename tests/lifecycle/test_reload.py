import asyncio
import importlib
import sys
from contextlib import asynccontextmanager

import pytest

from hostkit import Decision, hookimpl
from tests.support import (
    answering,
    echo,
    host_of,
    messages,
    names,
    offer_echo,
    plugin,
    states,
    until,
)

CONFIGURED = """
    config = {"word": "${WORD}"}
    def activate(api):
        word = api.get_config()["word"]
        assert word != "bad"
        def answer():
            return word
        api.register_tools([answer])
"""


async def answer(host, name="notes"):
    return (await host.call(f"{name}__answer")).text


async def test_reload_picks_up_an_edit_anywhere_in_the_plugins_package(site):
    site.write("site_pack/__init__.py", "")
    site.write("site_pack/words.py", "WORD = 'one'")
    site.write(
        "site_pack/main.py",
        answering("") + "\n        from .words import WORD\n        def answer(): return WORD",
    )
    site.install("pack", notes="site_pack.main")
    async with site.host() as host:
        for word in ("two", "six"):  # The same size, within the same second.
            site.write("site_pack/words.py", f"WORD = {word!r}")
            await host.reload("notes")
            assert await answer(host) == word


@pytest.mark.parametrize("kind", ["namespace", "the host's own"])
async def test_reload_leaves_a_shared_package_alone(site, kind):
    site.write("site_app/state.py", "")
    site.write("site_app/notes.py", answering("one"))
    site.install("app", notes="site_app.notes")
    if kind != "namespace":
        site.write("site_app/__init__.py", "")
        importlib.import_module("site_app")
    async with site.host() as host:
        state = importlib.import_module("site_app.state")
        site.write("site_app/notes.py", answering("two"))
        await host.reload("notes")
        assert (await answer(host), sys.modules["site_app.state"]) == ("two", state)


async def test_a_module_that_was_passed_directly_is_reloaded_too(site):
    site.write("site_direct.py", answering("one") + "\n        name = 'notes'")
    async with host_of(plugins=[importlib.import_module("site_direct")]) as host:
        site.write("site_direct.py", answering("two"))
        await host.reload("notes")
        assert await answer(host) == "two"


async def test_code_that_cannot_be_imported_leaves_the_old_version_serving(site):
    site.add("notes", answering("one"))
    async with site.host() as host:
        old = sys.modules["site_notes"]
        site.write("site_notes.py", "def broken(:")
        status = await host.reload("notes")
        assert (status.state, await answer(host), sys.modules["site_notes"]) == (
            "active",
            "one",
            old,
        )
        assert "old version is serving" in status.reason and "SyntaxError" in messages(host)
        site.write("site_notes.py", answering("two"))
        assert ((await host.reload("notes")).reason, await answer(host)) == ("", "two")


async def test_a_version_that_fails_to_activate_gives_way_to_the_old_with_its_config(
    site, tmp_path
):
    site.add("notes", CONFIGURED)
    env = tmp_path / "local.env"
    env.write_text("WORD=one")
    starts = []
    async with site.host(
        env_files=[env], plugins=[plugin("user", starts.append, requires=["notes"])]
    ) as host:
        for text, expected in (("WORD=two", "two"), ("WORD=bad", "two"), ("", "two")):
            env.write_text(text)
            await host.reload("notes")
            assert (await answer(host), states(host)["user"]) == (expected, "active")
        assert len(starts) == 3
        env.write_text("HOSTKIT_DISABLE=notes")
        await host.reload("notes")
        assert states(host) == {"notes": "disabled", "user": "stopped"}


async def test_calls_to_a_reloading_plugin_wait_for_it():
    async def activate(api):
        await asyncio.sleep(0.02)
        offer_echo(api)

    async with host_of(plugins=[plugin("a", activate)]) as host:
        reloading = asyncio.create_task(host.reload("a"))
        await until(lambda: not host.tools())
        assert (await host.call("a__echo", {"text": "hi"})).text == "hi"
        await reloading


async def test_no_call_slips_past_a_guard_while_it_reloads():
    guard = plugin(
        "guard", lambda api: asyncio.sleep(0.05), classify_call=hookimpl(lambda: Decision("deny"))
    )
    async with host_of(echo, plugins=[guard]) as host:
        reloading = asyncio.create_task(host.reload("guard"))
        await until(lambda: states(host)["guard"] != "active")
        assert (await host.call("echo")).error == "denied"
        await reloading


async def test_a_plugin_that_calls_tools_while_it_reloads_does_not_wait_for_itself():
    errors = []

    async def activate(api):
        errors.append((await host.call("a__echo")).error)

    async with host_of() as host:
        await host.load(plugin("a", activate))
        await host.reload("a")
    assert errors == ["unknown_tool"] * 2


@pytest.mark.parametrize(("changed", "error"), [(False, None), (True, "unavailable")])
async def test_an_approval_carries_over_a_reload_only_for_the_same_definition(changed, error):
    def echo(text: str = "", force: bool = True): ...

    async def approver(request):
        await host.load(
            plugin("a", (lambda api: api.register_tools([echo])) if changed else offer_echo)
        )
        return True

    config = {"permissions": {"default": "ask"}}
    async with host_of(config=config, plugins=[plugin("a", offer_echo)], approver=approver) as host:
        assert (await host.call("a__echo")).error == error


@asynccontextmanager
async def watching(host):
    async with host:
        task = asyncio.create_task(host.watch())
        await asyncio.sleep(0)
        yield host
    await task


async def test_watching_reloads_only_what_was_edited(site, tmp_path):
    site.add("notes", answering("one"))
    site.add("words", CONFIGURED)
    (tmp_path / ".env").write_text("WORD=one")
    (tmp_path / "hostkit.toml").write_text('skills = ["skills"]')
    skill = tmp_path / "skills" / "tidy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Old.\n---\n")
    started = []
    observer = plugin("observer", plugin_activated=hookimpl(lambda name: started.append(name)))
    async with watching(site.host(tmp_path / "hostkit.toml", plugins=[observer])) as host:
        started.clear()
        site.write("site_notes.py", "def broken(:")
        await until(lambda: "SyntaxError" in messages(host))
        assert await answer(host) == "one"
        site.write("site_notes.py", answering("two"))
        await until(lambda: started)
        (tmp_path / ".env").write_text("WORD=two")
        skill.write_text("---\nname: tidy\ndescription: Newer.\n---\n")
        await until(
            lambda: len(started) > 1 and [s.description for s in host.skills()] == ["Newer."]
        )
        assert (await answer(host), await answer(host, "words")) == ("two", "two")
        assert started == ["notes", "words"]


async def test_watching_follows_the_config_file_and_survives_a_broken_one(site, tmp_path, caplog):
    site.add("words", CONFIGURED)
    (tmp_path / "skills").mkdir()
    config = tmp_path / "hostkit.toml"
    config.write_text("")
    async with watching(site.host(config, plugins=[plugin("unloaded")])) as host:
        await host.unload("unloaded")
        config.write_text("skills = [")
        await until(lambda: "not valid TOML" in caplog.text)
        (tmp_path / ".env").write_text("WORD=one")
        for text, state in (
            ('skills = ["skills"]', "active"),
            ("", "stopped"),
            ('skills = ["skills"]', "active"),
        ):
            config.write_text(text)
            await until(lambda: states(host).get("skills:skills") == state)  # noqa: B023
        assert (names(host), states(host)["unloaded"]) == (["words__answer"], "stopped")
