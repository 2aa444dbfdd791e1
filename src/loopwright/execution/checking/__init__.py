"""Tests whether one program does what another does, by running both on the same inputs. See docs/checking.md."""

from __future__ import annotations

from collections import Counter

from loopwright.dialects import func
from loopwright.dialects.arith import fastmath_flags
from loopwright.dialects.math.functions import Approximated
from loopwright.execution.checking.comparison import Comparison
from loopwright.execution.checking.interpreted import Modules
from loopwright.execution.checking.outcomes import finding
from loopwright.execution.checking.verdict import AGREE, CANNOT_TELL, DIFFER, Difference, Verdict
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Diagnostic, PassError
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import FloatType

__all__ = ["AGREE", "CANNOT_TELL", "DIFFER", "TRIALS", "Difference", "Verdict", "check", "require_same"]

TRIALS = 40
_CHANGING_VALUES = frozenset(("reassoc", "nsz", "arcp", "contract", "afn"))


def check(
    before: Op, after: Op, *, entry: str | None = None, seed: int = 0, trials: int = TRIALS, fast_math: bool = False
) -> Verdict:
    """Run each public function of two modules, or only `entry`, on up to `trials` inputs drawn from `seed`.

    Floats must agree bit for bit, unless `fast_math` is given or `before` itself allows otherwise.
    """
    verdict, modules = Verdict(), Modules()
    old, new = _functions(before), _functions(after)
    names = [name for name, function in old.items() if (name == entry if entry else function.is_public)]
    tolerant = fast_math or _allows_other_rounding(before, after)
    if tolerant:
        verdict.remarks.append("floats were compared with a tolerance, as their rounding is allowed to change")
    reached: set[str | None] = set()
    doubts: dict[str, Diagnostic] = {}
    for name in names:
        if name not in new or new[name].function_type is not old[name].function_type:
            change = f"has type {new[name].function_type} in AFTER" if name in new else "is not defined in AFTER"
            verdict.difference = Difference(name, [], finding(f"@{name} {change}", old[name].loc))
            return verdict
        comparison = Comparison(name, old[name], new[name], tolerant, modules)
        verdict.difference = comparison.run(seed, trials)
        if verdict.difference:
            return verdict
        reached |= comparison.reached
        if comparison.agreed:
            verdict.tested[name] = comparison.agreed
        else:
            doubts[name] = comparison.doubt
    verdict.untested = [doubt for name, doubt in doubts.items() if old[name].symbol_name not in reached]
    if not names:
        wanted = f"function @{entry}" if entry else "public function"
        verdict.untested.append(Diagnostic("warning", f"BEFORE defines no {wanted}"))
    return verdict


def require_same(before: Op, after: Op, pass_name: str, fast_math: bool = False) -> Verdict:
    """Check the work of one pass. Raises `PassError`, naming the pass, if it changed a result."""
    verdict = check(before, after, fast_math=fast_math)
    if verdict.difference:
        raise PassError(f"pass '{pass_name}' changed a result\n{verdict}")
    return verdict


def _functions(module: Op) -> dict[str, func.Func]:
    """The functions that have bodies. One in a nested module is named by its path."""
    found = {}
    for function in module.find(func.Func):
        holders = [op for op in function.ancestors() if op is not module and module.contains(op)]
        path = [op.symbol_name or f"module{op.block.without_terminator().index(op)}" for op in reversed(holders)]
        if not function.is_declaration:
            found["::@".join([*path, function.symbol_name or ""])] = function
    return found


def _allows_other_rounding(before: Op, after: Op) -> bool:
    """Through fast-math flags, a parallel sum of floats, or an elementary function that was folded or expanded."""
    for op in before.walk():
        is_parallel = isinstance(op, Loop) and op.is_parallel
        if is_parallel and any(isinstance(result.type.scalar, FloatType) for result in op.results):
            return True
        if fastmath_flags(op) & _CHANGING_VALUES:
            return True
    return bool(_approximations(before) - _approximations(after))


def _approximations(module: Op) -> Counter[str]:
    return Counter(op.name for op in module.find(Approximated) if op.name != "math.sqrt")
