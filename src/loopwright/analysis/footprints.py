"""The least storage that holds the live values of a buffer in a nest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from loopwright.analysis.dataflow import Copy, is_exact, keeps_values
from loopwright.analysis.lifetimes import Lifetime
from loopwright.analysis.linear import Linear, number
from loopwright.analysis.memory import global_name
from loopwright.analysis.model import Model, OpStatement
from loopwright.analysis.polyhedra import value_range
from loopwright.analysis.slices import common_loops
from loopwright.analysis.verdicts import Legal, Unknown, Verdict, Violated
from loopwright.analysis.windows import Span, Window, affine_operands, at_start, tightest, to_affine
from loopwright.dialects import affine, memref
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Bound
from loopwright.ir.types import DYNAMIC


class Footprint(Legal):
    """Proof that a buffer of `shape` will do, with the subscripts that each access then takes."""

    def __init__(self, shape: Sequence[int], subscripts: dict[affine.AffineAccess, Bound]) -> None:
        self.shape, self.subscripts = shape, subscripts


def smallest_footprint(model: Model, nest: Op, accesses: Sequence[affine.AffineAccess], lifetime: Lifetime) -> Verdict:
    """Contract the buffer of `accesses` to what one iteration touches, at the greatest depth where that is legal.

    Values that pass from one iteration to the next few are kept in a ring, by taking subscripts modulo the size.
    """
    buffer, type = accesses[0].buffer, accesses[0].buffer_type
    key = global_name(buffer) or buffer
    statements = [s for s in model.statements if any(reference.buffer == key for reference in s.references)]
    if {s.op for s in statements} != set(accesses) or not all(is_exact(s.references[0]) for s in statements):
        return Unknown(accesses[0], "uses a buffer whose accesses are not all known exactly")
    verdict: Verdict = Unknown(nest, "touches no constant number of elements of the buffer in each iteration")
    for level in range(len(common_loops(model, statements, nest)), 0, -1):
        windows = [_window(model, statements, position, level) for position in range(type.rank)]
        windows = [
            w if w and (size == DYNAMIC or w.size < size or size == 1) else None for w, size in zip(windows, type.shape)
        ]
        shape = [window.size if window else size for window, size in zip(windows, type.shape)]
        if DYNAMIC in shape and not isinstance(buffer.op, (memref.Alloc, memref.Alloca)):
            break
        can_wrap = any(w and w.size > 1 and w.start.terms for w in windows) and not any(a.is_vector for a in accesses)
        for wraps in (False, True)[: 1 + can_wrap]:
            moved = {statement: _moved(statement, windows, wraps) for statement in statements}
            verdict = keeps_values(model, _copies(moved), [key], lambda _: lifetime, relocated=True)
            if verdict:
                return Footprint(shape, dict(_subscripts(model, s, windows, moved[s]) for s in statements))
            if not isinstance(verdict, Violated):
                return verdict
    return verdict


def _old(statement: OpStatement) -> list[Linear]:
    return [subscript for subscript in statement.references[0].subscripts or () if subscript]


def _window(model: Model, statements: Sequence[OpStatement], position: int, depth: int) -> Window | None:
    """The values of one subscript in one iteration of the outer `depth` loops."""
    subscripts = {statement: _old(statement)[position] for statement in statements}
    for statement, subscript in subscripts.items():
        if not affine_operands(model, model.places[statement.op]).keys() >= set(subscript.variables):
            return None

    def spans(guess: Linear) -> Iterator[Span]:
        for statement, subscript in subscripts.items():
            low, high = value_range(statement.constraints, subscript - guess)
            extents = statement.references[0].extents
            yield low, high if high is None or not extents else high + extents[position] - 1

    usable = affine_operands(model, model.places[statements[0].op]).keys()
    guesses = (at_start(subscript, statement, depth, model) for statement, subscript in subscripts.items())
    return tightest((guess for guess in guesses if usable >= set(guess.variables)), spans)


def _moved(statement: OpStatement, windows: Sequence[Window | None], wraps: bool) -> list[Linear]:
    def move(subscript: Linear, window: Window | None) -> Linear:
        if window is None:
            return subscript
        if window.size == 1:
            return number(0)
        return subscript % window.size if wraps and window.start.terms else subscript - window.start

    return list(map(move, _old(statement), windows))


def _copies(moved: Mapping[OpStatement, Sequence[Linear]]) -> list[Copy]:
    copies = [Copy(statement) for statement in moved]
    for copy in copies:
        copy.references = [replace(copy.references[0], subscripts=tuple(moved[copy.original]))]
    return copies


def _subscripts(
    model: Model, statement: OpStatement, windows: Sequence[Window | None], moved: Sequence[Linear]
) -> tuple[affine.AffineAccess, Bound]:
    access, inputs = statement.op, Inputs()
    assert isinstance(access, affine.AffineAccess)
    values = affine_operands(model, model.places[access])
    old = inputs.results(access.subscripts())
    results = [to_affine(new, values, inputs) if window else kept for kept, new, window in zip(old, moved, windows)]
    return access, inputs.bound(results)
