"""A small MCP server on the official SDK. It knows nothing of hostkit."""

from datetime import date

from mcp.server import MCPServer

server = MCPServer("dates", log_level="WARNING")


@server.tool()
def iso_week(day: date) -> str:
    """Give the ISO week that holds a day, such as 2026-W02."""
    return f"{day:%G-W%V}"


if __name__ == "__main__":
    server.run()
