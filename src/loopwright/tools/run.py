"""Run a function, and print its results and the arrays that it may have written."""

from __future__ import annotations

import argparse
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from loopwright.execution.native.isolation import isolated
from loopwright.tools.invocation import Invocation
from loopwright.tools.options import add_call_options, add_compiler_options
from loopwright.tools.process import UsageError, write_output
from loopwright.tools.progress import Progress


def configure(parser: argparse.ArgumentParser) -> None:
    add_compiler_options(parser)
    add_call_options(parser)
    parser.add_argument("--interpret", action="store_true", help="use the interpreter, which finds undefined behaviour")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write the outputs there, as .npy files")


def execute(options: argparse.Namespace) -> int:
    invocation = Invocation(options)
    if not options.interpret:
        isolated(lambda: _call(invocation, _compile(invocation)))
    elif options.link:
        raise UsageError("the interpreter cannot call the functions of a shared library")
    else:
        from loopwright.execution.interpreter import interpret

        _call(invocation, partial(interpret, invocation.module, invocation.signature.name))
    return 0


def _compile(invocation: Invocation) -> Callable[..., Any]:
    """Only this shows progress: once the program runs, the terminal is its own."""
    with Progress(f"compiling @{invocation.signature.name}"):
        return invocation.compile(invocation.options.level)


def _call(invocation: Invocation, function: Callable[..., Any]) -> None:
    arguments = invocation.arguments()
    outputs = invocation.outputs(arguments, function(*arguments))
    for name, value in outputs.items():
        text = np.array2string(value, threshold=100) if isinstance(value, np.ndarray) else _scalar_text(value)
        print(text if name.startswith("result") else f"%{name} =\n{text}")
    if folder := invocation.options.save:
        folder.mkdir(parents=True, exist_ok=True)
        for name, value in outputs.items():
            data = io.BytesIO()
            np.save(data, value)
            write_output(folder / f"{name}.npy", data.getvalue())


def _scalar_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
