"""The subcommands of `loopwright`. Each is a module here, with `configure(parser)` and `execute(options)`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from importlib import import_module

import loopwright
from loopwright.passes.plugins import load_installed_plugins, load_plugin
from loopwright.tools.process import guarded

_SUMMARY = "A loop optimizer and JIT for MLIR."
_EPILOG = "`loopwright COMMAND --help` lists a command's options. For MLIR to MLIR, use `loopwright-opt`."
COMMANDS = {
    "run": "run a function",
    "bench": "time a function before and after -O3, and compare the results",
    "build": "write an object file or LLVM IR, with a C header",
    "check": "test whether two programs agree",
    "explain": "say what was done to each loop, what was not, and why",
    "reduce": "shrink an input while a test still holds",
}


def dispatch(words: Sequence[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else _overview().parse_args(words[:1]).command
    return guarded(lambda: _execute(name, words[1:]))


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="loopwright", description=_SUMMARY, epilog=_EPILOG)
    parser.add_argument("--version", action="version", version=f"loopwright {loopwright.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _execute(name: str, words: Sequence[str]) -> int:
    """A module may set `FAILURE`, the exit status for an error, if that is not 1."""
    command = import_module(f"loopwright.tools.{name}")
    parser = argparse.ArgumentParser(prog=f"loopwright {name}", description=command.__doc__)
    command.configure(parser)
    parser.add_argument("--load-plugin", action="append", default=[], metavar="FILE", help="a .py file or a module")
    options = parser.parse_intermixed_args(words)

    def execute() -> int:
        load_installed_plugins()
        for plugin in options.load_plugin:
            load_plugin(plugin)
        return int(command.execute(options))

    return guarded(execute, getattr(command, "FAILURE", 1))
