"""Bridges: a host's tools inside other programs, still behind its pipeline."""
