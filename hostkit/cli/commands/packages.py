"""`validate`, `install`, `update` and `uninstall`."""

import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
from attrs import asdict, evolve

from hostkit.cli import output
from hostkit.cli.known import completions
from hostkit.cli.options import json_option, strict_option
from hostkit.cli.session import Session, command, verdict
from hostkit.errors import Diagnostic, HostkitError, Level, PackageError
from hostkit.packages import validation
from hostkit.packages.package import Package
from hostkit.packages.reader import manifest_file
from hostkit.packages.staging import source_of, staged
from hostkit.packages.store import Installed, Source, Store, refuse_duplicate
from hostkit.plugins.project import check_project

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_ref_option = click.option("--ref", help="A git branch, tag or full commit id.")


def _installed(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    with suppress(HostkitError):
        names = Store(Session(context.meta).folders).installed()
        return completions(names, start)
    return []


@command
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@strict_option
@json_option
def validate(session: Session, path: Path, strict: bool, as_json: bool) -> int:
    """Check a package, a skill, a folder of skills or a plugin's project.

    Nothing is started or imported.
    """
    found = _plugin_project(path) or validation.validate(path)
    counts = Counter(diagnostic.level for diagnostic in found.diagnostics)
    if as_json:
        output.print_json([asdict(diagnostic) for diagnostic in found.diagnostics])
    else:
        tally = f"Errors: {counts[Level.ERROR]}. Warnings: {counts[Level.WARNING]}."
        output.lines([*_remarks(found.diagnostics), f"{found.summary}. {tally}"])
    return verdict(counts, strict=strict)


@command
@click.argument("source", metavar="PATH_OR_GIT_URL", type=click.Path(readable=False))
@click.option("--subfolder", default=".", help="Where the package lies within the source.")
@_ref_option
@_yes_option
def install(session: Session, source: str, subfolder: str, ref: str | None, yes: bool) -> None:
    """Check a package, show what it would run, and install a copy for hosts of this name."""
    session.secrets.learn(source)
    if _plugin_project(Path(source, subfolder)):
        path = shlex.quote(os.path.abspath(Path(source, subfolder)))  # noqa: PTH100
        raise PackageError(f"that is a Python plugin, so pip installs it: pip install {path}")
    store = Store(session.folders)
    with _fetched(source_of(source, subfolder, ref), store) as (package, record):
        refuse_duplicate(package.name, store.installed())
        _review(package, "Install", yes)
        store.add(package.name, package.root, record, replace=False)
    output.say(f"Installed {package.name}.")


@command
@click.argument("name", shell_complete=_installed)
@_ref_option
@_yes_option
def update(session: Session, name: str, ref: str | None, yes: bool) -> None:
    """Fetch an installed package again from where it came. Its data is kept."""
    store = Store(session.folders)
    old = store.record(name)
    session.secrets.learn(old.source.location)
    with _fetched(evolve(old.source, ref=ref or old.source.ref), store) as (package, new):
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
@click.argument("name", shell_complete=_installed)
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


def _plugin_project(path: Path) -> validation.Validation | None:
    if manifest_file(path) or not (checked := check_project(path)):
        return None
    names, diagnostics = checked
    return validation.Validation(f"A Python project with plugins: {', '.join(names)}", diagnostics)


@contextmanager
def _fetched(source: Source, store: Store) -> Iterator[tuple[Package, Installed]]:
    with ExitStack() as stack:
        with output.progress("Fetching and checking the package"):
            found = stack.enter_context(staged(source, store))
        yield found


def _review(package: Package, verb: str, yes: bool) -> None:
    output.lines([*_remarks(package.diagnostics), *_contents(package)])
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
