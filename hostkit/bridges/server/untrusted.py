"""Remembering a client's untrusted results from one request to the next, where it has no session.

Such a client's chats cannot be told apart, so they share this memory. It is in the store, since any
worker may get the next request.
"""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256

from hostkit import Conversation, StorageError, Tool
from hostkit.bridges.server.served_call import Context

REMEMBERED_SECONDS = 3600

_log = logging.getLogger("hostkit")


@asynccontextmanager
async def remembering_untrusted(
    conversation: Conversation, context: Context, tool: Tool | None
) -> AsyncIterator[None]:
    """Surrounds the one call of a conversation, which is to `tool` if that is known."""
    store, sources = conversation.store, conversation.untrusted
    client = context.session.client_params
    whose = ascii((conversation.user, client and client.client_info.name))
    key = f"serve/untrusted/{sha256(whose.encode()).hexdigest()}"
    # Only these are affected, the last through the calls that it makes. Others skip the store.
    if tool is None or tool.outbound or tool.destructive or tool.context_parameter:
        try:
            if earlier := await store.record(key):
                sources.append(f"an earlier request ({earlier})")
        except StorageError as error:
            sources.append(f"an earlier request, for all that is known ({error})")
    known = len(sources)
    try:
        yield
    finally:
        if new := ", ".join(sources[known:]):
            try:  # If another request writes first, its record serves as well.
                await store.compare_and_set(key, await store.record(key), new, REMEMBERED_SECONDS)
            except StorageError as error:
                _log.warning("Later requests will not know of an untrusted result: %s", error)
