"""The commands. Their entry points import all else inside a handler for Ctrl-C, so that an early one is handled too."""

import sys

INTERRUPTED = 130


def interrupted() -> int:
    """Say that Ctrl-C ended the command, and give its exit status."""
    print("interrupted", file=sys.stderr)
    return INTERRUPTED
