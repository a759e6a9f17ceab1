import asyncio

import pytest

from hostkit import ConfigError, ExtensionError, Host, tool
from tests.support import echo, hangs, host_of, names, offer_echo, plugin, until


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "hostkit.toml").write_text("")
    return path


@pytest.mark.parametrize("id", [None, "p"])
async def test_whatever_the_config_shows_is_in_force_after_any_reload(file, id):
    async with host_of(echo, hangs, config=file, plugins=[plugin("p", offer_echo)]) as host:
        chat, ada = host.conversation(), await host.for_user("ada", permissions={"ask": ["x"]})
        assert len(chat.menu("anthropic")) == 3
        file.write_text(
            'permissions.deny = ["echo"]\ntimeouts.call = 0.01\ntools.deferred = ["p__*"]'
        )
        await host.reload(id)
        assert [(await one.call("echo")).error for one in (host, chat, ada)] == ["denied"] * 3
        assert (await host.call("hangs")).error == "timeout"
        assert [entry["name"] for entry in chat.menu("anthropic")] == ["hangs", "search_tools"]
        assert names(ada) == ["hangs", "p__echo"]


@pytest.mark.parametrize(
    "wrong",
    ['permissions.ask = [{ tool = "x", wen = 1 }]', "oops", 'audit_file = "."', 'store = "x"'],
)
async def test_a_wrong_file_changes_nothing(file, wrong):
    async with host_of(echo, config=file) as host:
        before = host.config
        file.write_text(f'permissions.deny = ["echo"]\n{wrong}')
        for id in (None, "builtin"):
            with pytest.raises(ConfigError):
                await host.reload(id)
        assert host.config is before
        assert (await host.call("echo")).ok


async def test_config_files_layer_and_a_host_can_have_a_home_of_its_own(file, tmp_path):
    (user := tmp_path / "user.toml").write_text('permissions.deny = ["echo"]\ntimeouts.call = 5')
    file.write_text('permissions.deny = ["hangs"]\ntimeouts.call = 7')
    async with Host(
        [user, file], home=tmp_path / "own", tools=[echo, hangs], discover=False
    ) as host:
        assert (names(host), host.config.settings.timeouts.call) == ([], 7)
        assert host.config.folders.data == tmp_path / "own"


async def test_the_approver_is_held_once():
    async with host_of(echo, config={"permissions": {"default": "ask"}}) as host:
        callers = (host, host.conversation(), await host.for_user("ada"))
        host.approver = lambda request: True
        assert [(await one.call("echo")).ok for one in callers] == [True] * 3


async def test_a_host_can_be_opened_to_see_why_a_required_plugin_fails():
    config = {"plugins": {"gone": {"required": True}}}
    with pytest.raises(ExtensionError, match="required"):
        await host_of(config=config).__aenter__()
    async with host_of(echo, config=config).opened(required=False) as host:
        async with host.opened():
            assert host.status()["gone"].state == "failed"
        assert (await host.call("echo")).error == "denied"


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ('permissions.deny = ["db__*"]', "denied"),
        ('plugins.db.config.url = "prod"', "unavailable"),
        ("", None),
    ],
)
async def test_a_yes_counts_only_for_the_config_that_it_was_asked_under(file, edit, error):
    async def approver(request):
        file.write_text(edit)
        await host.reload("db")
        return True

    drop = tool(name="drop", destructive=True)(lambda: "dropped")
    database = plugin("db", lambda api: api.register_tools([drop]), config={"url": "dev"})
    async with host_of(config=file, plugins=[database], approver=approver) as host:
        assert (await host.call("db__drop")).error == error


def reporting(name):
    def activate(api):
        if (word := api.get_config()["word"]) == "fail":
            raise RuntimeError("no")
        api.register_tools([tool(name="word")(lambda: word)])

    return plugin(name, activate, config={"word": ""})


async def test_the_config_shows_a_table_only_once_it_is_in_force(file):
    async def shown_and_used():
        tables = host.config.settings.plugins
        user = await host.for_user(f"user {file.read_text()}")
        return [(tables[id].config["word"], (await user.call(f"{id}__word")).text) for id in "pq"]

    text = 'plugins.p.config.word = "{0}"\nplugins.q = {{ per_user = true, config.word = "{0}" }}'
    file.write_text(text.format("old"))
    async with host_of(config=file, plugins=map(reporting, "pq")) as host:
        file.write_text(text.format("new"))
        await host.reload()
        await host.load("p")
        assert await shown_and_used() == [("old", "old"), ("old", "old")]
        await host.reload("p")
        assert await shown_and_used() == [("new", "new"), ("old", "old")]
        await host.reload("q")
        file.write_text(text.format("fail"))
        await host.reload("p")
        assert await shown_and_used() == [("new", "new"), ("new", "new")]


async def twice_at_once(host):
    await asyncio.gather(host.reload("p"), host.reload("p"))


async def given_up(host):
    reloading = asyncio.create_task(host.reload("p"))
    await asyncio.sleep(0)
    reloading.cancel()


@pytest.mark.parametrize("reload", [twice_at_once, given_up, None])
@pytest.mark.parametrize(("edit", "word"), [("new", "new"), ("fail", "old")])
async def test_the_config_shows_the_table_of_the_version_that_serves(file, reload, edit, word):
    file.write_text('plugins.p.config.word = "old"')
    async with host_of(config=file, plugins=[reporting("p")]) as host:
        watching = asyncio.create_task(asyncio.sleep(0) if reload else host.watch())
        await asyncio.sleep(0)
        first = host.tool("p__word")
        file.write_text(f'plugins.p.config.word = "{edit}" # edited')
        if reload:
            await reload(host)
        await until(lambda: host.tool("p__word") not in (None, first))
        await host.ready()
        assert (await host.call("p__word")).text == word
        assert host.config.settings.plugins["p"].config["word"] == word
        watching.cancel()


async def test_a_watcher_applies_an_edit_to_how_a_plugin_runs(file):
    async with host_of(config=file, plugins=[reporting("p")]) as host:
        watching = asyncio.create_task(host.watch())
        await asyncio.sleep(0)
        file.write_text("plugins.p.per_user = true")
        await until(lambda: host.status()["p"].state == "idle")
        assert host.config.settings.plugins["p"].per_user
        watching.cancel()


async def test_a_reload_stops_an_instance_whose_table_was_removed(file):
    file.write_text('plugins.q = { use = "p", config.word = "own" }')
    async with host_of(config=file, plugins=[reporting("p")]) as host:
        file.write_text("")
        assert (await host.reload("q")).state == "stopped"
        assert (names(host), host.config.settings.plugins) == (["p__word"], {})
        assert host.diagnostics() == []


async def test_a_misspelt_table_is_reported_for_as_long_as_the_file_has_it(file):
    file.write_text("plugins.wether.enabled = true")
    async with host_of(config=file, plugins=[reporting("weather")]) as host:
        file.write_text("plugins.weathr.enabled = true")
        await host.reload()
        assert [one.message for one in host.diagnostics()] == [
            '[plugins.weathr] is unused: there is no such plugin. Did you mean "weather"?'
        ]


async def test_a_table_that_waits_keeps_the_file_that_it_came_from(file, tmp_path):
    (user := tmp_path / "user.toml").write_text('plugins.p.config.word = "old"')
    async with host_of(config=[user, file], plugins=[reporting("p")]) as host:
        file.write_text('plugins.p.config.word = "new"')
        await host.reload()
        assert host.config.file_of("plugins", "p", "config", "word") == user
        await host.reload("p")
        assert host.config.file_of("plugins", "p", "config", "word") == file


async def test_a_table_that_waits_for_its_plugins_reload_is_reported(file):
    async with host_of(config=file, plugins=[plugin("p", offer_echo)]) as host:
        file.write_text('plugins.p.enabled = false\nplugins.q.use = "p"')
        await host.reload()
        assert [one.message for one in host.diagnostics()] == [
            'An edit to [plugins.p] waits for a load or reload of "p".',
            'An edit to [plugins.q] waits for a load or reload of "q".',
        ]
