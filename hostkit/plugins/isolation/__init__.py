"""Running a plugin in a process of its own, with its code unchanged."""
