"""Reading a shell command line as the commands that it would run."""
