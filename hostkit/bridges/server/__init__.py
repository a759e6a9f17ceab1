"""A host as an MCP server: on the SDK's own terms, over stdio, or as an ASGI app."""

from hostkit.bridges.server.http import asgi_app
from hostkit.bridges.server.server import HostServer
from hostkit.bridges.server.stdio import serve_stdio

__all__ = ["HostServer", "asgi_app", "serve_stdio"]
