"""A server as its host sees it: `host.server(name)`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from hostkit.errors import ErrorKind, ExtensionError, ToolError
from hostkit.mcp.content import Prompt, PromptMessage, Resource
from hostkit.mcp.faults import LoginNeeded, ServerFault
from hostkit.mcp.offer import Offer
from hostkit.mcp.supervisor import Supervisor
from hostkit.tools.result import ResourceBlock

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

    from hostkit.mcp.connection import Connection

T = TypeVar("T")


class Server:
    """Resources, prompts and login. A request that fails raises `ToolError`."""

    def __init__(self, supervisor: Supervisor, offer: Offer) -> None:
        self._supervisor = supervisor
        self._offer = offer
        self._config = supervisor.context.config
        self.name = supervisor.name

    @property
    def needs_login(self) -> bool:
        """Whether the server refused the last request for want of a login."""
        return isinstance(self._supervisor.fault, LoginNeeded)

    async def resources(self) -> list[Resource]:
        return await self._request(lambda it: it.resources(), "resources/list")

    async def resource_templates(self) -> list[Resource]:
        return await self._request(lambda it: it.resource_templates(), "resources/templates/list")

    async def read_resource(self, uri: str) -> list[ResourceBlock]:
        return await self._request(lambda it: it.read_resource(uri), "resources/read")

    async def prompts(self) -> list[Prompt]:
        return await self._request(lambda it: it.prompts(), "prompts/list")

    async def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None
    ) -> list[PromptMessage]:
        given = dict(arguments or {})
        return await self._request(lambda it: it.get_prompt(name, given), "prompts/get")

    async def login(
        self,
        *,
        scopes: Sequence[str] = (),
        open_url: Callable[[str], Awaitable[object]] | None = None,
    ) -> None:
        """Log in through a browser, or `open_url`, and connect. Raises `ExtensionError`."""
        await self._check_remote()
        if self._supervisor.settings.oauth.grant == "browser":
            # The server's refusal says where to log in, and for which scopes.
            with suppress(ToolError):
                if not self.needs_login:
                    await self._supervisor.wake()
            from hostkit.mcp.oauth import log_in

            fault = self._supervisor.fault
            challenge = fault.challenge if isinstance(fault, LoginNeeded) else None
            await self._authorizing(lambda auth: log_in(auth, challenge, scopes, open_url))
        else:
            await self._authorizing(lambda auth: auth.delete_tokens(revoke=False))
        await self._start_afresh()
        try:
            await self._supervisor.wake()
        except ToolError as error:
            raise ExtensionError(str(error)) from None

    async def logout(self) -> None:
        """Revoke and delete the tokens, and withdraw the tools. Raises `ExtensionError`."""
        await self._check_remote()
        await self._start_afresh()
        await self._authorizing(lambda auth: auth.delete_tokens())

    async def _request(self, send: Callable[["Connection"], Awaitable[T]], method: str) -> T:
        await self._supervisor.wake()
        seconds = self._supervisor.settings.timeout or self._config.settings.timeouts.call
        try:
            async with asyncio.timeout(seconds):
                return await self._supervisor.request(send, method)
        except TimeoutError:
            told = f"did not answer {method} within {seconds:g} s."
            raise self._supervisor.error(told, ErrorKind.TIMEOUT) from None

    async def _check_remote(self) -> None:
        if not self._supervisor.settings.url:
            raise ExtensionError(
                f'mcp "{self.name}" is a local command, so it has no login. '
                'Give it credentials in its "env".'
            )
        await self._supervisor.context.import_sdk()

    async def _authorizing(self, step: Callable[["UserAuth"], Awaitable[object]]) -> None:
        from mcp.client.oauth import OAuthError

        from hostkit.mcp.diagnosis import diagnose
        from hostkit.mcp.oauth import user_auth

        try:
            await step(user_auth(self._supervisor.settings, self._config))
        except (OAuthError, ServerFault) as error:
            told = diagnose(error, self.name, None).told(self._config.secrets)
            raise ExtensionError(f'mcp "{self.name}" {told}') from None

    async def _start_afresh(self) -> None:
        await self._supervisor.reset()
        self._offer.forget()
