"""Say what an optimization did to each loop nest, what it did not do and why, and what you could change."""

from __future__ import annotations

import argparse
import sys
from copy import copy
from typing import TYPE_CHECKING

from loopwright.api.explaining import explain
from loopwright.api.explaining.report import Explanation
from loopwright.tools.options import add_call_options, add_compiler_options
from loopwright.tools.process import UsageError, read_input, write_output
from loopwright.tools.progress import Progress

if TYPE_CHECKING:
    from loopwright.tools.invocation import Invocation

_STYLES = {"done": "green", "not done": "red", "try": "cyan", "note": "yellow"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_compiler_options(parser)
    add = parser.add_argument
    add("--pass-pipeline", "-p", metavar="PASSES", help="explain these passes in place of an -O level")
    add("--allow-unregistered-dialect", action="store_true", help="accept unknown ops in generic form")
    add("--html", metavar="OUT", help="also write a page with the source, the result and the dependences")
    add("--time", action="store_true", help="measure one function before and after, as `bench` does")
    add("--seconds", type=float, default=0.5, metavar="S", help="with --time, repeat each version for this long")
    add_call_options(parser)


def execute(options: argparse.Namespace) -> int:
    if not options.time and (options.arguments or options.entry):
        raise UsageError("explain reads one file; a function and its arguments go with --time")
    if options.pass_pipeline is not None and (options.fast_math or options.level != 3):
        raise UsageError("--pass-pipeline takes the place of -O and --fast-math; add the pass `optimize` to it")
    invocation = _invocation(options) if options.time else None
    text, name = (invocation.text, invocation.name) if invocation else read_input(options.file)
    with Progress(f"optimizing {name}"):
        explanation = explain(
            text,
            options.pass_pipeline,
            opt=options.level,
            threads=options.threads,
            fast_math=options.fast_math,
            cpu=options.cpu,
            name=name,
            allow_unregistered=options.allow_unregistered_dialect,
        )
    timing, agrees = _timing(invocation, explanation) if invocation else ([], True)
    if options.html:
        with Progress("drawing the page"):
            page = explanation.html(timing)
        write_output(options.html, page)
    if options.html != "-":
        _show(explanation)
        if timing:
            print("", *(f"{label}: {value}" for label, value in timing), sep="\n")
    return 0 if agrees else 1


def _invocation(options: argparse.Namespace) -> Invocation:
    from loopwright.tools.invocation import Invocation

    return Invocation(options)


def _timing(invocation: Invocation, explanation: Explanation) -> tuple[list[tuple[str, str]], bool]:
    """The measured figures by label, and whether the results agree."""
    from loopwright.tools.bench import compare_runs, duration, measure

    optimized, level = copy(invocation), invocation.options.level
    if invocation.options.pass_pipeline is not None:
        optimized.text, level = str(explanation.optimized), 0
    before, after = measure(invocation, 0), measure(optimized, level)
    verdict, agrees = compare_runs(invocation, before, after)
    figures = [
        (f"@{invocation.signature.name} as written", duration(before.seconds)),
        ("optimized", duration(after.seconds)),
        ("speed-up", f"{before.seconds / after.seconds:.1f}x"),
        ("results", verdict),
    ]
    return figures, agrees


def _show(explanation: Explanation) -> None:
    """A terminal gets colour and wrapped lines; a pipe gets one line for each finding."""
    if not sys.stdout.isatty():
        write_output("-", f"{explanation}\n")
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    for position, (heading, rows) in enumerate(explanation.paragraphs()):
        console.print(Text("\n" * bool(position) + heading, "bold"), soft_wrap=True)
        table = Table.grid(padding=(0, 2))
        table.add_column(width=10, justify="right")
        table.add_column(overflow="fold")
        for row in rows:
            table.add_row(Text(row.label, _STYLES[row.label]), Text(row.text))
        if rows:
            console.print(table)
