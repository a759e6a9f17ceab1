"""Env files, placeholders, settings and stored state."""
