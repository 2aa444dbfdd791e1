"""Compile the public functions for a C or C++ program, and write their header beside the output."""

from __future__ import annotations

import argparse
from pathlib import Path

from loopwright.execution.native import standalone
from loopwright.execution.native.isolation import isolated
from loopwright.execution.native.jit import describe_machine
from loopwright.execution.native.toolchain import Form
from loopwright.tools.options import add_compiler_options
from loopwright.tools.process import UsageError, read_input, write_output
from loopwright.tools.progress import Progress

_FORMS: dict[str, Form] = {".o": "object", ".ll": "llvm", ".s": "assembly"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_compiler_options(parser)
    parser.add_argument("-o", dest="output", type=Path, required=True, metavar="OUT", help="NAME.o, NAME.ll or NAME.s")
    parser.add_argument(
        "--entry", "-e", action="append", default=[], metavar="F", help="export only this function; may be repeated"
    )


def execute(options: argparse.Namespace) -> int:
    output: Path = options.output
    if output.suffix not in _FORMS:
        raise UsageError(f"the output's name must end in .o, .ll or .s, but is '{output}'")
    text, name = read_input(options.file)
    machine = describe_machine(options.cpu, options.threads)
    form, entries = _FORMS[output.suffix], [entry.removeprefix("@") for entry in options.entry]
    with Progress(f"compiling {name}"):
        built = isolated(lambda: standalone.build(text, machine, options.level, options.fast_math, form, name, entries))
    write_output(output, built.code)
    write_output(output.with_suffix(".h"), built.header)
    return 0
