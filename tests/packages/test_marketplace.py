"""Marketplaces, in repositories and folders that the tests make."""

import pytest

from hostkit import ChoiceNeeded, Host, PackageError, read_package
from tests.packages.folders import git, redirect_git, write_json, write_layout
from tests.platforms import needs_git
from tests.skills.folders import messages, write, write_skill

CLAUDE = ".claude-plugin/marketplace.json"


@pytest.fixture
def shop(tmp_path):
    write(write_layout(tmp_path / "shop" / "plugins" / "demo") / "commands" / "go.md", "Go.")
    return tmp_path / "shop"


def offer(shop, *entries, file=CLAUDE, **fields):
    write_json(shop / file, {"name": "shop", "plugins": list(entries)} | fields)
    return shop


def commit(repository):
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "-m", "Change")
    return git(repository, "rev-parse", "HEAD")


def reviewed(packages, source, **options):
    seen = []
    packages.install(source, review=lambda package: seen.append(package) or True, **options)
    return seen[0]


def test_install_lists_a_marketplace_and_then_installs_one_package(cli, shop, packages):
    entry = {"name": "demo", "source": "./plugins/demo", "description": "Goes.\x1b[2K\nfake"}
    commit(offer(shop, entry | {"hooks": {"PreToolUse": []}}, {"name": "broken"}))
    done = cli("install", shop.as_uri())
    assert (done.returncode, done.stdout) == (0, "demo\tGoes.\\x1b[2K fake\n")
    assert "--plugin NAME" in done.stderr
    assert "(broken) has no usable source" in done.stderr
    assert (cli("install", shop, "--yes").returncode, packages.installed()) == (1, {})
    done = cli("install", shop.as_uri(), "--plugin", "demo", "--yes")
    assert "  command go\n" in done.stdout
    assert "Shell hooks will not run" in done.stdout
    assert packages.installed()["demo"].plugin == "demo"


@pytest.mark.parametrize(
    ("file", "source", "fields"),
    [
        (CLAUDE, "./plugins/demo", {"metadata": {"pluginRoot": "./plugins"}}),
        (CLAUDE, "./demo", {"metadata": {"pluginRoot": "./plugins"}}),
        (".agents/plugins/marketplace.json", {"source": "local", "path": "./plugins/demo/"}, {}),
        (".cursor-plugin/marketplace.json", "demo", {"metadata": {"pluginRoot": "plugins"}}),
    ],
)
def test_each_clients_marketplace_installs_under_the_entrys_name(
    shop, packages, file, source, fields
):
    offer(shop, {"name": "My Demo", "source": source}, file=file, **fields)
    with pytest.raises(ChoiceNeeded) as raised:
        packages.install(shop)
    assert raised.value.marketplace == packages.marketplace(shop)
    package = reviewed(packages, shop, plugin="My Demo")
    assert [command.qualified_name for command in package.commands] == ["my-demo:go"]
    assert packages.update("my-demo").name == "my-demo"


@pytest.mark.parametrize(
    "source",
    [
        {"source": "github", "repo": "acme/tools", "path": "plugins/demo"},
        {"source": "git-subdir", "url": "acme/tools", "path": "plugins/demo", "ref": "main"},
        {"source": "url", "url": "https://github.com/acme/tools.git", "path": "./plugins/demo"},
    ],
)
def test_a_source_elsewhere_stays_at_its_pin_until_that_moves(shop, packages, monkeypatch, source):
    def installed_text():
        return (packages.installed()["demo"].root / "commands" / "go.md").read_text()

    redirect_git(monkeypatch, "https://github.com/acme/tools.git", shop)
    first = commit(shop)
    write(shop / "plugins" / "demo" / "commands" / "go.md", "Stop.")
    second = commit(shop)
    index = offer(shop.with_name("index"), {"name": "demo", "source": source | {"sha": first}})
    package = reviewed(packages, index, plugin="demo")
    assert f"acme/tools.git, at commit {first}" in messages(package.diagnostics)
    assert (packages.update("demo"), installed_text()) == (None, "Go.")
    offer(index, {"name": "demo", "source": source | {"sha": second}})
    assert (packages.update("demo").commit, installed_text()) == (second, "Stop.")


async def test_entries_without_a_manifest_share_a_folder_and_get_their_own_skills(shop, packages):
    for name in ("a", "b"):
        write_skill(shop / "skills" / name)
    entries = [
        {"name": n, "source": "./", "strict": False, "skills": f"./skills/{n}"} for n in "ab"
    ]
    packages.install(offer(shop, *entries), plugin="a")
    async with Host({"packages": {"b": {"path": str(shop)}}}, discover=False) as host:
        assert [skill.qualified_name for skill in host.skills()] == ["a:a", "b:b"]
    with pytest.raises(PackageError, match="several packages in this folder"):
        read_package(shop)


def test_a_folder_that_only_a_marketplace_describes_loads_and_installs(shop, packages):
    folder = write_skill(shop / "plugins" / "bare" / "skills" / "tidy").parents[2]
    servers = {"s": {"command": "server"}}
    offer(shop, {"name": "bare", "source": "./plugins/bare", "version": "2", "mcpServers": servers})
    for package in (read_package(folder), reviewed(packages, folder)):
        assert (package.name, package.version, package.spec) == ("bare", "2", "claude-code")
        assert (len(package.skills), list(package.servers)) == (1, ["s"])
    (folder / ".git").mkdir()
    with pytest.raises(PackageError, match=r"no marketplace\.json describes"):
        read_package(folder)


@pytest.mark.parametrize(("strict", "names"), [(True, ["go", "extra"]), (False, ["extra"])])
def test_an_entry_adds_to_the_manifest_unless_it_is_not_strict(shop, packages, strict, names):
    write(shop / "plugins" / "demo" / "extra.md", "More.")
    entry = {"name": "demo", "source": "./plugins/demo", "commands": "./extra.md", "strict": strict}
    package = reviewed(packages, offer(shop, entry), plugin="demo")
    assert [command.name for command in package.commands] == names


def test_a_package_that_is_also_a_marketplace_installs_itself(shop, packages):
    offer(shop, {"name": "own", "source": "./"}, {"name": "demo", "source": "./plugins/demo"})
    package = reviewed(packages, write_layout(shop, name="own"))
    assert (package.name, "from: own, demo" in messages(package.diagnostics)) == ("own", True)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"name": "dmeo", "source": "."}, 'offers no "demo". Did you mean "dmeo"'),
        ({"source": "../"}, "leads outside its source"),
        ({"source": "./absent"}, "is not a folder of the source"),
        ({"source": 5}, "has no usable source"),
        ({"source": {"source": "npm", "package": "demo"}}, 'type "npm"'),
        ({"source": {"source": "url"}}, "needs a `url`"),
        ({"source": {"source": "url", "url": "./x", "sha": "main"}}, "no full commit id"),
        pytest.param(
            {"source": {"source": "url", "url": "./", "sha": "1" * 40}},
            "git fetch failed",
            marks=needs_git,
        ),
    ],
)
def test_a_bad_entry_is_explained_and_installs_nothing(shop, packages, home, entry, cause):
    with pytest.raises(PackageError, match=cause):
        packages.install(offer(shop, {"name": "demo"} | entry), plugin="demo")
    assert list((home / "packages").iterdir()) == []


def test_a_remote_marketplace_cannot_name_a_local_repository(shop, packages, monkeypatch):
    commit(offer(shop, {"name": "demo", "source": {"source": "url", "url": shop.as_uri()}}))
    redirect_git(monkeypatch, "https://example.invalid/shop.git", shop)
    with pytest.raises(PackageError, match="not a remote git URL"):
        packages.install("https://example.invalid/shop.git", plugin="demo")
    assert packages.install(shop.as_uri(), subfolder="plugins/demo").name == "demo"


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not valid JSON"), ("{}", "plugins: is missing")]
)
def test_a_broken_marketplace_is_explained(shop, packages, text, cause):
    write(shop / CLAUDE, text)
    with pytest.raises(PackageError, match=cause):
        packages.install(shop)


def test_validate_checks_a_marketplace_and_the_packages_within_it(shop, packages):
    write(shop / "plugins" / "demo" / "commands" / "empty.md", "")
    offer(shop, {"name": "demo", "source": "./plugins/demo"}, {"name": "gone", "source": "./gone"})
    found = packages.validate(shop / CLAUDE)
    assert found.summary == "A marketplace of 2 packages"
    for words in ("error: plugins/demo/commands/empty.md: is empty", "error: gone: is no folder"):
        assert words in messages(found.diagnostics)
