"""MCP servers as extensions. The SDK is imported only when a server is first reached."""
