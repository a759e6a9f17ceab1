"""Printing: tables on a terminal, plain text in a pipe, and others' text always as text."""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import click

from hostkit.text import visible

_ACTIVE = re.compile(
    "[\0-\b\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)
_COLOURS = {"active": "green", "failed": "red", "error": "red", "warning": "yellow"}
_QUIET_SECONDS = 0.3


def inert(text: str) -> str:
    """Spell out what a terminal would act on, and leave all other text as it is."""
    return _ACTIVE.sub(lambda match: visible(match[0]), text)


def say(text: str) -> None:
    """Print a result."""
    click.echo(inert(text))


def note(text: str) -> None:
    """Print a remark, where it cannot get into a pipe's data."""
    click.echo(inert(text), err=True)


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2, default=str))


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
        cells = [[visible(" ".join(str(row[name]).split())) for name in names] for row in rows]
        if sys.stdout.isatty():
            _print_table(names, cells)
        else:
            click.echo("\n".join("\t".join(row) for row in cells))


def _print_table(names: list[str], cells: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    table = Table(box=None, pad_edge=False, header_style="bold")
    for place, name in enumerate(names):
        # Names are for copying, so only the last column, the prose, gives way while it can.
        widest = max(len(row[place]) for row in cells)
        whole = place < len(names) - 1 and widest <= console.width * (0.2 if place else 0.55)
        table.add_column(name.upper(), overflow="fold", no_wrap=whole)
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

    with Console(stderr=True).status(Text(visible(text))) as status:
        yield lambda text: status.update(Text(visible(text)))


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
