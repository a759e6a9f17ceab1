"""Packages: folders that bundle skills, commands, agents and MCP servers."""
