"""Straight-line code as updates: stores are collected, and forwarded to the loads that follow them."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.optimizer.expressions import Apply, Element, Expr, elements_in, nodes, rewrite, select
from loopwright.optimizer.program import Assignment

MOST_SEPARATED = 32  # stores in one piece of straight-line code; more stay one update


def plainly_apart(first: Element, second: Element) -> bool:
    """Whether two elements differ whenever they are evaluated together."""
    gaps = (mine - theirs for mine, theirs in zip(first.linear, second.linear) if mine and theirs)
    return first.array is not second.array or any(not gap.terms and gap.constant for gap in gaps)


class Segment:
    """The stores since the last loop or branch. Every expression in it reads memory as it was before them."""

    def __init__(self) -> None:
        self.assignments: list[Assignment] = []

    def load(self, element: Element) -> Expr | None:
        """The value of `element` after the stores; None if that cannot be told."""
        value: Expr = element
        for target, stored in self.assignments:
            if target.array is element.array and target.subscripts == element.subscripts:
                value = (
                    stored if target.guard in (None, element.guard) else select(target.guard or value, stored, value)
                )
            elif not plainly_apart(target, element):
                return None
        return value

    def store(self, target: Element, value: Expr) -> None:
        self.assignments = [*(pair for pair in self.assignments if pair[0] is not target), (target, value)]

    def join(self, test: Expr, guards: Sequence[Expr | None], outer: Expr | None) -> None:
        """After an `if` whose branches had these guards: two stores to one element become one of a selected value."""
        for target, value in list(self.assignments):
            twin = Element(target.array, target.subscripts, guards[-1])
            rivals = [other for other, _ in self.assignments if not plainly_apart(other, target)]
            if target.guard is guards[0] and rivals[-2:] == [target, twin]:
                merged = (
                    Element(target.array, target.subscripts, outer),
                    select(test, value, dict(self.assignments)[twin]),
                )
                self.assignments = [
                    merged if pair[0] is twin else pair for pair in self.assignments if pair[0] is not target
                ]

    def keep(self, cell: Element, value: Expr) -> None:
        """Save a value for later code. One that is stored anyway is saved after that, so that it can be read back."""
        stored = isinstance(value, Apply) and any(value is other for _, other in self.assignments)
        self.assignments.insert(len(self.assignments) if stored else 0, (cell, value))

    def groups(self) -> list[list[Assignment]]:
        """The stores, cut wherever the later ones can do without the work and the old values of the earlier ones."""
        groups, rest, size = [], self.assignments, 1
        while rest:
            later = _after(rest[:size], rest[size:]) if len(rest) <= MOST_SEPARATED else None
            if later is None and size < len(rest):
                size += 1
            else:
                groups.append(rest[:size])
                rest, size = later or [], 1
        return groups


def _after(earlier: Sequence[Assignment], later: Sequence[Assignment]) -> list[Assignment] | None:
    """The later stores as they read once the earlier ones are done; None if that loses a value or repeats work."""
    targets = [target for target, _ in earlier]
    inputs = [expr for target, value in later for expr in (value, *target.operands)]
    stored: dict[Expr, Expr] = {
        value: target
        for target, value in earlier
        if isinstance(value, Apply) and value.operands and target.guard is None and target.affine is not None
        if all(other is target or plainly_apart(target, other) for other in targets)
    }
    done = set(nodes(value for _, value in earlier))
    for expr in (expr for expr in nodes(inputs, stop=stored.__contains__) if expr not in stored):
        if isinstance(expr, Element) and not all(plainly_apart(expr, target) for target in targets):
            return None
        if isinstance(expr, Apply) and expr in done and elements_in([expr]):
            return None
    return [
        (target.rebuilt(rewrite(target.operands, {}, stored.get), {}), rewrite([value], {}, stored.get)[0])
        for target, value in later
    ]
