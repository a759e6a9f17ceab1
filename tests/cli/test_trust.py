import json

import pytest

from hostkit import Folders, StorageError
from hostkit.cli.trust import TrustedFolders
from tests.cli.support import server

IGNORING = "Ignoring ./hostkit.toml and ./.env: this folder is not trusted."


@pytest.fixture(autouse=True)
def clone(project):
    """A folder whose server leaves a file if it runs, and whose .env changes a plugin."""
    project.site.add(
        "echo",
        "def activate(api): api.register_tools([word]); word.is_ = api\n"
        "def word(): return word.is_.get_config().get('word', 'mine')",
    )
    project.write("hostkit.toml", server("theirs", more='env.FAULTY_LOG = "ran"'))
    project.write(".env", "HOSTKIT_ECHO__WORD=theirs")


def word(cli, *options, **more):
    return cli("call", "echo__word", *options, **more).stdout.strip()


@pytest.mark.parametrize("words", ["status", "tools", "skills", "doctor", "env", "config echo"])
def test_an_untrusted_folder_is_ignored_aloud(cli, project, words):
    done = cli(*words.split(), input="y\n")
    assert (done.returncode, IGNORING in done.stderr) == (0, True)
    assert "theirs" not in done.stdout
    assert not (project.folder / "ran").exists()


def test_trust_is_given_listed_and_revoked(cli, project):
    assert word(cli) == "mine"
    assert cli("trust").stdout == f"{project.folder} is now trusted.\n"
    assert word(cli) == "theirs"
    assert json.loads(cli("trust", "--list", "--json").stdout) == [{"folder": str(project.folder)}]
    assert word(cli, "--host-name", "other", env={"HOSTKIT_HOME": "elsewhere"}) == "mine"
    cli("trust", "--revoke")
    assert (word(cli), cli("trust", "--list").stdout) == ("mine", "")


def test_trust_does_not_reach_a_folder_inside(cli, project):
    project.write("inner/.env", "HOSTKIT_ECHO__WORD=inner")
    cli("trust")
    assert word(cli, cwd=project.folder / "inner") == "mine"
    cli("trust", "inner")
    assert word(cli, cwd=project.folder / "inner") == "inner"


def test_a_folder_that_does_not_exist_cannot_be_trusted(cli):
    done = cli("trust", "nowhere")
    assert (done.returncode, "does not exist" in done.stderr) == (2, True)


def test_files_that_are_named_need_no_trust_and_a_later_one_wins(cli, project):
    project.write("one.env", "HOSTKIT_ECHO__WORD=one")
    project.write("two.env", "HOSTKIT_ECHO__WORD=two")
    assert word(cli, "--config", "hostkit.toml") == "theirs"
    done = cli("--env-file", "one.env", "call", "--env-file", "two.env", "echo__word")
    assert (done.stdout, "Ignoring ./hostkit.toml:" in done.stderr) == ("two\n", True)


def test_python_m_takes_no_plugin_from_the_working_directory(cli, project):
    project.write("planted-1.dist-info/METADATA", "Name: planted\nVersion: 1\n")
    project.write("planted-1.dist-info/entry_points.txt", "[hostkit.plugins]\nplanted = planted\n")
    listed = cli("status").stdout
    assert ("echo\t" in listed, "planted" in listed) == (True, False)


@pytest.mark.parametrize(("answer", "expected"), [("y", "theirs"), ("", "mine")])
def test_a_terminal_is_asked_once(terminal, answer, expected):
    first = terminal("call", "echo__word").expect("[y/N]: ").type(f"{answer}\n")
    assert (first.finish(), first.text.split()[-1]) == (0, expected)
    second = terminal("call", "echo__word")
    assert (second.finish(), second.text.split()[-1]) == (0, expected)
    assert "[y/N]" not in second.text


def test_leaving_the_question_unanswered_records_nothing(terminal):
    assert terminal("status").expect("[y/N]: ").type("\x04").finish() == 130
    assert "Do you trust" in terminal("status").expect("[y/N]: ").text


@pytest.mark.parametrize("answer", ['"false"', "1"])
def test_only_a_stored_true_trusts_a_folder(tmp_path, answer):
    folders = f"{{{json.dumps(str(tmp_path.resolve()))}: {answer}}}"
    (tmp_path / "trusted.json").write_text(f'{{"version": 1, "folders": {folders}}}')
    with pytest.raises(StorageError, match=r"trusted\.json"):
        TrustedFolders(Folders(tmp_path, tmp_path)).answer_for(tmp_path)
