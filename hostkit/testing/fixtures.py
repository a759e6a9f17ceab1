"""The pytest plugin. Its fixture needs pytest-asyncio or anyio's plugin to run."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

import pytest

from hostkit.testing import isolated_host

if TYPE_CHECKING:
    from hostkit import Host


@pytest.fixture
async def plugin_host() -> AsyncIterator[Callable[..., Awaitable["Host"]]]:
    """`host = await plugin_host(MyPlugin, config={...})`: an `isolated_host`, closed afterwards."""
    async with AsyncExitStack() as stack:

        async def open_host(*plugins: Any, **options: Any) -> "Host":
            return await stack.enter_async_context(isolated_host(*plugins, **options))

        yield open_host


# Lets pytest-asyncio run it in strict mode too, without importing that plugin here.
plugin_host.__wrapped__._force_asyncio_fixture = True  # type: ignore[attr-defined]
