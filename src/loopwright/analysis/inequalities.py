"""Deciding, by Fourier-Motzkin elimination, that some integer inequalities have no solution.

Each monomial counts as a variable of its own. The test is one-sided: it may miss a contradiction, never invent one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from math import gcd

from loopwright.ir.affine_polynomials import Monomial, Polynomial

MAX_ROWS = 300
"""The inequalities that one elimination may leave. Past it, the rest are forgotten, which is safe."""

Row = tuple[tuple[Monomial, int], ...]
"""The coefficients of an inequality, sorted, without its constant."""

System = dict[Row, int]
"""For each row, the least constant `c` for which `row + c >= 0` is known."""


def _add(system: System, inequality: Polynomial) -> None:
    terms = sorted(item for item in inequality.terms.items() if item[0])
    common = gcd(*(coefficient for _, coefficient in terms)) or 1
    row = tuple((monomial, coefficient // common) for monomial, coefficient in terms)
    constant = inequality.terms.get((), 0) // common  # rounding down is what makes use of integrality
    system[row] = min(constant, system.get(row, constant))


def _eliminate(system: System, variable: Monomial) -> System:
    rest: System = {}
    sides: tuple[list[Polynomial], list[Polynomial]] = [], []
    for row, constant in system.items():
        if coefficient := dict(row).get(variable):
            sides[coefficient < 0].append(Polynomial([*row, ((), constant)]))
        else:
            rest[row] = constant
    for lower in sides[0]:
        for upper in sides[1]:
            if len(rest) < MAX_ROWS:
                _add(rest, lower * -upper.terms[variable] + upper * lower.terms[variable])
    return rest


def _project(inequalities: Iterable[Polynomial], kept: Monomial = ()) -> System:
    """What follows for the variable `kept` alone."""
    system: System = {}
    for inequality in inequalities:
        _add(system, inequality)
    while system.get((), 0) >= 0:
        signs = Counter((monomial, factor > 0) for row in system for monomial, factor in row if monomial != kept)
        if not signs:
            break
        inexact = {monomial for row in system for monomial, factor in row if abs(factor) > 1}
        cheapest = min((m for m, _ in signs), key=lambda m: (m in inexact, signs[m, True] * signs[m, False], m))
        system = _eliminate(system, cheapest)
    return system


def is_contradictory(inequalities: Iterable[Polynomial]) -> bool:
    """Whether the polynomials cannot all be at least 0."""
    return _project(inequalities).get((), 0) < 0


def constant_bounds(inequalities: Iterable[Polynomial], variable: Monomial) -> tuple[int | None, int | None]:
    """The least and the greatest value that the inequalities allow a variable, where they bound it."""
    system = _project(inequalities, variable)
    lower = system.get(((variable, 1),))
    return None if lower is None else -lower, system.get(((variable, -1),))
