"""Tools, their results, names and schemas, and the registry."""
