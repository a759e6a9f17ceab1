"""The commands `login` and `logout`."""

import click

from hostkit.cli import output
from hostkit.cli.known import known
from hostkit.cli.session import Session, command


@command
@click.argument("server", shell_complete=known("servers"))
@click.option("--scope", "scopes", multiple=True, help="A further scope to ask for.")
def login(session: Session, server: str, scopes: tuple[str, ...]) -> None:
    """Log in to the MCP server SERVER, through the browser."""
    session.run(lambda host: host.server(server).login(scopes=scopes), startup="on_demand")
    output.say(f"Logged in to {server}.")


@command
@click.argument("server", shell_complete=known("servers"))
def logout(session: Session, server: str) -> None:
    """Revoke and delete the tokens of the MCP server SERVER."""
    session.run(lambda host: host.server(server).logout(), startup="on_demand")
    output.say(f"Logged out of {server}.")
