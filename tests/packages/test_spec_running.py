"""What Agent Plugins 1.0.0 demands of a client that runs a package. Names give the section."""

import asyncio
import os
import shutil
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest

from tests.packages.folders import PROBE, REMOTE, STDIO, host_of, probe, write_package, write_probe
from tests.packages.http_probe import http_probe
from tests.platforms import not_on_windows
from tests.skills.folders import messages, write, write_skill


@pytest.fixture
def root(tmp_path):
    write_probe(tmp_path / "demo" / "bin" / "probe")
    return tmp_path / "demo"


@pytest.fixture
def web():
    with http_probe() as server:
        yield server


async def launched(root, entry=None, **table):
    async with host_of(write_package(root, {"s": PROBE | (entry or {})}), **table) as host:
        return await probe(host)


async def test_4_1_any_other_path_outside_the_root_is_denied(root, tmp_path):
    skill = write_package(root) / "skills" / "tidy"
    (skill / "leak.txt").symlink_to(write(tmp_path / "private.txt", "private words"))
    async with host_of(root) as host:
        chat = host.conversation()
        leak = await chat.call("read_skill_file", {"name": "tidy", "path": "leak.txt"})
        shutil.rmtree(skill)
        skill.symlink_to(write_skill(tmp_path / "swapped", body="private words").parent)
        swapped = await chat.call("load_skill", {"name": "tidy"})
    for result in (leak, swapped):
        assert not result.ok
        assert "leads outside" in result.text


async def test_5_3_and_11_3_nothing_of_a_rejected_package_is_discovered_or_run(root):
    async with host_of(write_package(root, {"s": PROBE}, name="Invoice-Ops")) as host:
        assert host.status()["package:demo"].state == "failed"
        assert '"invoice-ops"' in host.status()["package:demo"].reason
        assert not [id for id in host.status() if id.startswith("mcp:")]
        assert not host.skills()


async def test_7_2_1_a_relative_command_runs_from_the_resolved_root(root, tmp_path):
    write_package(root, {"s": PROBE})
    (tmp_path / "link").symlink_to(root)
    async with host_of(tmp_path / "link") as host:
        facts = await probe(host)
    assert facts["cwd"] == facts["env"]["PLUGIN_ROOT"] == str(root)


async def test_7_2_1_a_bare_command_is_found_on_the_path(root, tmp_path, monkeypatch):
    write_probe(tmp_path / "tools" / "system-probe")
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=os.pathsep)
    assert (await launched(root, {"command": "system-probe"}))["cwd"] == str(root)


async def test_7_2_1_a_command_is_one_unexpanded_token_and_args_stay_apart(root):
    write_probe(root / "${PLUGIN_DATA} a")
    args = ["two words", "; echo $HOME", "*", ""]
    assert (await launched(root, {"command": "./${PLUGIN_DATA} a", "args": args}))["args"] == args


@pytest.mark.parametrize(
    ("cwd", "base", "rest"),
    [
        ("./bin", "PLUGIN_ROOT", "bin"),
        ("${PLUGIN_ROOT}/bin", "PLUGIN_ROOT", "bin"),
        ("${PLUGIN_DATA}", "PLUGIN_DATA", ""),
        ("${PLUGIN_DATA}/work", "PLUGIN_DATA", "work"),
    ],
)
async def test_7_2_1_a_cwd_is_expanded_and_then_resolved(root, cwd, base, rest):
    facts = await launched(root, {"cwd": cwd})
    assert Path(facts["cwd"]) == Path(facts["env"][base], rest)


async def test_7_2_1_a_cwd_may_not_leave_the_data_folder_through_a_link(root, tmp_path):
    Path((await launched(root))["env"]["PLUGIN_DATA"], "out").symlink_to(tmp_path)
    async with host_of(write_package(root, {"s": PROBE | {"cwd": "${PLUGIN_DATA}/out"}})) as host:
        assert "leads outside PLUGIN_DATA" in host.status()["mcp:demo_s"].reason


async def test_7_2_1_nothing_is_expanded_in_a_url_or_a_header(root, web, monkeypatch):
    monkeypatch.setenv("DEMO_KEY", "from-the-user")
    headers = {"X-Key": "${DEMO_KEY} ${PLUGIN_ROOT}"}
    write_package(root, {"s": REMOTE | {"url": f"{web.url}/${{DEMO_KEY}}", "headers": headers}})
    async with host_of(root, grant=["DEMO_KEY"]) as host:
        await probe(host)
    for _, path, sent in web.requests:
        assert "DEMO_KEY" in path
        assert sent["X-Key"] == headers["X-Key"]


async def test_7_2_1_the_clients_own_headers_take_precedence(root, web):
    headers = dict.fromkeys(["content-TYPE", "Host", "accept", "Mcp-Session-Id", "X-Own"], "mine")
    async with host_of(
        write_package(root, {"s": REMOTE | {"url": web.url, "headers": headers}})
    ) as host:
        await probe(host)
    for _, _, sent in web.requests:
        assert [name for name, value in sent.items() if "mine" in value] == ["X-Own"]


@pytest.mark.parametrize(("kind", "path"), [("streamable-http", "/redirect"), ("sse", "/sse")])
async def test_7_2_1_headers_are_not_forwarded_to_another_origin(root, web, kind, path):
    entry = {"type": kind, "url": web.url + path, "headers": {"X-Tenant": "t"}}
    with http_probe() as other:
        web.elsewhere = other.url
        async with AsyncExitStack() as stack:
            host = host_of(write_package(root, {"s": entry}))
            opening = asyncio.create_task(stack.enter_async_context(host))
            while not (web.requests or opening.done()):
                await asyncio.sleep(0.01)
            # A client that refuses the other origin may well sit out its connect time-out.
            with suppress(TimeoutError):
                await asyncio.wait_for(opening, 1)
    assert web.requests[0][2]["X-Tenant"] == "t"
    assert [sent for _, _, sent in other.requests if "X-Tenant" in sent] == []


@pytest.mark.parametrize(("kind", "method"), [("streamable-http", "POST"), ("sse", "GET")])
async def test_7_2_1_the_declared_transport_is_tried_first(root, web, kind, method):
    async with host_of(write_package(root, {"s": {"type": kind, "url": web.url}})):
        assert web.requests[0][0] == method


async def test_7_2_2_and_11_3_a_server_that_fails_costs_only_itself(root, web):
    write(root / "bin" / "quits", "#!/bin/sh\nexit 3\n").chmod(0o755)
    servers = {
        "absent": STDIO | {"command": "no-such-program"},
        "quits": STDIO | {"command": "./bin/quits"},
        "locked": REMOTE | {"url": f"{web.url}/locked"},
        "unsupported": REMOTE | {"type": "websocket"},
        "s": PROBE,
    }
    async with host_of(write_package(root, servers)) as host:
        await probe(host)
        assert [skill.name for skill in host.skills()] == ["tidy"]
        assert host.status()["package:demo"].state == "active"
        for name in ("absent", "quits", "locked"):
            assert host.status()[f"mcp:demo_{name}"].state == "failed"
        assert "no-such-program" in messages(host.diagnostics())
        assert "websocket" in messages(host.diagnostics())


async def test_9_1_the_data_folder_exists_outside_the_package_and_survives_an_update(root):
    data = Path((await launched(root))["env"]["PLUGIN_DATA"])
    assert data.is_absolute()
    assert not data.is_relative_to(root)
    (data / "state").write_text("kept")
    async with host_of(write_package(root.rename(root.with_name("v2")), version="2")) as host:
        assert Path((await probe(host))["env"]["PLUGIN_DATA"], "state").read_text() == "kept"


async def test_9_1_env_overlays_the_base_and_the_reserved_names_come_last(root, monkeypatch):
    monkeypatch.setenv("HOME", "/base")
    monkeypatch.setenv("PLUGIN_DATA", "/ambient")
    user = {"s": {"env": {"PLUGIN_ROOT": "/user"}}}
    env = (await launched(root, {"env": {"HOME": "/own"}}, mcp=user, grant=["PLUGIN_DATA"]))["env"]
    assert (env["HOME"], env["PLUGIN_ROOT"]) == ("/own", str(root))
    assert env["PLUGIN_DATA"] != "/ambient"
    assert "PATH" in env


@pytest.mark.parametrize(
    ("ignores_case", "kept"),
    [
        (True, set()),
        pytest.param(False, {"mode", "plugin_root"}, marks=not_on_windows("Windows ignores case")),
    ],
)
async def test_9_1_names_are_compared_as_the_platform_does(root, monkeypatch, ignores_case, kept):
    monkeypatch.setattr("hostkit.packages.launch.ENV_IGNORES_CASE", ignores_case)
    own = {"env": {"mode": "own", "plugin_root": "/own"}}
    env = (await launched(root, own, mcp={"s": {"env": {"MODE": "user"}}}))["env"]
    assert (env["MODE"], env["PLUGIN_ROOT"]) == ("user", str(root))
    assert env.keys() & own["env"].keys() == kept


async def test_9_2_both_placeholders_are_expanded_in_args_and_env_values_only(root):
    text = "${PLUGIN_ROOT}:${PLUGIN_DATA}:$${PLUGIN_ROOT}"
    facts = await launched(root, {"args": [text], "env": {"${PLUGIN_ROOT}": text}})
    expected = f"{root}:{facts['env']['PLUGIN_DATA']}:${root}"
    assert facts["args"] == [expected]
    assert facts["env"]["${PLUGIN_ROOT}"] == expected


async def test_9_2_a_replacement_is_not_scanned_again(root):
    real = root.rename(root.with_name("${PLUGIN_DATA} ${HOME}"))
    root.symlink_to(real)
    facts = await launched(root, {"args": ["${PLUGIN_ROOT}"], "cwd": "${PLUGIN_ROOT}"})
    assert facts["args"] == [facts["cwd"]] == [str(real)]


async def test_9_2_every_other_placeholder_stays_literal(root):
    args = ["${HOME}", "$HOME", "$PLUGIN_ROOT", "${PLUGIN_ROOT:-x}", "${CLAUDE_PLUGIN_ROOT}", "~"]
    facts = await launched(root, {"args": args, "env": {"A": "${HOME}"}}, grant=["HOME"])
    assert (facts["args"], facts["env"]["A"]) == (args, "${HOME}")
