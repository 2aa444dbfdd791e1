"""From `Linear` expressions to isl's sets and maps and back, within a budget of steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import islpy as isl

from loopwright.analysis.linear import Floor, Linear, variables_of
from loopwright.ir.exclusion import LOCK

QUESTION_STEPS = 3_000_000
"""isl operations for one question: about a second's work."""


class OutOfBudget(Exception):
    """An analysis gave up: it used up its steps, or isl failed. The text says which, of the op analysed."""

    def __init__(self, why: str = "is too large to analyse within the budget") -> None:
        super().__init__(why)


class _Meter:
    """isl counts steps per context, so one thread at a time may use it if results are to repeat."""

    running = False


_METER = _Meter()


@contextmanager
def budget(steps: int = QUESTION_STEPS) -> Iterator[None]:
    """Raise `OutOfBudget` if isl needs more steps. Inside another budget, that one alone counts."""
    with LOCK:
        if _METER.running:
            yield
            return
        _METER.running = True
        isl.DEFAULT_CONTEXT.reset_operations()
        isl.DEFAULT_CONTEXT.set_max_operations(steps)
        try:
            yield
        except isl.Error as error:
            if _is_spent():
                raise OutOfBudget from error
            raise OutOfBudget(f"could not be analysed, as isl failed: {error}") from error
        finally:
            isl.DEFAULT_CONTEXT.set_max_operations(0)
            _METER.running = False


def _is_spent() -> bool:
    """Whether isl refuses even a trivial step. Its error does not tell: in the parser it shows as a syntax error."""
    try:
        isl.Val.zero(isl.DEFAULT_CONTEXT)
    except isl.Error:
        return True
    return False


def _parameters(expressions: Iterable[Linear], bound: Iterable[str]) -> str:
    return f"[{', '.join(sorted(set(variables_of(expressions)).difference(bound)))}]"


def _conjunction(constraints: Iterable[Linear]) -> str:
    return " and ".join(f"{constraint} >= 0" for constraint in constraints)


def make_set(dims: Sequence[str], constraints: Sequence[Linear]) -> isl.Set:
    """The values of `dims` that satisfy the constraints. Every other variable is a parameter."""
    return isl.Set(f"{_parameters(constraints, dims)} -> {{ [{', '.join(dims)}] : {_conjunction(constraints)} }}")


def make_map(dims: Sequence[str], results: Sequence[Linear | None], constraints: Sequence[Linear] = ()) -> isl.Map:
    """The map from `dims` to `results`. A None result is the variable `o<position>`, free unless constrained."""
    outputs = [f"o{position}" for position in range(len(results))]
    known = {output: result for output, result in zip(outputs, results) if result is not None}
    conditions = [*(f"{output} = {result}" for output, result in known.items()), *(f"{c} >= 0" for c in constraints)]
    parameters = _parameters([*known.values(), *constraints], [*dims, *outputs])
    return isl.Map(f"{parameters} -> {{ [{', '.join(dims)}] -> [{', '.join(outputs)}] : {' and '.join(conditions)} }}")


def integer(value: isl.Val) -> int | None:
    """None for an infinite or undefined value."""
    return int(value.to_str()) if value.is_int() else None


def span(points: isl.Set, position: int = 0) -> tuple[int | None, int | None]:
    """The least and greatest value of one dimension, over all parameters; None where there is no bound."""
    return integer(points.dim_min_val(position)), integer(points.dim_max_val(position))


def constraints_of(points: isl.BasicSet, dims: Sequence[str]) -> list[Linear]:
    """The constraints of a set, which is widened first if it has strides."""
    points = points.remove_divs()
    parameters = [points.get_dim_name(isl.dim_type.param, k) or "" for k in range(points.dim(isl.dim_type.param))]
    names: list[str | Floor] = [*parameters, *dims]
    columns = isl.dim_type.param, isl.dim_type.set, isl.dim_type.div, isl.dim_type.cst
    found = []
    for matrix, signs in (points.equalities_matrix(*columns), (1, -1)), (points.inequalities_matrix(*columns), (1,)):
        for row in range(matrix.rows()):
            *factors, constant = (int(matrix.get_element_val(row, k).to_str()) for k in range(len(names) + 1))
            found += [Linear(dict(zip(names, factors)), constant) * sign for sign in signs]
    return found


@lru_cache(4096)
def is_feasible(constraints: tuple[Linear, ...]) -> bool:
    return not make_set((), constraints).is_empty()


def implies(known: Sequence[Linear], constraint: Linear) -> bool:
    """Whether `constraint` holds wherever all of `known` do."""
    if not constraint.terms and constraint.constant >= 0:
        return True
    if any(fact.terms == constraint.terms and fact.constant <= constraint.constant for fact in known):
        return True
    return not is_feasible((*known, constraint.negation))


@lru_cache(4096)
def project(constraints: tuple[Linear, ...], hidden: tuple[str, ...]) -> tuple[Linear, ...]:
    """Constraints on the other variables that hold if some values of `hidden` satisfy the given ones."""
    if not any(constraint.uses(hidden) for constraint in constraints):
        return constraints
    shadow = make_set(hidden, constraints).remove_dims(isl.dim_type.set, 0, len(hidden)).remove_divs()
    return tuple(constraints_of(shadow.simple_hull().remove_redundancies(), ()))


@lru_cache(4096)
def is_exact_projection(constraints: tuple[Linear, ...], hidden: tuple[str, ...]) -> bool:
    """Whether there are such values of `hidden` wherever the constraints from `project` hold."""
    return bool(make_set((), project(constraints, hidden)).params().is_subset(make_set(hidden, constraints).params()))


@lru_cache(4096)
def value_range(constraints: tuple[Linear, ...], expression: Linear) -> tuple[int | None, int | None]:
    """The least and greatest value of `expression` where the constraints hold."""
    return span(make_map((), [expression], constraints).range())
