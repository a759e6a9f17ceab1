"""Deadlines, threads, child processes, files and the store. None of it knows about tools."""
