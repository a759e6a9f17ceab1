"""The version of hostkit."""

__version__ = "0.2.0"
