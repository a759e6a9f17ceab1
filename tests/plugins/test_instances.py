import sys
import threading

import pytest

from tests.support import messages, names, states

CLASS = """
    class Plugin:
        name = "db"
        config = {"url": "main"}

        def __init__(self):
            self.seen = []

        def activate(self, api):
            self.seen.append(api.get_config()["url"])
            self.folder = api.data_dir.name
            api.register_tools([self.which])

        def which(self):
            return [*self.seen, self.folder]

    instance = Plugin()
"""
GLOBALS = """
    config = {"url": "main"}
    seen = []

    def activate(api):
        global folder
        seen.append(api.get_config()["url"])
        folder = api.data_dir.name
        api.register_tools([which])

    def which():
        return [*seen, folder]
"""
CLOSURE = """
    import builtins, logging
    from typing import Any

    builtins.imports_of_the_plugin += 1
    log = logging.getLogger(__name__)
    config = {"url": "main"}

    def activate(api):
        def which() -> Any:
            return [api.get_config()["url"], api.data_dir.name]
        api.register_tools([which])
"""
MAPPING = CLOSURE + '    mapping = {"name": "db", "config": config, "activate": activate}'
STAGING = {"plugins": {"staging": {"use": "db", "config": {"url": "second"}}}}


@pytest.fixture(autouse=True)
def count_imports(monkeypatch):
    monkeypatch.setattr("builtins.imports_of_the_plugin", 0, raising=False)


def install(site, source, attribute=""):
    site.write("site_db.py", source)
    site.install("dist-db", db=f"site_db{attribute}")


@pytest.mark.parametrize(
    ("source", "attribute"),
    [(CLASS, ":Plugin"), (CLASS, ":instance"), (GLOBALS, ""), (CLOSURE, ""), (MAPPING, ":mapping")],
)
async def test_each_instance_has_its_own_settings_folder_and_state(
    site, monkeypatch, source, attribute
):
    install(site, source, attribute)
    monkeypatch.setenv("HOSTKIT_THIRD__URL", "variable")
    config = {"plugins": STAGING["plugins"] | {"third": {"use": "db"}}}
    async with site.host(config) as host:
        assert sys.modules["builtins"].imports_of_the_plugin <= 1
        assert (await host.reload("staging")).reason == ""
        assert [(await host.call(name)).structured for name in names(host)] == [
            ["main", "db"],
            ["second", "staging"],
            ["variable", "third"],
        ]
        assert messages(host) == ""


async def test_an_instance_runs_while_the_plugin_that_it_uses_is_disabled(site):
    install(site, CLASS, ":Plugin")
    async with site.host({"plugins": STAGING["plugins"] | {"db": {"enabled": False}}}) as host:
        assert states(host) == {"db": "disabled", "staging": "active"}


async def test_use_of_an_unknown_plugin_suggests_the_nearest(site):
    site.add("database", GLOBALS)
    async with site.host({"plugins": {"staging": {"use": "databse"}}}) as host:
        assert '"databse" is not installed. Did you mean "database"?' in messages(host)


async def test_a_definition_that_cannot_be_copied_is_refused_as_a_second_instance(site):
    class Locked:
        name = "db"

        def __init__(self):
            self.lock = threading.Lock()

        def activate(self, api):
            pass

    async with site.host(STAGING, plugins=[Locked()]) as host:
        assert states(host) == {"db": "active", "staging": "failed"}
        assert "Define the plugin as a class" in host.status()["staging"].reason


async def test_a_mapping_works_as_a_definition(site):
    events = []
    definition = {"name": "a", "activate": events.append, "destroy": lambda: events.append("end")}
    async with site.host(plugins=[definition]) as host:
        assert states(host) == {"a": "active"}
    assert (events[0].name, events[1]) == ("a", "end")


@pytest.mark.parametrize(("source", "attribute"), [(CLASS, ":instance"), (GLOBALS, "")])
async def test_users_of_one_plugin_share_no_state(site, source, attribute):
    install(site, source, attribute)
    async with site.host({"plugins": {"db": {"config": {"url": "${user:URL}"}}}}) as host:
        users = [await host.for_user(id, variables={"URL": id * 2}) for id in "ab"]
        for user in users * 2:
            assert (await user.call("db__which")).structured == [user.id * 2, "db"]


async def test_a_per_user_plugin_is_imported_once_and_logs_no_users_secret(site, caplog):
    source = CLOSURE.replace("def which() -> Any:", "def which():\n            api.log.error(TEXT)")
    install(site, source + "    TEXT = 'saw 0123456789abcdefgh'")
    async with site.host({"plugins": {"db": {"per_user": True}}}) as host:
        for id in "ab":
            user = await host.for_user(id, variables={"WORD": "0123456789abcdefgh"})
            assert (await user.call("db__which")).ok
    assert caplog.messages == ["[db] saw [hostkit:masked]"] * 2
    assert sys.modules["builtins"].imports_of_the_plugin == 1


async def test_a_plugin_that_is_configured_only_through_instances_has_not_failed(site):
    install(site, CLASS.replace('"main"', '"${MAIN_URL}"'), ":Plugin")
    async with site.host(STAGING) as host:
        assert (states(host), messages(host)) == ({"db": "disabled", "staging": "active"}, "")
        assert "MAIN_URL" in host.status()["db"].reason
