import asyncio
import sys

import pytest

from tests.skills.folders import write_skill
from tests.support import answering, messages, names, states, until

SHOP = '''
    from hostkit import tool

    version = "3"
    config = {"currency": "${CURRENCY:-EUR}"}
    activations = []

    def activate(api):
        activations.append(api.get_config())
        api.register_tools([price, refund])
        api.register_commands([deals])
        api.register_instructions("Quote prices with tax.")
        api.register_skills("skills")

    def price(count: int = 1) -> str:
        """Look up a price."""
        return f"{3 * count} {activations[0]['currency']}"

    @tool(destructive=True)
    def refund(): ...

    def deals(arguments):
        """List the deals."""
        return f"Deals on {arguments}"
'''


def lazy(*ids, **more):
    return {"plugins": {id: {"start": "lazy", **more} for id in ids}}


def forget_modules():
    for name in [name for name in sys.modules if name.startswith("site_")]:
        del sys.modules[name]


async def start(site, config=None, **options):
    """The states at one start, as of a new process."""
    async with site.host(config, **options) as host:
        found = states(host)
    forget_modules()
    return found


def offered(host):
    commands = [(one.name, one.description) for one in host.commands()]
    tools = [(one.name, one.definition()) for one in host.tools()]
    return tools, host.skills(), commands, host.conversation().instructions()


@pytest.fixture
def shop(site):
    site.add("shop", SHOP)
    write_skill(site.folder / "skills" / "haggle")
    return site


async def test_a_recorded_plugin_is_listed_without_its_code_and_activated_once_on_use(shop):
    async with shop.host(lazy("shop")) as host:
        live = offered(host)
    forget_modules()
    async with shop.host(lazy("shop")) as host:
        assert offered(host) == live
        assert (states(host)["shop"], "site_shop" in sys.modules) == ("idle", False)
        calls = (host.call("shop__price", {"count": count}) for count in (1, 2))
        assert [one.text for one in await asyncio.gather(*calls)] == ["3 EUR", "6 EUR"]
        assert (states(host)["shop"], len(sys.modules["site_shop"].activations)) == ("active", 1)
        assert offered(host) == live


async def test_a_command_wakes_its_plugin(shop):
    await start(shop, lazy("shop"))
    async with shop.host(lazy("shop")) as host:
        assert await host.conversation().before_prompt("/deals tea") == "Deals on tea"


@pytest.mark.parametrize(
    "change",
    [
        lambda site, env: site.write("site_shop.py", SHOP + "\n"),
        lambda site, env: site.write("dist_shop-1.2.dist-info/METADATA", "Name: a\nVersion: 2\n"),
        lambda site, env: env.setenv("CURRENCY", "NOK"),
        lambda site, env: env.setenv("HOSTKIT_SHOP__CURRENCY", "NOK"),
        lambda site, env: env.setattr("hostkit.plugins.record.__version__", "0.1.99"),
    ],
)
async def test_the_record_lapses_with_a_change_and_is_made_again(shop, monkeypatch, change):
    await start(shop, lazy("shop"))
    change(shop, monkeypatch)
    assert [(await start(shop, lazy("shop")))["shop"] for _ in "ab"] == ["active", "idle"]


async def test_the_record_lapses_with_any_file_of_a_package(site):
    site.write("site_a/__init__.py", answering("a"))
    site.install("a", a="site_a")
    await start(site, lazy("a"))
    site.write("site_a/tools/new.yaml", "name: new")
    assert await start(site, lazy("a")) == {"a": "active"}


async def test_the_record_lapses_with_a_variable_that_base_settings_read(site, monkeypatch):
    source = """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings, env_prefix="shop_"):
            mode: str = "read"
        def activate(api):
            api.get_config(Settings)
    """
    site.add("a", source)
    assert [await start(site, lazy("a")) for _ in "ab"] == [{"a": "active"}, {"a": "idle"}]
    monkeypatch.setenv("SHOP_MODE", "write")
    assert await start(site, lazy("a")) == {"a": "active"}


async def test_no_secret_is_stored(site, home, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "0123456789abcdefgh")
    site.add("quiet", "        config = {'token': '${A_TOKEN}'}" + answering("a"))
    site.add("loud", "def activate(api): api.register_instructions(api.get_config()['word'])")
    config = lazy("quiet")
    config["plugins"] |= lazy("loud", config={"word": "${A_TOKEN}"})["plugins"]
    await start(site, config)
    async with site.host(config) as host:
        assert states(host) == {"loud": "active", "quiet": "idle"}
        assert "secret" in messages(host)
    assert not any(b"0123456789" in file.read_bytes() for file in home.rglob("*.json"))


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def activate(api): api.provide('db', 1)", "provides a service"),
        ("def activate(api): api.register_mcp_server('s', {'command': 'absent'})", "MCP server"),
        (
            "import hostkit\ndef activate(api): ...\n@hostkit.hookimpl\ndef before_call(): ...",
            "has hooks",
        ),
    ],
)
async def test_what_others_depend_on_starts_at_once_and_says_why(site, source, why):
    site.add("a", source)
    await start(site, lazy("a"))
    async with site.host(lazy("a")) as host:
        assert states(host)["a"] == "active"
        assert why in messages(host)


async def test_on_demand_imports_only_the_called_plugin_and_what_it_requires(site):
    site.add("app", "        requires = ['store']" + answering("app"))
    site.add("store", answering("store"))
    site.add("other", answering("other"))
    await start(site, startup="on_demand")
    async with site.host(startup="on_demand") as host:
        assert len(names(host)) == 3 and set(states(host).values()) == {"idle"}
        assert (await host.call("app__answer")).text == "app"
        assert states(host) == {"app": "active", "other": "idle", "store": "active"}
    assert "site_other" not in sys.modules


async def test_a_call_is_checked_against_the_live_definition(site, monkeypatch):
    source = """
        import os, hostkit
        def activate(api):
            api.register_tools([hostkit.tool(destructive="STRICT" in os.environ)(wipe)])
        def wipe(): ...
    """
    site.add("a", source)
    await start(site, lazy("a"))
    monkeypatch.setenv("STRICT", "1")
    async with site.host(lazy("a")) as host:
        assert states(host) == {"a": "idle"}
        assert (await host.call("a__wipe")).error == "denied"


async def test_code_that_was_edited_after_its_import_is_not_recorded_as_the_new_version(site):
    site.add("a", answering("a"))
    async with site.host():
        await asyncio.sleep(0.02)
        site.write("site_a.py", answering("a").replace("answer", "renamed"))
    await start(site, lazy("a"))
    async with site.host(lazy("a")) as host:
        assert names(host) == ["a__renamed"]


async def test_a_damaged_record_is_made_again(shop, home):
    await start(shop, lazy("shop"))
    [record] = (home / "cache" / "plugins").iterdir()
    record.write_text('{"version": 1, "listing": {"files": 1}}')
    assert [(await start(shop, lazy("shop")))["shop"] for _ in "ab"] == ["active", "idle"]


async def test_an_isolated_plugin_can_be_lazy(shop):
    config = lazy("shop", isolate=True)
    await start(shop, config)
    async with shop.host(config) as host:
        assert states(host)["shop"] == "idle"
        assert (await host.call("shop__price")).text == "3 EUR"


async def test_a_plugin_that_registers_from_a_task_is_not_listed_without_those_tools(site):
    source = """
        import asyncio
        async def activate(api):
            api.spawn(connect(api))
        async def connect(api):
            await asyncio.sleep(0.05)
            api.register_tools([answer])
        def answer(): ...
    """
    site.add("a", source)
    for _ in "ab":
        async with site.host(lazy("a")) as host:
            assert states(host) == {"a": "active"}
            await until(lambda: names(host))


async def test_the_record_lapses_with_an_edit_under_a_linked_folder(shop, tmp_path):
    write_skill(elsewhere := tmp_path / "elsewhere" / "barter")
    (shop.folder / "skills" / "haggle" / "more").symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(shop.folder / "skills")
    assert [(await start(shop, lazy("shop")))["shop"] for _ in "ab"] == ["active", "idle"]
    (elsewhere / "notes.md").write_text("New.")
    assert (await start(shop, lazy("shop")))["shop"] == "active"


async def test_the_snapshot_of_an_idle_plugin_is_that_of_the_active_one(shop):
    async with shop.host(lazy("shop")) as host:
        live = host.snapshot("shop")
    forget_modules()
    async with shop.host(lazy("shop")) as host:
        idle = host.snapshot()["extensions"]["shop"]
        assert states(host)["shop"] == "idle"
    assert idle == live and [one["name"] for one in idle["skills"]] == ["haggle"]


@pytest.mark.parametrize("in_the_table", [True, False])
async def test_a_lazy_plugin_that_needs_a_user_is_imported_only_for_one(shop, in_the_table):
    config = lazy("shop", config={"currency": "${user:C}"} if in_the_table else {})
    defaults = "" if in_the_table else '"currency": "${user:C}"'
    shop.add("shop", SHOP.replace('"currency": "${CURRENCY:-EUR}"', defaults))
    await start(shop, config)
    async with shop.host(config) as host:
        assert "for each user" in host.status()["shop"].reason and "site_shop" not in sys.modules
        user = await host.for_user("ada", variables={"C": "kr"})
        assert (await user.call("shop__price")).text == "3 kr"
    forget_modules()
    for_everyone = lazy("shop", config={"currency": "NOK"})
    assert [(await start(shop, for_everyone))["shop"] for _ in "ab"] == ["active", "idle"]


@pytest.mark.parametrize("isolate", [False, True])
async def test_each_user_has_a_record_that_holds_while_their_variables_do(shop, isolate):
    async def start_for(id, currency):
        config = lazy("shop", isolate=isolate, config={"currency": "${user:C}"})
        async with shop.host(config) as host:
            user = await host.for_user(id, variables={"C": currency})
            state, listed = states(user)["shop"], names(user)
            assert ("site_shop" in sys.modules) <= (state == "active")
            assert (await user.call("shop__price")).text == f"3 {currency}"
            assert listed == names(user)
        forget_modules()
        return state

    starts = [("ada", "kr"), ("ada", "kr"), ("bo", "kr"), ("ada", "Ft")]
    assert [await start_for(*one) for one in starts] == ["active", "idle", "active", "active"]


async def test_a_plugin_that_lacks_a_setting_fails_again_without_an_import(shop, monkeypatch):
    shop.add("shop", SHOP.replace("${CURRENCY:-EUR}", "${CURRENCY}"))
    async with shop.host(lazy("shop")) as host:
        failed = host.status()["shop"]
    forget_modules()
    async with shop.host(lazy("shop")) as host:
        assert host.status()["shop"] == failed and "CURRENCY" in failed.reason
        assert "site_shop" not in sys.modules
    monkeypatch.setenv("CURRENCY", "NOK")
    assert [(await start(shop, lazy("shop")))["shop"] for _ in "ab"] == ["active", "idle"]
