"""The options that `run`, `bench`, `build` and `explain` share."""

from __future__ import annotations

import argparse


def add_compiler_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the MLIR to read, or - for standard input")
    add("-O", dest="level", type=int, choices=range(4), default=3, metavar="N", help="optimization level (default 3)")
    add("--threads", type=int, metavar="N", help="default: the cores that this process may use")
    add("--fast-math", action="store_true", help="allow fused multiply-add and reassociation")
    add("--cpu", metavar="NAME", help="the processor to tune for, by LLVM's name (default: this one)")


def add_call_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("arguments", nargs="*", metavar="ARG", help="numbers or .npy files; missing ones, or _, are drawn at random")
    add("--entry", "-e", metavar="F", help="the function (default: main, or the only public one)")
    add("--seed", type=_natural, default=0, metavar="N", help="of the drawn arguments")
    add("--size", type=_natural, metavar="N", help="for dynamic sizes and integer arguments that are drawn")
    add("--link", action="append", default=[], metavar="LIB", help="a shared library with external functions")


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, got '{text}'")
    return int(text)
