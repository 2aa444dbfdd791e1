"""`loopwright-opt`: MLIR in, MLIR out, with mlir-opt's command line."""

import gc
import sys

from loopwright.tools import interrupted


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status."""
    try:
        from loopwright.tools.opt.command_line import parse_command_line
        from loopwright.tools.opt.job import Job
        from loopwright.tools.process import guarded

        return guarded(lambda: Job(parse_command_line(arguments)).run())
    except KeyboardInterrupt:
        return interrupted()


def main() -> int:
    # The IR is a large graph that lives until exit. Tracing it over and over, and once more at exit, is wasted.
    gc.set_threshold(500_000, 50, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    return status
