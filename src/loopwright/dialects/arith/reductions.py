"""The kinds of reduction that `affine.parallel` and `memref.atomic_rmw` name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from loopwright.dialects.arith import floats, integers
from loopwright.dialects.evaluation import evaluator
from loopwright.ir.builder import make
from loopwright.ir.codecs import Enum
from loopwright.ir.core import Block, Op
from loopwright.ir.types import Type

REDUCTIONS: dict[str, type[Op] | None] = {
    "addf": floats.AddF,
    "addi": integers.AddI,
    "andi": integers.AndI,
    "assign": None,
    "maximumf": floats.MaximumF,
    "maxnumf": floats.MaxNumF,
    "maxs": integers.MaxSI,
    "maxu": integers.MaxUI,
    "minimumf": floats.MinimumF,
    "minnumf": floats.MinNumF,
    "mins": integers.MinSI,
    "minu": integers.MinUI,
    "mulf": floats.MulF,
    "muli": integers.MulI,
    "ori": integers.OrI,
    "xori": integers.XOrI,
}
"""The op behind each kind, in the order of their numbers."""

REDUCTION_KIND = Enum(tuple(REDUCTIONS))


def _sample(kind: type[Op], type: Type) -> Op:
    lhs, rhs = Block((type, type)).args
    return make(kind, {"lhs": lhs, "rhs": rhs})


def combiner(kind: str, type: Type) -> Callable[[Any, Any], Any]:
    """The function that combines an old value of `type` with a new one."""
    op = REDUCTIONS[kind]
    return evaluator(_sample(op, type)) if op else lambda old, new: new


def neutral_element(kind: str, type: Type) -> float:
    """The number that a reduction starts from. As in MLIR, a float sum starts from 0.0."""
    op = REDUCTIONS[kind]
    sample = _sample(op, type) if op and op is not floats.AddF else None
    if isinstance(sample, integers.IntegerBinary):
        return sample.identity() or 0
    return sample.identity or 0 if isinstance(sample, floats.FloatBinary) else 0
