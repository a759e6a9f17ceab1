"""The options that every command takes, before its name or after it."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def shared_options(function: F) -> F:
    """Collect these in the context's `meta`, which a group shares with its commands."""
    for name, settings in {
        "--debug": {"is_flag": True, "help": "Show logs and tracebacks."},
        "--host-name": {"metavar": "NAME", "help": "Use the stored state of this host."},
        "--env-file": {"type": click.Path(), "multiple": True, "help": "In place of ./.env."},
        "--config": {"type": click.Path(), "help": "In place of ./hostkit.toml."},
    }.items():
        function = click.option(name, expose_value=False, callback=_keep, **settings)(function)  # type: ignore[arg-type]
    return function


def _keep(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value:
        before = ctx.meta.get(option.name or "", ()) if option.multiple else None
        ctx.meta[option.name or ""] = value if before is None else before + value
