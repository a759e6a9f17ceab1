"""The `serve` command, which offers the host as an MCP server."""

import asyncio
import logging
import os
import secrets
import signal
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from hostkit import ConfigError, Host
from hostkit.cli import output
from hostkit.cli.session import Session, command

DEFAULT_PORT = 8765
TOKEN_VARIABLE = "HOSTKIT_SERVE_TOKEN"

_SERVING_VARIABLE = "HOSTKIT_SERVING"


@command
@click.option("--watch", is_flag=True, help="Reload plugins, skills and env files when edited.")
@click.option("--http", is_flag=True, help="Serve HTTP on 127.0.0.1, in place of stdio.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"For --http: {DEFAULT_PORT} by default, or 0 for any.",
)
@click.option("--no-auth", is_flag=True, help="For --http: let in any program on this machine.")
def serve(session: Session, watch: bool, http: bool, port: int | None, no_auth: bool) -> None:
    """Offer every tool and skill as an MCP server.

    Over HTTP a client needs the bearer token in HOSTKIT_SERVE_TOKEN. If that is not set, one is
    made up and printed.
    """
    if not http and (no_auth or port is not None):
        raise click.UsageError("--port and --no-auth need --http.")
    _refuse_to_serve_itself(session.config.path)
    _show_warnings(session)
    # A client is waiting, so servers' cached lists are served while those servers start.
    host = session.host(startup="cached")
    if http:
        work = _over_http(host, DEFAULT_PORT if port is None else port, no_auth, watch)
    else:
        from hostkit.bridges.server import serve_stdio

        if session.interactive:
            output.note("Serving MCP on stdin and stdout, for a client to start. Ctrl-C stops.")
        work = serve_stdio(host, watch=watch)
    with suppress(asyncio.CancelledError):
        asyncio.run(_until_terminated(work))


def _over_http(host: Host, port: int, no_auth: bool, watch: bool) -> Coroutine[Any, Any, None]:
    from hostkit.bridges.server.loopback import LoopbackServer

    given = host.config.variables.get(TOKEN_VARIABLE)
    token = None if no_auth else given or secrets.token_urlsafe()
    server = LoopbackServer(host, port, token, watch=watch)
    output.note(f"Serving MCP at {server.url}")
    if no_auth:
        output.note("No token is needed: any program on this machine can call the tools.")
    elif not given:
        output.note(f"Authorization: Bearer {token}")
        output.note(f"This token ends with the server. Set {TOKEN_VARIABLE} to keep one.")
    return server.serve()


async def _until_terminated(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM cancels the work, as Ctrl-C does."""
    task = asyncio.create_task(work)
    with suppress(NotImplementedError):  # Windows has no SIGTERM to catch.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await task


def _refuse_to_serve_itself(config: Path | None) -> None:
    """A client's file in `mcp_files` may list this very server, which would start without end."""
    if config is None:
        return
    above = os.environ.get(_SERVING_VARIABLE, "").splitlines()
    if (path := str(config.resolve())) in above:
        raise ConfigError(
            f"{path} lists the `hostkit serve` that serves it. "
            "Turn that server off with `enabled = false` in its [mcp.<name>] table."
        )
    os.environ[_SERVING_VARIABLE] = "\n".join([*above, path])


class _WarningsToStderr(logging.Handler):
    """Warnings on stderr, which is the only place where a server can say anything."""

    def __init__(self, session: Session) -> None:
        super().__init__(logging.WARNING)
        self._mask = session.secrets.mask

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().strip()
        if record.exc_info and record.exc_info[0]:
            # Only the type is shown: pydantic's text holds input cut short, which no mask matches.
            text += f" ({record.exc_info[0].__name__})"
        with suppress(OSError):
            output.note(self._mask(f"{record.levelname.title()}: {text}"))


def _show_warnings(session: Session) -> None:
    notes = _WarningsToStderr(session)
    # Every command already shows these two loggers, and under --debug all of hostkit's.
    notes.addFilter(lambda record: not record.name.startswith(("hostkit.plugins", "hostkit.watch")))
    for name in ("mcp.server", "mcp.shared", "uvicorn", *(() if session.debug else ("hostkit",))):
        logging.getLogger(name).addHandler(notes)
    for problem in session.config.variables.diagnostics:
        output.note(f"Warning: {problem.message}")
