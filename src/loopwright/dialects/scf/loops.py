"""Sequential loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.scf import checks
from loopwright.dialects.scf.bodies import as_bound, as_step, count_trips, new_region, types_of
from loopwright.dialects.scf.terminators import Condition, Yield
from loopwright.ir import codecs
from loopwright.ir.constraints import SIGNLESS_INTEGER_OR_INDEX
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.fields import Body, Operand, Operands, OptionalProperty, Results
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, FunctionType

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter


class For(Loop):
    """A counted loop with a positive step. The counter never wraps: the loop ends once it would pass the bound."""

    __slots__ = ()
    name = "scf.for"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    implicit_terminator = "scf.yield"
    lower_bound = Operand(SIGNLESS_INTEGER_OR_INDEX)
    upper_bound = Operand(SIGNLESS_INTEGER_OR_INDEX)
    step = Operand(SIGNLESS_INTEGER_OR_INDEX)
    init_args = Operands()
    unsigned_cmp = OptionalProperty(codecs.FLAG, "unsignedCmp")
    values = Results()
    region = Body()

    @classmethod
    def build(
        cls,
        build: Builder,
        lower: Value,
        upper: Value,
        step: Value,
        inits: Sequence[Value] = (),
        unsigned: bool = False,
    ) -> Self:
        """Insert a loop whose body yields the carried values unchanged."""
        region = new_region(types_of([lower, *inits]), build.loc)
        region.entry.terminator.set_operands(region.entry.args[1:])
        loop = cls([lower, upper, step, *inits], types_of(inits), {}, [region], (), build.loc)
        loop.unsigned_cmp = unsigned
        return build.insert(loop)

    @property
    def induction_variable(self) -> Value:
        return self.body.args[0]

    @property
    def initial_values(self) -> Sequence[Value]:
        return self.operands[3:]

    @property
    def trip_count(self) -> int | None:
        """The number of iterations, if the bounds show it at a glance."""
        return count_trips(self.lower_bound, self.upper_bound, self.step, bool(self.unsigned_cmp))

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int | Value]:
        return as_bound(self.lower_bound), as_bound(self.upper_bound), as_step(self.step)

    def own_effects(self) -> int:
        return Effects.NESTED if self.step.constant == 1 else self.effects

    def verify(self) -> None:
        checks.require_one_block(self, 0, "region")
        if len(set(types_of(self.operands[:3]))) != 1:
            raise self.error("failed to verify that all of {lowerBound, upperBound, step} have same type")
        if len(self.initial_values) != len(self.results):
            raise self.error("mismatch in number of loop-carried values and defined values")

    def verify_regions(self) -> None:
        if not self.body.args:
            raise self.error("expected body to have an argument for the induction variable")
        checks.require_same_values(self, "init", self.initial_values, "region iter_arg", self.carried)
        yielded = self.body.terminator.operands
        checks.require_same_values(self, "region iter_arg", self.carried, "yielded value", yielded)
        checks.require_same_values(self, "region iter_arg", self.carried, "loop result", self.results)
        if self.induction_variable.type is not self.lower_bound.type:
            raise self.error("expected induction variable to be same type as bounds and step")

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        is_unsigned = parser.accept("unsigned")
        counter, control = parser.argument(), []
        for separator in "=", "to", "step":
            parser.expect(separator)
            control.append(parser.operand())
        carried, inits = parser.assignments() if parser.accept("iter_args") else ([], [])
        types = parser.arrow_types() if carried else []
        if len(carried) != len(types):
            raise parser.error("mismatch in number of loop-carried values and defined values", parser.op_offset)
        counter.type = parser.type() if parser.accept(":") else INDEX
        for argument, type in zip(carried, types):
            argument.type = type
        region = parser.region([counter, *carried], Yield)
        operands = parser.resolve_all(control, counter.type) + parser.resolve_all(inits, types)
        loop = cls(operands, types, parser.attributes(), [region])
        loop.unsigned_cmp = is_unsigned or loop.unsigned_cmp
        return loop

    def print(self, printer: OpPrinter) -> None:
        counter, lower, upper, step = map(printer.value, [self.induction_variable, *self.operands[:3]])
        printer.write(f"{' unsigned' if self.unsigned_cmp else ''} {counter} = {lower} to {upper} step {step} ")
        if self.results:
            assignments = printer.assignments(self.carried, self.initial_values)
            printer.write(f"iter_args{assignments} -> ({printer.types_of(self.results)}) ")
        if self.step.type is not INDEX:
            printer.write(f" : {printer.type(self.step.type)} ")
        printer.region(self.region, arguments=False, terminators=bool(self.results))
        printer.write(printer.attributes(self, "unsignedCmp"))


class While(Op):
    """Runs `before`, then `after` for as long as the `scf.condition` that ends `before` holds."""

    __slots__ = ()
    name = "scf.while"
    traits = Traits.SINGLE_BLOCK
    effects = Effects.NESTED | Effects.MAY_TRAP
    inits = Operands()
    values = Results()
    before, after = Body(), Body()

    @property
    def before_block(self) -> Block:
        return self.before.entry

    @property
    def after_block(self) -> Block:
        return self.after.entry

    @property
    def condition_op(self) -> Condition:
        terminator = self.before_block.terminator
        assert isinstance(terminator, Condition)
        return terminator

    def verify(self) -> None:
        checks.require_one_block(self, 0, "before")
        checks.require_one_block(self, 1, "after")
        for block, name, last in (
            (self.before_block, "before", "scf.condition"),
            (self.after_block, "after", "scf.yield"),
        ):
            checks.require_terminator(self, block, last, f"expects the '{name}' region to terminate with '{last}'")

    def verify_regions(self) -> None:
        checks.require_edge(self, self, self.operands, 0)
        checks.require_edge(self, self.condition_op, self.condition_op.args)
        checks.require_edge(self, self.condition_op, self.condition_op.args, 1)
        checks.require_edge(self, self.after_block.terminator, self.after_block.terminator.operands, 0)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        arguments, inits = parser.assignments() if parser.token == "(" else ([], [])
        offset, signature = parser.offset, parser.colon_type(FunctionType)
        if len(signature.inputs) != len(inits):
            counts = f"(expected {len(inits)} got {len(signature.inputs)})"
            raise parser.error(f"expected as many input types as operands {counts}", offset)
        operands = parser.resolve_all(inits, signature.inputs)
        for argument, type in zip(arguments, signature.inputs):
            argument.type = type
        before = parser.region(arguments)
        parser.expect("do")
        after = parser.region()
        return cls(operands, signature.results, parser.attributes(keyword=True), [before, after])

    def print(self, printer: OpPrinter) -> None:
        assignments = f" {printer.assignments(self.before_block.args, self.operands)}" if self.operands else ""
        printer.write(f"{assignments} : {printer.signature(self)} ")
        printer.region(self.before, arguments=False)
        printer.write(" do ")
        printer.region(self.after)
        printer.write(printer.attributes(self, keyword=True))
