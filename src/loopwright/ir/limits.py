"""The stated limits. Past one of them comes a `LimitError`, never a crash or a long wait."""

from __future__ import annotations

import sys

from loopwright.ir.diagnostics import LimitError
from loopwright.ir.locations import Location

MAX_NESTING = 2_000
"""Regions within regions."""

MAX_ATTRIBUTE_NESTING = 500
"""Types, attributes and locations within one another."""

MAX_EXPRESSION_DEPTH = 2_000
"""The height of an affine expression's tree; a sum of n terms is n deep."""

MAX_INTEGER_WIDTH = 2**24 - 1
"""The bits in an integer type, as in MLIR."""

MAX_LITERAL_DIGITS = 20_000
"""The length of a number in the text."""

MAX_ALIAS_EXPANSION = 2**26
"""The characters by which writing out the aliases in one alias definition may lengthen it."""

MAX_UNROLLED_OPS = 1_000_000
"""The ops that unrolling one loop may make."""

MAX_INTERPRETER_BYTES = 2**31
"""The memory that an interpreted program may hold at one time."""

SHALLOW = 16
"""The depth up to which recursion over the IR fits into Python's default stack."""

_FRAMES_PER_LEVEL = 12


def check_depth(depth: int, limit: int, what: str, loc: Location) -> None:
    """Refuse a depth past `limit`, or else make room on Python's stack for it. Needed only past `SHALLOW`.

    The room is never taken back, as another thread may be using it.
    """
    if depth > limit:
        raise LimitError(f"{what} are nested more than {limit} deep, which is the limit", loc)
    levels = MAX_NESTING + MAX_ATTRIBUTE_NESTING + MAX_EXPRESSION_DEPTH
    sys.setrecursionlimit(max(sys.getrecursionlimit(), levels * _FRAMES_PER_LEVEL))
