"""One run of a command: its config, its host, and what becomes of its errors."""

import asyncio
import gc
import inspect
import io
import logging
import os
import sys
import traceback
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, redirect_stdout
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import click

from hostkit import ConfigError, Folders, HostkitError, Level, Secrets, State, describe
from hostkit.cli import output
from hostkit.cli.exit_codes import FAILED, MISUSED
from hostkit.cli.known import remember
from hostkit.cli.options import shared_options
from hostkit.cli.trust import TrustedFolders

# Imported where they are used, so that completion and a command without a host stay quick.
if TYPE_CHECKING:
    from hostkit import Config, Host

T = TypeVar("T")


class Session:
    """The config and the host that a command works with, as the shared options choose them."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self.debug = bool(options.get("debug"))
        self.host_name: str = options.get("host_name", "hostkit")
        self.secrets = Secrets()
        self.folders = Folders.of(self.host_name, os.environ)

    @property
    def interactive(self) -> bool:
        """Whether a person can be asked."""
        return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()

    @cached_property
    def config(self) -> "Config":
        """The files that the options name, or else this folder's, if it is trusted."""
        from hostkit import Config

        path, env_files = self._options.get("config"), self._options.get("env_file")
        if path is None:
            nearby = ["hostkit.toml"] if env_files else ["hostkit.toml", ".env"]
            found = [name for name in nearby if Path(name).is_file()]
            if found and self._trusts(found):
                path = "hostkit.toml" if "hostkit.toml" in found else None
                env_files = env_files if path else found
        return Config.load(
            path, host_name=self.host_name, env_files=env_files, secrets=self.secrets
        )

    def host(self, **options: Any) -> "Host":
        """A host, not yet open. Its servers give live lists unless `startup` says otherwise."""
        from hostkit import Host

        # Skip the garbage collection of all imports at exit, which takes a tenth of a short run.
        gc.freeze()
        return Host(self.config, **{"startup": "live", **options})

    @overload
    def run(self, work: Callable[["Host"], Awaitable[T]], **options: Any) -> T: ...
    @overload
    def run(self, work: Callable[["Host"], T], **options: Any) -> T: ...
    def run(self, work: Callable[["Host"], Any], **options: Any) -> Any:
        """Open a host, do the work and close it. Meanwhile, what plugins print goes to stderr.

        With `required=False`, the host opens even if a required extension fails.
        """
        required = options.pop("required", True)
        host = self.host(**options)

        def starting() -> str:
            ids = [id for id, status in host.status().items() if status.state is State.STARTING]
            return f"Starting {', '.join(ids)}" if ids else "Starting"

        async def inside() -> Any:
            async with AsyncExitStack() as stack:
                async with output.waiting(starting):
                    await stack.enter_async_context(host.opened(required=required))
                    await host.ready()
                result = work(host)
                result = await result if inspect.isawaitable(result) else result
                remember(host)
                return result

        with redirect_stdout(sys.stderr):
            return asyncio.run(inside())

    def _trusts(self, names: list[str]) -> bool:
        folder, trusted = Path.cwd(), TrustedFolders(self.folders)
        files = " and ".join(f"./{name}" for name in names)
        answer = trusted.answer_for(folder)
        if answer is None and self.interactive:
            output.note(f"{files} can start commands and send your tokens elsewhere.")
            answer = click.confirm(f"Do you trust {output.inert(str(folder))}?", err=True)
            trusted.record(folder, trusted=answer)
        if not answer:
            output.note(f"Ignoring {files}: this folder is not trusted. Run `hostkit trust` here.")
        return bool(answer)


def exit_code_for(levels: Collection[Level], *, strict: bool) -> int:
    """The exit code of a check that has found problems of these levels."""
    return FAILED if Level.ERROR in levels or (strict and Level.WARNING in levels) else 0


def command(function: Callable[..., int | None]) -> click.Command:
    """Make a click command of a function that takes a `Session` and may return an exit code."""

    @wraps(function)
    def run(**arguments: Any) -> None:
        context = click.get_current_context()
        session = Session(context.meta)
        _show_logs(session.debug)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            code = function(session, **arguments)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            text = f"Error: {describe(error)}"
            if session.debug:
                text = "".join(traceback.format_exception(error))
            elif not isinstance(error, HostkitError | OSError):
                text += "\nRun with --debug to see where this came from."
            output.note(session.secrets.mask(text))
            code = MISUSED if isinstance(error, ConfigError) else FAILED
        context.exit(code or 0)

    made = click.command()(run)
    made.params += shared_options()
    return made


class _LogToStderr(logging.Handler):
    """Prints through `output.note`, so that control characters in a message are spelled out."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            output.note(self.format(record))
        except Exception:
            self.handleError(record)


_TO_STDERR, _DISCARD = _LogToStderr(), logging.NullHandler()


def _show_logs(debug: bool) -> None:
    """Show reloads and plugins' warnings, or with `debug` everything. Commands report the rest."""
    logging.getLogger().addHandler(_DISCARD)
    usual = {"hostkit.plugins": logging.WARNING, "hostkit.watch": logging.INFO}
    for name, level in ({"hostkit": logging.DEBUG} if debug else usual).items():
        logging.getLogger(name).setLevel(level)
        logging.getLogger(name).addHandler(_TO_STDERR)
