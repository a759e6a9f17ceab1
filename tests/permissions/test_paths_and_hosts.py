"""These only ask for decisions: no file is opened and no host is contacted."""

import pytest

from hostkit import Host
from tests.permissions.support import TOOLS, action, echo_tool, host_with, rule
from tests.platforms import link_or_skip, not_on_windows

PRIVATE = {"deny": [rule("*", "*", path="private/**")]}
DOCS = {"allow": [rule("read", "path", path="docs/**")]}


@pytest.fixture(autouse=True)
def links(project, request):
    (project / "docs/deep/deeper").mkdir(parents=True)
    targets = {
        "docs/link": "../private",
        "docs/dangling": "../private/new.txt",
        "docs/here": ".",
        "docs/loop": "loop",
        "docs/down": "deep/deeper",
        "private/out": "../docs",
    }
    case = request.node.callspec.params.values() if hasattr(request.node, "callspec") else ()
    link_or_skip({project / link: target for link, target in targets.items()}, *case)


@pytest.mark.parametrize(
    "path",
    [
        *("private/a.txt", "private", "docs/../private/a.txt", "{project}/private/a.txt"),
        *("docs/link/a.txt", "docs/link/new/file", "docs/dangling", "docs/link/../private/a.txt"),
        *("docs/down/../../private/a.txt", "docs/missing/../link/a.txt", ".//private/./a.txt"),
        *("~/../project/private/a.txt", "$HOME/../project/private", "~/../private/a.txt"),
        *("file://{project}/%70rivate/a.txt", " private/a.txt\n", "PRIVATE/a.txt"),
        *("private\\a.txt", "private\0.txt", "${{PWD}}/private/a.txt"),
        pytest.param("/{project}/private/a.txt", marks=not_on_windows("// starts a network share")),
        pytest.param("docs/../" * 20_000 + "docs/link/a.txt", id="padded"),
        pytest.param("x" * 40_000 + "/../private/a.txt", id="a long name, taken back"),
        pytest.param("x" * 40_000 + "\\..\\private", id="the same with backslashes"),
        pytest.param("file:///" + "x" * 40_000 + "/%2e%2e{project}/private", id="and in a URL"),
        pytest.param(" " * 20_000 + "'" * 20_000 + "private/a", id="long padding before"),
        pytest.param("private" + " " * 40_000, id="long padding after"),
        pytest.param("x" * 40_000 + "/../private/a...b..", id="other dots after the last step up"),
        pytest.param("docs/link/" + "x" * 40_000, id="a long name inside"),
        pytest.param("docs/" + "here/" * 8_000 + "link/a.txt", id="a long way through links"),
    ],
)
async def test_a_path_is_denied_and_not_allowed_however_it_is_reached(project, path):
    path = path.format(project=project.as_posix().removeprefix(project.drive))
    assert await action(PRIVATE, "read", path=path) == "deny"
    assert await action(DOCS, "read", path=path) == "ask"


@pytest.mark.parametrize(
    "path",
    [
        *("docs", "docs/a.txt", "./docs/new/文件.txt", "{project}/docs/a.txt", "docs/down/x"),
        *("docs/deep/../a.txt", "~/../project/docs/a.txt", "file://{project}/docs/a.txt"),
    ],
)
async def test_a_path_inside_the_pattern_is_allowed(project, path):
    assert (
        await action(DOCS | PRIVATE, "read", path=path.format(project=project.as_posix()))
        == "allow"
    )


@pytest.mark.parametrize(
    "path", ["", "~/x", "../x", "$HOME/x", "https://a.example/x", "~\0", "~\0/a", 5]
)
async def test_what_may_lead_elsewhere_is_not_allowed_as_a_relative_path(path):
    assert await action({"allow": [rule("read", "path", path="**")]}, "read", path=path) == "ask"


@pytest.mark.parametrize(
    ("pattern", "path", "allowed", "denied"),
    [
        ("docs/*.txt", "docs/a.txt", True, True),
        ("docs/*.txt", "docs/deep/a.txt", False, False),
        ("docs/**/*.txt", "docs/deep/deeper/a.txt", True, True),
        ("docs/**", "docs2/a.txt", False, False),
        ("docs", "docs/a.txt", False, True),
        ("**/*.db", "/elsewhere/a.db", False, True),
        ("~/notes/**", "../user/notes/a", True, True),
        ("docs/link/**", "private/a.txt", True, True),
        ("private/**", "private/out/a.txt", False, True),
        ("café/**", "cafe\u0301/a", False, True),
        ("/**", "/a", True, True),
    ],
)
async def test_path_patterns(pattern, path, allowed, denied):
    rules = [rule("read", "path", path=pattern)]
    assert (await action({"allow": rules}, "read", path=path) == "allow") is allowed
    assert (await action({"deny": rules}, "read", path=path) == "deny") is denied


async def test_a_pattern_is_relative_to_the_config_file(project):
    config = project / "docs/hostkit.toml"
    config.write_text('permissions.allow = [{ tool = "read", when.path.path = "deep/**" }]')
    async with Host(config, tools=TOOLS, discover=False) as host:
        assert (await host.check("read", {"path": "docs/deep/a"})).allowed
        assert not (await host.check("read", {"path": "deep/a"})).allowed


async def test_a_link_made_after_a_decision_is_seen_by_the_next(project):
    async with host_with(PRIVATE) as host:
        assert (await host.check("read", {"path": "later"})).allowed
        (project / "later").symlink_to("private/a.txt")
        assert (await host.check("read", {"path": "later"})).action == "deny"


@not_on_windows("Windows does not remove a working folder")
async def test_rules_still_work_when_the_working_folder_is_gone(project, monkeypatch):
    async with host_with(DOCS | PRIVATE) as host:
        monkeypatch.chdir(project / "docs/deep/deeper")
        (project / "docs/deep/deeper").rmdir()
        assert (await host.check("read", {"path": "private/a"})).action == "deny"
        assert (await host.check("read", {"path": "docs/a"})).action == "ask"


async def test_elsewhere_a_relative_path_is_never_allowed_and_is_denied_in_any_folder(project):
    tool = echo_tool("read", "path", folders=(project, project / "docs/deep"))
    async with host_with(DOCS | PRIVATE, [tool]) as host:
        paths = [f"{project}/docs/a.txt", "docs/a.txt", "private/a", "../../private/a"]
        found = [(await host.check("read", {"path": path})).action for path in paths]
    assert found == ["allow", "ask", "deny", "deny"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, "ask") for path in ("vault/a", "./VAULT", "repo/vault/a", "../vault/a")),
        *((path, "ask") for path in ("conf/prod.yaml", "prod.yaml", "certs/a.crt")),
        *((path, "allow") for path in ("a", "lib/vault/a", "/vault/a", "vaults/a", "certs/a.txt")),
    ],
)
async def test_a_relative_path_that_ends_like_a_denied_one_asks(path, expected):
    patterns = [f"/srv/repo/{name}" for name in ("vault/**", "conf/prod.yaml", "certs/*.crt")]
    rules = {"allow": ["read"], "deny": [rule("*", "*", path=patterns)]}
    assert await action(rules, "read", path=path) == expected
    assert await action(rules, "note", text="vault") == "allow"


@pytest.mark.parametrize("text", ["private", " Private/a", "docs/link/a", "a/b.DB", "~/notes/a"])
async def test_one_denied_path_among_many_rows_is_found(text):
    rules = {"deny": [rule("*", "*", path=["private/**", "**/*.db", "~/notes"])]}
    rows = [{"private": n, "name": f"a private row {n}", "file": f"docs/{n}"} for n in range(40)]
    assert await action(rules, "note", options=rows) == "allow"
    assert await action(rules, "note", options=[*rows, {"name": text}]) == "deny"


async def test_rules_cover_a_list_of_paths_between_them():
    rules = {"allow": [rule("read", "path", path=f"{name}/**") for name in ("docs", "src")]}
    assert await action(rules, "read", path=["docs/a", "src/b"]) == "allow"
    assert await action(rules, "read", path=["docs/a", "lib/b"]) == "ask"


async def test_a_deny_sees_paths_and_urls_in_a_command_but_not_in_prose():
    rules = {"deny": [*PRIVATE["deny"], rule("*", "*", host="bad.example")]}
    assert await action(rules, "bash", command="wc <'private'/a.txt") == "deny"
    assert await action(rules, "bash", command="curl -s https://bad.example/?a=b") == "deny"
    assert await action(rules, "note", text="see private/a.txt") == "allow"


@pytest.mark.parametrize(
    ("url", "allowed", "denied"),
    [
        ("https://site.example", True, True),
        ("HTTP://user:pw@SITE.example.:8080/a?b#c", True, True),
        ("site.example/a", True, True),
        ("https://site.example@other.example/", False, False),
        ("https://site.example.other.example/", False, False),
        ("https://other.example/site.example?@site.example#@site.example", False, False),
        ("https://sub.site.example/", False, False),
        ("https://site.example\\@other.example/", False, True),
        ("https://other.example\\@site.example/", False, True),
        (" https://si\tte.example/", False, True),
        ("https://%73ite.example/", False, True),
        ("https://ｓite。exam\u00adple/", False, True),
        ("https:site.example", False, True),
        ("https:///site.example", False, True),
        ("view-source:https://site.example", False, True),
        ("git@site.example:a/b.git", False, True),
        ("file://site.example/etc/hosts", False, True),
        ("https://[broken", False, False),
    ],
)
async def test_a_host_rule_goes_by_the_real_host(url, allowed, denied):
    rules = [rule("fetch", "url", host="site.example")]
    assert (await action({"allow": rules}, "fetch", url=url) == "allow") is allowed
    assert (await action({"deny": rules}, "fetch", url=url) == "deny") is denied


@pytest.mark.parametrize(
    ("pattern", "host", "matches"),
    [
        ("*.site.example", "a.b.site.example", True),
        ("*.site.example", "site.example", False),
        ("*.site.example", "offsite.example", False),
        ("bücher.example", "xn--bcher-kva.example", True),
        *(("192.0.2.1", host, True) for host in ("3221225985", "0xc0.0.2.1", "[::ffff:c000:201]")),
        ("2001:db8::1", "[2001:DB8:0::1]:80", True),
        ("192.0.*", "192.0.2.7", True),
        ("192.0.*", "192.0.site.example", False),
    ],
)
async def test_host_patterns(pattern, host, matches):
    rules, url = [rule("fetch", "url", host=pattern)], f"http://{host}/"
    assert (await action({"allow": rules}, "fetch", url=url) == "allow") is matches
    assert (await action({"deny": rules}, "fetch", url=url) == "deny") is matches


async def test_a_name_that_clients_encode_differently_is_not_allowed():
    rules = {"allow": [rule("fetch", "url", host="strasse.example")]}
    assert await action(rules, "fetch", url="https://straße.example/") == "ask"
