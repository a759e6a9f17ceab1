from dataclasses import dataclass
from typing import Literal

import pytest

from hostkit import ConfigError, Host, Tool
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


async def test_deny_beats_ask_beats_allow():
    assert await action({"allow": ["read"], "ask": ["re*"], "deny": ["*d"]}, "read") == "deny"
    assert await action({"allow": ["read"], "ask": ["re*"]}, "read") == "ask"
    assert await action({"allow": ["read"], "default": "deny"}, "read") == "allow"


async def test_a_decision_names_its_rule_as_the_config_spells_it():
    decision = await decide({"deny": [rule("*", "*", glob="x*")]}, "note", text="xy")
    assert decision.rule == '{ tool = "*", when = { "*" = { glob = "x*" } } }'
    assert decision.layer == "rule"
    assert decision.rule in decision.reason


@pytest.mark.parametrize(
    ("default", "expected"),
    [(None, ["allow", "ask", "ask"]), *((name, [name] * 3) for name in ("allow", "ask", "deny"))],
)
async def test_the_default_decides_when_no_rule_does(default, expected):
    tools = [echo_tool("a"), echo_tool("b", destructive=True), echo_tool("c", external=True)]
    async with host_with({"default": default}, tools) as host:
        assert [(await host.check(name, {})).action for name in "abc"] == expected


@pytest.mark.parametrize(("default", "expected"), [("allow", "ask"), ("deny", "deny")])
async def test_an_allow_list_never_falls_through_to_allow(default, expected):
    rules = {"allow": [rule("note", "text", equals="hi")], "default": default}
    assert await action(rules, "note", text="hi") == "allow"
    assert await action(rules, "note", text="ho") == expected


async def test_a_tool_denied_outright_is_in_no_menu_and_no_search():
    async with host_with({"deny": ["fetch", rule("read", "path", path="private")]}) as host:
        assert {"read"} == {"read", "fetch"} & {tool.name for tool in host.tools()}
        assert "fetch" not in [tool.name for tool in await host.search("fetch")]
        assert "fetch" not in [tool["name"] for tool in host.conversation().menu("anthropic")]
        assert (await host.call("fetch", {}, approved=True)).error == "denied"


async def test_a_default_of_deny_hides_what_nothing_could_allow():
    rules = {"default": "deny", "allow": shell("ls"), "ask": ["read"]}
    async with host_with(rules) as host:
        assert {tool.name for tool in host.tools()} == {"bash", "read"}
        await host.load(voting("allow"))
        assert len(host.tools()) == len(TOOLS)
        await host.unload("voter")
        assert {tool.name for tool in host.tools()} == {"bash", "read"}


async def test_meta_tools_obey_rules_but_not_the_default():
    async with host_with({"default": "deny"}) as host:
        assert (await host.conversation().call("search_tools", {"query": "read"})).ok
    async with host_with({"deny": ["search_tools"]}) as host:
        assert (await host.conversation().call("search_tools", {"query": "a"})).error == "denied"
        assert "permissions" not in [found.source for found in host.diagnostics()]


async def test_a_rule_matches_the_unshortened_name():
    name = "forecast_" * 8

    class Plugin:
        name = "weather"

        def activate(self, api):
            api.register_tools([echo_tool(name)])

    async with host_with({"ask": [f"weather__{name}"]}, [], plugins=[Plugin]) as host:
        (tool,) = host.tools()
        assert len(tool.name) == 64
        assert (await host.check(tool.name, {})).action == "ask"


@pytest.mark.parametrize(
    ("value", "allowed", "denied"),
    [
        ("a", True, True),
        (["a", ["a"]], True, True),
        (["a", "b"], False, True),
        ({"inner": "a"}, False, True),
        *((other, False, False) for other in ("b", [], None, 1)),
    ],
)
async def test_allow_needs_every_element_and_deny_needs_one(value, allowed, denied):
    for matcher in ({"equals": "a"}, {"glob": "a*"}):
        rules = [rule("note", "text", **matcher)]
        assert (await action({"allow": rules}, "note", text=value) == "allow") is allowed
        assert (await action({"deny": rules}, "note", text=value) == "deny") is denied


async def test_an_absent_argument_matches_nothing():
    rules = [rule("note", "text", glob="*")]
    assert await action({"allow": rules}, "note") == "ask"
    assert await action({"deny": rules}, "note") == "allow"


@pytest.mark.parametrize(
    "when", [{"options.mode": {"equals": "a"}}, {"options": {"mode": {"equals": "a"}}}]
)
async def test_a_rule_reaches_into_objects_and_lists_of_them(when):
    allow, deny = ({kind: [{"tool": "note", "when": when}]} for kind in ("allow", "deny"))
    assert await action(allow, "note", options={"mode": "a"}) == "allow"
    assert await action(allow, "note", options=[{"mode": "a"}, {"mode": "a"}]) == "allow"
    assert await action(allow, "note", options=[{"mode": "a"}, {}]) == "ask"
    assert await action(deny, "note", options=[{}, {"mode": "a"}]) == "deny"


async def test_a_star_stands_for_every_string_at_any_depth():
    rules = [rule("note", "*", glob="a*")]
    assert await action({"deny": rules}, "note", text="b", options={"x": [1, "ab"]}) == "deny"
    assert await action({"allow": rules}, "note", text="a", options={"x": [1, "ab"]}) == "allow"
    assert await action({"allow": rules}, "note", text="a", options={"x": "b"}) == "ask"


async def test_every_condition_of_a_rule_must_hold():
    both = [{"tool": "write", "when": {"path": {"glob": "a*"}, "content": {"equals": "x"}}}]
    assert await action({"allow": both}, "write", path="ab", content="x") == "allow"
    assert await action({"allow": both}, "write", path="ab", content="y") == "ask"
    assert await action({"deny": both}, "write", path="ab", content="y") == "allow"


async def test_rules_share_an_argument_only_where_their_other_conditions_hold():
    in_docs = {"tool": "bash", "when": {"command": {"shell": "rm *"}, "cwd": {"equals": "docs"}}}
    rules = {"allow": [*shell("ls *"), in_docs]}
    assert await action(rules, "bash", command="ls; rm a", cwd="docs") == "allow"
    assert await action(rules, "bash", command="ls; rm a", cwd="private") == "ask"


async def test_a_list_of_patterns_means_any_of_them():
    rules = {"allow": [rule("note", "text", equals=["a", 1])]}
    found = [await action(rules, "note", text=value) for value in ("a", 1, 1.0, True, "1")]
    assert found == ["allow", "allow", "allow", "ask", "ask"]


async def test_a_deny_glob_sees_numbers():
    assert await action({"deny": [rule("note", "text", glob="22*")]}, "note", text=2200) == "deny"


async def test_rules_see_defaults():
    def push(branch: str = "main") -> str:
        return branch

    async with host_with({"deny": [rule("push", "branch", equals="main")]}, [push]) as host:
        assert (await host.call("push", {})).error == "denied"
        assert (await host.call("push", {"branch": "topic"})).text == "topic"


@pytest.mark.parametrize(
    "tail",
    ["; rm x", " && x", " | x", " > x", " $(x)", " `x`", "\nx", " ../x", " a/..", " %2e%2e/"],
)
async def test_a_glob_in_an_allow_covers_no_operator_and_no_parent_folder(tail):
    rules = [rule("bash", "command", glob="ls*")]
    assert await action({"allow": rules}, "bash", command="ls a..b ...") == "allow"
    assert await action({"allow": rules}, "bash", command=f"ls{tail}") == "ask"
    assert await action({"deny": rules}, "bash", command=f"ls{tail}") == "deny"


async def test_a_glob_may_spell_out_an_operator():
    rules = {"allow": [rule("bash", "command", glob="ls * | wc")]}
    assert await action(rules, "bash", command="ls a | wc") == "allow"
    assert await action(rules, "bash", command="ls a | rm | wc") == "ask"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (5, "a rule is a tool's name or glob"),
        ("Bash(git status)", "a rule is a tool's name or glob"),
        ({"tool": "a", "wen": {}}, 'unknown key "wen". Did you mean "when"?'),
        ({"tool": "a", "when": {}}, "write `when` as"),
        ({"tool": "a", "when": {"path": "docs"}}, "write `when` as"),
        (rule("a", "b", shel="x"), 'unknown matcher "shel". Did you mean "shell"?'),
        (rule("a", "b", regex="x"), "Use one of equals, glob, path, host, shell."),
        (rule("a", "b", glob=5), "must be a string"),
        (rule("a", "b", equals=[]), "must be a string, a number or a boolean"),
        (rule("a", "b", path="*/../x"), "cannot follow a wildcard"),
        (rule("a", "b", host="https://example.com"), "without a scheme, port or path"),
        (rule("a", "b", shell="curl * | sh"), "write one command"),
        (rule("a", "b", shell="echo 'a"), "No closing quotation"),
    ],
)
async def test_a_malformed_rule_is_a_config_error_that_names_it(bad, message):
    with pytest.raises(ConfigError, match=r"permissions\.deny\[1\]") as raised:
        async with host_with({"deny": ["a", bad]}):
            pass
    assert message in str(raised.value)


def deploy(
    stage: Literal["production", "test"], force: bool = False, command: str = ""
) -> None: ...


@pytest.mark.parametrize(
    ("denied", "ending"),
    [
        (rule("deploy", "stage", equals="prodution"), 'never be. Did you mean "production"?'),
        (rule("deploy", "force", equals="true"), 'looks for "true", which "force" can never be.'),
        (rule("deploy", "force", path="a"), 'looks for "a", which "force" can never be.'),
        (rule("deploy", "command", shell="rm -rf"), 'words follow. Did you mean "rm -rf *"?'),
        (rule("deploy", "command", equals="rm *"), "literally. Did you mean `glob`?"),
        (rule("deploy", "command", path="$HOME/a"), "Write ~ or ${NAME}."),
        (rule("deploy", "stage", equals="test"), None),
        (rule("deploy", "force", equals=True), None),
        (rule("deploy", "command", shell=["rm -rf /", "make wipe *"]), None),
    ],
)
async def test_a_deny_that_stops_less_than_it_seems_to_gets_a_warning(denied, ending):
    async with host_with({"deny": [denied]}, [deploy]) as host:
        found = [d for d in host.diagnostics() if d.source == "permissions"]
    expected = [("warning", ending)] if ending else []
    assert [(d.level, d.message[-len(ending or "") :]) for d in found] == expected


@pytest.mark.parametrize("kind", ["deny", "ask"])
@pytest.mark.parametrize("argument", ["file", "options.mod", "path.inner"])
async def test_a_rule_on_an_argument_that_its_one_tool_lacks_makes_the_tool_ask(kind, argument):
    @dataclass
    class Options:
        mode: str

    def delete(path: str, options: list[Options] | None = None) -> None: ...

    async def decision(tool, name):
        rules = {"allow": ["delete"], kind: [rule(tool, name, equals="x")]}
        async with host_with(rules, [delete]) as host:
            return await host.check("delete", {"path": "a"})

    asked = await decision("delete", argument)
    assert asked.action == "ask"
    assert f'delete has no argument "{argument}"' in asked.reason
    assert (await decision("*", argument)).allowed
    assert (await decision("delete", "options.mode")).allowed


async def test_a_tool_that_takes_any_argument_lacks_none():
    schema = {"type": "object", "properties": {}, "additionalProperties": True}
    tool = Tool(name="any", input_schema=schema, handler=lambda **_: "")
    async with host_with({"deny": [rule("any", "file", equals="x")]}, [tool]) as host:
        assert (await host.check("any", {"file": "y"})).allowed


async def test_a_rule_that_cannot_match_gets_a_diagnostic():
    def edit(changes: list[dict[str, str]], title: str) -> None: ...

    rules = {
        "allow": ["raed", rule("read", "pth", path="docs"), rule("*", "nowhere", equals=1)],
        "ask": [rule("edit", "changes.any", equals=1), rule("edit", "title.inner", equals=1)],
        "deny": ["fetch", rule("*", "*", glob="x"), rule("*", "path", glob="x")],
    }
    tools = [echo_tool("read", "path"), echo_tool("fetch"), edit]
    async with Host({"permissions": rules}, tools=tools, discover=False) as host:
        messages = [d.message for d in host.diagnostics() if d.source == "permissions"]
    endings = [
        'The allow rule "raed" matches no tool. Did you mean "read"?',
        'names the argument "pth", which read lacks. Did you mean "path"?',
        'names the argument "nowhere", which none of its tools has.',
        'names the argument "title.inner", which edit lacks. Did you mean "title"?',
    ]
    assert len(messages) == len(endings)
    assert all(any(message.endswith(ending) for message in messages) for ending in endings)
