"""The loop whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from struct import iter_unpack, pack
from typing import TYPE_CHECKING, Any, Self

from loopwright.dialects.affine.arithmetic import division_effects
from loopwright.dialects.affine.composition import compose, same_bound
from loopwright.dialects.affine.control import Yield, new_region, require_block
from loopwright.dialects.affine.operands import join
from loopwright.dialects.affine.validity import verify_operands
from loopwright.ir import codecs
from loopwright.ir.affine import Const
from loopwright.ir.attributes import ArrayAttr, Attribute, DenseElementsAttr, IntegerAttr, StringAttr
from loopwright.ir.core import Value
from loopwright.ir.fields import Body, Codec, Operands, Property, Results
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I32, INDEX, FloatType, IntegerType, TensorType, Type

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter


def _reduction_kind() -> codecs.Enum:
    from loopwright.dialects.arith.reductions import REDUCTION_KIND

    return REDUCTION_KIND


def _decode_groups(attribute: DenseElementsAttr) -> list[int]:
    sizes = [size for (size,) in iter_unpack("<i", attribute.data)]
    return sizes * attribute.type.size if len(sizes) == 1 else sizes


def _encode_groups(sizes: Sequence[int]) -> Attribute:
    stored = sizes[:1] if len(set(sizes)) == 1 else sizes
    return DenseElementsAttr(pack(f"<{len(stored)}i", *stored), TensorType([len(sizes)], I32))


_GROUPS = Codec(
    "32-bit signless integer elements attribute",
    lambda a: isinstance(a, DenseElementsAttr) and a.type.element is I32,
    _decode_groups,
    _encode_groups,
)
_STEPS: Codec[list[int]] = Codec(
    "64-bit integer array attribute",
    lambda a: isinstance(a, ArrayAttr) and all(map(codecs.INT64.accepts, a.items)),
    lambda a: list(map(attrgetter("value"), a.items)),
    lambda steps: ArrayAttr(map(IntegerAttr, steps)),
)
_REDUCTIONS: Codec[list[str]] = Codec(
    "Reduction ops",
    lambda a: isinstance(a, ArrayAttr) and all(_reduction_kind().accepts(item) for item in a.items),
    lambda a: [_reduction_kind().decode(item) for item in a.items],
    lambda kinds: ArrayAttr(IntegerAttr(_reduction_kind().cases.index(kind)) for kind in kinds),
)


class Parallel(Loop):
    """Each side's bounds are one map, whose results are grouped by dimension. Yielded values are reduced."""

    __slots__ = ()
    name = "affine.parallel"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    implicit_terminator = "affine.yield"
    is_parallel = True
    reductions = Property(_REDUCTIONS)
    lower_bounds_map = Property(codecs.MAP, "lowerBoundsMap")
    lower_bounds_groups = Property(_GROUPS, "lowerBoundsGroups")
    upper_bounds_map = Property(codecs.MAP, "upperBoundsMap")
    upper_bounds_groups = Property(_GROUPS, "upperBoundsGroups")
    steps = Property(_STEPS)
    map_operands = Operands(INDEX)
    values = Results()
    region = Body()

    @classmethod
    def build(
        cls,
        build: Builder,
        lowers: Sequence[Bound],
        uppers: Sequence[Bound],
        steps: Sequence[int],
        reductions: Sequence[str] = (),
        result_types: Sequence[Type] = (),
    ) -> Self:
        """Insert a loop whose body yields nothing yet."""
        loop = cls((), result_types, {}, [new_region([INDEX] * len(steps), build.loc)], (), build.loc)
        loop.set_dimensions(lowers, uppers, steps)
        loop.reductions = list(reductions)
        return build.insert(loop)

    def set_dimensions(self, lowers: Sequence[Bound], uppers: Sequence[Bound], steps: Sequence[int]) -> None:
        self.set_bounds(join(lowers), join(uppers))
        self.lower_bounds_groups = [len(map.results) for map, _ in lowers]
        self.upper_bounds_groups = [len(map.results) for map, _ in uppers]
        self.steps = list(steps)

    def set_bounds(self, lower: Bound, upper: Bound) -> None:
        """Replace the maps of all dimensions at once, keeping the groups."""
        self.lower_bounds_map, self.upper_bounds_map = lower[0], upper[0]
        self.set_operands([*lower[1], *upper[1]])

    @property
    def lower(self) -> Bound:
        map = self.lower_bounds_map
        return map, self.operands[: map.dims + map.symbols]

    @property
    def upper(self) -> Bound:
        return self.upper_bounds_map, self.operands[len(self.lower[1]) :]

    @property
    def induction_variables(self) -> Sequence[Value]:
        return self.body.args

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int]:
        lower = _group(self.lower, self.lower_bounds_groups, dimension)
        return lower, _group(self.upper, self.upper_bounds_groups, dimension), self.steps[dimension]

    def own_effects(self) -> int:
        return Effects.NESTED | division_effects(self.lower_bounds_map, self.upper_bounds_map)

    def verify(self) -> None:
        require_block(self, "region")
        counts = len(self.body.args), len(self.lower_bounds_groups), len(self.upper_bounds_groups), len(self.steps)
        if len(set(counts)) > 1:
            raise self.error(
                "the number of region arguments ({}) and the number of map groups for lower ({}) and "
                "upper bound ({}), and the number of steps ({}) must all match".format(*counts)
            )
        if any(step <= 0 for step in self.steps) or any(arg.type is not INDEX for arg in self.body.args):
            raise self.error("expected positive steps and induction variables of index type")
        self._verify_side("lower", self.lower, self.lower_bounds_groups)
        self._verify_side("upper", self.upper, self.upper_bounds_groups)
        if len(self.reductions) != len(self.results):
            raise self.error("a reduction must be specified for each output")
        if not all(can_reduce(kind, result.type) for kind, result in zip(self.reductions, self.results)):
            raise self.error("result type cannot match reduction attribute")

    def fold(self) -> bool | None:
        lower, upper = compose(self.lower), compose(self.upper)
        if same_bound(lower, self.lower) and same_bound(upper, self.upper):
            return None
        self.set_bounds(lower, upper)
        return True

    def _verify_side(self, side: str, bound: Bound, groups: Sequence[int]) -> None:
        map, operands = bound
        if any(size <= 0 for size in groups):
            raise self.error(f"expected {side} bound map to have at least one result")
        if sum(groups) != len(map.results):
            raise self.error(f"expected {side} bounds map to have {sum(groups)} results")
        if len(operands) != map.dims + map.symbols:
            raise self.error(f"expected as many {side} bound operands as the map has inputs")
        verify_operands(self, operands, map.dims)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        counters = parser.delimited("(", parser.argument)
        parser.expect("=")
        lowers = _parse_groups(parser, "max")
        parser.expect("to")
        uppers = _parse_groups(parser, "min")
        steps = _parse_steps(parser) if parser.accept("step") else [1] * len(counters)
        reductions = parser.delimited("(", lambda: _parse_reduction(parser)) if parser.accept("reduce") else []
        types = parser.arrow_types()
        region = parser.region(counters, Yield)
        loop = cls((), types, parser.attributes(), [region])
        loop.set_dimensions(lowers, uppers, steps)
        loop.reductions = reductions
        return loop

    def print(self, printer: OpPrinter) -> None:
        bounds = [self.bounds(dimension) for dimension in range(len(self.steps))]
        lowers = ", ".join(_group_text(printer, lower, "max") for lower, _, _ in bounds)
        uppers = ", ".join(_group_text(printer, upper, "min") for _, upper, _ in bounds)
        printer.write(f" ({printer.values(self.body.args)}) = ({lowers}) to ({uppers}) ")
        if any(step != 1 for step in self.steps):
            printer.write(f"step ({', '.join(map(str, self.steps))}) ")
        if self.results:
            kinds = ", ".join(f'"{kind}"' for kind in self.reductions)
            printer.write(f"reduce ({kinds}) -> ({printer.types_of(self.results)}) ")
        printer.region(self.region, arguments=False, terminators=bool(self.results))
        fields: Any = self.fields.values()
        printer.write(printer.attributes(self, *(field.key for field in fields if field.role == "attrs")))


def _group(bound: Bound, sizes: Sequence[int], dimension: int) -> Bound:
    start = sum(sizes[:dimension])
    return bound[0].with_results(bound[0].results[start : start + sizes[dimension]]), bound[1]


def can_reduce(kind: str, type: Type) -> bool:
    """Whether `affine.parallel` has this kind of reduction for the type. Signless integers have no minimum."""
    if kind == "assign":
        return True
    if kind.endswith("f"):
        return isinstance(type, FloatType)
    return isinstance(type, IntegerType) and (kind.endswith("i") or type.signedness == kind[-1])


def _parse_groups(parser: OpParser, keyword: str) -> list[Bound]:
    return parser.delimited("(", lambda: parser.subscripts("(" if parser.accept(keyword) else ""))


def _parse_steps(parser: OpParser) -> list[int]:
    results = parser.subscripts("(")[0].results
    steps = [result.value for result in results if isinstance(result, Const)]
    if len(steps) != len(results):
        raise parser.error("steps must be constant integers", parser.op_offset)
    return steps


def _parse_reduction(parser: OpParser) -> str:
    offset, kind = parser.offset, parser.attribute()
    if not isinstance(kind, StringAttr) or kind.value not in _reduction_kind().cases:
        raise parser.error(f"invalid reduction value: {kind}", offset)
    return kind.value


def _group_text(printer: OpPrinter, bound: Bound, keyword: str) -> str:
    text = printer.subscripts(*bound)
    return text if len(bound[0].results) == 1 else f"{keyword}({text})"
