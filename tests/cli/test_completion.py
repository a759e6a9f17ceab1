import shutil
import subprocess
import sys

import pytest

from tests.cli.support import server, skill


@pytest.fixture
def complete(cli):
    def run(line):
        place = str(line.count(" ") + 1)
        asked = {"COMP_WORDS": f"hostkit {line}", "COMP_CWORD": place}
        done = cli(env=asked | {"_HOSTKIT_COMPLETE": "bash_complete"})
        assert done.stderr == ""
        return [answer.removeprefix("plain,") for answer in done.stdout.splitlines() if answer]

    return run


def test_commands_and_options_complete(complete):
    assert complete("con") == ["config"]
    assert complete("call --y") == ["--yes"]
    assert complete("nonsense x") == []


def test_the_script_has_no_carriage_return_for_a_shell_to_trip_over():
    script = subprocess.check_output([sys.executable, "-m", "hostkit", "completion", "zsh"])
    assert b"compdef hostkit\n" in script
    assert b"\r" not in script


def test_names_complete_once_a_command_has_seen_them(complete, cli, project, shop):
    project.write("skills/brew/SKILL.md", skill("brew", "Make tea."))
    project.configure('skills = ["skills"]', server("files"), server('"a;$(b)"'))
    assert complete("call shop__p") == []
    cli("status")
    assert complete("call shop__p") == ["shop__price", "shop__photo"]
    assert complete("explain mcp__fi") == ["mcp__files__echo"]
    assert complete("config mcp") == ["mcp:files"]
    assert (complete("login "), complete("skills ")) == (["files"], ["brew"])


def test_completing_runs_nothing_and_reads_no_file_of_the_folder(complete, cli, project):
    project.site.add("loud", "open('imported', 'w').close()\ndef activate(api): pass")
    cli("status")
    (project.folder / "imported").unlink()
    project.write("hostkit.toml", server("theirs", more='env.FAULTY_LOG = "ran"'))
    assert (complete("config lo"), complete("config mcp")) == (["loud"], [])
    assert not any((project.folder / name).exists() for name in ("imported", "ran"))


def test_each_config_has_its_own_names(complete, cli, project):
    project.write("other.toml", server("other"))
    cli("skills", "--config", "other.toml")
    assert complete("config --config other.toml mcp") == ["mcp:other"]
    assert complete("config mcp") == []


def test_a_spoilt_cache_costs_only_the_completions(complete, cli, home, shop):
    cli("status")
    for file in (home / "cache" / "completion").iterdir():
        file.write_text("{")
    assert complete("call shop") == []
    assert cli("status").returncode == 0
    assert complete("call shop__e") == ["shop__echo"]


def test_installed_packages_complete(complete, cli, home):
    cli("new", "package", "kit")
    cli("install", "kit", "--yes")
    assert complete("uninstall k") == ["kit"]
    (home / "packages" / "installed.json").write_text("{")
    assert complete("update k") == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("doc", "doctor"),
        ("config mc", "mcp:files"),
        ("config mcp : f", "files"),
        ("config mcp :", "files"),
    ],
)
def test_bash_completes_across_the_colon_at_which_it_splits_a_word(cli, project, words, reply):
    project.configure(server("files"))
    cli("skills")
    script = f"""
        eval "$(hostkit completion bash)"
        COMP_WORDS=(hostkit {words}) COMP_CWORD={len(words.split())}
        _hostkit_completion hostkit
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], cwd=project.folder, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (f"{reply}\n", "")


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(cli, shell):
    assert f"_HOSTKIT_COMPLETE={shell}_complete" in cli("completion", shell).stdout
