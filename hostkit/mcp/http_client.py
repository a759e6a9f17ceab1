"""The HTTP client for servers and their logins, which is cheap enough to make for each user."""

import asyncio
import os
import ssl
import threading
from functools import cache
from typing import Any

import httpx2

from hostkit.mcp.sdk import get_environment_proxies

_loading = threading.Lock()


async def load_certificates() -> None:
    """Do the one slow step of making a client in a thread."""
    await asyncio.to_thread(_tls_context)


class HttpClient(httpx2.AsyncClient):
    """Uses the environment's proxies. One that cannot be used fails only its own requests."""

    def __init__(self, **options: Any) -> None:
        mounts = {
            pattern: _transport(proxy) if proxy else None
            for pattern, proxy in get_environment_proxies().items()
        }
        super().__init__(transport=_transport(None), mounts=mounts, **options)


class _UnusableProxy(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        raise httpx2.ProxyError(
            "the environment names a proxy that cannot be used. Its address must be http, https or "
            "socks5, which needs `pip install socksio`. NO_PROXY can exempt this server"
        )


def _transport(proxy: str | None) -> httpx2.AsyncBaseTransport:
    context, limits = _tls_context(), httpx2.Limits(max_connections=None)
    try:
        return httpx2.AsyncHTTPTransport(context, proxy=proxy, limits=limits)
    except (ImportError, ValueError, httpx2.InvalidURL):
        return _UnusableProxy()


def _tls_context() -> ssl.SSLContext:
    with _loading:
        return _context_for(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@cache
def _context_for(*variables: str | None) -> ssl.SSLContext:
    """The context that all clients share. httpx2 reads the variables itself."""
    return httpx2.create_ssl_context()
