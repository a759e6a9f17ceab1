"""In-process plugins, found through entry points."""
