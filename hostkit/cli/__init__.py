"""The hostkit command."""
