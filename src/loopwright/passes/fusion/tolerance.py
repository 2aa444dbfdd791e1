"""The account that keeps all fusions together within the compute tolerance."""

from __future__ import annotations

from fractions import Fraction
from math import floor

from loopwright.analysis.model import Model
from loopwright.analysis.verdicts import Unknown, describe
from loopwright.analysis.work import Work, work_of
from loopwright.ir.core import Op

_LARGEST = 1e30  # a tolerance that stands for infinity


class TooCostly(Unknown):
    """A fusion that would add more work than is left to spend."""

    def __init__(self, producer: Op, consumer: Op, depth: int, added: str, tolerance: float) -> None:
        why = (
            f"would recompute {describe(producer)} at depth {depth}, adding {added}; "
            f"the tolerance for all fusions of these nests is {tolerance:.0%}"
        )
        super().__init__(consumer, why, "raise `compute-tolerance`, or use `maximal`")


class Account:
    """Each nest may spend its share of the tolerance once. Shares are pooled as nests are fused."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = min(max(tolerance, 0.0), _LARGEST)
        self._left: dict[Op, Work] = {}  # for the nests that have spent some

    def allowance(self, model: Model, nest: Op) -> Work:
        if nest in self._left:
            return self._left[nest]
        if any(inner in self._left for inner in nest.walk()):
            return Work()
        share = Fraction(str(self.tolerance))
        return Work({term: share * factor for term, factor in work_of(model, nest).items()})

    def spend(self, added: Work, allowances: tuple[Work, Work], producer: Op, consumer: Op) -> None:
        """Take `added` from the allowances of a producer and its consumer, the consumer's first."""
        left = allowances[0] + allowances[1] - added
        self._left[producer] = left & allowances[0]
        self._left[consumer] = left - self._left[producer]

    def pool(self, first: Op, second: Op, fused: Op) -> None:
        """Give the fused nest what is left to the two that it replaces."""
        if first in self._left or second in self._left:
            self._left[fused] = self._left.get(first, Work()) + self._left.get(second, Work())


def describe_work(added: Work, before: Work) -> str:
    if not added:
        return "0"
    if set(added) | set(before) == {()} and before[()]:
        return f"{added[()]} ops to {before[()]} ({added[()] / before[()]:.0%})"
    shares = [Fraction(factor, before[term]) for term, factor in added.items() if before[term]]
    if len(shares) < len(added):
        return "work that cannot be bounded at compile time"
    return f"up to {floor(100 * max(shares))}% of the work"
