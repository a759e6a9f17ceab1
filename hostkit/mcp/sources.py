"""Finding the servers that a config names: in its own tables, and in other clients' files."""

from collections.abc import Mapping
from typing import Any

from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings
from hostkit.config.structure import structure
from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.lifecycle.extension import Origin
from hostkit.mcp.extension import ServerContext, ServerExtension


def configured_servers(context: ServerContext) -> tuple[list[ServerExtension], list[Diagnostic]]:
    """A name belongs to `[mcp.<name>]` if there is one, and else to the first file that has it."""
    config = context.config
    servers = {
        name: server_from_mapping(name, table, context, Origin.CONFIG)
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


def server_from_mapping(
    name: str, raw: Mapping[str, Any], context: ServerContext, origin: Origin
) -> ServerExtension:
    """A server from a table whose placeholders are substituted when it is prepared."""

    def read(table: Mapping[str, Any], config: Config) -> ServerSettings:
        key = f"mcp.{name}"
        return structure(config.variables.substitute(table, key), ServerSettings, key)

    switches = read(
        {key: raw[key] for key in ("enabled", "required") if key in raw}, context.config
    )
    server = ServerExtension(
        name,
        lambda config: read(raw, config),
        context,
        origin=origin,
        enabled=switches.enabled,
        required=switches.required,
    )
    server.written = raw
    return server
