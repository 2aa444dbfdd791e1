"""What can be proved about index values from the loops, conditions, minima and maxima that they come from."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.inequalities import constant_bounds, is_contradictory
from loopwright.dialects import affine
from loopwright.dialects.affine.validity import loop_of
from loopwright.ir.affine_polynomials import Polynomial, Variables
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.types import INDEX

MAX_VALUES = 64
"""The values whose definitions one `Ranges` looks into. Any more are unknowns."""

MAX_CASE_SPLITS = 3
"""The minima and maxima for which a proof tries each result in turn."""


class Ranges:
    """Facts about the values that it is shown, which hold wherever these are all in scope.

        ranges = Ranges()
        ranges.assume(ranges.value(upper) - ranges.value(counter) - ranges.value(step))
        ranges.is_non_negative(ranges.results(bound)[0] - 4)

    Given the op `at`, it also knows the conditions of the `affine.if`s around that op.
    """

    def __init__(self, at: Op | None = None) -> None:
        self._variables = Variables()
        self._values: dict[Value, Polynomial] = {}
        self._budget = MAX_VALUES
        self._facts: list[Polynomial] = []
        self._choices: list[list[Polynomial]] = []  # in each list, one at least is not negative
        for outer in at.ancestors() if at else ():
            if at and isinstance(outer, affine.If) and self._budget > 0 and outer.then_block.ancestor_of(at):
                sides = self.results((outer.condition.as_map, outer.operands))
                self.assume(*sides, *(-side for side, equal in zip(sides, outer.condition.equalities) if equal))

    def value(self, value: Value) -> Polynomial:
        if value not in self._values:
            if value.constant is not None:
                return Polynomial.of(value.constant)
            self._budget -= 1
            described = self._describe(value) if self._budget >= 0 and value.type is INDEX else None
            self._values[value] = described or self._variables.named(value)
        return self._values[value]

    def results(self, bound: Bound) -> list[Polynomial]:
        map, operands = bound
        inputs = [self.value(operand) for operand in operands]
        return [self._variables.read(result, inputs[: map.dims], inputs[map.dims :]) for result in map.results]

    def assume(self, *facts: Polynomial) -> None:
        """Take each to be at least 0."""
        self._facts += facts

    def is_non_negative(self, claim: Polynomial) -> bool:
        """True only if it is proved."""
        if claim.constant is not None:
            return claim.constant >= 0
        return self._refute([*self._known(), -claim - 1], self._choices[-MAX_CASE_SPLITS:])

    def bounds(self, term: Polynomial) -> tuple[int | None, int | None]:
        """Constants that the term is at least and at most, where there are any."""
        name = self._variables.named(term)
        return constant_bounds([*self._known(), name - term, term - name], next(iter(name.terms)))

    def needed_results(self, bound: Bound, is_max: bool) -> list[int]:
        """The positions of the results that suffice for the map's maximum or minimum. Of equal ones, the first."""
        results = [result if is_max else -result for result in self.results(bound)]
        kept = list(range(len(results)))
        for position in reversed(range(len(results))):
            if any(other != position and self.is_non_negative(results[other] - results[position]) for other in kept):
                kept.remove(position)
        return kept

    def _known(self) -> list[Polynomial]:
        return [*self._facts, *self._variables.division_facts()]

    def _refute(self, facts: list[Polynomial], choices: Sequence[Sequence[Polynomial]]) -> bool:
        if is_contradictory(facts):
            return True
        return bool(choices) and all(self._refute([*facts, case], choices[:-1]) for case in choices[-1])

    def _describe(self, value: Value) -> Polynomial | None:
        """Note what its definition says of a value, and give what it equals, if that is simpler than a variable."""
        op = value.op
        if loop := loop_of(value):
            return None if "unsignedCmp" in loop.attrs else self._describe_counter(value, loop)
        if op is None:
            return None
        if isinstance(op, affine.Apply):
            return self.results(op.bound)[0]
        if isinstance(op, affine.Extreme):
            self._describe_extreme(value, self.results(op.bound), op.is_max)
        elif op.name in ("arith.minsi", "arith.maxsi"):
            self._describe_extreme(value, [self.value(operand) for operand in op.operands], op.name == "arith.maxsi")
        elif op.name == "memref.dim":
            self.assume(self._variables.named(value))
        elif isinstance(op, affine.DelinearizeIndex) and value.index:
            extent, digit = op.effective_basis[value.index - 1], self._variables.named(value)
            self.assume(digit, self._extent(extent) - digit - 1)
        elif "nsw" in getattr(op.attrs.get("overflowFlags"), "body", ""):  # without it, they may wrap around
            return self._describe_arithmetic(op)
        return None

    def _extent(self, extent: Value | int) -> Polynomial:
        return self.value(extent) if isinstance(extent, Value) else Polynomial.of(extent)

    def _describe_arithmetic(self, op: Op) -> Polynomial | None:
        if op.name not in ("arith.addi", "arith.subi", "arith.muli"):
            return None
        lhs, rhs = map(self.value, op.operands)
        if op.name == "arith.muli":
            return self._variables.product(lhs, rhs)
        return lhs + rhs if op.name == "arith.addi" else lhs - rhs

    def _describe_extreme(self, value: Value, results: Sequence[Polynomial], is_max: bool) -> None:
        gaps = [(self._variables.named(value) - result) * (1 if is_max else -1) for result in results]
        self.assume(*gaps)
        if len(gaps) <= MAX_CASE_SPLITS + 1:
            self._choices.append([-gap for gap in gaps])

    def _describe_counter(self, value: Value, loop: Loop) -> Polynomial:
        lower, upper, stride = loop.bounds(value.index)
        starts, ends, step = self.results(lower), self.results(upper), self._extent(stride)
        counter = self._variables.named(value)
        if len(starts) == 1 and step.constant is not None and step.constant > 1:
            counter = starts[0] + counter * step
        self.assume(step - 1, *(counter - start for start in starts))
        for end in ends:
            divides = len(starts) == 1 and (end - starts[0]).divide(step) is not None
            self.assume(end - counter - (step if divides else 1))
        return counter
