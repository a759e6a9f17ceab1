import errno
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from hostkit.cli.main import main
from hostkit.text import as_typed


def run_its_tests(folder):
    words = [sys.executable, "-m", "pytest", "-q", "-W", "error", "-p", "no:cacheprovider"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["demo", "class", "my-2nd_plugin"])
@pytest.mark.external
def test_a_new_plugin_validates_passes_its_tests_and_answers(cli, project, name):
    assert f"hostkit call {name}__greet name=Ada" in cli("new", "plugin", name).stdout
    assert cli("validate", "--strict", name).returncode == 0
    run_its_tests(project.folder / name)
    declared = tomllib.loads((project.folder / name / "pyproject.toml").read_text())["project"]
    project.site.install(declared["name"], **declared["entry-points"]["hostkit.plugins"])
    for package in (project.folder / name / "src").iterdir():
        package.rename(project.site.folder / package.name)
    assert cli("call", f"{name}__greet", "name=Ada").stdout == "Hello, Ada!\n"


def test_a_new_package_validates_passes_its_test_installs_and_answers(cli, project):
    cli("new", "package", "welcome-kit")
    assert cli("validate", "--strict", "welcome-kit").returncode == 0
    run_its_tests(project.folder / "welcome-kit")
    assert cli("install", "welcome-kit", "--yes").returncode == 0
    assert cli("call", "mcp__welcome-kit__greet", "name=Ada", "-y").stdout == "Hello, Ada!\n"


@pytest.mark.parametrize("name", ["card", "null"])
def test_a_new_skill_validates_and_is_offered_as_its_advice_says(cli, project, name):
    advice = f'skills = ["./my skills/{name}"]'
    assert advice in cli("new", "skill", name, "--in", "my skills").stdout
    assert cli("validate", "--strict", f"my skills/{name}").returncode == 0
    project.configure(advice)
    assert cli("skills").stdout.startswith(f"{name}\tWrite a short")


def test_nothing_is_ever_overwritten(cli, project):
    project.write("folder/README.md", "mine")
    project.write("file", "mine")
    (project.folder / "link").symlink_to(project.folder / "nowhere")
    before = sorted(project.folder.rglob("*"))
    for name in ("folder", "file", "link"):
        done = cli("new", "plugin", name)
        assert (done.returncode, f"{name} exists already" in done.stderr) == (1, True)
    assert sorted(project.folder.rglob("*")) == before
    assert (project.folder / "folder/README.md").read_text() == "mine"


def test_a_folder_that_cannot_be_written_whole_is_removed(project, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    done = CliRunner().invoke(main, ["new", "plugin", "demo", "--in", str(project.folder)])
    assert (done.exit_code, "No space left" in done.stderr) == (1, True)
    assert not (project.folder / "demo").exists()


@pytest.mark.parametrize(
    ("kind", "name", "said"),
    [
        ("plugin", "My Plugin", "Try 'my-plugin'."),
        ("plugin", "a__b", "Try 'a-b'."),
        ("plugin", "../up", "--in names the folder"),
        ("plugin", "", "must start with a letter"),
        ("plugin", "2fa", "must start with a letter"),
        ("plugin", "größe", "only a-z"),
        ("plugin", "ok\n", "Try 'ok'."),
        ("plugin", "mcp", "is reserved"),
        ("skill", "my_skill", "Try 'my-skill'."),
        ("package", "x" * 49, "over 48 characters"),
    ],
)
def test_an_odd_name_is_refused_with_the_rule(cli, project, kind, name, said):
    done = cli("new", kind, name)
    assert (done.returncode, said in done.stderr) == (2, True)
    assert [path.name for path in project.folder.iterdir()] == [".site"]


def test_a_plugin_given_to_install_is_sent_to_pip(cli, project):
    cli("new", "plugin", "demo", "--in", "my work")
    done = cli("install", "my work/demo")
    assert done.returncode == 1
    assert f"pip install {as_typed(str(project.folder / 'my work/demo'))}" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ('["agent-hostkit"]', '["HostKit>=1"]', 1, 'Depend on "agent-hostkit"'),
        ("demo = ", "mcp = ", 1, "is reserved"),
        (":DemoPlugin", ":Demo Plugin", 1, "must point to"),
        ("hostkit_demo:", "hostkit_dmeo:", 0, "warning: pyproject.toml"),
        ('"hostkit.plugins"', '"other"', 1, "holds neither"),
        ("[project.entry-points.", "[tool.", 1, "holds neither"),
        ("[project]", "[project", 2, "is not valid TOML"),
    ],
)
def test_validate_finds_faults_in_a_plugins_project(cli, project, old, new, code, said):
    cli("new", "plugin", "demo")
    file = project.folder / "demo" / "pyproject.toml"
    file.write_text(file.read_text().replace(old, new))
    done = cli("validate", "demo")
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True)
