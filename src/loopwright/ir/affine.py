"""Affine and semi-affine expressions, maps and sets.

The operators `+ - * // %` and `ceildiv` build expressions, with the local simplifications that MLIR
applies on construction. `//` and `%` round towards negative infinity, in MLIR as in Python.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from loopwright.ir.attributes import Attribute
from loopwright.ir.interned import Interned
from loopwright.ir.text import Printable

ADD, MUL, MOD, FLOORDIV, CEILDIV = "+", "*", "mod", "floordiv", "ceildiv"


class AffineExpr(Interned, Printable):
    __slots__: tuple[str, ...] = ()

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        return combine(ADD, self, other)

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        return combine(MUL, self, other)

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return combine(MOD, self, other)

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return combine(FLOORDIV, self, other)

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return combine(CEILDIV, self, other)

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -other

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        """The value, over unbounded integers. Raises ZeroDivisionError."""
        raise NotImplementedError

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        """Replace dimensions and symbols by position; those past the end of a sequence stay."""
        return self


class Const(AffineExpr):
    __slots__ = ("value",)
    value: int

    def __new__(cls, value: int) -> Self:
        return cls.intern(value)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return self.value


class Dim(AffineExpr):
    __slots__ = ("position",)
    position: int

    def __new__(cls, position: int) -> Self:
        return cls.intern(position)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return dims[self.position]

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        return dims[self.position] if self.position < len(dims) else self


class Sym(AffineExpr):
    __slots__ = ("position",)
    position: int

    def __new__(cls, position: int) -> Self:
        return cls.intern(position)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return symbols[self.position]

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        return symbols[self.position] if self.position < len(symbols) else self


class Binary(AffineExpr):
    """Exactly `lhs kind rhs`. Use the operators or `combine` to get the simplified form."""

    __slots__ = ("kind", "lhs", "rhs")
    kind: str
    lhs: AffineExpr
    rhs: AffineExpr

    def __new__(cls, kind: str, lhs: AffineExpr, rhs: AffineExpr) -> Self:
        return cls.intern(kind, lhs, rhs)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return apply(self.kind, self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols))

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        return combine(self.kind, self.lhs.substitute(dims, symbols), self.rhs.substitute(dims, symbols))


def apply(kind: str, lhs: int, rhs: int) -> int:
    if kind == ADD:
        return lhs + rhs
    if kind == MUL:
        return lhs * rhs
    if kind == MOD:
        return lhs % rhs
    return lhs // rhs if kind == FLOORDIV else -(-lhs // rhs)


def combine(kind: str, lhs: AffineExpr, rhs: AffineExpr | int) -> AffineExpr:
    if isinstance(rhs, int):
        rhs = Const(rhs)
    if isinstance(lhs, Const) and isinstance(rhs, Const) and (kind in (ADD, MUL) or rhs.value > 0):
        return Const(apply(kind, lhs.value, rhs.value))
    if isinstance(lhs, Const) and kind in (ADD, MUL):
        lhs, rhs = rhs, lhs
    if kind != MOD and rhs is Const(0 if kind == ADD else 1):
        return lhs
    return Binary(kind, lhs, rhs)


class AffineMap(Attribute):
    __slots__ = ("dims", "symbols", "results")
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    def __new__(cls, dims: int, symbols: int, results: Iterable[AffineExpr]) -> Self:
        return cls.intern(dims, symbols, tuple(results))

    @classmethod
    def identity(cls, rank: int) -> Self:
        return cls(rank, 0, map(Dim, range(rank)))

    @classmethod
    def constant(cls, *values: int) -> Self:
        return cls(0, 0, map(Const, values))

    def evaluate(self, operands: Sequence[int]) -> list[int]:
        """The results for the given dimensions followed by symbols."""
        symbols = operands[self.dims :]
        return [result.evaluate(operands, symbols) for result in self.results]


class IntegerSet(Attribute):
    """The points where each constraint is `== 0` (if flagged in `equalities`) or `>= 0`."""

    __slots__ = ("dims", "symbols", "constraints", "equalities")
    dims: int
    symbols: int
    constraints: tuple[AffineExpr, ...]
    equalities: tuple[bool, ...]

    def __new__(cls, dims: int, symbols: int, constraints: Iterable[AffineExpr], equalities: Iterable[bool]) -> Self:
        return cls.intern(dims, symbols, tuple(constraints), tuple(equalities))

    def contains(self, operands: Sequence[int]) -> bool:
        values = AffineMap(self.dims, self.symbols, self.constraints).evaluate(operands)
        return all(value == 0 if equal else value >= 0 for value, equal in zip(values, self.equalities))
