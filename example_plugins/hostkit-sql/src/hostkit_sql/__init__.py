"""SQL database tools for a hostkit host."""

from hostkit_sql.plugin import Sql

__all__ = ["Sql"]
