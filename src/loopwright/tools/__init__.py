"""The commands. Their entry points import all else inside a handler for Ctrl-C, so that an early one is handled too."""

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

INTERRUPTED = 130


def as_process(command: "Callable[[list[str]], int]") -> int:
    """Run a command on this process's arguments, as the last thing that the process does."""
    # The IR is a large graph that lives until exit. Tracing it over and over, and once more at exit, is wasted.
    gc.set_threshold(500_000, 50, 100)
    status = command(sys.argv[1:])
    gc.freeze()
    return status


def interrupted() -> int:
    """Say that Ctrl-C ended the command, and give its exit status."""
    print("interrupted", file=sys.stderr)
    return INTERRUPTED
