"""Options that several commands take."""

from typing import Any

import click

from hostkit.cli.overview import SHARED_OPTIONS

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
strict_option = click.option("--strict", is_flag=True, help="Fail on a warning too.")


def shared_options() -> list[click.Parameter]:
    """Their values go in `ctx.meta`, so that they may stand before the command or after it."""
    return [
        click.Option(
            [name],
            is_flag=not value,
            type=click.Path() if value == "FILE" else None,
            metavar=value or None,
            multiple=name == "--env-file",
            help=line,
            expose_value=False,
            callback=_keep,
        )
        for name, (value, line) in SHARED_OPTIONS.items()
    ]


def _keep(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value and option.name:
        earlier = ctx.meta.get(option.name, ())
        ctx.meta[option.name] = earlier + value if option.multiple else value
