"""Where the SDK's OAuth keeps tokens and pending logins."""

import os
from contextlib import suppress

from mcp.client import oauth

from hostkit.config.config import Config


class TokenStore:
    """An `OAuthStore` that adds every token that passes through it to the known secrets."""

    def __init__(self, config: Config) -> None:
        self._secrets = config.secrets
        self._folder = config.folders.data / "oauth"
        self._file = oauth.FileOAuthStore(self._folder, encryption_key=None)

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        # Every HTTP request looks for a token, and looking would create the database.
        return self._learn(await self._file.get(key)) if os.path.exists(self._folder) else None  # noqa: PTH110

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await self._file.compare_and_set(key, expected, self._learn(value), ttl)

    def _learn(self, value: str | None) -> str | None:
        with suppress(ValueError):
            if value and (tokens := oauth.StoredTokens.model_validate_json(value).tokens):
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in (tokens.access_token, tokens.refresh_token, client_secret):
                    self._secrets.add(secret or "")
        return value
