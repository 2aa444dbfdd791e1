"""`loopwright-opt`: MLIR in, MLIR out, with mlir-opt's command line."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence

from loopwright.tools.process import guarded


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status."""

    def command() -> int:  # the imports are inside the guard, so that an early Ctrl-C is handled too
        from loopwright.tools.opt.command_line import parse_command_line
        from loopwright.tools.opt.job import Job

        return Job(parse_command_line(arguments)).run()

    return guarded(command)


def main() -> int:
    # The IR is a large graph that lives until exit. Tracing it over and over, and once more at exit, is wasted.
    gc.set_threshold(500_000, 50, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    return status
