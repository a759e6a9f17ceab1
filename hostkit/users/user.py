"""One user of a host."""

from collections.abc import Callable, Coroutine, Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from hostkit.errors import Diagnostic, ExtensionError
from hostkit.lifecycle.extension import Kind
from hostkit.lifecycle.record import Record
from hostkit.permissions.approvals import Approver
from hostkit.pipeline.access import Access
from hostkit.pipeline.request import Caller, CallOptions, Memory
from hostkit.text import suggest
from hostkit.tools.arguments import RawArguments
from hostkit.tools.elicitation import Elicit
from hostkit.tools.result import ToolResult
from hostkit.users.accounts import Account
from hostkit.users.space import Space
from hostkit.users.toolbox import Toolbox

if TYPE_CHECKING:
    from hostkit.mcp.handle import Server

_LOGINS = ("login", "logout", "begin_login", "finish_login")


class User(Toolbox):
    """What `Host.for_user` returns. It needs no closing, and may be kept or dropped."""

    def __init__(
        self,
        id: str,
        host: Toolbox,
        account: Account,
        access_to: Callable[[Space], Access],
        approver: Approver | None,
        elicit: Elicit | None,
    ) -> None:
        super().__init__(host._parts, approver, elicit)
        self.id = id
        self._host = host
        self._account = account
        self._access_to = access_to
        self._space = account.space
        self._space_access = access_to(self._space)

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> ToolResult:
        if not self._account.up_to_date:
            await self._account.catch_up()
        return await super().call(name, arguments, **options)

    def diagnostics(self) -> list[Diagnostic]:
        """What was skipped, repaired or ignored in this user's extensions, tools and rules."""
        own = self._account.space.lifecycle
        return self._with_own_diagnostics(own.diagnostics() if own else ())

    def server(self, name: str) -> "Server":
        """An MCP server's resources and prompts, and its login if it runs for each user."""
        server = _UsersServer(self._account, lambda: self._access.records(), name)
        if not server.record().standby:
            server_of(server.record())
        return cast("Server", server)

    def _caller(self, memory: Memory | None = None) -> Caller:
        if self._space is not self._account.space:  # A reload has replaced it.
            self._space = self._account.space
            self._space_access = self._access_to(self._space)
        approver, elicit = self.approver or self._host.approver, self.elicit or self._host.elicit
        return Caller(self._space_access, approver, elicit, memory)

    async def _catch_up(self) -> None:
        await self._account.catch_up()


class _UsersServer:
    """Passes each method on to the user's running server, which it starts if that is idle."""

    def __init__(
        self, account: Account, records: Callable[[], dict[str, Record]], name: str
    ) -> None:
        self._account = account
        self._records = records
        self.name = name.removeprefix("mcp:")

    @property
    def needs_login(self) -> bool:
        record = self.record()
        if record.serving:
            return server_of(record).needs_login
        return self._account.space.needs_login(record.id)

    def record(self) -> Record:
        return server_record(self._records(), self.name)

    def __getattr__(self, method: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        from hostkit.mcp.handle import Server

        getattr(Server, method)

        async def call(*arguments: Any, **keywords: Any) -> Any:
            await self._account.catch_up()
            space = self._account.space
            with space.activity:
                if standby := self.record().standby:
                    await standby.wake()
                if method in _LOGINS and self.record().id not in space.records:
                    raise ExtensionError(
                        f"mcp \"{self.name}\" is shared, so one user's login would be everyone's. "
                        "Give it `per_user = true`."
                    )
                return await getattr(server_of(self.record()), method)(*arguments, **keywords)

        return call


def server_record(records: Mapping[str, Record], name: str) -> Record:
    """The record of a server, by its name or its id. Raises `ExtensionError`."""
    name = name.removeprefix("mcp:")
    servers = {r.extension.name: r for r in records.values() if r.extension.kind is Kind.MCP}
    if name in records and name not in servers:
        raise ExtensionError(f"{records[name].extension.label} is not an MCP server.")
    if name not in servers:
        raise ExtensionError(f'there is no MCP server "{name}".{suggest(name, servers)}')
    return servers[name]


def server_of(record: Record) -> "Server":
    """Raises `ExtensionError` if the server is not active."""
    if record.scope is None or record.scope.handle is None:
        raise ExtensionError(record.why_inactive)
    server: Server = record.scope.handle
    return server
