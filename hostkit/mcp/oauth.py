"""Logging in through the SDK's OAuth, for the host or for one of its users."""

from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlsplit

from mcp.client import oauth

from hostkit.config.servers import OAuthSettings
from hostkit.mcp.context import ServerSpec
from hostkit.mcp.faults import ServerFault
from hostkit.mcp.http_client import HttpClient
from hostkit.mcp.token_store import TokenStore

OpenUrl = Callable[[str], Awaitable[object]]


class Login:
    """The tokens of one user for one server. Only `in_browser` ever opens a browser."""

    def __init__(self, spec: ServerSpec, redirect_uri: str | None = None) -> None:
        self._settings = spec.settings
        url, settings, user = spec.settings.url or "", spec.settings.oauth, spec.config.user
        try:
            app = oauth.OAuthApp(
                spec.config.host_name,
                store=TokenStore(spec.config, spec.store),
                client_metadata_url=settings.client_metadata_url,
                server_settings={url: _sdk_settings(settings, redirect_uri)},
                steps=_PublicClient(settings.client_id) if settings.client_id else None,
                http_client_factory=HttpClient,
            )
        except ValueError as error:
            raise ServerFault(f'has "oauth" settings that cannot be used: {error}') from None
        # The prefix keeps a user who is called "local" away from the host's own tokens.
        self.auth = app.auth(url, user_id="local" if user is None else f"user:{user}")

    async def auth_to_send(self) -> oauth.UserAuth | None:
        """The OAuth for requests; None if the config has credentials and nobody has logged in."""
        settings = self._settings
        headers = {name.lower(): value for name, value in settings.headers.items()}
        has_own = headers.get("authorization") or urlsplit(settings.url or "").username
        if has_own and settings.oauth.grant == "browser" and not await self.auth.get_tokens():
            return None
        return self.auth

    async def in_browser(
        self, challenge: oauth.Challenge | None, scopes: Sequence[str], open_url: OpenUrl | None
    ) -> None:
        challenge = self._with_scopes(challenge, scopes)
        await oauth.authorize_in_browser(self.auth, challenge, open_url=open_url)

    async def begin(self, challenge: oauth.Challenge | None, scopes: Sequence[str]) -> str:
        """Store a pending login, and return its URL."""
        if self._settings.oauth.grant != "browser":
            raise ServerFault("uses the client_credentials grant, so no person logs in to it")
        # The application says who is calling, so a login is bound to the user, not to a cookie.
        request = await self.auth.start_authorization(
            self._with_scopes(challenge, scopes), session_id=self.auth.user_id
        )
        return request.url

    async def finish(self, callback_url: str) -> bool:
        """Exchange the callback's code for tokens. False if that had been done already."""
        result = await self.auth.finish_authorization(callback_url, session_id=self.auth.user_id)
        return not result.repeated

    def _with_scopes(
        self, challenge: oauth.Challenge | None, scopes: Sequence[str]
    ) -> oauth.Challenge | None:
        if not scopes:
            return challenge
        known = challenge or oauth.Challenge(server_url=self.auth.server_url)
        more = {"error": "insufficient_scope", "scope": " ".join([*known.scopes, *scopes])}
        return oauth.Challenge(server_url=self.auth.server_url, params=known.params | more)


class _PublicClient(oauth.OAuthSteps):
    """Uses a client id that has no secret with whichever issuer the server names."""

    def __init__(self, client_id: str) -> None:
        self._client_id = client_id

    async def get_client(
        self, ctx: oauth.StepContext, discovery: oauth.Discovery, scopes: Sequence[str], /
    ) -> oauth.RegisteredClient:
        issuer = discovery.authorization_server.issuer
        return ctx.settings.client or oauth.RegisteredClient(
            issuer=issuer, client_id=self._client_id
        )


def _sdk_settings(settings: OAuthSettings, redirect_uri: str | None) -> oauth.ServerSettings:
    client = None
    if settings.client_id and settings.issuer:
        client = oauth.RegisteredClient(
            issuer=settings.issuer,
            client_id=settings.client_id,
            client_secret=settings.client_secret,
        )
    unattended = settings.grant == "client_credentials"
    redirect_uri = redirect_uri or settings.redirect_uri
    return oauth.ServerSettings(
        client=client,
        issuer=settings.issuer,
        grant=oauth.client_credentials if unattended else None,
        scopes=(settings.scopes or []) if unattended else settings.scopes,
        redirect_uri=redirect_uri,
        allow_fixed_redirect_uri=redirect_uri is not None and "{issuer_hash}" not in redirect_uri,
    )
