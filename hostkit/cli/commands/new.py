"""The command `new`."""

import re
import shutil
from pathlib import Path

import click

from hostkit import HostkitError, Kind
from hostkit.cli import output
from hostkit.cli.session import Session, command
from hostkit.text import as_typed

# `mcp__<name>__greet` then fits in a tool's name without being shortened.
MAX_NAME = 48

_TEMPLATES = Path(__file__).parent.parent / "templates"
_NEXT_STEPS = {
    "plugin": [
        "pip install -e {with_tests}",
        "hostkit call {name}__greet name=Ada",
        "pytest {folder}",
    ],
    "skill": [
        "hostkit validate {folder}",
        '# To offer it, add skills = ["{path}"] to hostkit.toml.',
    ],
    "package": [
        "hostkit install {folder}",
        "hostkit call mcp__{name}__greet name=Ada",
        "pytest {folder}  # needs pytest-asyncio",
    ],
}


@command
@click.argument("kind", type=click.Choice(list(_NEXT_STEPS)))
@click.argument("name")
@click.option(
    "--in",
    "parent",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Make the new folder in this one.",
)
def new(session: Session, kind: str, name: str, parent: Path) -> None:
    """Write a working plugin, skill or package into a new folder NAME.

    A plugin is Python code that runs in the host. A skill is instructions for a model. A package
    bundles skills and MCP servers for any Agent Plugins client.
    """
    _check(kind, name)
    folder = parent / name
    parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        raise HostkitError(f"{folder} exists already. Choose another name, or remove it.") from None
    try:
        files = _write(kind, name, folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # pip takes a bare name for a project on PyPI.
    path = folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}"
    words = {"folder": as_typed(path), "with_tests": as_typed(f"{path}[test]")}
    steps = [f"  {step.format(name=name, path=path, **words)}" for step in _NEXT_STEPS[kind]]
    output.lines(["Wrote:", *(f"  {file}" for file in files), "", "Next:", *steps])


def _check(kind: str, name: str) -> None:
    # The specifications of skills and of packages allow no underscore.
    joints, called = ("-_", "hyphens or underscores") if kind == "plugin" else ("-", "hyphens")
    valid = re.compile(rf"[a-z][a-z0-9]*([{joints}][a-z0-9]+)*")
    if kind == "plugin" and name in (Kind.MCP, Kind.BUILTIN, "meta"):
        raise click.BadParameter(f"{name!r} is reserved for hostkit.", param_hint="NAME")
    if len(name) > MAX_NAME:
        raise click.BadParameter(f"it is over {MAX_NAME} characters long.", param_hint="NAME")
    if not valid.fullmatch(name):
        nearest = "-".join(re.findall("[a-z0-9]+", Path(name).name.lower()))
        hint = f" Try {nearest!r}." if name.isascii() and valid.fullmatch(nearest) else ""
        hint += " --in names the folder to put it in." if "/" in name else ""
        raise click.BadParameter(
            f"{name!r} must start with a letter, and hold only a-z, 0-9 and single {called} "
            f"between them.{hint}",
            param_hint="NAME",
        )


def _write(kind: str, name: str, folder: Path) -> list[Path]:
    parts = re.split("[-_]", name)
    words = {
        "name": name,
        "snake": "_".join(parts),
        "upper": "_".join(parts).upper(),
        "camel": "".join(map(str.capitalize, parts)),
    }

    def fill(text: str) -> str:
        return re.sub(r"@(\w+)@", lambda match: words[match[1]], text)

    written = []
    for template in sorted((_TEMPLATES / kind).rglob("*.tmpl")):
        file = folder / fill(str(template.relative_to(_TEMPLATES / kind).with_suffix("")))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(fill(template.read_text("utf-8")), "utf-8", newline="\n")
        written.append(file)
    return written
