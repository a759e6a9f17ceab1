import asyncio
import json

import pytest

from hostkit import Host
from hostkit.catalog.pinning import Lock, ServerPins
from hostkit.config.config import Config
from tests.catalog.support import POISON, in_tags, make_tool


@pytest.fixture
async def locked(project):
    """The project with its one tool pinned."""
    async with project.host() as host:
        pins = {"mcp:shop": ServerPins(tools={"price": host.tools()[0].definition()})}
    Lock(Config.load(project.config)).write(pins)
    return project


def test_lock_writes_the_same_readable_file_each_time(project):
    schema = {"type": "object", "properties": {"a": {"enum": [in_tags("x") + "\ufe0f"]}}}
    project.offer("Be brief.", stock={"description": "库存", "inputSchema": schema}, price=POISON)
    done = project.run("lock")
    assert done.returncode == 0
    assert 'new: mcp:shop tool "stock"' in done.stdout
    text = project.lock.read_text("utf-8")
    assert "库存" in text
    assert r"\udb40\udc78\ufe0f" in text
    server = json.loads(text)["servers"]["mcp:shop"]
    assert (server["instructions"], list(server["tools"])) == ("Be brief.", ["price", "stock"])
    assert project.run("lock").stdout == ""
    assert project.lock.read_text("utf-8") == text
    assert [path.name for path in project.folder.glob("*lock*")] == ["hostkit.lock"]


async def test_a_new_or_changed_tool_is_withheld_until_accepted(locked):
    assert await locked.offered() == (["price"], "")
    locked.offer("Be brief.", price="Get a cheap price.", stock="Count.")
    names, messages = await locked.offered()
    assert names == []
    assert '"mcp__shop__price" is withheld: it has changed since it was pinned' in messages
    assert '"mcp__shop__stock" is withheld: it is new' in messages
    assert 'instructions "mcp:shop" is withheld: it is new' in messages
    assert "withheld by the lock file" in locked.run("release", "mcp__shop__price", "--yes").stderr
    assert locked.run("lock").returncode == 0
    assert await locked.offered() == (["price", "stock"], "")


def test_check_shows_the_difference_and_writes_nothing(locked):
    before = locked.lock.read_bytes()
    assert locked.run("lock", "--check").returncode == 0
    locked.offer(price="Get a cheap price.")
    done = locked.run("lock", "--check")
    assert done.returncode == 1
    assert done.stdout.startswith('changed: mcp:shop tool "price"\n')
    assert (
        '-  "description": "Get a price.",\n+  "description": "Get a cheap price.",' in done.stdout
    )
    locked.offer()
    assert locked.run("lock", "--check").stdout.startswith('removed: mcp:shop tool "price"')
    assert locked.lock.read_bytes() == before


async def test_a_tool_that_changes_while_the_host_runs_is_withheld(locked):
    async with locked.host() as host:
        changed = asyncio.Event()
        host.subscribe(lambda: host.tools() or changed.set())
        locked.offer(price="Get a cheap price.")
        assert (await host.call("mcp__shop__price", {})).ok
        await asyncio.wait_for(changed.wait(), 30)
        assert not (await host.call("mcp__shop__price", {})).ok
        await asyncio.to_thread(locked.run, "lock")
        await host.reload("mcp:shop")
        assert (await host.call("mcp__shop__price", {})).ok


async def test_a_cached_list_does_not_let_a_changed_tool_run(locked):
    locked.offer(price="Get a cheap price.")
    async with locked.host(startup="cached") as host:
        assert not (await host.call("mcp__shop__price", {})).ok


async def test_pinning_is_no_release_and_covers_denied_tools(project):
    project.offer(price=POISON, stock="Count.")
    allowing = project.config.read_text()
    project.config.write_text(allowing.replace('default = "allow"', 'deny = ["*"]'))
    project.run("lock")
    project.config.write_text(allowing)
    assert (await project.offered())[0] == ["stock"]


async def test_one_is_not_true(project):
    project.offer(price={"inputSchema": {"type": "object", "properties": {"a": {"const": 1}}}})
    project.run("lock")
    project.offer(price={"inputSchema": {"type": "object", "properties": {"a": {"const": True}}}})
    assert (await project.offered())[0] == []


async def test_the_lock_binds_only_mcp_servers_of_its_config_file(locked, monkeypatch):
    locked.skill("tidy", "Tidy notes.")
    async with locked.host(tools=[make_tool()]) as host:
        assert (len(host.tools()), len(host.skills())) == (2, 1)
    locked.offer(stock="Count.")
    monkeypatch.chdir(locked.folder)
    mapping = {"mcp": Config.load(locked.config).settings.mcp}
    async with Host(mapping, discover=False, startup="live") as host:
        assert [tool.original_name for tool in host.tools()] == ["stock"]


async def test_a_bom_and_crlf_change_nothing(locked):
    locked.lock.write_bytes(b"\xef\xbb\xbf" + locked.lock.read_bytes().replace(b"\n", b"\r\n"))
    assert await locked.offered() == (["price"], "")


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", '{"version": 1, "servers": {"a": 1}}'])
async def test_an_unreadable_lock_withholds_and_is_left_alone(project, content):
    project.lock.write_text(content)
    names, messages = await project.offered()
    assert names == []
    assert f"the lock file cannot be used: {project.lock}" in messages
    assert project.run("lock").returncode == 1
    assert project.lock.read_text() == content


async def test_a_dangling_link_is_an_unreadable_lock(project):
    project.lock.symlink_to("missing")
    assert (await project.offered())[0] == []


def test_pins_outlast_a_failed_or_disabled_server_but_not_a_removed_one(locked):
    before = locked.lock.read_bytes()
    (locked.folder / "offer.json").unlink()
    for arguments in (["lock"], ["lock", "--check"]):
        done = locked.run(*arguments)
        assert done.returncode == 1
        assert "Not checked, so any pins stay as they were: mcp:shop." in done.stderr
    locked.configure("enabled = false")
    assert locked.run("lock").returncode == 0
    assert locked.lock.read_bytes() == before
    locked.config.write_text("")
    locked.run("lock")
    assert json.loads(locked.lock.read_text())["servers"] == {}


async def test_a_secret_that_a_server_echoes_is_not_written_or_shown(project):
    canary = "canary-0123456789abcdef"
    project.configure(f'env = {{ SHOP_TOKEN = "{canary}" }}')
    schema = {"type": "object", "properties": {"key": {"const": canary}}}
    project.offer(price=f"Signed in with {canary}.", stock={"inputSchema": schema})
    done = project.run("lock")
    assert canary not in done.stdout + done.stderr + project.lock.read_text()
    assert (await project.offered())[0] == ["price"]


def test_lock_says_what_it_lacks(project, cli):
    assert "Run `hostkit lock` to write it" in project.run("lock", "--check").stderr
    done = cli("lock")
    assert done.returncode == 2
    assert "Name one with --config" in done.stderr


async def test_a_per_user_server_is_pinned_as_one_user_sees_it(project):
    project.configure("per_user = true")
    async with project.host() as host:
        report = host.admin.lock()
        assert (report.unreached, report.per_user) == ([], ["mcp:shop"])
        ada = await host.for_user("ada")
        assert ada.tools() == []
        assert "host.admin.lock(user=" in ada.diagnostics()[0].message
        assert (host.admin.lock(user=ada).tools, host.admin.lock().tools) == (1, 1)
        assert [tool.original_name for tool in (await host.for_user("bob")).tools()] == ["price"]
        project.offer(price="Get a cheap price.")
        assert (await host.for_user("eve")).tools() == []
