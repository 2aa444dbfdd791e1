"""Structured control flow: loops and branches as regions."""

from loopwright.dialects.scf.branches import ExecuteRegion, If, IndexSwitch
from loopwright.dialects.scf.loops import For, While
from loopwright.dialects.scf.parallel import Forall, Parallel
from loopwright.dialects.scf.terminators import Condition, InParallel, Reduce, ReduceReturn, Yield

__all__ = [
    "Condition",
    "ExecuteRegion",
    "For",
    "Forall",
    "If",
    "InParallel",
    "IndexSwitch",
    "Parallel",
    "Reduce",
    "ReduceReturn",
    "While",
    "Yield",
]
