"""A package in a host: names, the user's settings, and its life."""

from pathlib import Path

import pytest

from hostkit import Host, HostkitError
from tests.packages.folders import PROBE, REMOTE, host_of, probe, write_package, write_probe
from tests.packages.http_probe import http_probe
from tests.skills.folders import messages, write, write_skill


@pytest.fixture
def root(tmp_path):
    write_probe(tmp_path / "demo" / "bin" / "probe")
    return write_package(tmp_path / "demo", {"s": PROBE | {"env": {"A": "own", "B": "own"}}})


async def test_a_server_is_named_after_its_package_unless_the_two_are_equal(root):
    async with host_of(write_package(root, {"s": PROBE, "demo": PROBE})) as host:
        assert {tool.name for tool in host.tools()} == {"mcp__demo__probe", "mcp__demo_s__probe"}


async def test_9_1_one_package_under_two_names_has_two_data_folders(root):
    config = {"packages": {name: {"path": str(root)} for name in ("one", "..")}}
    async with Host(config, discover=False) as host:
        results = [await host.call(tool.name, {}, approved=True) for tool in host.tools()]
        data = {Path(result.structured["env"]["PLUGIN_DATA"]) for result in results}
        assert len(data) == 2
        assert {folder.parent.name for folder in data} == {"package-data"}


async def test_a_packages_tool_asks_before_it_runs(root):
    async with Host({"packages": {"demo": {"path": str(root)}}}, discover=False) as host:
        assert (await host.call("mcp__demo_s__probe", {})).error == "denied"


async def test_a_server_gets_the_users_settings_and_only_granted_variables(root, monkeypatch):
    for name in ("GRANTED", "PRIVATE", "SOURCE"):
        monkeypatch.setenv(name, name.lower())
    user = {"s": {"env": {"A": "${SOURCE}"}}}
    async with host_of(root, mcp=user, grant=["GRANTED", "UNSET"]) as host:
        env = (await probe(host))["env"]
    assert (env["A"], env["B"], env["GRANTED"]) == ("source", "own", "granted")
    assert not {"PRIVATE", "SOURCE", "UNSET"} & env.keys()


async def test_the_users_header_replaces_the_packages_in_any_case(root, monkeypatch):
    monkeypatch.setenv("KEY", "the-users-own")
    with http_probe() as web:
        write_package(root, {"s": REMOTE | {"url": web.url, "headers": {"X-Key": "own"}}})
        async with host_of(root, mcp={"s": {"headers": {"x-key": "${KEY}"}}}) as host:
            await probe(host)
    assert web.requests[0][2].get_all("X-Key") == ["the-users-own"]


@pytest.mark.parametrize(
    ("settings", "state", "reason"),
    [
        ({"env": {"A": "${NOT_SET}"}}, "failed", 'packages.demo.mcp.s.env.A" needs NOT_SET'),
        ({"headers": {"A": "b"}}, "failed", "A command takes `env`"),
        ({"enabled": False}, "disabled", "enabled = false"),
    ],
)
async def test_a_servers_settings_affect_only_that_server(root, settings, state, reason):
    async with host_of(root, mcp={"s": settings}) as host:
        assert host.status()["mcp:demo_s"].state == state
        assert reason in host.status()["mcp:demo_s"].reason
        assert len(host.skills()) == 1


async def test_settings_for_an_unknown_server_are_reported(root):
    async with host_of(root, mcp={"ss": {"env": {"A": "b"}}}) as host:
        assert 'loads. Did you mean "s"?' in messages(host.diagnostics())


async def test_a_data_folder_that_cannot_be_made_fails_the_server(root):
    host = host_of(root)
    write(host.config.folders.data / "package-data", "A file is in the way.")
    async with host:
        assert "cannot be created" in host.status()["mcp:demo_s"].reason


async def test_unloading_takes_everything_away_and_reloading_reads_the_folder_again(root):
    async with host_of(root) as host:
        write_skill(root / "skills" / "added")
        await host.reload("package:demo")
        assert [skill.name for skill in host.skills()] == ["added", "tidy"]
        await probe(host)
        await host.unload("package:demo")
        assert not host.skills()
        assert not host.tools()


async def test_a_disabled_package_is_not_read(tmp_path):
    async with host_of(tmp_path / "absent", enabled=False) as host:
        assert host.status()["package:demo"].state == "disabled"


async def test_a_required_package_that_is_rejected_stops_the_host(tmp_path):
    with pytest.raises(HostkitError, match="is required"):
        async with host_of(tmp_path, required=True):
            pass


async def test_a_package_with_no_path_and_no_installed_copy_says_so():
    async with Host({"packages": {"demo": {}}}, discover=False) as host:
        assert "Install it, or give it a `path`" in host.status()["package:demo"].reason


async def test_a_watcher_is_told_the_folder_or_the_list_of_installed_packages(root):
    tables = {"a": {"path": str(write_package(root, {}))}, "b": {}, "c": {"path": "${NOT_SET}"}}
    async with Host({"packages": tables}, discover=False) as host:
        paths = [host.lifecycle.record(f"package:{name}").extension.paths() for name in "abc"]
        assert paths == [[root], [host.config.folders.data / "packages" / "installed.json"], []]
