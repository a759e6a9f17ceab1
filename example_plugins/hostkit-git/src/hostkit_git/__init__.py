"""Git tools for a hostkit host."""

from hostkit_git.plugin import Git

__all__ = ["Git"]
