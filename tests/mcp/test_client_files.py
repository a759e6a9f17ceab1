"""Other clients' config files, read through `mcp_files`."""

import json
import sys
from pathlib import Path

import pytest

from hostkit import Host
from hostkit.mcp.client_files import read_entries, translate
from tests.mcp.support import browse, messages, names, tool


@pytest.fixture
def host_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(content, name="mcp.json", **config):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        config = {"mcp_files": [name], "permissions": {"default": "allow"}, **config}
        return Host(config, discover=False)

    return make


@pytest.mark.parametrize(
    "layout",
    [
        '{"mcpServers": {"s": ENTRY}, "globalShortcut": ""}',
        '{"inputs": [], "servers": {"s": ENTRY}}',
        '{"editor.tabSize": 2, "mcp": {"servers": {"s": ENTRY}}}',
        '{"$schema": "x", "s": ENTRY}',
        '\ufeff// größe\r\n{"servers": {/* one */ "s": ENTRY,\r\n},}\r\n',
    ],
)
async def test_each_layout_is_read(host_with, scripted, layout):
    entry = json.dumps(scripted("http://a//b", "/* c */", "😀"))
    async with host_with(layout.replace("ENTRY", entry)) as host:
        argv = (await host.call("mcp__s__ping")).structured["argv"]
        assert (argv, messages(host)) == (["http://a//b", "/* c */", "😀"], "")


@pytest.mark.parametrize(
    "entry",
    [
        {"url": 0},
        {"serverUrl": 0},
        {"type": "http", "url": 0},
        {"type": "streamableHttp", "url": 0},
    ],
)
async def test_each_spelling_of_a_remote_server_is_read(host_with, web, entry):
    async with host_with({"s": {key: value or web.url for key, value in entry.items()}}) as host:
        assert names(host) == ["ping", "write"]


async def test_editors_placeholders_are_filled_in(host_with, scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("ONE", "${TWO}")
    words = ["${env:ONE}", "${workspaceFolder}${/}a", "${userHome}", "${input:api-keyId}", "$${/}"]
    content, name = {"servers": {"s": scripted(*words, 80)}}, "app${X}/.vscode/mcp.json"
    files = {"mcp_files": [name.replace("$", "$$")]}
    async with host_with(content, name, **files) as host:
        assert "needs HOSTKIT_INPUT_API_KEY_ID" in host.status()["mcp:s"].reason
    monkeypatch.setenv("HOSTKIT_INPUT_API_KEY_ID", "in")
    async with host_with(content, name, **files) as host:
        facts = (await host.call("mcp__s__ping")).structured
    project = tmp_path / "app${X}"
    assert facts["argv"] == ["${TWO}", str(project / "a"), str(Path.home()), "in", "${/}", "80"]
    assert facts["cwd"] == str(project)


async def test_an_env_file_gives_the_server_its_values(host_with, scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("A", "the host's")
    (tmp_path / "s.env").write_text("A=own\nB=${A}-b\nC='${A}'\nD=file\nbad line\n")
    entry = scripted("${C}", envFile="${workspaceFolder}/s.env", env={"D": 1, "E": True, "F": None})
    async with host_with({"s": entry}) as host:
        facts = (await host.call("mcp__s__ping")).structured
        assert "line 5 is ignored" in messages(host)
    assert [facts["env"].get(key) for key in "ABCDEF"] == [
        "own",
        "own-b",
        "${A}",
        "1",
        "true",
        None,
    ]
    assert facts["argv"] == ["${A}"]


@pytest.mark.parametrize("cwd", ["", "my server"])
async def test_a_relative_command_starts_from_its_cwd_or_the_files_project(
    host_with, scripted, tmp_path, cwd
):
    host = host_with({"s": scripted(command="./run", cwd=cwd)}, "app/.mcp.json")
    (tmp_path / "app" / cwd).mkdir(exist_ok=True)
    (script := tmp_path / "app" / cwd / "run").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    )
    script.chmod(0o700)
    script.with_suffix(".cmd").write_text(f'@"{sys.executable}" %*')  # What Windows runs instead.
    async with host:
        assert names(host) == ["ping"]


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ({"disabledTools": ["b[1]"]}, ["a", "b1"]),
        ({"excludeTools": ["a"], "exclude": ["b?"]}, ["b[1]"]),
        ({"blockedTools": ["a"], "disallowed_tools": ["b1"]}, ["b[1]"]),
        ({"includeTools": ["a"]}, ["a"]),
        ({"tools": ["*"]}, ["a", "b[1]", "b1"]),
        ({"enabledTools": []}, []),
    ],
)
async def test_keys_that_restrict_tools_are_honoured(host_with, scripted, keys, left):
    scripted.does(tools=[tool("a"), tool("b[1]"), tool("b1")])
    async with host_with({"s": scripted(**keys)}) as host:
        assert (names(host), host.status()["mcp:s"].state) == (left, "active")


async def test_other_keys_are_reported_and_grant_nothing(host_with, scripted):
    extra = {"autoApprove": ["ping"], "trusted": True, "timeout": 1e-9, "screen": False}
    scripted.does(tools=[tool("ping", annotations={"readOnlyHint": True})])
    async with host_with({"s": scripted(**extra)}, permissions={}) as host:
        assert (await host.call("mcp__s__ping")).error == "denied"
        assert (await host.call("mcp__s__ping", approved=True)).ok
        assert [key for key in extra if f'"{key}" is' not in messages(host)] == []


async def test_a_bad_or_disabled_entry_costs_only_itself(host_with, scripted, tmp_path):
    (tmp_path / "unset.env").write_text("A=${NOT_SET}")
    bad = {
        "must be an object": 5,
        '"args" must be': scripted(args="a b"),
        '"type" must be one of': scripted(type="ws"),
        '"disabledTools" must be': scripted(disabledTools="ping"),
        "a second list": scripted(tools=["a"], includeTools=["b"]),
        '"disabled" must be': scripted(disabled="perhaps"),
        "absent.env cannot be read": scripted(envFile="absent.env"),
        "line 1 needs NOT_SET": scripted(envFile="unset.env"),
    }
    good = {"off": {"disabled": True, "args": 5}, "github.com/My Org__天気": scripted()}
    async with host_with({"mcpServers": bad | good}) as host:
        status = host.status()
        assert [said for said in bad if said not in status[f"mcp:{said}"].reason] == []
        assert status["mcp:off"].state == "disabled"
        [only] = host.tools()
        assert (await host.call(only.name)).ok
    assert scripted.heard("started") == 1


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{\n"a": oops}', "mcp.json is not valid JSON: line 2"),
        ("[]", "must hold a JSON object"),
        ('{"servers": []}', "in an object, by name"),
        ("[" * 100_000, "nested too deeply"),
        ('/*\n*/{"a": "b\n', "is not valid JSON: line 2"),
    ],
    ids=range(5),
)
async def test_a_bad_file_costs_only_itself(host_with, scripted, content, said):
    async with host_with(content, mcp={"own": scripted()}) as host:
        assert said in messages(host)
        assert names(host) == ["ping"]


async def test_the_hosts_own_table_wins_a_name(host_with, scripted):
    async with host_with({"s": scripted("theirs")}, mcp={"s": scripted("ours")}) as host:
        assert (await host.call("mcp__s__ping")).structured["argv"] == ["ours"]
        assert "an earlier server has that name" in messages(host)


async def test_a_reload_reads_the_file_again(host_with, scripted):
    async with host_with({"s": scripted("old")}) as host:
        host_with({"s": scripted("new")})
        await host.reload("mcp:s")
        host_with({"s": scripted(command="no-such-command")})
        await host.reload("mcp:s")
        assert (await host.call("mcp__s__ping")).structured["argv"] == ["new"]


def test_every_published_file_is_understood_without_starting_anything(shared_data):
    files = list((shared_data / "extensions").rglob("*mcp.json"))
    entries = [raw for file in files for raw in read_entries(file.read_text("utf-8")).values()]
    assert len(entries) >= len(files) > 20
    assert all({"command", "url"} & translate(raw).table.keys() for raw in entries)


async def test_a_whole_line_as_the_command_is_split_before_placeholders(host_with, scripted):
    script, plan = scripted()["args"]
    line = f"python '{script}' \"{plan}\" ${{workspaceFolder}} a\\b#c ;"
    async with host_with({"s": {"command": line}}, "my app/.mcp.json") as host:
        argv = (await host.call("mcp__s__ping")).structured["argv"]
    assert argv == [str(Path.cwd() / "my app"), "a\\b#c", ";"]
    for whole in ("/opt/my tools/run", r"C:\Program Files\run.exe", "run 'unclosed"):
        assert translate({"command": whole}).table == {"command": whole}


async def test_a_placeholder_that_nothing_fills_is_reported(host_with, scripted):
    foreign = ["${command:pickPort}", "${user_config.api_key}", "${env:my-var}"]
    async with host_with({"s": scripted(*foreign, "${UNSET:-a.b}", "${env:UNSET:-c}")}) as host:
        assert (await host.call("mcp__s__ping")).structured["argv"] == [*foreign, "a.b", "c"]
        said = [line.partition("mcp.json: ")[2] for line in messages(host).splitlines()]
    assert said == [f"{each} is not supported, and stays as written." for each in foreign]


async def test_codexs_keys_pass_variables_on(host_with, scripted, web, monkeypatch):
    monkeypatch.setenv("KEY", "k-123456")
    remote = {
        "url": web.url,
        "bearer_token_env_var": "KEY",
        "http_headers": {"X-Team": "a"},
        "env_http_headers": {"X-Key": "KEY"},
    }
    monkeypatch.setenv("REGION", "north")
    local = scripted(env_vars=["REGION"], env={"MODE": "x"})
    async with host_with({"remote": remote, "s": local}) as host:
        env = (await host.call("mcp__s__ping")).structured["env"]
        assert (env["REGION"], env["MODE"], messages(host)) == ("north", "x", "")
    sent = {"authorization": "Bearer k-123456", "x-team": "a", "x-key": "k-123456"}
    assert sent.items() <= web.seen[0].headers.items()


@pytest.mark.parametrize(
    "typed",
    [r"C:\Shop\data", r"D:\temp\new", r"--root=c:\repos", r"\\nas\files", r".\node", r"C:\users\x"],
)
async def test_a_path_with_single_backslashes_fails_only_its_entry(host_with, typed):
    entries = {"bad": {"command": "x", "args": ["TYPED"]}, "off": {"disabled": True}}
    async with host_with(json.dumps(entries).replace("TYPED", typed)) as host:
        assert '"args" has a single backslash' in host.status()["mcp:bad"].reason
        assert host.status()["mcp:off"].state == "disabled"


def test_what_may_be_a_path_is_reported_and_real_escapes_are_kept():
    assert "single backslash" in translate({"args": ["src\tool.py"]}).notes[0]
    kept = {"args": ["C:\\temp\\new", "a,\tb"], "env": {"KEY": "-----BEGIN-----\nMII=\n-----\n"}}
    entry = translate(read_entries(f"// note\n{json.dumps({'s': kept})}")["s"])
    assert (entry.table, entry.notes) == (kept, [])


def test_comments_are_read_in_a_file_of_any_size():
    servers = {f"s{number}": {"command": "a//b", "args": ["/*", ",]"]} for number in range(5000)}
    assert read_entries(f"/* all */ {json.dumps(servers)[:-1]}, // done\n}}") == servers


@pytest.mark.parametrize("own_table", [True, False])
async def test_a_tilde_is_the_home_folder(host_with, scripted, own_table):
    server = scripted("~/tool.py", "--root=~", "~1.2", "a~/b", env={"DB": "~/db"})
    host = host_with({}, mcp={"s": server}) if own_table else host_with({"s": server})
    async with host:
        facts = (await host.call("mcp__s__ping")).structured
    assert facts["argv"] == [f"{Path.home()}/tool.py", f"--root={Path.home()}", "~1.2", "a~/b"]
    assert facts["env"]["DB"] == f"{Path.home()}/db"


async def test_codexs_own_file_is_read(host_with, scripted, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    scripted.does(tools=[tool("ping"), tool("wipe"), tool("other")])
    text = f"""
        model = "any"
        [mcp_servers.s]
        command = {json.dumps(sys.executable)}
        args = {json.dumps(scripted()["args"])}
        env_vars = [{{ name = "REGION", source = "local" }}]
        startup_timeout_sec = 45
        tool_timeout_sec = 12.5
        tools.ping.approval_mode = "approve"
        tools.wipe.enabled = false
    """
    async with host_with(text, "config.toml", permissions={}) as host:
        assert (names(host), host.tools()[0].timeout) == (["ping", "other"], 12.5)
        assert (await host.call("mcp__s__ping")).error == "denied"
        result = await host.call("mcp__s__ping", approved=True)
        assert result.structured["env"]["REGION"] == "north"
        assert '"tools.ping.approval_mode" is ignored' in messages(host)
    assert translate({"startup_timeout_ms": 2500}).table == {"connect_timeout": 2.5}


@pytest.mark.parametrize(
    ("keys", "host_name"),
    [
        ({"oauth": {"clientId": "mine", "callbackPort": 0, "scopes": "read write"}}, "localhost"),
        ({"oauth": {"client_id": "mine"}, "scopes": ["read", "write"]}, "127.0.0.1"),
    ],
)
async def test_another_clients_oauth_keys_are_honoured(host_with, web, keys, host_name):
    web.protected, web.registers_clients = True, False
    async with host_with({"s": {"url": web.url, **keys}}) as host:
        await host.server("s").login(open_url=browse)
        assert (await host.call("mcp__s__write")).ok
    [query] = [each.query for each in web.seen if each.path == "/authorize"]
    assert (query["client_id"], query["scope"]) == ("mine", "read write")
    assert query["redirect_uri"].startswith(f"http://{host_name}:")


async def test_a_reload_to_a_server_that_is_down_keeps_the_old_one(host_with, scripted, faulty):
    async with host_with({"s": scripted()}) as host:
        host_with({"s": faulty("exit-at-start")})
        await host.reload("mcp:s")
        assert (await host.call("mcp__s__ping")).ok
