"""The `hostkit` command. A subcommand's code is imported only when it runs."""

from importlib import import_module
from typing import Any

import click

from hostkit import __version__
from hostkit.cli.options import shared_options

# Section, then command: its module, and its line in the help.
SECTIONS = {
    "Use": {
        "call": ("call", "Call a tool."),
        "tools": ("listings", "List every callable tool."),
        "skills": ("listings", "List the skills that a model is told of."),
        "search": ("listings", "Search for tools, as a model would."),
        "serve": ("serve", "Offer every tool and skill as an MCP server."),
    },
    "Look into": {
        "status": ("listings", "Show the state of each extension."),
        "doctor": ("doctor", "Find what is wrong, and what each source costs."),
        "config": ("settings", "Show an extension's settings, and their origins."),
        "env": ("settings", "Print an .env.example for what is installed."),
        "snapshot": ("snapshot", "Print an inventory, or check one for drift."),
    },
    "Permit": {
        "trust": ("trust", "Let this folder's hostkit.toml and .env be used."),
        "explain": ("permissions", "Show the decision for a call, and its rule."),
        "approvals": ("permissions", "List or revoke remembered approvals."),
        "lock": ("pinning", "Pin the definitions of MCP tools."),
        "release": ("pinning", "Let a withheld tool or skill through."),
        "login": ("login", "Sign in to an MCP server."),
        "logout": ("login", "Forget an MCP server's tokens."),
    },
    "Make and install": {
        "new": ("new", "Start a plugin, a skill or a package."),
        "validate": ("packages", "Check a package or a skill."),
        "install": ("packages", "Install a package from a folder or git."),
        "update": ("packages", "Update an installed package."),
        "uninstall": ("packages", "Remove an installed package."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            from hostkit.text import suggest

            ctx.fail(f"No such command {cmd_name!r}.{suggest(cmd_name, COMMANDS)}")
        module = import_module(f"hostkit.cli.commands.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", line) for name, (_, line) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hostkit")
@shared_options
def main() -> None:
    """Plugins, MCP servers and skills in one registry."""
