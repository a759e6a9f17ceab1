"""The commands `validate`, `install`, `update` and `uninstall`."""

import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
from attrs import asdict

from hostkit import ChoiceNeeded, Diagnostic, HostkitError, Level, Package, PackageError, Packages
from hostkit.cli import output
from hostkit.cli.exit_codes import FAILED
from hostkit.cli.known import completions
from hostkit.cli.options import json_option, strict_option
from hostkit.cli.session import Session, command, exit_code_for

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_ref_option = click.option("--ref", help="A git branch, tag or full commit id.")


def _installed(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    with suppress(HostkitError):
        names = Packages(Session(context.meta).folders).installed()
        return completions(names, start)
    return []


@command
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@strict_option
@json_option
def validate(session: Session, path: Path, strict: bool, as_json: bool) -> int:
    """Check a package, a marketplace, skills or a plugin's project.

    Nothing is started or imported.
    """
    found = Packages(session.folders).validate(path)
    counts = Counter(diagnostic.level for diagnostic in found.diagnostics)
    if as_json:
        output.print_json([asdict(diagnostic) for diagnostic in found.diagnostics])
    else:
        tally = f"Errors: {counts[Level.ERROR]}. Warnings: {counts[Level.WARNING]}."
        output.lines([*_remarks(found.diagnostics), f"{found.summary}. {tally}"])
    return exit_code_for(counts, strict=strict)


@command
@click.argument("source", metavar="PATH_OR_GIT_URL", type=click.Path(readable=False))
@click.option("--plugin", metavar="NAME", help="Which package of a marketplace to install.")
@click.option("--subfolder", default=".", help="Where the package lies within the source.")
@_ref_option
@_yes_option
def install(
    session: Session, source: str, plugin: str | None, subfolder: str, ref: str | None, yes: bool
) -> int:
    """Check a package, show what it would run, and install a copy for hosts of this name.

    For a marketplace, list its packages.
    """
    try:
        with _reviewing("Install", yes) as review:
            installed = Packages(session.folders).install(
                source, plugin=plugin, subfolder=subfolder, ref=ref, review=review
            )
    except ChoiceNeeded as choice:
        rows = [asdict(entry, recurse=False) for entry in choice.marketplace.entries.values()]
        output.listing(rows, ["name", "description"], as_json=False)
        for remark in _remarks(choice.marketplace.diagnostics):
            output.note(remark)
        output.note("This is a marketplace. Add --plugin NAME to install one of these packages.")
        return FAILED if yes else 0  # With --yes, a script expects something to be installed.
    output.say(f"Installed {installed.name}.")
    return 0


@command
@click.argument("name", shell_complete=_installed)
@_ref_option
@_yes_option
def update(session: Session, name: str, ref: str | None, yes: bool) -> None:
    """Fetch an installed package again from where it came. Its data is kept."""
    with _reviewing("Update", yes) as review:
        updated = Packages(session.folders).update(name, ref=ref, review=review)
    output.say(f"Updated {name}." if updated else f"{name} is up to date.")


@command
@click.argument("name", shell_complete=_installed)
@click.option("--delete-data", is_flag=True, help="Delete its PLUGIN_DATA too.")
def uninstall(session: Session, name: str, delete_data: bool) -> None:
    """Remove an installed package. Its data is kept, unless you say otherwise."""
    packages = Packages(session.folders)
    data = packages.data_folder(name)
    was_installed, had_data = name in packages.installed(), data.exists()
    packages.uninstall(name, delete_data=delete_data)
    if was_installed:
        output.say(f"Uninstalled {name}.")
    if had_data and delete_data:
        output.say(f"Deleted {data}.")
    elif had_data:
        output.say(f"Its data is kept in {data}. --delete-data deletes it.")


@contextmanager
def _reviewing(verb: str, yes: bool) -> Iterator[Callable[[Package], bool]]:
    """Show a spinner, and yield a review that replaces it with the package and a question."""

    def review(package: Package) -> bool:
        spinner.close()
        output.lines([*_contents(package), *_remarks(package.diagnostics)])
        try:
            if yes or click.confirm(f"{verb} {package.name}?", err=True):
                return True
        except click.Abort:
            if sys.stdin.isatty():
                raise
        raise PackageError("Nothing was changed. Answer y, or pass --yes, to go ahead.")

    with ExitStack() as spinner:
        spinner.enter_context(output.progress("Fetching and checking the package"))
        yield review


def _contents(package: Package) -> Iterator[str]:
    """What a package holds. Nothing is shortened, since a long command could hide its end."""
    yield " ".join(filter(None, [package.name, package.version, f"({package.spec})"]))
    yield from (f"  skill {skill.name}" for skill in package.skills)
    yield from (f"  command {one.name}" for one in package.commands)
    yield from (f"  agent {agent.name}" for agent in package.agents)
    for name, server in package.servers.items():
        if server.command:
            yield f"  server {name} runs: {shlex.join([server.command, *server.args])}"
        else:
            yield f"  server {name} connects to: {server.url}"
        if server.cwd:
            yield f"    in {shlex.quote(server.cwd)}"
        for kind, table in (("env", server.env), ("header", server.headers)):
            yield from (f"    {kind} {key}={shlex.quote(value)}" for key, value in table.items())


def _remarks(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    return (f"{found.level}: {found.message}" for found in diagnostics)
