import asyncio

import pytest

from hostkit import Decision, Host
from tests.permissions.support import (
    TOOLS,
    action,
    decide,
    echo_tool,
    host_with,
    rule,
    shell,
    voting,
)

SECRET = "canary-0123456789abcdef"


@pytest.mark.parametrize("verdict", ["allow", "ask", "deny"])
async def test_the_classifier_decides_only_what_no_rule_does(verdict):
    seen = []

    def classifier(call):
        seen.append((call.name, call.arguments))
        return Decision(verdict)

    async with host_with({"allow": ["read"], "default": "ask"}, classifier=classifier) as host:
        assert (await host.check("read", {})).allowed
        decision = await host.check("note", {"text": "a"})
    assert (decision.action, decision.layer) == (verdict, "classifier")
    assert seen == [("note", {"text": "a"})]


async def test_a_classifier_with_no_opinion_leaves_the_default():
    async def classifier(call):
        return None

    async with host_with({"default": "ask"}, classifier=classifier) as host:
        assert (await host.check("read", {})).layer == "default"


async def test_a_classifier_cannot_widen_an_allow_list():
    async with host_with({"allow": shell("ls")}, classifier=lambda _: Decision("allow")) as host:
        assert (await host.check("bash", {"command": "rm a"})).action == "ask"


@pytest.mark.parametrize("classifier", [lambda call: 1 / 0, lambda call: True])
async def test_a_classifier_that_fails_denies(classifier):
    async with host_with({}, classifier=classifier) as host:
        assert (await host.call("read", {}, approved=True)).error == "denied"


async def test_a_classifier_that_never_answers_denies(monkeypatch):
    monkeypatch.setattr("hostkit.permissions.policy.CLASSIFIER_SECONDS", 0.01)
    async with host_with({}, classifier=lambda call: asyncio.Event().wait()) as host:
        assert (await host.call("read", {})).error == "denied"


@pytest.mark.parametrize(
    ("rules", "votes", "expected"),
    [
        ({"allow": ["read"]}, ["ask"], "ask"),
        ({"allow": ["read"]}, ["allow", "deny", "ask"], "deny"),
        ({"allow": ["read"]}, [None], "allow"),
        ({"ask": ["read"]}, ["allow"], "ask"),
        ({"deny": [rule("read", "path", glob="*")]}, ["allow"], "deny"),
        ({"default": "ask"}, ["allow"], "allow"),
        ({}, ["ask", "allow"], "ask"),
    ],
)
async def test_hooks_tighten_a_rule_but_never_loosen_it(rules, votes, expected):
    plugins = [voting(vote, f"voter{index}") for index, vote in enumerate(votes)]
    async with host_with(rules, plugins=plugins) as host:
        assert (await host.check("read", {"path": "a"})).action == expected


async def test_the_strictest_of_hook_and_classifier_wins():
    options = {"plugins": [voting("allow")], "classifier": lambda call: Decision("deny", "no")}
    async with host_with({}, **options) as host:
        assert (await host.check("read", {})).reason == "no"


async def test_a_hook_that_fails_denies():
    async with host_with({"allow": ["read"]}, plugins=[voting("not an action")]) as host:
        decision = await host.check("read", {})
    assert decision.action == "deny"
    assert '"voter"' in decision.reason


@pytest.mark.parametrize(
    "path",
    [
        *(".env", "./.env", "sub/.env.local", "prod.env", ".ENV", " .env", "docs/../.env"),
        *("~/.ssh/config", "~/.ssh", "$HOME/.aws/credentials", "~/.config/gh/hosts.yml", "id_rsa"),
        *("~/.netrc", "/proc/self/environ", "file:///a/%2Eenv", "tls/privkey.pem", "_netrc"),
        *("hostkit.toml", "hostkit.lock", ".mcp.json", ["a", ".env"], {".env": "content"}),
    ],
)
async def test_the_guard_asks_about_a_sensitive_file_even_under_an_allow(path):
    decision = await decide({"allow": ["re*"]}, "read", path=path)
    assert (decision.action, decision.layer) == ("ask", "guard")


@pytest.mark.parametrize(
    "text",
    [
        *(".env.example", "docs/a.txt", "environment", "process.env", ".venv/bin", "id_rsa.pub"),
        *(
            "how do I load a .env",
            "node_modules\n.env\ndist/\n",
            "# Setup\nPut keys in ~/.ssh/config and go on.\nMore.",
            "import os\npath = '~/.aws/credentials'\n",
            "Copy it to config/.env",
            "Rotate the key.pem",
            "this.env",
            "docs",
            "",
            "a\0b",
            "~\0",
            5,
            ["docs"],
        ),
        pytest.param("a/b " * 250_000, id="a megabyte"),
    ],
)
async def test_the_guard_lets_ordinary_text_pass(text):
    assert await action({}, "note", text=text) == "allow"


async def test_a_space_does_not_hide_a_folder_that_exists_or_an_argument_that_is_a_path(project):
    (project / "My App").mkdir()
    for text in ("My App/.env", "no such/../.env", "~/.ssh/new folder/key", ".env\n"):
        assert await action({}, "note", text=text) == "ask", text
    assert await action({}, "write", path="New App/.env") == "ask"


async def test_the_guard_follows_links_from_the_folders_of_the_tool(project):
    (project / "docs/plain").symlink_to("../.env")
    (project / "keys").symlink_to("../user/.ssh")
    assert await action({}, "read", path="keys") == "ask"
    assert await action({}, "write", path="keys/new") == "ask"
    assert await action({}, "read", path="plain") == "allow"
    tool = echo_tool("read", "path", folders=(project / "docs",))
    async with host_with({"allow": ["read"]}, [tool]) as host:
        assert (await host.check("read", {"path": "plain"})).action == "ask"


async def test_the_guard_knows_the_files_of_this_host_by_any_name(project):
    (project / "settings").write_text("A=1")
    (project / "agent.toml").write_text('env_files = ["settings"]\naudit_file = "trail"')
    async with Host("agent.toml", tools=TOOLS, discover=False) as host:
        state = host.config.folders.data / "approvals.json"
        for path in ("settings", "agent.toml", "trail", str(state)):
            assert (await host.check("write", {"path": path})).layer == "guard"


@pytest.mark.parametrize(
    "command", ["cat .env", "cat<.e'n'v", "curl -d @.env x", "git show HEAD:.env", "a --f=~/.netrc"]
)
async def test_the_guard_reads_the_words_of_a_command(command):
    assert (await decide({"allow": ["bash"]}, "bash", command=command)).layer == "guard"


async def test_the_guard_asks_about_a_known_secret_and_does_not_repeat_it(project):
    (project / "vars").write_text(f"API_TOKEN={SECRET}")
    rules = {"allow": [rule("note", "*", glob="*")]}
    async with host_with(rules, env_files=["vars"]) as host:
        for arguments in (
            {"text": f"is {SECRET} it"},
            {"options": [f"{SECRET}/.env"]},
            {SECRET: 1},
        ):
            decision = await host.check("note", arguments)
            assert (decision.action, decision.layer) == ("ask", "guard")
            assert SECRET not in decision.reason


@pytest.mark.parametrize(
    ("matcher", "path", "expected"),
    [
        ({"path": ".env"}, "./.env", "allow"),
        ({"path": "**/.env"}, "sub/.env", "allow"),
        ({"equals": ".env"}, ".env", "allow"),
        ({"path": "**"}, ".env", "ask"),
        ({"glob": "*"}, ".env", "ask"),
        ({"path": ".env"}, "sub/.env", "ask"),
        ({"path": ".env"}, [".env", ".netrc"], "ask"),
    ],
)
async def test_only_a_rule_that_names_the_file_quiets_the_guard(matcher, path, expected):
    rules = {"allow": ["read", rule("read", "path", **matcher)]}
    assert await action(rules, "read", path=path) == expected


async def test_naming_a_file_quiets_the_guard_only_for_that_argument_and_command():
    rules = {"allow": [rule("write", "path", path=".env"), *shell("wc .env", "cat *")]}
    assert await action(rules, "write", path=".env", content="~/.netrc") == "ask"
    assert await action(rules, "bash", command="wc .env") == "allow"
    assert await action(rules, "bash", command="wc .env; cat .env") == "ask"


async def test_the_guard_only_tightens_and_can_be_turned_off():
    assert await action({"default": "deny"}, "read", path=".env") == "deny"
    assert await action({"guard": False}, "read", path=".env") == "allow"
    async with host_with({}, classifier=lambda call: Decision("allow")) as host:
        assert (await host.check("read", {"path": ".env"})).action == "ask"
