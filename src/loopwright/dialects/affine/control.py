"""The sequential loop, the conditional and their terminator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.affine.arithmetic import division_effects, parse_inputs
from loopwright.dialects.affine.composition import canonical, compose, same_bound, simplified, without_duplicates
from loopwright.dialects.affine.intervals import prune_extremes
from loopwright.dialects.affine.validity import verify_operands
from loopwright.ir import codecs
from loopwright.ir.affine import AffineMap, IntegerSet, Sym
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import make
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.fields import Body, Operands, Property, Results
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.locations import Location
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, Type

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

SYMBOL_MAP = AffineMap(0, 1, [Sym(0)])


class Yield(Op):
    __slots__ = ()
    name = "affine.yield"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    values = Operands()

    def verify(self) -> None:
        parent = self.parent_op
        if parent is None or parent.name not in ("affine.for", "affine.if", "affine.parallel"):
            raise self.error("only terminates affine.if/for/parallel regions")
        if len(parent.results) != len(self.operands):
            raise self.error("parent of yield must have same number of results as the yield operands")
        if any(result.type is not value.type for result, value in zip(parent.results, self.operands)):
            raise self.error("types mismatch between yield op and its parent")

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        attrs = parser.attributes()
        return cls(parser.typed_operands(), (), attrs)

    def print(self, printer: OpPrinter) -> None:
        printer.write(printer.attributes(self) + (f" {printer.typed_values(self.operands)}" if self.operands else ""))


def new_region(arg_types: Sequence[Type], loc: Location) -> Region:
    """A region of one block, which holds only an empty yield."""
    block = Block(arg_types, [loc] * len(arg_types))
    block.insert(Yield(loc=loc))
    return Region([block])


def require_block(op: Op, name: str) -> None:
    if len(op.regions[0].blocks) != 1:
        raise op.error(f"region #0 ('{name}') failed to verify constraint: region with 1 blocks")


class For(Loop):
    """Counts from the greatest lower bound up to the least upper bound, by a positive constant."""

    __slots__ = ()
    name = "affine.for"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    implicit_terminator = "affine.yield"
    lower_bound_operands, upper_bound_operands, inits = Operands(INDEX), Operands(INDEX), Operands()
    lower_bound_map = Property(codecs.MAP, "lowerBoundMap")
    upper_bound_map = Property(codecs.MAP, "upperBoundMap")
    step = Property(codecs.INDEX_VALUE)
    values = Results()
    region = Body()

    @classmethod
    def build(cls, build: Builder, lower: Bound, upper: Bound, step: int = 1, inits: Sequence[Value] = ()) -> Self:
        """Insert a loop whose body yields the carried values unchanged."""
        region = new_region([INDEX, *(init.type for init in inits)], build.loc)
        region.entry.terminator.set_operands(region.entry.args[1:])
        loop = cls.around(region, lower, upper, step, inits)
        loop.loc = build.loc
        return build.insert(loop)

    @classmethod
    def around(cls, region: Region, lower: Bound, upper: Bound, step: int, inits: Sequence[Value]) -> Self:
        """A detached loop with the given body."""
        fields = {"lower_bound_map": lower[0], "lower_bound_operands": lower[1], "step": step, "region": region}
        fields |= {"upper_bound_map": upper[0], "upper_bound_operands": upper[1], "inits": inits}
        return make(cls, {**fields, "values": [argument.type for argument in region.entry.args[1:]]})

    @property
    def induction_variable(self) -> Value:
        return self.body.args[0]

    @property
    def initial_values(self) -> Sequence[Value]:
        return self.inits

    @property
    def lower(self) -> Bound:
        return self.lower_bound_map, self.lower_bound_operands

    @lower.setter
    def lower(self, bound: Bound) -> None:
        self.lower_bound_map, self.lower_bound_operands = bound

    @property
    def upper(self) -> Bound:
        return self.upper_bound_map, self.upper_bound_operands

    @upper.setter
    def upper(self, bound: Bound) -> None:
        self.upper_bound_map, self.upper_bound_operands = bound

    @property
    def trip_count(self) -> int | None:
        """The number of iterations, if both bounds are plain constants."""
        lower, upper = self.lower_bound_map.single_constant, self.upper_bound_map.single_constant
        return None if lower is None or upper is None else max(0, -((lower - upper) // self.step))

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int]:
        return self.lower, self.upper, self.step

    def own_effects(self) -> int:
        return Effects.NESTED | division_effects(self.lower_bound_map, self.upper_bound_map)

    def verify(self) -> None:
        require_block(self, "region")
        if self.step <= 0:
            raise self.error("expected step to be a positive integer")

    def verify_regions(self) -> None:
        if not self.body.args or self.induction_variable.type is not INDEX:
            raise self.error("expected body to have a single index argument for the induction variable")
        for side, (map, operands) in ("lower", self.lower), ("upper", self.upper):
            if len(operands) != map.dims + map.symbols:
                raise self.error(f"expected as many {side} bound operands as the map has inputs")
            verify_operands(self, operands, map.dims)
            if not map.results:
                raise self.error(f"expected {side} bound map to have at least one result")
        for what, values in ("loop-carried values", self.inits), ("basic block args", self.carried):
            if len(values) != len(self.results):
                raise self.error(f"mismatch between the number of {what} and results")
            if any(value.type is not result.type for value, result in zip(values, self.results)):
                raise self.error(f"mismatch between the types of {what} and results")

    def fold(self) -> Sequence[Value] | bool | None:
        lower, upper = canonical_extreme(self.lower, is_max=True), canonical_extreme(self.upper, is_max=False)
        changed = not same_bound(lower, self.lower) or not same_bound(upper, self.upper)
        if changed:
            self.lower, self.upper = lower, upper
        return self._known_results() or changed or None

    def _known_results(self) -> Sequence[Value] | None:
        """The results of a loop that never runs, or that does nothing but yield."""
        trips, yielded = self.trip_count, self.body.terminator.operands
        if trips == 0:
            return self.inits
        if self.body.first is not self.body.last or self.induction_variable in yielded:
            return None
        initial = dict(zip(self.carried, self.inits))
        for value, carried in zip(yielded, self.carried):
            if value is not carried and (trips is None or (trips > 1 and value in initial)):
                return None
        return [initial.get(value, value) for value in yielded]

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        counter = parser.argument()
        parser.expect("=")
        lower = _parse_bound(parser, "lower", "max")
        if not parser.accept("to"):
            raise parser.error("expected 'to' between bounds")
        upper = _parse_bound(parser, "upper", "min")
        step = _parse_step(parser) if parser.accept("step") else 1
        carried, uses = parser.assignments() if parser.accept("iter_args") else ([], [])
        types = parser.arrow_types() if carried else []
        if len(carried) != len(types):
            raise parser.error("mismatch between the number of loop-carried values and results", parser.op_offset)
        inits = parser.resolve_all(uses, types)
        for argument, type in zip(carried, types):
            argument.type = type
        loop = cls.around(parser.region([counter, *carried], Yield), lower, upper, step, inits)
        loop.attrs = parser.attributes() | loop.attrs
        return loop

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" {printer.argument(self.induction_variable, typed=False)} = ")
        printer.write(f"{_bound_text(printer, self.lower, 'max')} to {_bound_text(printer, self.upper, 'min')} ")
        if self.step != 1:
            printer.write(f"step {self.step} ")
        if self.results:
            assignments = printer.assignments(self.carried, self.inits)
            printer.write(f"iter_args{assignments} -> ({printer.types_of(self.results)}) ")
        printer.region(self.region, arguments=False, terminators=bool(self.results))
        printer.write(printer.attributes(self, "lowerBoundMap", "upperBoundMap", "step"))


def canonical_extreme(bound: Bound, is_max: bool) -> Bound:
    """The simplest form of a lower (`is_max`) or upper bound."""
    if not bound[1] and len(bound[0].results) == 1:
        return bound
    return canonical(without_duplicates(prune_extremes(simplified(bound), is_max)))


def _parse_step(parser: OpParser) -> int:
    offset, step = parser.offset, parser.attribute(INDEX)
    if not isinstance(step, IntegerAttr) or step.value < 0:
        raise parser.error("expected step to be representable as a positive signed integer", offset)
    return step.value


def _parse_bound(parser: OpParser, side: str, keyword: str) -> Bound:
    has_keyword = parser.accept(keyword)
    if operands := parser.index_operands():
        if len(operands) > 1:
            raise parser.error("expected only one loop bound operand", parser.op_offset)
        return SYMBOL_MAP, operands
    offset, bound = parser.offset, parser.attribute(INDEX)
    if isinstance(bound, IntegerAttr):
        return AffineMap.constant(bound.value), ()
    if not isinstance(bound, AffineMap):
        raise parser.error("expected valid affine map representation for loop bounds", parser.op_offset)
    operands = parse_inputs(parser, bound)
    if len(bound.results) > 1 and not has_keyword:
        raise parser.error(f"{side} loop bound affine map with multiple results requires '{keyword}' prefix", offset)
    return bound, operands


def _bound_text(printer: OpPrinter, bound: Bound, keyword: str) -> str:
    map, operands = bound
    if not operands and map.single_constant is not None:
        return str(map.single_constant)
    if map is SYMBOL_MAP:
        return printer.value(operands[0])
    prefix = "" if len(map.results) == 1 else f"{keyword} "
    return f"{prefix}{printer.attribute(map)}{printer.dims_and_symbols(operands, map.dims)}"


class If(Op):
    """Runs its first region if the operands are in a set, and else its second."""

    __slots__ = ()
    name = "affine.if"
    traits = Traits.SINGLE_BLOCK
    effects = Effects.NESTED | Effects.MAY_TRAP
    implicit_terminator = "affine.yield"
    set_inputs = Operands()
    condition = Property(codecs.SET)
    values = Results()
    then_region, else_region = Body(), Body()

    @classmethod
    def build(
        cls,
        build: Builder,
        condition: IntegerSet,
        operands: Sequence[Value],
        result_types: Sequence[Type] = (),
        with_else: bool = False,
    ) -> Self:
        """Insert a conditional whose blocks yield nothing yet."""
        regions = [new_region((), build.loc), new_region((), build.loc) if with_else or result_types else Region()]
        return build.insert(cls(operands, result_types, {"condition": condition}, regions, (), build.loc))

    @property
    def then_block(self) -> Block:
        return self.then_region.entry

    @property
    def else_block(self) -> Block | None:
        return self.else_region.entry if self.else_region.blocks else None

    def own_effects(self) -> int:
        return Effects.NESTED | division_effects(self.condition.as_map)

    def verify(self) -> None:
        require_block(self, "thenRegion")
        for position, region in enumerate(self.regions):
            if region.blocks and region.entry.args:
                raise self.error(f"region #{position} should have no arguments")
        if len(self.operands) != self.condition.dims + self.condition.symbols:
            raise self.error("operand count and condition integer set dimension and symbol count must match")
        verify_operands(self, self.operands, self.condition.dims)
        if self.results and self.else_block is None:
            raise self.error("must have an else block if defining values")

    def fold(self) -> bool | None:
        old = self.condition.as_map, self.operands
        is_composable = any(value.op and value.op.name == "affine.apply" for value in self.operands)
        map, operands = new = canonical(compose(old) if is_composable else old)
        if same_bound(new, old):
            return None
        self.condition, self.set_inputs = self.condition.with_map(map), operands
        return True

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        condition = parser.attribute()
        if not isinstance(condition, IntegerSet):
            raise parser.error("invalid kind of attribute specified", parser.op_offset)
        operands, types = parse_inputs(parser, condition.as_map, "integer set"), parser.arrow_types()
        regions = [parser.region((), Yield), parser.region((), Yield) if parser.accept("else") else Region()]
        return cls(operands, types, {**parser.attributes(), "condition": condition}, regions)

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" {printer.attribute(self.condition)}")
        printer.write(printer.dims_and_symbols(self.operands, self.condition.dims))
        printer.write(f"{printer.arrow_types([result.type for result in self.results])} ")
        printer.region(self.then_region, arguments=False, terminators=bool(self.results))
        if self.else_block:
            printer.write(" else ")
            printer.region(self.else_region, arguments=False, terminators=bool(self.results))
        printer.write(printer.attributes(self, "condition"))
