"""The `hostkit` command. A subcommand's code is imported only when it runs."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from hostkit import __version__
from hostkit.cli.exit_codes import INTERRUPTED
from hostkit.cli.options import shared_options
from hostkit.cli.overview import COMMANDS, MEANT, overview
from hostkit.text import suggest

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_SETTINGS = {"help_option_names": ["-h", "--help"]}


class LazyGroup(click.Group):
    """The subcommands in `overview.COMMANDS`, each imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            hint = suggest(MEANT.get(cmd_name, cmd_name), COMMANDS)
            ctx.fail(f"No such command {cmd_name!r}.{hint}")
        module = import_module(f"hostkit.cli.commands.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def get_help(self, ctx: click.Context) -> str:
        return overview()

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        fitting = (name for name in COMMANDS if name.startswith(incomplete))
        commands = [CompletionItem(name, help=COMMANDS[name][1]) for name in fitting]
        # The group's own method would import every command for its line of help.
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if ctx.invoked_subcommand in ("call", "explain"):
                advice = f"Write a tool's argument as {error.option_name.lstrip('-')}=VALUE."
                raise click.UsageError(f"{error.format_message()}\n{advice}", error.ctx) from None
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted." if sys.stderr.isatty() else "Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=LazyGroup, params=shared_options(), context_settings=_SETTINGS)
@click.version_option(__version__, prog_name="hostkit")
def main() -> None:
    """Plugins, MCP servers and skills in one registry."""
