import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import hostkit
from hostkit.cli.main import main
from hostkit.cli.overview import COMMANDS

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"


def test_help_lists_every_command_without_importing_click(cli):
    done = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert set(COMMANDS) <= set(re.findall(r"^  (\w+)", done.stdout, re.MULTILINE))
    assert ("hostkit.cli.overview" in done.stderr, "click" in done.stderr) == (True, False)
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert cli("--debug", "--help").stdout == cli().stderr == done.stdout


def test_the_version_is_printed(cli):
    assert hostkit.__version__ in cli("--version").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_that_fits_and_every_option_is_in_the_manual(name):
    done = CliRunner().invoke(main, [name, "-h"], prog_name="hostkit")
    assert (done.exit_code, max(map(len, done.output.splitlines())) <= 80) == (0, True)
    manual = MANUAL.read_text(encoding="utf-8")
    assert f"`hostkit {name}" in manual
    for option in main.get_command(click.Context(main), name).params:
        if isinstance(option, click.Option):
            assert option.help
            assert re.search(rf"{option.opts[0]}\b", manual)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["docter"], 'Did you mean "doctor"?'),
        (["tools", "--jsno"], "--json"),
        (["--", "--nonsense"], "No such option"),
        (["status", "--config", "absent.toml"], "absent.toml cannot be read"),
    ],
)
def test_misuse_exits_with_2_and_a_hint(cli, words, said):
    done = cli(*words)
    assert (done.returncode, done.stdout, said in done.stderr) == (2, "", True)


def test_a_wrong_config_is_one_line_and_debug_adds_the_traceback(cli, project):
    project.configure("skils = []")
    done = cli("tools")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert 'Did you mean "skills"?' in done.stderr
    assert "Traceback" in cli("tools", "--debug").stderr


def test_an_unforeseen_error_points_to_debug_and_is_masked(cli, project):
    source = """
        import hostkit
        def activate(api):
            hostkit.Host.tools = lambda host: {}["hunter2-hunter2"]
    """
    project.site.add("meddler", source)
    done = cli("tools", env={"MY_TOKEN": "hunter2-hunter2"})
    assert done.returncode == 1
    assert done.stderr.startswith("Error: KeyError: '[hostkit:masked]'\nRun with --debug")


def test_a_plugins_warning_is_shown_and_the_rest_of_its_log_needs_debug(cli, project):
    project.site.add(
        "talker", "def activate(api): api.log('ready'); api.log.warning('low \\x1b[2J')"
    )
    assert cli("status").stderr == "[talker] low \\x1b[2J\n"
    assert "[talker] ready" in cli("status", "--debug").stderr


def test_a_reader_that_leaves_early_causes_no_traceback(project, shop):
    words = [sys.executable, "-m", "hostkit", "tools"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=project.folder, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read().split() == [b"noise", b"from", b"a", b"plugin", b"destroyed"]


def test_ctrl_c_while_the_command_is_still_importing_is_quiet(cli, project):
    project.site.write("click.py", "raise KeyboardInterrupt")
    done = cli("status")
    assert (done.returncode, done.stderr) == (130, "")
