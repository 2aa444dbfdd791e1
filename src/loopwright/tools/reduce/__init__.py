"""Shrink a program, keeping it valid, for as long as a test command exits with 0 on it."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from loopwright.syntax.parser import parse_module
from loopwright.tools.process import UsageError, read_input, report, write_output
from loopwright.tools.progress import Progress
from loopwright.tools.reduce.search import Reducer

TIMEOUT = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the program, or - for standard input")
    parser.add_argument(
        "--test",
        required=True,
        metavar="CMD",
        help="a shell command that exits with 0 while the property holds; the candidate's file replaces {} or $1, "
        "or is added as the last argument",
    )
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="where to write the result (default: -)")
    parser.add_argument(
        "--timeout", type=float, default=TIMEOUT, metavar="S", help=f"seconds for one test (default: {TIMEOUT})"
    )


def execute(options: argparse.Namespace) -> int:
    text, name = read_input(options.file)
    parse_module(text, name, allow_unregistered=True)
    with TemporaryDirectory(prefix="loopwright-") as folder:
        test = _Test(options.test, Path(folder), options.timeout)
        if not test.holds(text):
            raise UsageError(f"the test does not hold on {name}: it must exit with 0, but {test.failure}")
        with Progress("starting") as progress:
            reducer = Reducer(text, test.holds, lambda reducer: setattr(progress, "text", _summary(reducer)))
            try:
                reducer.run()
            except KeyboardInterrupt:
                write_output(options.output, reducer.best)
                raise
    write_output(options.output, reducer.best)
    report(f"reduced from {len(text.splitlines())} lines to {len(reducer.best.splitlines())} in {reducer.tests} tests")
    return 0


class _Test:
    """The user's command. `failure` says how it last failed."""

    def __init__(self, command: str, folder: Path, timeout: float) -> None:
        self.file, self.log, self.timeout = folder / "candidate.mlir", folder / "output.txt", timeout
        names_file = any(mark in command for mark in ("{}", "$1", "${1}", "$@"))
        self.command = (command if names_file else command + " {}").replace("{}", shlex.quote(str(self.file)))
        self.failure = ""

    def holds(self, text: str) -> bool:
        write_output(self.file, text)
        arguments = ["/bin/sh", "-c", self.command, "sh", str(self.file)]
        with self.log.open("wb") as log:
            process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0)
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            self.failure = f"ran for more than {self.timeout:g} seconds"
            return False
        finally:
            with suppress(ProcessLookupError):  # whatever the command left running goes with it
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.failure = f"exited with {status}\n{self.log.read_text(errors='replace')[-2000:]}".rstrip()
        return status == 0


def _summary(reducer: Reducer) -> str:
    return f"{len(reducer.best.splitlines())} lines, {len(reducer.best)} bytes; test {reducer.tests}: {reducer.stage}"
