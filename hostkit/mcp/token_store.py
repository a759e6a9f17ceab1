"""Where the SDK's OAuth keeps tokens and pending logins."""

import os
from contextlib import suppress

from mcp.client import oauth

from hostkit.config.config import Config
from hostkit.runtime.store import Store


class TokenStore:
    """An `OAuthStore` on the shared store if there is one, and else on a file in the data folder.

    Every token that passes through it becomes a known secret.
    """

    def __init__(self, config: Config, shared: Store | None) -> None:
        self._secrets = config.secrets
        self._shared = shared
        self._folder = config.folders.data / "oauth"
        self._file = oauth.FileOAuthStore(self._folder, encryption_key=None)

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        if self._shared is None:
            return self._learn(await self._from_file(key))
        value = await self._shared.record(f"oauth/{key}")
        if value is None and key.kind == "tokens" and (local := await self._from_file(key)):
            # A login from before `store` was set moves, so that a logout leaves no copy.
            await self.compare_and_set(key, None, local, None)
            await self._file.compare_and_set(key, local, None, None)
            value = await self._shared.record(f"oauth/{key}")
        return self._learn(value)

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        self._learn(value)
        if self._shared is None:
            return await self._file.compare_and_set(key, expected, value, ttl)
        return await self._shared.compare_and_set(f"oauth/{key}", expected, value, ttl)

    async def _from_file(self, key: oauth.StoreKey) -> str | None:
        # Every HTTP request looks for a token, and looking would create the database.
        exists = os.path.exists(self._folder)  # noqa: PTH110 (Path's own raises if it may not look)
        return await self._file.get(key) if exists else None

    def _learn(self, value: str | None) -> str | None:
        with suppress(ValueError):
            if value and (tokens := oauth.StoredTokens.model_validate_json(value).tokens):
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in (tokens.access_token, tokens.refresh_token, client_secret):
                    self._secrets.add(secret or "")
        return value
