"""`loopwright-opt`: MLIR in, MLIR out, with mlir-opt's command line."""

from loopwright.tools import as_process, interruptible


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status."""

    def command() -> int:
        from loopwright.tools.opt.command_line import parse_command_line
        from loopwright.tools.opt.job import Job
        from loopwright.tools.process import guarded

        return guarded(lambda: Job(parse_command_line(arguments)).run())

    return interruptible(command)


def main() -> int:
    return as_process(run)
