"""`validate`, `install`, `update` and `uninstall`."""

import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from attrs import asdict, evolve

from hostkit.cli import output
from hostkit.cli.options import json_option
from hostkit.cli.session import FAILED, Session, command
from hostkit.errors import Diagnostic, Level, PackageError
from hostkit.packages import validation
from hostkit.packages.package import Package
from hostkit.packages.staging import source_of, staged
from hostkit.packages.store import Store, refuse_duplicate
from hostkit.text import visible

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_ref_option = click.option("--ref", help="A git branch, tag or full commit id.")


@command
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@json_option
def validate(session: Session, path: Path, strict: bool, as_json: bool) -> int:
    """Check a package, a skill or a folder of skills. Nothing is started."""
    found = validation.validate(path)
    counts = Counter(diagnostic.level for diagnostic in found.diagnostics)
    if as_json:
        output.print_json([asdict(diagnostic) for diagnostic in found.diagnostics])
    else:
        tally = f"Errors: {counts[Level.ERROR]}. Warnings: {counts[Level.WARNING]}."
        _show([*_remarks(found.diagnostics), f"{found.summary}. {tally}"])
    return FAILED if counts[Level.ERROR] or (strict and counts[Level.WARNING]) else 0


@command
@click.argument("source", metavar="PATH_OR_GIT_URL")
@click.option("--subfolder", default=".", help="Where the package lies within the source.")
@_ref_option
@_yes_option
def install(session: Session, source: str, subfolder: str, ref: str | None, yes: bool) -> None:
    """Check a package, show what it would run, and install a copy for hosts of this name."""
    session.secrets.learn(source)
    store = Store(session.folders)
    with staged(source_of(source, subfolder, ref), store) as (package, record):
        refuse_duplicate(package.name, store.installed())
        _review(package, "Install", yes)
        store.add(package.name, package.root, record, replace=False)
    output.say(f"Installed {package.name}.")


@command
@click.argument("name")
@_ref_option
@_yes_option
def update(session: Session, name: str, ref: str | None, yes: bool) -> None:
    """Fetch an installed package again from where it came. Its data is kept."""
    store = Store(session.folders)
    old = store.record(name)
    session.secrets.learn(old.source.location)
    with staged(evolve(old.source, ref=ref or old.source.ref), store) as (package, new):
        if package.name != name:
            raise PackageError(
                f'The source now holds "{package.name}". Install that, and uninstall "{name}".'
            )
        unchanged = new.commit and evolve(new, copy=old.copy) == old
        if unchanged and store.root(name).is_dir():
            return output.say(f"{name} is up to date.")
        _review(package, "Update", yes)
        store.add(name, package.root, new, replace=True)
    return output.say(f"Updated {name}.")


@command
@click.argument("name")
@click.option("--delete-data", is_flag=True, help="Delete its PLUGIN_DATA too.")
def uninstall(session: Session, name: str, delete_data: bool) -> None:
    """Remove an installed package. Its data is kept, unless you say otherwise."""
    store = Store(session.folders)
    data = store.data_folder(name)
    only_data_is_left = delete_data and data.exists() and name not in store.installed()
    if not only_data_is_left:
        store.remove(name)
        output.say(f"Uninstalled {name}.")
    if data.exists() and delete_data:
        shutil.rmtree(data)
        output.say(f"Deleted {data}.")
    elif data.exists():
        output.say(f"Its data is kept in {data}. --delete-data deletes it.")


def _review(package: Package, verb: str, yes: bool) -> None:
    _show([*_remarks(package.diagnostics), *_contents(package)])
    try:
        agreed = yes or click.confirm(f"{verb} {package.name}?", err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        agreed = False
    if not agreed:
        raise PackageError("Nothing was changed. Answer y, or pass --yes, to go ahead.")


def _contents(package: Package) -> Iterator[str]:
    """Nothing is cut short, since the end of a long command is the place to hide something."""
    yield " ".join(filter(None, [package.name, package.version, f"({package.spec})"]))
    for skill in package.skills:
        yield f"  skill {skill.name}"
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


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        output.say(visible(line).replace("\n", r"\n"))
