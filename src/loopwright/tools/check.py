"""Run two programs on the same inputs. Exits with 0 if they agree, 1 if they differ, and 2 if it cannot tell."""

from __future__ import annotations

import argparse

from loopwright.execution.checking import CANNOT_TELL, TRIALS, check
from loopwright.syntax.parser import parse_module
from loopwright.tools.process import UsageError, read_input
from loopwright.tools.progress import Progress

FAILURE = CANNOT_TELL


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the original program, or - for standard input")
    parser.add_argument("after", metavar="AFTER", help="the program that should do the same")
    parser.add_argument("--entry", metavar="F", help="check only this function (default: all public ones)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the inputs (default: 0)")
    parser.add_argument(
        "--trials", type=int, default=TRIALS, metavar="N", help=f"the most inputs for one function (default: {TRIALS})"
    )
    parser.add_argument("--fast-math", action="store_true", help="compare floats with a tolerance")


def execute(options: argparse.Namespace) -> int:
    if options.before == options.after == "-":
        raise UsageError("only one of the two programs can come from standard input")
    before, after = (
        parse_module(*read_input(path), allow_unregistered=True) for path in (options.before, options.after)
    )
    entry = options.entry and options.entry.removeprefix("@")
    settings = {"seed": options.seed, "trials": options.trials, "fast_math": options.fast_math}
    with Progress("checking"):
        verdict = check(before, after, entry=entry, **settings)
    print(verdict)
    return verdict.status
