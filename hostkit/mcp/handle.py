"""A server as its host sees it: `host.server(name)`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from hostkit.errors import ExtensionError, ToolError
from hostkit.mcp.content import Prompt, PromptMessage, Resource
from hostkit.mcp.context import import_sdk
from hostkit.mcp.faults import LoginNeeded, ServerFault
from hostkit.mcp.supervisor import ServerSupervisor
from hostkit.tools.result import ResourceBlock

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

    from hostkit.mcp.oauth import Login


class Server:
    """Resources, prompts and login. A request that fails raises `ToolError`."""

    def __init__(self, supervisor: ServerSupervisor) -> None:
        self._supervisor = supervisor
        self._spec = supervisor.spec
        self._request = supervisor.request_with_deadline
        self._token_seen: str | None = None
        self.name = supervisor.spec.name

    @property
    def needs_login(self) -> bool:
        """Whether the server refused the last request for want of a login."""
        return isinstance(self._supervisor.fault, LoginNeeded)

    async def resources(self) -> list[Resource]:
        return await self._request(lambda connection, _: connection.resources(), "resources/list")

    async def resource_templates(self) -> list[Resource]:
        return await self._request(
            lambda connection, _: connection.resource_templates(), "resources/templates/list"
        )

    async def read_resource(self, uri: str) -> list[ResourceBlock]:
        return await self._request(
            lambda connection, context: connection.read_resource(uri, context), "resources/read"
        )

    async def prompts(self) -> list[Prompt]:
        return await self._request(lambda connection, _: connection.prompts(), "prompts/list")

    async def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None
    ) -> list[PromptMessage]:
        return await self._supervisor.get_prompt(name, dict(arguments or {}))

    async def login(
        self,
        *,
        scopes: Sequence[str] = (),
        open_url: Callable[[str], Awaitable[object]] | None = None,
    ) -> None:
        """Log in through this machine's browser, or `open_url`. Raises `ExtensionError`."""
        async with self._login() as login:
            if self._spec.settings.oauth.grant == "browser":
                await login.in_browser(await self._challenge(), scopes, open_url)
            else:
                await login.auth.delete_tokens(revoke=False)
        await self._reconnect()

    async def begin_login(self, redirect_uri: str, *, scopes: Sequence[str] = ()) -> str:
        """Return the URL to which a web application sends the user. Raises `ExtensionError`."""
        async with self._login(redirect_uri) as login:
            return await login.begin(await self._challenge(), scopes)

    async def finish_login(self, callback_url: str) -> None:
        """End a login with the URL that the browser came back to, in any process.

        Raises `ExtensionError`, as for a login that another user began.
        """
        async with self._login() as login:
            is_new = await login.finish(callback_url)
        if is_new or self.needs_login:
            await self._reconnect()

    async def has_new_login(self) -> bool:
        """Whether a login that it needs has been stored since the last check, by any process."""
        tokens = None
        with suppress(ExtensionError):
            if self.needs_login:
                async with self._login() as login:
                    tokens = await login.auth.get_tokens()
        if tokens is None or tokens.access_token == self._token_seen:
            return False
        self._token_seen = tokens.access_token
        return True

    async def logout(self) -> None:
        """Revoke and delete the tokens, and withdraw the tools. Raises `ExtensionError`."""
        async with self._login() as login:
            await self._supervisor.reset()
            await login.auth.delete_tokens()

    async def _challenge(self) -> "Challenge | None":
        """The server's refusal, which says where to log in and for which scopes."""
        with suppress(ToolError):
            if not self.needs_login:
                await self._supervisor.wake()
        fault = self._supervisor.fault
        return fault.challenge if isinstance(fault, LoginNeeded) else None

    @asynccontextmanager
    async def _login(self, redirect_uri: str | None = None) -> AsyncIterator["Login"]:
        if not self._spec.settings.url:
            raise ExtensionError(
                f'mcp "{self.name}" runs on this machine, so it has no login. '
                'Give it credentials in its "env".'
            )
        await import_sdk()
        from mcp.client.oauth import OAuthError

        from hostkit.mcp.diagnosis import diagnose
        from hostkit.mcp.http_client import load_certificates
        from hostkit.mcp.oauth import Login
        from hostkit.mcp.sdk import masked_logs

        try:
            await load_certificates()
            with masked_logs(self._spec.config.secrets):
                yield Login(self._spec, redirect_uri)
        except (OAuthError, ServerFault) as error:
            cause = diagnose(error, self._spec).explain(self._spec.config.secrets)
            raise ExtensionError(f'mcp "{self.name}" {cause}') from None

    async def _reconnect(self) -> None:
        await self._supervisor.reset()
        try:
            await self._supervisor.wake()
        except ToolError as error:
            raise ExtensionError(str(error)) from None
