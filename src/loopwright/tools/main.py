"""The entry point of the `loopwright` command."""

import sys

from loopwright.tools import as_process, interrupted


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        return as_process(main)
    try:
        from loopwright.tools.dispatch import dispatch

        return dispatch(arguments)
    except KeyboardInterrupt:
        return interrupted()


if __name__ == "__main__":
    sys.exit(main())
