"""Reading index arithmetic, loop bounds, conditions and subscripts as `Linear` expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from loopwright.analysis.linear import Linear, equal, number, variable
from loopwright.ir.affine import (
    ADD,
    CEILDIV,
    FLOORDIV,
    MOD,
    MUL,
    AffineExpr,
    AffineMap,
    Binary,
    Const,
    Dim,
    IntegerSet,
    Sym,
)
from loopwright.ir.attributes import DialectAttr, IntegerAttr
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access, Bound, Loop, View
from loopwright.ir.layouts import strides_and_offset
from loopwright.ir.types import DYNAMIC, INDEX, IndexType, IntegerType, MemRefType

_LARGEST_FACTOR = 1 << 40  # beyond it, index arithmetic may well be meant to wrap
_DEEPEST_CHAIN = 64  # ops followed back from one value
_ARITHMETIC = {
    **dict.fromkeys(("arith.addi", "index.add"), ADD),
    **dict.fromkeys(("arith.subi", "index.sub"), "-"),
    **dict.fromkeys(("arith.muli", "index.mul"), MUL),
    **dict.fromkeys(("arith.floordivsi", "index.floordivs"), FLOORDIV),
    **dict.fromkeys(("arith.ceildivsi", "index.ceildivs"), CEILDIV),
}
_NATURAL_ARITHMETIC = {  # these round as floordiv and mod do only if the dividend is not negative
    **dict.fromkeys(("arith.divsi", "arith.divui", "index.divs", "index.divu"), FLOORDIV),
    **dict.fromkeys(("arith.remsi", "arith.remui", "index.rems", "index.remu"), MOD),
}
_BY_POWERS = {  # as what a shift or a mask by a constant acts, and whether only on a number that is not negative
    **dict.fromkeys(("arith.shli", "index.shl"), (MUL, False)),
    **dict.fromkeys(("arith.shrsi", "index.shrs"), (FLOORDIV, False)),
    **dict.fromkeys(("arith.shrui", "index.shru"), (FLOORDIV, True)),
    **dict.fromkeys(("arith.andi", "index.and"), (MOD, False)),
}
_SIGNED_ORDER = {2: (-1, 1), 3: (-1, 0), 4: (1, 1), 5: (1, 0)}  # slt sle sgt sge: sign * (lhs - rhs) >= gap


def operate(kind: str, lhs: Linear | None, rhs: Linear | None) -> Linear | None:
    """`lhs kind rhs`, if that is linear."""
    if lhs is None or rhs is None:
        return None
    if kind in (ADD, "-"):
        return lhs + rhs if kind == ADD else lhs - rhs
    if kind == MUL and not lhs.terms:
        lhs, rhs = rhs, lhs
    if rhs.terms or (kind != MUL and rhs.constant <= 0):
        return None
    if kind == MUL:
        product = lhs * rhs.constant
        return product if all(abs(factor) < _LARGEST_FACTOR for factor in product.terms.values()) else None
    if kind == MOD:
        return lhs % rhs.constant
    return (lhs if kind == FLOORDIV else lhs + (rhs.constant - 1)) // rhs.constant


def apply_map(map: AffineMap, operands: Sequence[Linear | None]) -> list[Linear | None]:
    def read(expr: AffineExpr) -> Linear | None:
        if isinstance(expr, Binary):
            return operate(expr.kind, read(expr.lhs), read(expr.rhs))
        if isinstance(expr, Const):
            return number(expr.value)
        assert isinstance(expr, (Dim, Sym))
        return operands[expr.position + (map.dims if isinstance(expr, Sym) else 0)]

    return [read(result) for result in map.results]


def is_injective(buffer: Value) -> bool:
    """Whether different subscripts of this memref are known to name different elements."""
    type = buffer.type
    if not isinstance(type, MemRefType) or (layout := strides_and_offset(type)) is None:
        return False
    if type.layout is None:
        return True
    if DYNAMIC in layout[0]:
        return 0 not in layout[0] and buffer.op is None  # callers pass real arrays; a cast may pass any strides
    reach = 0
    for stride, size in sorted((abs(stride), size) for stride, size in zip(layout[0], type.shape) if size != 1):
        if stride <= reach:
            return False
        reach += stride * (size - 1 if size != DYNAMIC else -DYNAMIC)
    return True


class Indexing:
    """Reads the integer values of a piece of code.

    `varies` tells the values defined in the piece from those outside it, which become parameters. An induction
    variable inside it is known only once `define` has given it an expression.
    """

    def __init__(self, varies: Callable[[Value], bool]) -> None:
        self.varies = varies
        self.parameters: dict[str, Value] = {}
        self._known: dict[Value, Linear | None] = {}
        self._natural: set[str] = set()  # variables that are never negative

    def define(self, value: Value, expression: Linear) -> None:
        self._known[value] = expression

    def forget(self, values: Iterable[Value]) -> None:
        for value in values:
            self._known.pop(value, None)

    def mark_natural(self, name: str) -> None:
        self._natural.add(name)

    def is_natural(self, expression: Linear | None) -> bool:
        """Whether `expression` is plainly never negative."""
        return (
            expression is not None
            and expression.constant >= 0
            and all(
                factor > 0 and (atom in self._natural if isinstance(atom, str) else self.is_natural(atom.numerator))
                for atom, factor in expression.terms.items()
            )
        )

    def value(self, value: Value, depth: int = 0) -> Linear | None:
        """The value as a signed integer; None if it varies in a way that is not linear."""
        if value not in self._known:
            if not isinstance(value.type, (IndexType, IntegerType)) or value.type.width == 1:
                return None
            found = self._derive(value, depth + 1) if depth < _DEEPEST_CHAIN else None
            if found is None and not self.varies(value):
                name = f"p{len(self.parameters)}"
                self.parameters[name] = value
                found = variable(name)
            self._known[value] = found
        return self._known[value]

    def _derive(self, value: Value, depth: int) -> Linear | None:
        op = value.op
        if op is None:
            return None
        if (constant := value.constant) is not None:
            return number(constant)
        if op.name == "affine.apply":
            map = op.attrs["map"]
            assert isinstance(map, AffineMap)
            return apply_map(map, [self.value(operand, depth) for operand in op.operands])[0]
        if op.name in ("arith.index_cast", "arith.extsi") and _width(op.operands[0]) <= _width(value):
            return self.value(op.operands[0], depth)
        if op.name == "memref.dim":
            return self._extent(op, depth)
        if op.name in _BY_POWERS:
            return self._by_power(op, depth)
        kind = _ARITHMETIC.get(op.name) or _NATURAL_ARITHMETIC.get(op.name)
        if kind is None or (kind in (ADD, "-", MUL) and value.type is not INDEX and not _cannot_wrap(op)):
            return None
        lhs, rhs = (self.value(operand, depth) for operand in op.operands)
        return operate(kind, lhs, rhs) if op.name in _ARITHMETIC or self.is_natural(lhs) else None

    def _by_power(self, op: Op, depth: int) -> Linear | None:
        (kind, needs_natural), amount = _BY_POWERS[op.name], op.operands[1].constant
        if amount is None or (kind == MUL and op.results[0].type is not INDEX and not _cannot_wrap(op)):
            return None
        bits = amount.bit_length() if kind == MOD else amount
        if not 0 <= bits < min(_width(op.results[0]) - 1, 40) or (kind == MOD and amount != (1 << bits) - 1):
            return None
        lhs = self.value(op.operands[0], depth)
        return None if needs_natural and not self.is_natural(lhs) else operate(kind, lhs, number(1 << bits))

    def _extent(self, op: Op, depth: int) -> Linear | None:
        """One expression for every `memref.dim` of the same dimension."""
        source, position = op.operands[0], op.operands[1].constant
        if position is None or not isinstance(source.type, MemRefType) or not 0 <= position < source.type.rank:
            return None
        if source.type.shape[position] != DYNAMIC:
            return number(source.type.shape[position])
        if source.op is not None and source.op.name in ("memref.alloc", "memref.alloca"):
            return self.value(source.op.operands[source.type.shape[:position].count(DYNAMIC)], depth)
        twins = (other for other in self.parameters.values() if other.op and other.op.name == op.name)
        twin = next(
            (t for t in twins if t.op and t.op.operands[0] is source and t.op.operands[1].constant == position), None
        )
        return self._known.get(twin) if twin else None

    def results(self, bound: Bound) -> list[Linear | None]:
        return apply_map(bound[0], [self.value(operand) for operand in bound[1]])

    def _extremes(self, bound: Bound, names: tuple[str, ...]) -> list[Linear | None]:
        """The results of a bound, looking through the min or max ops in `names`."""
        map, operands = bound
        op = operands[0].op if len(operands) == 1 and map.results in ((Dim(0),), (Sym(0),)) else None
        if op is None or op.name not in names or not self.varies(operands[0]):
            return self.results(bound)
        if isinstance(inner := op.attrs.get("map"), AffineMap):
            return self.results((inner, op.operands))
        return [self.value(operand) for operand in op.operands]

    def bounds(self, loop: Loop, dimension: int = 0) -> tuple[list[Linear | None], list[Linear | None], int | None]:
        """A loop's lower bounds, exclusive upper bounds and step, each None where it is not linear."""
        if "unsignedCmp" in loop.attrs:
            return [None], [None], None
        lower, upper, step = loop.bounds(dimension)
        return (
            self._extremes(lower, ("affine.max", "arith.maxsi")),
            self._extremes(upper, ("affine.min", "arith.minsi")),
            step if isinstance(step, int) and step > 0 else None,
        )

    def condition(self, op: Op) -> list[Linear] | None:
        """When an `affine.if` or `scf.if` takes its first branch; None unless that is a linear conjunction."""
        if not isinstance(integer_set := op.attrs.get("condition"), IntegerSet):
            return self.truth(op.operands[0])
        map = AffineMap(integer_set.dims, integer_set.symbols, integer_set.constraints)
        constraints: list[Linear] = []
        for expression, is_equality in zip(self.results((map, op.operands)), integer_set.equalities):
            if expression is None:
                return None
            constraints += equal(expression, 0) if is_equality else [expression]
        return constraints

    def truth(self, flag: Value, depth: int = 0) -> list[Linear] | None:
        """When an `i1` is true; None unless that is a linear conjunction."""
        op = flag.op
        if flag.constant is not None:
            return [] if flag.constant else [number(-1)]
        if op is not None and op.name == "arith.andi" and depth < 8:
            first, second = (self.truth(operand, depth + 1) for operand in op.operands)
            return None if first is None or second is None else first + second
        if op is None or op.name != "arith.cmpi":
            return None
        lhs, rhs = (self.value(operand) for operand in op.operands)
        predicate = op.attrs["predicate"]
        if lhs is None or rhs is None or not isinstance(predicate, IntegerAttr):
            return None
        if predicate.value == 0:
            return list(equal(lhs, rhs))
        order = _SIGNED_ORDER.get(
            predicate.value - 4 * (self.is_natural(lhs) and self.is_natural(rhs) and predicate.value > 5)
        )
        return [(lhs - rhs) * order[0] - order[1]] if order else None

    def subscripts(self, access: Access) -> tuple[Value, list[Linear | None]]:
        """The outermost memref that `access` reaches through views, and the subscripts of its first element there."""
        return self.through_views(access.buffer, self.results(access.subscripts()))

    def through_views(self, buffer: Value, subscripts: list[Linear | None]) -> tuple[Value, list[Linear | None]]:
        while isinstance(view := buffer.op, View) and buffer.index == 0 and (bound := view.source_subscripts()):
            outer = apply_map(bound[0], [*subscripts, *(self.value(symbol) for symbol in bound[1])])
            if None in outer and None not in subscripts and not self.varies(buffer):
                break  # the view says more than its source would
            buffer, subscripts = view.operands[0], outer
        return buffer, subscripts


def _width(value: Value) -> int:
    return value.type.width if isinstance(value.type, (IndexType, IntegerType)) else 0


def _cannot_wrap(op: Op) -> bool:
    flags = op.attrs.get("overflowFlags")
    return isinstance(flags, DialectAttr) and "nsw" in (flags.body or "")
