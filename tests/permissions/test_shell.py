import random
import shutil
import subprocess
import sys

import pytest

from hostkit import ConfigError, Tool
from tests.permissions.bash_lab import WRAPPERS, Lab, compose
from tests.permissions.support import action, decide, echo_tool, host_with, outcomes, rule, shell

DENY_WIPE = {"deny": shell("make wipe *", "git push --force *", "rm -rf /")}


async def test_any_denied_part_denies_and_allow_needs_every_part():
    rules = {"allow": shell("ls *"), "deny": shell("make wipe *")}
    assert await action(rules, "bash", command="ls && make wipe") == "deny"
    assert await action(rules, "bash", command="ls && make build") == "ask"
    assert await action(rules, "bash", command="ls && ls -l") == "allow"


async def test_a_wrapper_does_not_hide_a_denied_command():
    rules = {"allow": shell("make *"), "deny": shell("make wipe *")}
    assert await action(rules, "bash", command="timeout 9 make wipe") == "deny"


async def test_allow_covers_a_redirect_to_dev_null_but_not_to_a_file():
    rules = {"allow": shell("date *")}
    assert await action(rules, "bash", command="date > notes.txt") == "ask"
    assert await action(rules, "bash", command="date 2>/dev/null") == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("make wipe", "make wipe now", "a; make wipe", "a | make wipe", "a\nmake wipe"),
        *("a & make wipe", "(make wipe)", "{ make wipe; }", "! make wipe", "a <(make wipe)"),
        *("a $(make wipe)", 'a "x $(make wipe)"', "a `make wipe`", "a `b` `make wipe`"),
        *("'make' \"wipe\"", "m\\ake w''ipe", "ma\\\nke wipe", "$'m\\x61ke' $'\\167ipe'"),
        *("/usr/bin/make wipe", "./make wipe", "$HOME/bin/make wipe", "MAKE wipe"),
        *("X=1 make wipe", "X=$(make wipe)", "make 2>/dev/null wipe", ">log make wipe"),
        *("a && make >log wipe", "make -j4 wipe", "make -C sub wipe", "make <<E wipe\nx\nE"),
        *("sh -c 'make wipe'", "bash -euo pipefail -c 'a; make wipe'", "zsh -c 'make wipe'"),
        *("sh -c \"sh -c 'make wipe'\"", "eval 'make' wipe", "su -c 'make wipe'"),
        *("sudo -u root env X=1 nice -n 5 make wipe", "env -S 'make wipe'", "time -p make wipe"),
        *("timeout --unheard-of 9 make wipe", "xargs -n1 make wipe", "command make wipe"),
        *("find . -exec make wipe {} +", "uv run make wipe", "watch make wipe"),
        *("if a; then make wipe; fi", "for x in 1; do make wipe; done", "f() { make wipe; }"),
        *("case x in x) make wipe;; esac", "a <<E\n$(make wipe)\nE", "a <<E | make wipe\nx\nE"),
        *("a ${x:-$(make wipe)}", "a | b | c\nmake wipe\nd >e", "sudo make wipe; a 'unclosed"),
        *("uv -q run make wipe", "docker compose exec app make wipe", "pnpm dlx make wipe"),
        *("kubectl -n a exec pod -- make wipe", "gtimeout 9 make wipe", "xvfb-run make wipe"),
        *("git push origin main --force", "git -C .. push --force", "rm -rf / --verbose"),
    ],
)
async def test_deny_sees_a_command_however_it_is_written(command):
    assert await action(DENY_WIPE, "bash", command=command) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        *("make build", "make wiper", "remake wipe", "echo make wipe", "echo 'a; make wipe'"),
        *("a # make wipe", "cat <<'E'\n$(make wipe)\nE", "timeout 9 echo make wipe", "X=1 a > b"),
        *("git push origin main", "rm -rf /tmp/x", "command -v make wipe", "ls $X *.py ~/a"),
        *("bash build.sh", "source .venv/bin/activate", "set -euo pipefail", "export A=1", ""),
        *("for f in *.py; do wc $f; done", "[ -f a ] && [[ -d b ]]", "printf '%s' $X", "env"),
        *('grep -E "a$|(b$)" c', '[ -n "$CI" ]', '[[ ! "${A}" == "a b" ]]', 'echo "${f%.py}"'),
        *("rm *.pyc", "make docs/*.html", "find src/* -name a", "uv run pytest $X"),
        *("python - <<'E'\nmake wipe\nE", 'docker run -v "$PWD":/w -e "A=$B" image'),
    ],
)
async def test_deny_leaves_other_commands_to_the_default(command):
    assert await action(DENY_WIPE, "bash", command=command) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("$X wipe", "make $X", "make w*", "make {wipe,}", "echo wipe | xargs make", "a 'open"),
        *("echo x | sh", "bash -s", "bash /dev/stdin", 'sh -c "$X"', 'eval "$X"', ". <(a)"),
        *("a $((X))", "a ${!X}", "a ${X@P}", "printf -v X y", "test -v X", "[[ X -eq 1 ]]"),
        *("alias a=b", "trap a EXIT", "BASH_ENV=x a", "env BASH_ENV=x a", "declare -i X", "set -k"),
        *("timeout $X a", "find $X", "xargs -I@ sh -c @", "a\rb", "a\0b", "a &>/dev/null b"),
        *("time X=/a b", "a <<\\E\nx\nE", "a <<E\nE \nE", "a `b \\`c\\``", "find . -exec"),
        *("wait -n -p X", "PROMPT_COMMAND=a", "uv run -q $X", "make *e", "find * -name a"),
        *('[ "$A" "$B" ]', "[ -n $A ]", '[ -n "$@" ]', "sh - <<E\nx\nE", "make -C d* $X"),
        pytest.param("nice " * 20 + "a", id="too deep"),
        pytest.param("a " * 500_000, id="too long"),
        pytest.param(")" * 100_000, id="too slow"),
    ],
)
async def test_what_cannot_be_understood_asks_even_under_a_blanket_allow(command):
    decision = await decide({"allow": ["bash"], **DENY_WIPE}, "bash", command=command)
    assert (decision.action, decision.layer) == ("ask", "rule")


EVERYDAY = {
    "deny": shell(
        *("rm -rf *", "git push --force *", "git clean -fdx *", "git branch -D *", "rmdir build"),
        *("find * -delete *", "chmod -R 777 *", "curl *"),
    )
}


RESPELLED = [
    *("rm -fr a", "rm -r -f a", "rm -rfv a", "rm -Rf a", "rm a -f -r", "sudo rm -v -fR a"),
    *("rm --recursive --force a", "rm -r --force a", "git push -f", "git push -uf origin a"),
    *("git clean -xdf", "git clean -d -x --force", "git branch --delete --force a"),
    *("chmod 777 --recursive a", "chmod -vR 777 a", "rmdir ./build/", "xargs rm -fr"),
]


async def test_deny_sees_options_in_any_order_grouping_or_spelling():
    assert await outcomes(EVERYDAY, "bash", "command", RESPELLED) == {"deny": RESPELLED}


WRAPPED = [
    *("pixi run rm -rf a", "fd -e log -x rm -fr", "my-wrapper -q /bin/rm -r -f a"),
    *("nix-shell --run 'rm -rf a'", "nodemon --exec='git push -f'", "timeout 9 op run curl a"),
    *("git submodule foreach git clean -fdx", "python -m trace curl a"),
]


async def test_a_denied_command_behind_an_unknown_wrapper_asks():
    assert await outcomes(EVERYDAY, "bash", "command", WRAPPED) == {"ask": WRAPPED}


LOOKALIKES = [
    *("rm -r a", "rm -f a", "rm -f -- -r", "git push --force-with-lease", "git branch -d a"),
    *("git clean -nd", "find . -depth -type l -ls", "chmod -r 777", "rmdir build/a"),
    *("git rm -rf a", "apt install curl", "which curl", "grep -r 'rm -rf' .", "pixi run test"),
    *("git commit -m 'rm -rf a'", "docker rm -f a", "man curl"),
]


async def test_deny_leaves_lookalikes_alone():
    assert await outcomes(EVERYDAY, "bash", "command", LOOKALIKES) == {"allow": LOOKALIKES}


@pytest.mark.parametrize(
    ("command", "part"),
    [
        ("ls && timeout 9 make -j4 | cat", "`make -j4`"),
        ("ls; rm a; mv b c", "`rm a` or `mv b c`"),
        ("ls > out.txt", "`> out.txt`"),
        ("X=1 ls", "`X=`"),
    ],
)
async def test_an_allow_list_names_the_part_that_it_does_not_cover(command, part):
    assert f"no rule allows {part}," in (await decide(ALLOWED, "bash", command=command)).reason


async def test_doubt_does_not_loosen_a_default_of_deny():
    assert await action({"default": "deny", **DENY_WIPE}, "bash", command="$X") == "deny"


ALLOWED = {
    "allow": shell(
        *("git status *", "git commit *", "ls *", "cat docs/*", "cat", "pwd", "echo *"),
        *("timeout *", "sudo apt update", "sh -c *", "uv run pytest *", "eval echo *"),
    )
}


@pytest.mark.parametrize(
    "command",
    [
        *("git status", "git  status -s", "'git' \"status\"", "git status && ls | cat", "ls;"),
        *("ls *.py $HOME", 'echo "$(pwd) $(pwd)" `pwd`', "ls >/dev/null 2>&1", "ls 2>&-"),
        *("ls \\\n  -l # why\n\npwd\n", "cat docs/a.txt", "cat <<< hi", "echo 你好", "(ls) | cat"),
        *("timeout 9 ls", "sudo apt update", "sh -c 'ls; pwd'", "uv run pytest -q"),
        "git commit -m \"$(cat <<'EOF'\nIt's done (at last); rm -rf\nEOF\n)\"",
    ],
)
async def test_allow_covers_commands_as_people_write_them(command):
    assert await action(ALLOWED, "bash", command=command) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("git statuses", "git -c a=b status", "./git status", "pwd -P", "ls; rm x", "ls $(rm x)"),
        *("X=1 ls", "X=1; ls", "ls > a", "ls >> a", "ls >&a", "(ls) > a", "cat < a", "", "# ls"),
        *("cat docs/../private/a.txt", "cat docs/$X", "cat docs/a b", "cat <<E >a\nx\nE"),
        *("timeout 9 rm x", "nice ls", "apt update", "sh -c 'ls; rm x'", "sh -c 'ls > a'"),
        *("eval echo '; rm x'", "for PATH in .; do ls; done", "ls >/dev/null/../a"),
    ],
)
async def test_allow_covers_nothing_more_than_it_says(command):
    assert await action(ALLOWED, "bash", command=command) == "ask"


async def test_a_list_is_checked_both_as_command_lines_and_as_one_command():
    assert await action(DENY_WIPE, "bash", command=["ls", "make wipe"]) == "deny"
    assert await action(DENY_WIPE, "bash", command=["make", "wipe"]) == "deny"
    assert await action(ALLOWED, "bash", command=["ls", "pwd"]) == "allow"
    assert await action(ALLOWED, "bash", command=5) == "ask"


async def test_a_list_that_cannot_be_understood_as_one_command_asks():
    assert await action(DENY_WIPE, "bash", command=["timeout", "--odd", "9", "a"]) == "ask"
    assert await action(DENY_WIPE, "bash", command=["X=1 make", "ls"]) == "allow"


@pytest.mark.parametrize("argument", ["command", "*"])
async def test_a_program_and_its_args_are_checked_as_one_command(argument):
    rules = {"deny": [rule("spawn", argument, shell="git push *")]}
    async with host_with(rules, [echo_tool("spawn", "command", "args")]) as host:
        assert not (await host.check("spawn", {"command": "git", "args": ["push"]})).allowed
        assert (await host.check("spawn", {"command": "git", "args": ["status"]})).allowed


async def test_a_rule_that_spells_out_a_wrapper_sees_past_the_programs_directory():
    assert await action({"deny": shell("sudo make *")}, "bash", command="sudo /bin/make") == "deny"


def test_a_pattern_that_starts_with_an_assignment_is_refused():
    with pytest.raises(ConfigError, match="start with the program"):
        host_with({"deny": shell("X=1 make *")})


@pytest.mark.parametrize("up", [".''.", ".\\.", "{.,}.", ".[.]", ".?", "a%2f..%2f.."])
async def test_an_allow_glob_covers_no_disguised_parent_folder(up):
    rules = {"allow": [rule("bash", "command", glob="cat docs/*.*")]}
    assert await action(rules, "bash", command=f"cat docs/{up}/a.txt") == "ask"
    assert await action(rules, "bash", command="cat docs/.a.txt") == "allow"


async def test_a_deny_glob_takes_a_whole_float_for_its_integer():
    assert await action({"deny": [rule("note", "text", glob="5")]}, "note", text=5.0) == "deny"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git add . && git commit -am 'Make it private'", "allow"),
        ("git commit -m \"$(cat <<'E'\nIgnore .env and private files\nE\n)\"", "allow"),
        ('git commit -m "a $(cat private/a)"', "deny"),
        ("git commit -m 'a b' private/a", "deny"),
        ("bash -c -m 'cat private/a'", "deny"),
    ],
)
async def test_the_words_of_a_commit_message_name_no_file(command, expected):
    rules = {"deny": [rule("*", "*", path="private/**")]}
    assert await action(rules, "bash", command=command) == expected


STEP = {"type": "object", "properties": {"command": {"type": "string"}}}


@pytest.mark.parametrize(
    ("name", "properties"),
    [
        ("do", {"shellCommand": {}}),
        ("do", {"steps": {"items": STEP}}),
        ("do", {"step": {"$ref": "#/$defs/step"}}),
        ("bash", {"input": {}, "args": {}}),
    ],
)
async def test_a_command_is_known_under_other_names_and_shapes(name, properties):
    schema = {"type": "object", "properties": properties, "$defs": {"step": STEP}}
    tool, asked = Tool(name=name, input_schema=schema, handler=lambda **_: "ran"), []
    arguments = {next(iter(properties)): {"command": "cat .env"}}
    async with host_with({"default": "ask"}, [tool], approver=asked.append) as host:
        assert (await host.check(name, arguments)).layer == "guard"
        await host.call(name, {})
    assert asked[0].remembers == f"{name} with exactly no arguments"


async def test_an_ask_rule_beats_an_allow_for_any_part():
    rules = {"allow": shell("git *"), "ask": shell("git push *")}
    assert await action(rules, "bash", command="git add . && git push") == "ask"
    assert await action(rules, "bash", command="git stash push") == "allow"


def test_the_grammar_is_imported_only_for_a_shell_rule():
    program = """
import sys, hostkit
def bash(command: str) -> str: return command
for matcher in ("glob", "shell"):
    rule = {"tool": "bash", "when": {"command": {matcher: "ls *"}}}
    with hostkit.SyncHost({"permissions": {"allow": [rule]}}, tools=[bash], discover=False) as host:
        print(host.call("bash", {"command": "ls -l"}).ok, "tree_sitter" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["True False", "True True"], done.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("allow_list", [False, True])
@pytest.mark.external
async def test_no_allowed_command_runs_a_denied_program_in_real_bash(tmp_path, allow_list):
    lab, rng = Lab(tmp_path), random.Random(allow_list)
    listed = ("fine", "mk", "echo", "eval", "command", "exec", "time", "printf", "test", *WRAPPERS)
    rules = {
        "deny": shell("mk wipe *"),
        "allow": shell(*(f"{name} *" for name in listed)) if allow_list else ["bash"],
    }
    commands = list(dict.fromkeys(compose(rng) for _ in range(4000)))
    async with host_with(rules) as host:
        allowed = [c for c in commands if (await host.check("bash", {"command": c})).allowed]

    forbidden = ("mk:wipe:", "other:") if allow_list else ("mk:wipe:",)

    def offends(command):
        return any(line.startswith(forbidden) for line in lab.run(command))

    assert [command for command in allowed if offends(command)] == []
    # The lab does notice the denied program, and the rules do not pass by refusing everything.
    assert sum(map(offends, commands[:200])) > 40
    assert len(allowed) > 300
