"""The commands. Their entry points import all else inside `interruptible`, so that an early Ctrl-C is handled too."""

import _thread
import gc
import os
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


def interruptible(command: "Callable[[], int]") -> int:
    """The exit status of a command, which Ctrl-C ends with one line."""
    former_hook = sys.unraisablehook

    def repeat_interrupt(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops a Ctrl-C that lands in a finalizer. Sent from this thread, the next would be dropped too."""
        if lost.exc_type is KeyboardInterrupt:
            import signal

            _thread.start_new_thread(os.kill, (os.getpid(), signal.SIGINT))
        else:
            former_hook(lost)

    sys.unraisablehook = repeat_interrupt
    try:
        return command()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        sys.unraisablehook = former_hook
