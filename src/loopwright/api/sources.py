"""The forms in which a program may be given."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypeAlias

from loopwright.ir.diagnostics import Error, ParseError
from loopwright.ir.locations import UNKNOWN

if TYPE_CHECKING:
    from loopwright.api.module import Module

Program: TypeAlias = "str | os.PathLike[str] | Module"
"""MLIR text, the `Path` of a file, or a module."""


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def with_advice(error: Error, text: str) -> Error:
    """Adds a note if what was given as text looks like the name of a file."""
    if isinstance(error, ParseError) and text.endswith(".mlir") and "\n" not in text:
        error.note("a string is taken as MLIR text; for a file, use loopwright.load", UNKNOWN)
    return error
