"""The HTTP client for servers and their logins, which is cheap enough to make for each user."""

import os
import ssl
import threading
from functools import lru_cache
from typing import Any

import httpx2

from hostkit.mcp.sdk import get_environment_proxies

_loading = threading.Lock()


def tls_context() -> ssl.SSLContext:
    """The context that all clients share. The first call is slow, as it loads the certificates."""
    with _loading:
        return _load_certificates(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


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
    context, limits = tls_context(), httpx2.Limits(max_connections=None)
    try:
        return httpx2.AsyncHTTPTransport(context, proxy=proxy, limits=limits)
    except (ImportError, ValueError, httpx2.InvalidURL):
        return _UnusableProxy()


@lru_cache(maxsize=1)
def _load_certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """httpx2 reads the two variables itself. They are arguments so that a change is noticed."""
    return httpx2.create_ssl_context()
