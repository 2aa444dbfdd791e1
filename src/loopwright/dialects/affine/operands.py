"""Maps together with their operands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.ir.affine import AffineExpr, AffineMap, Dim, Sym
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound


class Inputs:
    """Numbers values as the dimensions and symbols of one map, so that expressions from many maps can be mixed."""

    def __init__(self) -> None:
        self.dims: dict[Value, Dim] = {}
        self.symbols: dict[Value, Sym] = {}

    def dim(self, value: Value) -> AffineExpr:
        return self.dims.setdefault(value, Dim(len(self.dims)))

    def symbol(self, value: Value) -> AffineExpr:
        return self.symbols.setdefault(value, Sym(len(self.symbols)))

    def results(self, bound: Bound) -> list[AffineExpr]:
        """The results of a map, in this numbering."""
        map, operands = bound
        dims = [self.dim(value) for value in operands[: map.dims]]
        symbols = [self.symbol(value) for value in operands[map.dims :]]
        return [result.substitute(dims, symbols) for result in map.results]

    def bound(self, results: Iterable[AffineExpr]) -> Bound:
        """A map with these results, over all values numbered so far."""
        results = tuple(results)
        return AffineMap(len(self.dims), len(self.symbols), results), [*self.dims, *self.symbols]


def join(bounds: Sequence[Bound]) -> Bound:
    """One map with the results of all."""
    inputs = Inputs()
    return inputs.bound(result for bound in bounds for result in inputs.results(bound))
