import json

import pytest
from click.testing import CliRunner

from hostkit.cli.main import main
from tests.cli.support import server

pytestmark = pytest.mark.usefixtures("shop")


@pytest.mark.parametrize(
    ("words", "stdin"),
    [
        (["item=a=b", "count=2"], ""),
        (['{"item": "a=b", "count": 2}'], ""),
        (["-"], '\ufeff{"item": "a=b", "count": 2}'),
    ],
)
def test_arguments_are_pairs_json_or_stdin_and_stdout_holds_only_the_result(cli, words, stdin):
    done = cli("call", "shop__price", *words, input=stdin)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"item": "a=b", "total": 6})
    assert done.stderr == "noise from a plugin\ndestroyed\n"


def test_a_value_that_looks_like_a_number_stays_text_for_a_string(cli):
    assert cli("call", "shop__echo", "text=007").stdout == "007\n"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["shop__price", "item=moon"], 1, "Not for sale."),
        (["shop__prize"], 1, 'Did you mean "shop__price"?'),
        (["shop__price", "item=a", "count=many"], 1, "Invalid arguments"),
        (["shop__price", "item"], 2, "Argument 1 is not key=value"),
        (["shop__price", "--count", "3"], 2, "Write a tool's argument as count=VALUE."),
        (["shop__price", "item=a", "item=b"], 2, "'item' is given twice"),
    ],
)
def test_a_failure_goes_to_stderr_with_a_code(cli, words, code, said):
    done = cli("call", *words)
    assert (done.returncode, done.stdout) == (code, "")
    assert said in done.stderr
    assert "--yes" not in done.stderr


def test_stdin_that_is_not_utf8_is_misuse():
    done = CliRunner().invoke(main, ["call", "shop__echo", "-"], input="{}".encode("utf-16"))
    assert (done.exit_code, "is not UTF-8" in done.stderr) == (2, True)


def test_json_gives_the_whole_result_even_of_a_failure(cli):
    good = json.loads(cli("call", "shop__price", "item=a", "--json").stdout)
    assert (good["ok"], good["structured"]) == (True, {"item": "a", "total": 3})
    done = cli("call", "shop__price", "item=moon", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]) == (1, "failed")


def test_an_image_is_mentioned_and_not_printed(cli):
    done = cli("call", "shop__photo")
    assert "aGk=" not in done.stdout
    assert "[image: image/png; see --json]" in done.stderr


def test_a_call_that_nobody_can_approve_mentions_yes_which_approves_it(cli):
    done = cli("call", "shop__refund", "order=1", input="y\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Add --yes" in done.stderr
    assert cli("call", "shop__refund", "order=1", "--yes").stdout == "refunded 1\n"


@pytest.mark.parametrize("flags", [[], ["--yes"]])
def test_a_deny_stands_and_does_not_mention_yes(cli, project, flags):
    project.configure('permissions.deny = ["shop__refund"]')
    done = cli("call", "shop__refund", "order=1", *flags)
    assert (done.returncode, "is denied" in done.stderr, "--yes" in done.stderr) == (1, True, False)


def test_only_the_server_that_is_called_is_started(cli, project):
    project.configure(server("one"), server("two", more='env.FAULTY_LOG = "two.log"'))
    assert cli("call", "mcp__one__echo", "text=hi", "-y").stdout == "hi\n"
    assert not (project.folder / "two.log").exists()


def test_calling_a_plugin_imports_neither_the_sdk_nor_rich(cli, project):
    project.configure(server("one"), env="not an assignment")
    done = cli("call", "shop__echo", "text=hi", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hostkit.pipeline.pipeline" in imported
    assert not imported & {"mcp", "pydantic", "rich", "yaml", "hostkit.conversation"}
    assert "line 1 is ignored" in done.stderr


def test_a_result_cannot_act_on_the_terminal(cli):
    done = cli("call", "shop__echo", "text=\x1b]0;title\x07a\rb\u202e 你好\n\tc")
    assert done.stdout == "\\x1b]0;title\\x07a\\rb\\u202e 你好\n\tc\n"


def test_a_stream_that_cannot_encode_the_result_gets_escapes(cli):
    done = cli("call", "shop__echo", "text=你", env={"PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stdout) == (0, "\\u4f60\n")
