"""Ops that combine lanes. Each step is rounded, and the steps are taken in row-major order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.arith.flags import FASTMATH, NO_FASTMATH
from loopwright.dialects.arith.reductions import REDUCTIONS, neutral_element
from loopwright.dialects.evaluation import evaluator
from loopwright.dialects.memref.common import require
from loopwright.dialects.vector.common import (
    ANY_VECTOR,
    VECTOR,
    Lanes,
    Maskable,
    PureOp,
    as_lanes,
    fixed_shape,
    from_lanes,
    lane_at,
    or_scalar,
    points,
    select_dimensions,
    vector_type,
)
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.attributes import ArrayAttr, DialectAttr, StringAttr
from loopwright.ir.builder import Builder
from loopwright.ir.codecs import INT64S, Keywords
from loopwright.ir.constraints import FLOAT, vector_of
from loopwright.ir.core import Block, Op
from loopwright.ir.fields import Codec, Operand, OptionalOperand, Property, Result
from loopwright.ir.traits import Traits
from loopwright.ir.types import I1, FloatType, IndexType, IntegerType, Type, VectorType, bit_width, signed, unsigned
from loopwright.syntax.dialect_syntax import declare_attribute, one_of

if TYPE_CHECKING:
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

INTEGER_KINDS = {
    **{kind: f"arith.{kind}i" for kind in ("add", "mul", "and", "or", "xor")},
    **{kind: f"arith.{kind}" for kind in ("minui", "minsi", "maxui", "maxsi")},
}
FLOAT_KINDS = {
    **{kind: f"arith.{kind}f" for kind in ("add", "mul")},
    **{kind: f"arith.{kind}" for kind in ("minnumf", "maxnumf", "minimumf", "maximumf")},
}
_KIND = Keywords("vector.kind", "Kind of combining function for contractions and reductions")
_ADD = DialectAttr(_KIND.name, "add")
_ITERATOR_KINDS = ("parallel", "reduction")
_ITERATOR = Keywords("vector.iterator_type", "Iterator type")
_ITERATORS: Codec[list[str]] = Codec(
    "Iterator type should be an enum.",
    lambda a: isinstance(a, ArrayAttr) and all(map(_ITERATOR.accepts, a.items)),
    lambda a: [item.body for item in a.items],
    lambda kinds: ArrayAttr(DialectAttr(_ITERATOR.name, kind) for kind in kinds),
)
_MAPS: Codec[Sequence[AffineMap]] = Codec(
    "array attribute",
    lambda a: isinstance(a, ArrayAttr) and all(isinstance(item, AffineMap) for item in a.items),
    lambda a: a.items,
    ArrayAttr,
)
_FLOATS = vector_of(FLOAT)

declare_attribute(_KIND.name, one_of(list(INTEGER_KINDS | FLOAT_KINDS), "::mlir::vector::CombiningKind"))
declare_attribute(_ITERATOR.name, one_of(_ITERATOR_KINDS, "::mlir::vector::IteratorType"))


def combining_op(kind: str, element: Type) -> str | None:
    """The name of the scalar op that a combining kind stands for; None if the kind does not suit the type."""
    if isinstance(element, FloatType):
        return FLOAT_KINDS.get(kind)
    return INTEGER_KINDS.get(kind) if isinstance(element, (IntegerType, IndexType)) else None


def combining_kind(name: str) -> str:
    """The inverse of `combining_op`."""
    return next(kind for kinds in (INTEGER_KINDS, FLOAT_KINDS) for kind, op in kinds.items() if op == name)


@cache
def _scalar_function(name: str, element: Type, arity: int = 2) -> Callable[..., Any]:
    """What the scalar op of this name computes on `element`s."""
    block = Block([element] * arity)
    op = Builder(block).value(name, *block.args).owner
    assert isinstance(op, Op)
    return evaluator(op)


class FMA(PureOp):
    """`lhs * rhs + acc`, rounded once."""

    __slots__ = ()
    name = "vector.fma"
    syntax = "{lhs}, {rhs}, {acc} {attrs} : {result.type}"
    traits = Traits.ELEMENTWISE
    lhs, rhs, acc = (Operand(_FLOATS, like="result") for _ in range(3))
    result = Result(_FLOATS)

    def evaluate(self, lhs: float, rhs: float, acc: float) -> Any:
        return _scalar_function("math.fma", self.result.type.scalar, 3)(lhs, rhs, acc)


class Combining(PureOp, Maskable):
    """An op that accumulates by `kind`. Under a mask, `evaluate` skips the steps whose lane is not set."""

    __slots__ = ()
    kind = Property(_KIND)

    @property
    def combiner(self) -> str | None:
        return combining_op(self.kind, self.results[0].type.scalar)

    def combine(self, lhs: Any, rhs: Any) -> Any:
        return _scalar_function(self.combiner, self.results[0].type.scalar)(lhs, rhs)

    def multiply(self, lhs: Any, rhs: Any) -> Any:
        element = self.results[0].type.scalar
        return _scalar_function(combining_op("mul", element), element)(lhs, rhs)

    def verify_reduction_kind(self) -> None:
        if self.combiner is None:
            raise self.error(f"unsupported reduction type '{self.results[0].type.scalar}' for kind '{self.kind}'")

    @property
    def mask_type(self) -> Type:
        return self.operands[0].type.with_scalar(I1)


class Reduction(Combining):
    """Combines `acc`, if there is one, and then each lane in turn."""

    __slots__ = ()
    name = "vector.reduction"
    syntax = "{kind}, {vector}(?, {acc}?) (?fastmath{fastmath}?) {attrs} : {vector.type} into {dest.type}"
    vector = Operand(ANY_VECTOR)
    acc = OptionalOperand(like="dest")
    fastmath = Property(FASTMATH, default=NO_FASTMATH)
    dest = Result(like="vector", via=lambda type: type.scalar)

    def verify(self) -> None:
        rank = vector_type(self.vector).rank
        if rank > 1:
            raise self.error(f"unsupported reduction rank: {rank}")
        self.verify_reduction_kind()

    def evaluate(self, vector: Lanes, *acc: Any, mask: Lanes | None = None) -> Any:  # type: ignore[override]
        count = len(vector) if fixed_shape(self.vector) else 1
        terms = [*acc, *(vector[lane] for lane in range(count) if mask is None or mask[lane])]
        return reduce(self.combine, terms) if terms else self.neutral_element

    @property
    def neutral_element(self) -> float:
        """The result if no lane is set and there is no `acc`."""
        kind = next(kind for kind, op in REDUCTIONS.items() if op and op.name == self.combiner)
        return neutral_element(kind, self.dest.type)


class MultiDimReduction(Combining):
    """Combines the lanes along `reduction_dims` into `acc`."""

    __slots__ = ()
    name = "vector.multi_reduction"
    syntax = "{kind}, {source}, {acc} {attrs} {reduction_dims} : {source.type} to {dest.type}"
    source = Operand(VECTOR)
    acc = Operand(like="dest")
    reduction_dims = Property(INT64S)
    dest = Result()

    @property
    def kept_dimensions(self) -> list[int]:
        return [dimension for dimension in range(vector_type(self.source).rank) if dimension not in self.reduction_dims]

    def verify(self) -> None:
        source = vector_type(self.source)
        self.require_same_element(self.source, "source operand")
        if self.dest.type is not or_scalar(select_dimensions(source, self.kept_dimensions)):
            raise self.error(f"destination type '{self.dest.type}' is incompatible with source type '{source}'")
        self.verify_reduction_kind()

    def result_lanes(self) -> list[int]:
        """The lane of the result that each lane of the source goes into."""
        kept, shape = self.kept_dimensions, fixed_shape(self.dest)
        return [lane_at([point[dimension] for dimension in kept], shape) for point in points(fixed_shape(self.source))]

    def evaluate(self, source: Lanes, acc: Any, *, mask: Lanes | None = None) -> Any:  # type: ignore[override]
        totals = list(as_lanes(acc, self.acc))
        for lane, target in enumerate(self.result_lanes()):
            if mask is None or mask[lane]:
                totals[target] = self.combine(totals[target], source[lane])
        return from_lanes(totals, self.dest)


class OuterProduct(Combining):
    """The product of each lane of `lhs` with `rhs`, combined into `acc`. A sum of floats is fused."""

    __slots__ = ()
    name = "vector.outerproduct"
    kind = Property(_KIND, default=_ADD)
    lhs, rhs = Operand(VECTOR), Operand()
    acc = OptionalOperand(VECTOR)
    result = Result(VECTOR)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        uses, attrs, lhs = parser.operands(), parser.attributes(), parser.colon_type()
        parser.expect(",")
        rhs = parser.type()
        if len(uses) < 2:
            raise parser.error("expected at least 2 operands", parser.op_offset)
        if not isinstance(lhs, VectorType):
            raise parser.error("expected vector type for operand #1", parser.op_offset)
        result = _outer_type(lhs, rhs)
        return cls(parser.resolve_all(uses, [lhs, rhs, result][: len(uses)]), [result], attrs)

    def print(self, printer: Printer) -> None:
        attrs = f" {printer.dictionary(sorted(self.attrs.items()))}" if self.acc else ""
        printer.write(f" {printer.values(self.operands)}{attrs} : {printer.types_of(self.operands[:2])}")

    @property
    def mask_type(self) -> Type:
        return self.result.type.with_scalar(I1)

    def verify(self) -> None:
        self.require_same_element(self.lhs, "lhs operand")
        self.require_same_element(self.rhs, "rhs operand")
        for number, operand in enumerate((self.lhs, self.rhs), 1):
            if isinstance(operand.type, VectorType) and operand.type.rank != 1:
                raise self.error(f"expected 1-d vector for operand #{number}")
        self.require_result_type(_outer_type(vector_type(self.lhs), self.rhs.type))
        if self.acc and self.acc.type is not self.result.type:
            raise self.error("expected operand #3 of same type as result type")
        if self.combiner is None:
            raise self.error("unsupported outerproduct type")

    def evaluate(self, lhs: Lanes, rhs: Any, acc: Lanes | None = None, *, mask: Lanes | None = None) -> Lanes:  # type: ignore[override]
        pairs = [(left, right) for left in lhs for right in as_lanes(rhs, self.rhs)]
        if acc is None:
            return tuple(self.multiply(*pair) for pair in pairs)
        return tuple(
            self._accumulate(*pair, old) if mask is None or mask[lane] else old
            for lane, (pair, old) in enumerate(zip(pairs, acc))
        )

    def _accumulate(self, left: Any, right: Any, old: Any) -> Any:
        if self.combiner == "arith.addf":
            return _scalar_function("math.fma", self.result.type.scalar, 3)(left, right, old)
        return self.combine(self.multiply(left, right), old)


def _outer_type(lhs: VectorType, rhs: Type) -> VectorType:
    if not isinstance(rhs, VectorType):
        return lhs
    return VectorType(lhs.shape + rhs.shape, lhs.element, lhs.scalable + rhs.scalable)


class Contraction(Combining):
    """At each point of the iteration space, combines the product of a lane of `lhs` and of `rhs` into `acc`.

    The factors are first widened to the type of `acc`, integers with their sign.
    """

    __slots__ = ()
    name = "vector.contract"
    kind = Property(_KIND, default=_ADD)
    lhs, rhs, acc = Operand(VECTOR), Operand(VECTOR), Operand()
    indexing_maps = Property(_MAPS)
    iterator_types = Property(_ITERATORS)
    result = Result(like="acc")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attrs = parser.attributes()
        uses = parser.operands()
        attrs.update(parser.attributes())
        types = parser.colon_types()
        parser.expect("into")
        result, kinds = parser.type(), attrs.get("iterator_types")
        if not isinstance(kinds, ArrayAttr):
            raise parser.error('expected "iterator_types" array attribute', parser.op_offset)
        for kind in kinds.items:
            if not isinstance(kind, StringAttr) or kind.value not in _ITERATOR_KINDS:
                raise parser.error(f"unexpected iterator_type ({kind})", parser.op_offset)
        op = cls(parser.resolve_all(uses, [*types, result]), [result], attrs)
        op.iterator_types = [kind.value for kind in kinds.items if isinstance(kind, StringAttr)]
        return op

    def print(self, printer: Printer) -> None:
        kinds = ArrayAttr(map(StringAttr, self.iterator_types))
        leading = {"indexing_maps": self.attrs["indexing_maps"], "iterator_types": kinds, "kind": self.attrs["kind"]}
        printer.write(f" {printer.dictionary(list(leading.items()))} {printer.values(self.operands)}")
        printer.write(printer.attributes(self, *leading))
        printer.write(f" : {printer.types_of(self.operands[:2])} into {printer.type(self.result.type)}")

    @property
    def _dimensions(self) -> list[list[int]]:
        """For each operand, the iterator behind each of its dimensions."""
        return [[expr.position for expr in map.results if isinstance(expr, Dim)] for map in self.indexing_maps]

    @property
    def mask_type(self) -> VectorType:
        """A lane for each point of the iteration space."""
        lhs, rhs = vector_type(self.lhs), vector_type(self.rhs)
        both = VectorType(lhs.shape + rhs.shape, I1, lhs.scalable + rhs.scalable)
        iterators = self._dimensions[0] + self._dimensions[1]
        return select_dimensions(both, [iterators.index(iterator) for iterator in range(len(self.iterator_types))])

    def verify(self) -> None:
        require(self, self.lhs.type.scalar is self.rhs.type.scalar, "lhs and rhs have same element type")
        self._verify_maps()
        lhs, rhs, acc = self._dimensions
        kinds = self.iterator_types
        if not any(kinds[iterator] == "reduction" for iterator in set(lhs) & set(rhs)):
            raise self.error("expected at least one contracting dimension pair")
        if len({*lhs, *rhs}) != len(kinds):
            raise self.error("expected all dimensions to be either a LHS or a RHS dimension")
        if select_dimensions(self.mask_type, rhs).shape != vector_type(self.rhs).shape:
            raise self.error("invalid contracting dimension map")
        expected = or_scalar(select_dimensions(self.mask_type, acc)).with_scalar(self.acc.type.scalar)
        if self.acc.type is not (expected if acc else self.acc.type.scalar):
            raise self.error(f"invalid accumulator/result vector shape, expected: '{expected}'")
        is_float = isinstance(self.lhs.type.scalar, FloatType)
        if self.combiner is None or is_float != isinstance(self.acc.type.scalar, FloatType):
            raise self.error("unsupported contraction type")

    def _verify_maps(self) -> None:
        if len(self.indexing_maps) != 3:
            raise self.error("expected an indexing map for each vector operand")
        for number, (map, used, operand) in enumerate(zip(self.indexing_maps, self._dimensions, self.operands)):
            rank = operand.type.rank if isinstance(operand.type, VectorType) else 0
            if map.symbols:
                raise self.error(f"expected indexing map {number} to have no symbols")
            if map.dims != len(self.iterator_types):
                raise self.error(f"expected indexing map {number} to have {len(self.iterator_types)} number of inputs")
            if len(map.results) != rank:
                raise self.error(f"expected indexing map {number} to have {rank} number of outputs")
            if len(set(used)) != rank:
                raise self.error(f"expected indexing map {number} to be a projected permutation of its inputs")

    def steps(self) -> list[tuple[int, ...]]:
        """The lanes of `lhs`, `rhs` and `acc` at each point."""
        layouts = list(zip(self._dimensions, map(fixed_shape, self.operands)))
        return [
            tuple(lane_at([point[iterator] for iterator in used], shape) for used, shape in layouts)
            for point in points(self.mask_type.shape)
        ]

    def evaluate(self, lhs: Lanes, rhs: Lanes, acc: Any, *, mask: Lanes | None = None) -> Any:  # type: ignore[override]
        narrow, wide = self.lhs.type.scalar, self.acc.type.scalar
        if not isinstance(narrow, FloatType):
            lhs, rhs = (tuple(unsigned(signed(x, bit_width(narrow)), bit_width(wide)) for x in v) for v in (lhs, rhs))
        totals = list(as_lanes(acc, self.acc))
        for point, (left, right, target) in enumerate(self.steps()):
            if mask is None or mask[point]:
                totals[target] = self.combine(totals[target], self.multiply(lhs[left], rhs[right]))
        return from_lanes(totals, self.result)
