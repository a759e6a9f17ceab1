"""The SDK's OAuth, with tokens kept in the host's folder and known to its `Secrets`."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mcp.client import oauth

from hostkit.config.config import Config
from hostkit.config.servers import OAuthSettings, ServerSettings
from hostkit.mcp.faults import ServerFault

OpenUrl = Callable[[str], Awaitable[object]]


async def auth_to_send(settings: ServerSettings, config: Config) -> oauth.UserAuth | None:
    """OAuth, unless the config has credentials of its own and the user has not logged in."""
    auth = user_auth(settings, config)
    headers = {name.lower(): value for name, value in settings.headers.items()}
    has_own = headers.get("authorization") or urlsplit(settings.url or "").username
    if has_own and settings.oauth.grant == "browser" and not await auth.get_tokens():
        return None
    return auth


def user_auth(settings: ServerSettings, config: Config) -> oauth.UserAuth:
    """A server's OAuth client. It never opens a browser by itself."""
    url = settings.url or ""
    try:
        app = oauth.OAuthApp(
            config.host_name,
            store=_Store(config.folders.data / "oauth", config),
            client_metadata_url=settings.oauth.client_metadata_url,
            server_settings={url: _sdk_settings(settings.oauth)},
        )
    except ValueError as error:
        raise ServerFault(f'has "oauth" settings that cannot be used: {error}') from None
    return app.auth(url, user_id="local")


async def log_in(
    auth: oauth.UserAuth,
    challenge: oauth.Challenge | None,
    scopes: Sequence[str],
    open_url: OpenUrl | None,
) -> None:
    """Run the browser flow that answers the server's last challenge, with any further scopes."""
    if scopes:
        known = challenge or oauth.Challenge(server_url=auth.server_url)
        more = {"error": "insufficient_scope", "scope": " ".join([*known.scopes, *scopes])}
        challenge = oauth.Challenge(server_url=auth.server_url, params=known.params | more)
    await oauth.authorize_in_browser(auth, challenge, open_url=open_url)


def _sdk_settings(settings: OAuthSettings) -> oauth.ServerSettings:
    client = None
    if settings.client_id and settings.issuer:
        client = oauth.RegisteredClient(
            issuer=settings.issuer,
            client_id=settings.client_id,
            client_secret=settings.client_secret,
        )
    unattended = settings.grant == "client_credentials"
    return oauth.ServerSettings(
        client=client,
        issuer=settings.issuer,
        grant=oauth.client_credentials if unattended else None,
        scopes=(settings.scopes or []) if unattended else settings.scopes,
        redirect_uri=settings.redirect_uri,
        allow_fixed_redirect_uri=settings.redirect_uri is not None,
    )


class _Store(oauth.FileOAuthStore):
    def __init__(self, folder: Path, config: Config) -> None:
        super().__init__(folder, encryption_key=None)
        self._folder = folder
        self._secrets = config.secrets

    async def get(self, key: oauth.StoreKey) -> str | None:
        # Every HTTP request looks for a token, and looking would create the database.
        return self._learn(await super().get(key)) if self._folder.exists() else None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await super().compare_and_set(key, expected, self._learn(value), ttl)

    def _learn(self, value: str | None) -> str | None:
        with suppress(ValueError):
            if value and (tokens := oauth.StoredTokens.model_validate_json(value).tokens):
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in (tokens.access_token, tokens.refresh_token, client_secret):
                    self._secrets.add(secret or "")
        return value
