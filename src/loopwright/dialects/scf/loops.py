"""Sequential loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.scf import checks
from loopwright.dialects.scf.bodies import as_bound, as_step, count_trips, new_region, types_of
from loopwright.dialects.scf.terminators import Condition
from loopwright.ir import codecs
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.fields import Body, Constraint, Operand, Operands, OptionalProperty, Results
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, IntegerType

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder

COUNTER = Constraint(
    "signless integer or index", lambda type: type is INDEX or (isinstance(type, IntegerType) and not type.signedness)
)


class For(Loop):
    """A counted loop with a positive step. The counter never wraps: the loop ends once it would pass the bound."""

    __slots__ = ()
    name = "scf.for"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    lower_bound, upper_bound, step = Operand(COUNTER), Operand(COUNTER), Operand(COUNTER)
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
        checks.require_implicit_terminator(self, "scf.yield")
        if not self.body.args:
            raise self.error("expected body to have an argument for the induction variable")
        checks.require_same_values(self, "init", self.initial_values, "region iter_arg", self.carried)
        yielded = self.body.terminator.operands
        checks.require_same_values(self, "region iter_arg", self.carried, "yielded value", yielded)
        checks.require_same_values(self, "region iter_arg", self.carried, "loop result", self.results)
        if self.induction_variable.type is not self.lower_bound.type:
            raise self.error("expected induction variable to be same type as bounds and step")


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
