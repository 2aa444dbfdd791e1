"""The entry point of the `loopwright` command."""

import sys

from loopwright.tools import interrupted


def main(arguments: list[str] | None = None) -> int:
    try:
        from loopwright.tools.dispatch import dispatch

        return dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return interrupted()


if __name__ == "__main__":
    sys.exit(main())
