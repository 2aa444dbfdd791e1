"""The entry point of the `loopwright` command."""

import sys

from loopwright.tools import as_process, interruptible


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        return as_process(main)

    def command() -> int:
        from loopwright.tools.dispatch import dispatch

        return dispatch(arguments)

    return interruptible(command)


if __name__ == "__main__":
    sys.exit(main())
