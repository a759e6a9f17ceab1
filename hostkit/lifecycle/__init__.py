"""The states and scopes that every extension runs through."""
