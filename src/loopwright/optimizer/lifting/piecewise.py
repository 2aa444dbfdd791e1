"""Subscripts that are linear only piece by piece: clamped or wrapped at the borders, or divided by a small number."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from loopwright.analysis.indexing import apply_map
from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.model import complement
from loopwright.analysis.polyhedra import implies, is_feasible, value_range
from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Value
from loopwright.ir.types import INDEX
from loopwright.optimizer.expressions import Apply, Element, Expr, Holds, Index, Invariant, constant_of, nodes
from loopwright.optimizer.program import Update

MOST_BORDERS = 6
LARGEST_DIVISOR = 4
_MINIMA, _MAXIMA = ("arith.minsi", "affine.min"), ("arith.maxsi", "affine.max")


def split_borders(update: Update, linear: Callable[[Value], Linear | None]) -> list[Update]:
    """The interior, in which subscripts are linear, and the borders as they were. `linear` reads invariants."""
    indices = [index for access in update.accesses for index in access.subscripts]
    known: dict[Expr, Linear] = {}
    interior: list[Linear] = []
    for expr in nodes(indices, stop=lambda expr: isinstance(expr, Element)):
        if found := _inside(expr, known, update, linear):
            known[expr] = found[0]
            interior += found[1]
    for constraint in list(interior := list(dict.fromkeys(interior))):
        if implies([*update.constraints, *(other for other in interior if other != constraint)], constraint):
            interior.remove(constraint)
    plain = {index: Index(known[index]) for index in indices if index in known and index is not Index(known[index])}
    if not plain or len(interior) > MOST_BORDERS or not is_feasible((*update.constraints, *interior)):
        return [update]
    borders = [update.where(*border) for border in complement(interior)]
    if len(borders) == 1:  # the other half of a wrapped sum is linear too
        borders = split_borders(borders[0], linear)
    return [update.where(*interior).replaced(plain.get), *borders]


def _inside(
    expr: Expr, known: Mapping[Expr, Linear], update: Update, linear: Callable[[Value], Linear | None]
) -> tuple[Linear, Sequence[Linear]] | None:
    """What an index is away from the borders, and the constraints that say where that is."""
    if isinstance(expr, Invariant):
        return (found, ()) if (found := linear(expr.value)) else None
    if isinstance(expr, Index):
        return _unwrapped(expr.linear, update)
    if not isinstance(expr, Apply) or expr.type is not INDEX:
        return None
    name, attrs = expr.kind.name, dict(expr.attrs)
    if (value := constant_of(expr)) is not None:
        return number(value), ()
    terms = [known.get(operand) for operand in expr.operands]
    if name == "arith.select" and isinstance(test := expr.operands[0], Holds) and terms[1] and terms[2]:
        taken = _mostly_holds(test.constraints, update)
        if taken or len(test.constraints) == 1:
            return (terms[1], test.constraints) if taken else (terms[2], [test.constraints[0].negation])
    if isinstance(map := attrs.get("map"), AffineMap):
        terms = apply_map(map, terms)
    options = [term for term in terms if term]
    if len(options) < len(terms):
        return None
    moving = [term for term in options if term.uses(update.dims)]
    if name in _MINIMA + _MAXIMA and len(moving) == 1:
        return moving[0], [(term - moving[0]) * (1 if name in _MINIMA else -1) for term in options]
    if name in ("arith.addi", "arith.subi"):
        return options[0] + options[1] * (1 if name == "arith.addi" else -1), ()
    if name in ("arith.remsi", "arith.remui") and moving == options[:1] and options[1].terms:
        wrapped = options[0].uses(options[1].variables) or implies(update.constraints, options[0] - options[1])
        rest = options[0] - options[1] * wrapped
        return rest, [rest, options[1] - 1 - rest]
    return None


def _mostly_holds(constraints: Sequence[Linear], update: Update) -> bool:
    """Whether the constraints fail only within a few steps of the domain's edge."""
    spans = (value_range(update.constraints, constraint) for constraint in constraints)
    return all(least is not None and (most is None or most > -4 * least) for least, most in spans)


def _unwrapped(index: Linear, update: Update) -> tuple[Linear, Sequence[Linear]]:
    """Replace each floor that wraps at most once or twice by its usual value, as in `(i + 1) mod 1000`."""
    limits: list[Linear] = []
    for floor in (floor for floor in index.floors if not floor.numerator.floors):
        least, most = value_range(update.constraints, floor.numerator)
        if least is not None and most is not None and LARGEST_DIVISOR < floor.divisor > (most - least) // 2:
            usual = (least + most) // 2 // floor.divisor
            limits += within(floor.numerator, number(usual * floor.divisor), floor.divisor)
            index = index.without(floor) + usual * index.terms[floor]
    return index, limits


def split_residues(update: Update, outer: Collection[str]) -> list[Update]:
    """One update for each residue of the innermost dim, if subscripts divide it by a small number.

    `outer` are the dims that have loops inside them.
    """
    floors = (floor for access in update.accesses for index in access.linear if index for floor in index.floors)
    divisors = {floor.divisor for floor in floors if floor.numerator.uses(update.dims[-1:])}
    if len(divisors) != 1 or (divisor := divisors.pop()) > LARGEST_DIVISOR:
        return [update]
    dim = update.dims[-1]
    if dim in outer or any(
        dim not in target.variables or any(read.array is target.array and read is not target for read in update.reads)
        for target in update.targets
    ):
        return [update]  # it is sequential anyway
    return [update.substituted({dim: variable(dim) * divisor + residue}, [dim]) for residue in range(divisor)]
