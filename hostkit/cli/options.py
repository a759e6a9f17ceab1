"""Options that several commands take."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from hostkit.cli.overview import SHARED_OPTIONS

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
strict_option = click.option("--strict", is_flag=True, help="Fail on a warning too.")


def shared_options(function: F) -> F:
    """Add `SHARED_OPTIONS`. Their values go in `ctx.meta`, so they may precede the command too."""
    for name, (value, line) in reversed(SHARED_OPTIONS.items()):
        option = click.option(
            name,
            is_flag=not value,
            type=click.Path() if value == "FILE" else None,
            metavar=value or None,
            multiple=name == "--env-file",
            help=line,
            expose_value=False,
            callback=_keep,
        )
        function = option(function)
    return function


def _keep(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value:
        before = ctx.meta.get(option.name or "", ()) if option.multiple else None
        ctx.meta[option.name or ""] = value if before is None else before + value
