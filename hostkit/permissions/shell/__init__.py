"""Reading a shell command line as the commands that it would run."""

# The longest command line that is parsed. Linux starts no `sh -c` with a longer argument.
MAX_CHARACTERS = 128 * 1024
