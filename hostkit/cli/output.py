"""Printing: tables on a terminal, plain text in a pipe, and others' text always as text."""

import asyncio
import errno
import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import click

from hostkit.text import visible

# What a terminal would act on: control characters, changes of direction and lone surrogates.
_CONTROLS = re.compile(
    "[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)
_COLOURS = {"active": "green", "failed": "red", "error": "red", "warning": "yellow"}
_QUIET_SECONDS = 0.3


def inert(text: str) -> str:
    """Spell out what a terminal would act on, and leave all other text as it is."""
    return _CONTROLS.sub(lambda match: visible(match[0]), text)


def as_one_line(text: str) -> str:
    """Spell out line breaks, and control and invisible characters."""
    return visible(text).replace("\n", r"\n")


def write(text: str | bytes = "", *, end_line: bool = True) -> None:
    """Print on stdout, unchanged. Raises `BrokenPipeError` if the reader has left."""
    try:
        click.echo(text, nl=end_line)
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # pragma: no cover
            # That is how Windows reports a closed pipe.
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
        raise


def say(text: str) -> None:
    """Print a result."""
    write(inert(text))


def note(text: str) -> None:
    """Print a remark on stderr, where it cannot mix with the results."""
    # Unlike click's echo, this finds the stream that a spinner has put in the place of stderr.
    print(inert(text), file=sys.stderr, flush=True)


def lines(texts: Iterable[str]) -> None:
    """Print each text as exactly one line, so that none can pass for another."""
    for text in texts:
        write(as_one_line(text))


def paragraph(text: str, label: str = "") -> None:
    """Print prose: wrapped on a terminal, and as one line in a pipe."""
    start = label and f"{label}: "
    text = start + _cell(text)
    if sys.stdout.isatty():
        width, indent = shutil.get_terminal_size().columns - 1, "  " if label else ""
        # A `command` is for copying, so it stays on one line.
        glued = re.sub("`[^`]*`", lambda match: match[0].replace(" ", "\0"), text)
        text = textwrap.fill(
            glued, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        ).replace("\0", " ")
    if label in _COLOURS and not os.environ.get("NO_COLOR"):
        text = click.style(label, _COLOURS[label]) + text.removeprefix(label)
    write(text)


def shorten_paths(text: str) -> str:
    """Make the paths in a text relative to the working folder, where they lie inside it."""
    return re.sub(rf"(?<![^\s(]){re.escape(os.path.join(Path.cwd(), ''))}", "", text)  # noqa: PTH118


def print_json(data: Any) -> None:
    write(json.dumps(data, indent=2, default=str))


def listing(
    rows: Sequence[Mapping[str, Any]], columns: Iterable[str], *, as_json: bool, empty: str = ""
) -> None:
    """Print whole rows as JSON, or some of their columns as a table or tab-separated lines."""
    if as_json:
        print_json(rows)
    elif not rows:
        note(empty)
    else:
        names = list(columns)
        cells = [[_cell(row[name]) for name in names] for row in rows]
        if sys.stdout.isatty():
            numbers = {name for name in names if isinstance(rows[0][name], int)}
            _print_table(names, cells, numbers)
        else:
            write("\n".join("\t".join(row) for row in cells))


def _cell(value: object) -> str:
    return visible(" ".join(str(value).split()))


def _print_table(names: list[str], cells: list[list[str]], numbers: set[str]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    table = Table(box=None, pad_edge=False, header_style="bold")
    for place, name in enumerate(names):
        # People copy names, so a column wraps only if it is the last one or is very wide.
        widest = max(len(row[place]) for row in cells)
        whole = place < len(names) - 1 and widest <= console.width * (0.2 if place else 0.55)
        side: Any = "right" if name in numbers else "left"
        table.add_column(name.upper(), justify=side, overflow="fold", no_wrap=whole)
    for row in cells:
        table.add_row(*(Text(cell, style=_COLOURS.get(cell, "")) for cell in row))
    console.print(table)


@contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner on a terminal. Yields a function that changes its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    def line(text: str) -> Text:
        return Text(_cell(text), no_wrap=True, overflow="ellipsis")

    with Console(stderr=True).status(line(text)) as status:
        yield lambda text: status.update(line(text))


@asynccontextmanager
async def waiting(describe: Callable[[], str]) -> AsyncIterator[None]:
    """Show what is being waited for, once the wait is long enough to notice."""

    async def show() -> None:
        await asyncio.sleep(_QUIET_SECONDS)
        with progress(describe()) as update:
            while True:
                await asyncio.sleep(0.1)
                update(describe())

    task = asyncio.create_task(show())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
