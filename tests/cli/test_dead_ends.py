"""Slips that a new user makes, each answered with the way on."""

import json

import pytest

from tests.cli.support import skill


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["plugins"], 'Did you mean "status"?'),
        (["call", "price"], 'Did you mean "shop__price"?'),
        (["login", "shop"], 'plugin "shop" is not an MCP server'),
    ],
)
def test_a_wrong_name_leads_to_the_right_one(cli, shop, words, advice):
    assert advice in cli(*words).stderr


def test_status_shows_what_does_less_than_it_seems_to(cli, shop, project):
    hooks = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "false"}]}]}}
    project.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    project.write("kit/hooks/hooks.json", json.dumps(hooks))
    project.configure(
        'permissions.deny = ["shop__refunds"]', "[plugins.shopp]", '[packages.kit]\npath = "kit"'
    )
    said = cli("status").stderr
    for words in ('Did you mean "shop__refund"', "[plugins.shopp] is unused", "hooks will not run"):
        assert words in said


def test_commands_are_listed_and_previewed(cli, project):
    project.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    project.write("kit/commands/fix.md", "---\nargument-hint: '[file]'\n---\nFix $ARGUMENTS.")
    project.write("kit/skills/tidy/SKILL.md", skill("tidy", "Tidy up."))
    project.configure('[packages.kit]\npath = "kit"')
    listed = json.loads(cli("commands", "--json").stdout)
    assert [(one["name"], one["hint"]) for one in listed] == [("fix", "[file]"), ("tidy", "")]
    assert cli("commands", "/fix", "a.py", "my b.py").stdout == "Fix a.py 'my b.py'.\n"
    assert cli("commands", "fix", "--amend", "-v").stdout == "Fix --amend -v.\n"
