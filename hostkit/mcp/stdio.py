"""The stdio transport: a server that is a child process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hostkit.config.secrets import Secrets
from hostkit.config.servers import ServerSettings
from hostkit.mcp.dispatcher import LineDispatcher
from hostkit.mcp.faults import Outage, ServerFault
from hostkit.mcp.link import Link, Loss
from hostkit.runtime.processes import Child, Launch, LaunchError, running

_PROBE_SECONDS = 0.5


@asynccontextmanager
async def open_stdio(settings: ServerSettings, secrets: Secrets) -> AsyncIterator[Link]:
    child = _ServerProcess(secrets)
    launch = Launch(settings.command or "", settings.args, settings.env, settings.cwd)
    try:
        async with running(child, launch):
            last_words = partial(child.last_words, secrets.mask)
            yield Link(child.dispatcher, _PROBE_SECONDS, child.loss, last_words)
    except LaunchError as error:
        raise ServerFault(str(error)) from None


class _ServerProcess(Child):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self.loss = Loss()
        self.dispatcher = LineDispatcher(self.write, self.writable)
        self._secrets = secrets

    def line_received(self, line: bytearray) -> None:
        self.dispatcher.receive(line)

    def stopped(self, cause: str) -> None:
        self.loss.record(Outage(cause, self.last_words(self._secrets.mask)))
        self.dispatcher.close()
