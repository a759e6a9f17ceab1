"""The codes with which the command exits, besides 0."""

FAILED = 1
# The command line or the config is wrong.
MISUSED = 2
INTERRUPTED = 130
