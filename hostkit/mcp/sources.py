"""Finding the servers that a config names: in its own tables, and in other clients' files."""

from collections.abc import Mapping
from typing import Any

from hostkit.config.servers import ServerSettings
from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.lifecycle.extension import Origin
from hostkit.mcp.context import ServerContext
from hostkit.mcp.extension import ServerExtension
from hostkit.mcp.settings import read_settings

_SERVER_CLASSES = {("mcp", "Server"), ("mcp", "MCPServer"), ("fastmcp", "FastMCP")}


def configured_servers(context: ServerContext) -> tuple[list[ServerExtension], list[Diagnostic]]:
    """A name belongs to `[mcp.<name>]` if there is one, and else to the first file that has it."""
    config = context.config
    servers = {
        name: _from_table(name, table, context, Origin.CONFIG)
        for name, table in config.settings.mcp.items()
    }
    diagnostics = []
    for path in dict.fromkeys(map(config.resolve, config.settings.mcp_files)):
        from hostkit.mcp.file_servers import servers_in

        try:
            found = servers_in(path, context)
        except ConfigError as error:
            diagnostics.append(Diagnostic("mcp_files", Level.ERROR, str(error)))
            continue
        for name, server in found.items():
            if servers.setdefault(name, server) is not server:
                message = f'"{name}" in {path} is not used: an earlier server has that name.'
                diagnostics.append(Diagnostic(server.id, Level.WARNING, message))
    return list(servers.values()), diagnostics


def make_server(
    name: str, server: Mapping[str, Any] | object, context: ServerContext, origin: Origin
) -> ServerExtension:
    """A server from an `[mcp.<name>]` table, or from a server object of the SDK or FastMCP."""
    if isinstance(server, Mapping):
        return _from_table(name, server, context, origin)
    # Classes are compared by name, so that this imports neither library.
    classes = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(server).__mro__}
    if classes.isdisjoint(_SERVER_CLASSES):
        raise ConfigError(
            f'mcp "{name}" must be a table of settings, or a server object of the MCP SDK or '
            f"FastMCP, not a {type(server).__name__}."
        )
    return ServerExtension(
        name, lambda config: ServerSettings(), context, origin=origin, server_object=server
    )


def _from_table(
    name: str, raw: Mapping[str, Any], context: ServerContext, origin: Origin
) -> ServerExtension:
    """The table's placeholders are substituted each time that the server is prepared."""
    early = {key: raw[key] for key in ("enabled", "required") if key in raw}
    switches = read_settings(early, context.config.variables, f"mcp.{name}")
    server = ServerExtension(
        name,
        lambda config: read_settings(raw, config.variables, f"mcp.{name}"),
        context,
        origin=origin,
        enabled=switches.enabled,
        required=switches.required,
    )
    server.written = raw
    return server
