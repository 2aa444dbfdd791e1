"""Affine and semi-affine expressions, maps and sets.

The operators `+ - * // %` and `ceildiv` build expressions, with the local simplifications that MLIR
applies on construction. `//` and `%` round towards negative infinity, in MLIR as in Python.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import gcd
from typing import Self

from loopwright.ir.attributes import Attribute
from loopwright.ir.interned import Interned
from loopwright.ir.text import Printable

ADD, MUL, MOD, FLOORDIV, CEILDIV = "+", "*", "mod", "floordiv", "ceildiv"


class AffineExpr(Interned, Printable):
    __slots__: tuple[str, ...] = ()
    is_symbolic: bool = True  # free of dimensions
    divisor: int = 1  # the largest number known to divide every value; 0 if the value is 0
    size: int = 1  # the nodes in its tree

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
        """The value, over unbounded integers. Raises ZeroDivisionError unless every divisor is positive."""
        raise NotImplementedError

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        """Replace dimensions and symbols by position; those past the end of a sequence stay."""
        return self

    def replace(self, mapping: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
        """Replace whole subexpressions, outermost first."""
        return mapping.get(self, self)

    def walk(self) -> Iterator[AffineExpr]:
        """This expression and all its parts, from left to right."""
        stack = [self]
        while stack:
            expr = stack.pop()
            yield expr
            if isinstance(expr, Binary):
                stack += expr.rhs, expr.lhs

    @property
    def is_pure(self) -> bool:
        """Whether it multiplies and divides only by constants, as opposed to being semi-affine."""
        return all(e.kind == ADD or isinstance(e.rhs, Const) for e in self.walk() if isinstance(e, Binary))

    @property
    def may_trap(self) -> bool:
        """Whether it divides by something that may not be positive."""
        divisors = (e.rhs for e in self.walk() if isinstance(e, Binary) and e.kind not in (ADD, MUL))
        return any(not isinstance(divisor, Const) or divisor.value <= 0 for divisor in divisors)


class Const(AffineExpr):
    __slots__ = ("value", "divisor")
    value: int

    def __new__(cls, value: int) -> Self:
        return cls.intern(value, abs(value))

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return self.value


class Dim(AffineExpr):
    __slots__ = ("position",)
    position: int
    is_symbolic = False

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

    __slots__ = ("kind", "lhs", "rhs", "is_symbolic", "divisor", "size")
    kind: str
    lhs: AffineExpr
    rhs: AffineExpr

    def __new__(cls, kind: str, lhs: AffineExpr, rhs: AffineExpr) -> Self:
        is_symbolic = lhs.is_symbolic and rhs.is_symbolic
        return cls.intern(kind, lhs, rhs, is_symbolic, _known_divisor(kind, lhs, rhs), lhs.size + rhs.size + 1)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        lhs, rhs = self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols)
        if rhs <= 0 and self.kind not in (ADD, MUL):
            raise ZeroDivisionError
        return apply(self.kind, lhs, rhs)

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()) -> AffineExpr:
        return combine(self.kind, self.lhs.substitute(dims, symbols), self.rhs.substitute(dims, symbols))

    def replace(self, mapping: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
        return mapping.get(self) or combine(self.kind, self.lhs.replace(mapping), self.rhs.replace(mapping))


def _known_divisor(kind: str, lhs: AffineExpr, rhs: AffineExpr) -> int:
    if kind == MUL:
        return lhs.divisor * rhs.divisor
    if kind in (ADD, MOD):
        return gcd(lhs.divisor, rhs.divisor)
    if isinstance(rhs, Const) and rhs.value and lhs.divisor % rhs.value == 0:
        return lhs.divisor // rhs.divisor
    return 1


def apply(kind: str, lhs: int, rhs: int) -> int:
    if kind == ADD:
        return lhs + rhs
    if kind == MUL:
        return lhs * rhs
    if kind == MOD:
        return lhs % rhs
    return lhs // rhs if kind == FLOORDIV else -(-lhs // rhs)


def combine(kind: str, lhs: AffineExpr, rhs: AffineExpr | int) -> AffineExpr:
    """`lhs kind rhs`, in the form that MLIR gives it."""
    if isinstance(rhs, int):
        rhs = Const(rhs)
    if isinstance(lhs, Const) and isinstance(rhs, Const):
        defined = kind in (ADD, MUL) or rhs.value > 0 or (rhs.value < 0 and kind != MOD)
        if defined and fits(value := apply(kind, lhs.value, rhs.value)):
            return Const(value)
    elif simplified := _SIMPLIFIERS[kind](lhs, rhs):
        return simplified
    elif kind in (ADD, MUL) and _out_of_order(lhs, rhs):
        lhs, rhs = rhs, lhs
    return Binary(kind, lhs, rhs)


def _out_of_order(lhs: AffineExpr, rhs: AffineExpr) -> bool:
    return isinstance(lhs, (Dim, Sym)) and isinstance(rhs, type(lhs)) and lhs.position > rhs.position


def fits(value: int) -> bool:
    """Whether an expression can hold this constant."""
    return -(2**63) <= value < 2**63


def split(expr: AffineExpr, kind: str) -> tuple[AffineExpr, int] | None:
    """`e` and `c`, if the expression is `e kind c` for a constant `c`."""
    if isinstance(expr, Binary) and expr.kind == kind and isinstance(expr.rhs, Const):
        return expr.lhs, expr.rhs.value
    return None


def summands(expr: AffineExpr) -> list[AffineExpr]:
    found, stack = [], [expr]
    while stack:
        expr = stack.pop()
        if isinstance(expr, Binary) and expr.kind == ADD:
            stack += expr.rhs, expr.lhs
        else:
            found.append(expr)
    return found


def _with_constant_last(kind: str, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    """(e + 2) + 3 -> e + 5 and (e + 2) + f -> (e + f) + 2; likewise for products."""
    if (parts := split(lhs, kind)) is None:
        return None
    if not isinstance(rhs, Const):
        return combine(kind, combine(kind, parts[0], rhs), parts[1])
    merged = apply(kind, parts[1], rhs.value)
    return combine(kind, parts[0], merged) if fits(merged) else None


def _add(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if isinstance(lhs, Const) or (lhs.is_symbolic and not rhs.is_symbolic):
        return rhs + lhs
    if isinstance(rhs, Const):
        return _with_constant_last(ADD, lhs, rhs) if rhs.value else lhs
    (first, times), (second, more) = split(lhs, MUL) or (lhs, 1), split(rhs, MUL) or (rhs, 1)
    if first is second and fits(times + more):
        return first * (times + more)
    return _with_constant_last(ADD, lhs, rhs) or _as_remainder(lhs, second, more)


def _as_remainder(lhs: AffineExpr, term: AffineExpr, factor: int) -> AffineExpr | None:
    """e - (e floordiv q) * q -> e mod q, given `term * factor` as the second summand."""
    if not isinstance(term, Binary) or factor == 1:
        return None
    if factor == -1 and term.kind == MUL:
        return lhs % term.rhs if term.lhs is Binary(FLOORDIV, lhs, term.rhs) else None
    if term.kind != FLOORDIV:
        return None
    if factor < 0 and split(term, FLOORDIV) == (lhs, -factor):
        return lhs % -factor
    if isinstance(lhs, Binary) and lhs.kind == ADD and (tail := _add(lhs.rhs, term * factor)):
        return lhs.lhs + tail
    return None


def _multiply(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if not lhs.is_symbolic and not rhs.is_symbolic:
        return None
    if not rhs.is_symbolic or isinstance(lhs, Const):
        return rhs * lhs
    if isinstance(rhs, Const) and rhs.value in (0, 1):
        return lhs if rhs.value else rhs
    return _with_constant_last(MUL, lhs, rhs)


def _divide_exactly(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if not isinstance(rhs, Const) or not rhs.value:
        return None
    if rhs.value == 1:
        return lhs
    if (parts := split(lhs, MUL)) and parts[1] % rhs.value == 0 and fits(parts[1] // rhs.value):
        return parts[0] * (parts[1] // rhs.value)
    return None


def _floor_divide(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    is_sum = isinstance(lhs, Binary) and lhs.kind == ADD
    if not is_sum or not isinstance(rhs, Const) or rhs.value in (0, 1):
        return _divide_exactly(lhs, rhs)
    assert isinstance(lhs, Binary)
    if lhs.lhs.divisor % rhs.value == 0 or lhs.rhs.divisor % rhs.value == 0:
        return lhs.lhs // rhs + lhs.rhs // rhs
    return None


def _modulo(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if not isinstance(rhs, Const) or rhs.value < 1:
        return None
    if lhs.divisor % rhs.value == 0:
        return Const(0)
    if isinstance(lhs, Binary) and lhs.kind == ADD:
        for multiple, rest in (lhs.lhs, lhs.rhs), (lhs.rhs, lhs.lhs):
            if multiple.divisor % rhs.value == 0:
                return rest % rhs
    if (parts := split(lhs, MOD)) and parts[1] > 0 and parts[1] % rhs.value == 0:
        return parts[0] % rhs
    return None


_SIMPLIFIERS: dict[str, Callable[[AffineExpr, AffineExpr], AffineExpr | None]] = {
    ADD: _add,
    MUL: _multiply,
    MOD: _modulo,
    FLOORDIV: _floor_divide,
    CEILDIV: _divide_exactly,
}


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

    @property
    def inputs(self) -> list[AffineExpr]:
        """The dimensions, then the symbols: one for each operand."""
        return [*map(Dim, range(self.dims)), *map(Sym, range(self.symbols))]

    @property
    def used(self) -> set[AffineExpr]:
        """The dimensions and symbols that some result mentions."""
        return {part for result in self.results for part in result.walk() if isinstance(part, (Dim, Sym))}

    @property
    def is_identity(self) -> bool:
        return self.results == tuple(map(Dim, range(self.dims)))

    @property
    def single_constant(self) -> int | None:
        """The only result, if that is a constant."""
        return self.results[0].value if len(self.results) == 1 and isinstance(self.results[0], Const) else None

    def with_results(self, results: Iterable[AffineExpr]) -> AffineMap:
        return AffineMap(self.dims, self.symbols, results)

    def shifted(self, dims: int, symbols: int = 0) -> AffineMap:
        """The same map, with that many unused dimensions and symbols in front of its own."""
        new_dims = [Dim(dims + position) for position in range(self.dims)]
        new_symbols = [Sym(symbols + position) for position in range(self.symbols)]
        results = (result.substitute(new_dims, new_symbols) for result in self.results)
        return AffineMap(self.dims + dims, self.symbols + symbols, results)

    def compose(self, inner: AffineMap) -> AffineMap:
        """This map applied to the results of `inner`, whose symbols follow this one's."""
        inner = inner.shifted(0, self.symbols)
        return inner.with_results(result.substitute(inner.results) for result in self.results)


class IntegerSet(Attribute):
    """The points where each constraint is `== 0` (if flagged in `equalities`) or `>= 0`."""

    __slots__ = ("dims", "symbols", "constraints", "equalities")
    dims: int
    symbols: int
    constraints: tuple[AffineExpr, ...]
    equalities: tuple[bool, ...]

    def __new__(cls, dims: int, symbols: int, constraints: Iterable[AffineExpr], equalities: Iterable[bool]) -> Self:
        return cls.intern(dims, symbols, tuple(constraints), tuple(equalities))

    @property
    def as_map(self) -> AffineMap:
        """The map whose results are the constraints' left sides."""
        return AffineMap(self.dims, self.symbols, self.constraints)

    def with_map(self, map: AffineMap) -> IntegerSet:
        """The inverse of `as_map`."""
        return IntegerSet(map.dims, map.symbols, map.results, self.equalities)

    def contains(self, operands: Sequence[int]) -> bool:
        values = self.as_map.evaluate(operands)
        return all(value == 0 if equal else value >= 0 for value, equal in zip(values, self.equalities))
