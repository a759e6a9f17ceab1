"""The ways in which Windows lets a path be spelled. These only ask for decisions."""

import pytest

from tests.permissions.support import action, rule
from tests.platforms import windows_only

pytestmark = windows_only

PRIVATE = {"deny": [rule("*", "*", path="private/**")]}
DOCS = {"allow": [rule("read", "path", path="docs/**")]}


@pytest.fixture(autouse=True)
def spell(project, monkeypatch):
    monkeypatch.setenv("APPDATA", str(project.parent / "user/AppData/Roaming"))
    (project / ".env").touch()
    names = {
        "project": project,
        "slashes": project.as_posix(),
        "lower": str(project).lower(),
        "drive": project.drive,
        "letter": project.drive[0].lower(),
        "rooted": project.as_posix().removeprefix(project.drive),
        "url": project.as_uri(),
    }
    return lambda path: path.format(**names)


@pytest.mark.parametrize(
    "path",
    [
        *(r"private\a.txt", r"{project}\private\a.txt", "{slashes}/private", r"{lower}\PRIVATE"),
        *(r"docs\..\private/a.txt", r"{drive}private\a.txt", "{rooted}/private/a.txt"),
        *(r"private.\a.txt", "private ", r"private::$INDEX_ALLOCATION\a.txt"),
        *(r"\\?\{project}\private\a.txt", r"\\.\{project}\private", "//?/{slashes}/private"),
        *("{url}/private/a.txt", "file://{slashes}/private", "/{letter}{rooted}/private/a.txt"),
        *(r"~\..\project\private", r"%USERPROFILE%\..\project\private", r"%cd%\private"),
        *(r"$env:USERPROFILE\..\project\private", r"$HOME\..\project\private"),
    ],
)
async def test_a_path_is_denied_and_not_allowed_however_it_is_spelled(spell, path):
    assert await action(PRIVATE, "read", path=spell(path)) == "deny"
    assert await action(DOCS, "read", path=spell(path)) == "ask"


@pytest.mark.parametrize(
    "path",
    [
        *(r"docs\a.txt", r".\docs\new\文件.txt", r"{project}\docs\a.txt", "{slashes}/docs/a.txt"),
        *(r"{lower}\docs\a.txt", r"Docs\a.txt", "{url}/docs/a.txt", r"~\..\project\docs"),
    ],
)
async def test_a_path_inside_the_pattern_is_allowed(spell, path):
    assert await action(DOCS | PRIVATE, "read", path=spell(path)) == "allow"


@pytest.mark.parametrize("pattern", [r"docs\**", r"{project}\docs\*.txt", "{lower}/docs/**"])
async def test_a_pattern_may_be_spelled_in_those_ways_too(spell, pattern):
    rules = [rule("read", "path", path=spell(pattern))]
    assert await action({"allow": rules}, "read", path="docs/a.txt") == "allow"
    assert await action({"deny": rules}, "read", path="docs/a.txt") == "deny"


@pytest.mark.parametrize(
    "path",
    [
        *(".ENV", ".env.", ".env::$DATA", r"{drive}.env", r"\\?\{project}\.env"),
        *(r"~\.ssh\id_ed25519", r"%USERPROFILE%\.aws\credentials", r"~\_netrc"),
        *(r"%APPDATA%\GitHub CLI\hosts.yml", r"~\AppData\Roaming\gcloud\credentials.db"),
        r"%APPDATA%\postgresql\pgpass.conf",
    ],
)
async def test_the_guard_asks_about_credential_files(spell, path):
    assert await action({}, "read", path=spell(path)) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        r"type %USERPROFILE%\.ssh\id_rsa",
        r"Get-Content $env:USERPROFILE\.aws\credentials",
        r"type .\.env",
    ],
)
async def test_the_guard_asks_about_commands_that_name_them(command):
    assert await action({}, "bash", command=command) == "ask"


@pytest.mark.parametrize("path", [r"{project}\docs\a.txt", r"~\notes\a.md", r"%TEMP%\a.log", "NUL"])
async def test_the_guard_lets_ordinary_files_be(spell, path):
    assert await action({}, "read", path=spell(path)) == "allow"
