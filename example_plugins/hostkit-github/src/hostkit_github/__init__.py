"""GitHub issue tools for a hostkit host."""

from hostkit_github.plugin import GitHub

__all__ = ["GitHub"]
