"""Loops whose iterations may run in any order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.scf import checks
from loopwright.dialects.scf.bodies import as_bound, as_step, new_region, types_of
from loopwright.dialects.scf.terminators import InParallel, Reduce
from loopwright.ir import codecs
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.builder import Builder, make
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import Body, Constraint, Operands, OptionalProperty, Property, Results
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import DYNAMIC, INDEX, TensorType

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

Range = tuple[Value | int, Value | int, Value | int]
"""The lower bound, upper bound and step of one dimension."""


class Parallel(Loop):
    """A parallel loop nest, with reductions. `scf.reduce` ends its body."""

    __slots__ = ()
    name = "scf.parallel"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    is_parallel = True
    lower_bound, upper_bound, step = Operands(INDEX), Operands(INDEX), Operands(INDEX)
    init_vals = Operands()
    values = Results()
    region = Body()

    @classmethod
    def build(
        cls,
        build: Builder,
        lowers: Sequence[Value],
        uppers: Sequence[Value],
        steps: Sequence[Value],
        inits: Sequence[Value] = (),
    ) -> Self:
        """Insert a loop that ends in an empty `scf.reduce`, which the caller replaces if there are `inits`."""
        region = new_region([INDEX] * len(steps), build.loc, Reduce(loc=build.loc))
        return build.op(
            cls,
            lower_bound=lowers,
            upper_bound=uppers,
            step=steps,
            init_vals=inits,
            values=types_of(inits),
            region=region,
        )

    @property
    def induction_variables(self) -> Sequence[Value]:
        return self.body.args

    @property
    def initial_values(self) -> Sequence[Value]:
        return self.init_vals

    @property
    def ranges(self) -> list[tuple[Value, Value, Value]]:
        return list(zip(self.lower_bound, self.upper_bound, self.step))

    def set_ranges(self, ranges: Sequence[Range]) -> None:
        """Replace the bounds and steps, which are all values. The caller adapts the body's arguments."""
        for position, name in enumerate(("lower_bound", "upper_bound", "step")):
            setattr(self, name, [dimension[position] for dimension in ranges])

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int | Value]:
        lower, upper, step = self.ranges[dimension]
        return as_bound(lower), as_bound(upper), as_step(step)

    def verify(self) -> None:
        checks.require_one_block(self, 0, "region")
        steps, counters = self.step, self.body.args
        if not steps:
            raise self.error("needs at least one tuple element for lowerBound, upperBound and step")
        if not len(self.lower_bound) == len(self.upper_bound) == len(steps):
            raise self.error("expects the same number of lower bounds, upper bounds and steps")
        if any(step.constant is not None and step.constant <= 0 for step in steps):
            raise self.error("constant step operand must be positive")
        if len(counters) != len(steps):
            raise self.error(
                f"expects the same number of induction variables: {len(counters)} "
                f"as bound and step values: {len(steps)}"
            )
        if any(counter.type is not INDEX for counter in counters):
            raise self.error("expects arguments for the induction variable to be of index type")
        checks.require_terminator(self, self.body, "scf.reduce", "expects body to terminate with 'scf.reduce'")
        self._verify_reductions()

    def _verify_reductions(self) -> None:
        reduce = self.body.terminator
        for what, count in ("reductions", len(reduce.regions)), ("initial values", len(self.init_vals)):
            if len(self.results) != count:
                raise self.error(
                    f"expects number of results: {len(self.results)} to be the same as number of {what}: {count}"
                )
        for result, value in zip(self.results, reduce.operands):
            if result.type is not value.type:
                raise reduce.error(
                    f"expects type of {result.index}-th reduction operand: '{value.type}' "
                    f"to be the same as the {result.index}-th result type: '{result.type}'"
                )
        checks.require_edge(self, self, self.init_vals)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        counters = parser.delimited("(", parser.argument)
        fields: dict[str, object] = {}
        for separator, name in ("=", "lower_bound"), ("to", "upper_bound"), ("step", "step"):
            parser.expect(separator)
            offset, fields[name] = parser.offset, (values := parser.index_operands("("))
            if len(values) != len(counters):
                raise parser.error(f"expected {len(counters)} operands", offset)
        inits = parser.operands("(") if parser.accept("init") else []
        types = parser.arrow_types()
        region = parser.region(counters)
        if not region.blocks or region.entry.last is None or not region.entry.last.traits & Traits.TERMINATOR:
            (region.entry if region.blocks else region.append(Block())).insert(Reduce(loc=parser.loc(parser.op_offset)))
        attrs = parser.attributes()
        loop = make(cls, {**fields, "init_vals": parser.resolve_all(inits, types), "values": types, "region": region})
        loop.attrs.update(attrs)
        return loop

    def print(self, printer: OpPrinter) -> None:
        groups = map(printer.values, (self.body.args, self.lower_bound, self.upper_bound, self.step))
        printer.write(" ({}) = ({}) to ({}) step ({})".format(*groups))
        if self.init_vals:
            printer.write(f" init ({printer.values(self.init_vals)})")
        printer.write(f"{printer.arrow_types(types_of(self.results))} ")
        printer.region(self.region, arguments=False)
        printer.write(printer.attributes(self))


class Forall(Loop):
    """A parallel loop nest whose bounds may be attributes, and whose iterations may fill parts of shared tensors."""

    __slots__ = ()
    name = "scf.forall"
    traits = Traits.SINGLE_BLOCK | Traits.ALLOCATION_SCOPE
    effects = Effects.NESTED | Effects.MAY_TRAP
    is_parallel = True
    implicit_terminator = "scf.forall.in_parallel"
    dynamic_lower_bound, dynamic_upper_bound, dynamic_step = Operands(INDEX), Operands(INDEX), Operands(INDEX)
    outputs = Operands(Constraint("ranked tensor of any type values", lambda type: isinstance(type, TensorType)))
    static_lower_bound = Property(codecs.INT64S, "staticLowerBound")
    static_upper_bound = Property(codecs.INT64S, "staticUpperBound")
    static_step = Property(codecs.INT64S, "staticStep")
    mapping = OptionalProperty(codecs.ARRAY)
    values = Results()
    region = Body()

    @classmethod
    def build(cls, build: Builder, ranges: Sequence[Range], outputs: Sequence[Value] = ()) -> Self:
        terminator = InParallel(regions=[Region([Block()])], loc=build.loc)
        region = new_region([*[INDEX] * len(ranges), *types_of(outputs)], build.loc, terminator)
        return build.op(cls, outputs=outputs, values=types_of(outputs), region=region, **_range_fields(ranges))

    @property
    def induction_variables(self) -> Sequence[Value]:
        return self.body.args[: len(self.static_step)]

    @property
    def initial_values(self) -> Sequence[Value]:
        return self.outputs

    def _control(self) -> list[tuple[str, tuple[int, ...], list[Value]]]:
        return [
            ("lower bound", self.static_lower_bound, self.dynamic_lower_bound),
            ("upper bound", self.static_upper_bound, self.dynamic_upper_bound),
            ("step", self.static_step, self.dynamic_step),
        ]

    @property
    def ranges(self) -> list[Range]:
        lowers, uppers, steps = (
            [dynamic.pop(0) if entry == DYNAMIC else entry for entry in static]
            for _, static, dynamic in self._control()
        )
        return list(zip(lowers, uppers, steps))

    def set_ranges(self, ranges: Sequence[Range]) -> None:
        for name, given in _range_fields(ranges).items():
            setattr(self, name, given)

    @property
    def is_normalized(self) -> bool:
        return not any(self.static_lower_bound) and all(step == 1 for step in self.static_step)

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int | Value]:
        lower, upper, step = self.ranges[dimension]
        return as_bound(lower), as_bound(upper), as_step(step)

    def verify(self) -> None:
        checks.require_one_block(self, 0, "region")
        rank, outputs, arguments = len(self.static_lower_bound), self.outputs, self.body.args
        if len(self.results) != len(outputs):
            raise self.error(f"produces {len(self.results)} results, but has only {len(outputs)} outputs")
        if len(arguments) != rank + len(outputs):
            raise self.error(f"region expects {rank} arguments")
        for argument in arguments[:rank]:
            if argument.type is not INDEX:
                raise self.error(f"expects {argument.index}-th block argument to be an index")
        for position, (output, argument) in enumerate(zip(outputs, arguments[rank:])):
            if output.type is not argument.type:
                raise self.error(f"type mismatch between {position}-th output and corresponding block argument")
        self._verify_mapping(rank)
        for what, static, dynamic in self._control():
            if len(static) != rank:
                raise VerifyError(f"expected {rank} {what} values, got {len(static)}", self.loc)
            if static.count(DYNAMIC) != len(dynamic):
                raise VerifyError(f"expected {static.count(DYNAMIC)} dynamic {what} values", self.loc)

    def _verify_mapping(self, rank: int) -> None:
        entries = self.mapping.items if self.mapping else ()
        if not all(isinstance(entry, DialectAttr) for entry in entries):
            raise self.error("attribute 'mapping' failed to satisfy constraint: Device Mapping array attribute")
        masks = sum(isinstance(entry, DialectAttr) and entry.name.endswith(".mask") for entry in entries)
        if entries and len(entries) - masks != rank:
            raise self.error("mapping attribute size must match op rank")
        if masks > 1:
            raise self.error("supports at most one device masking attribute")

    def verify_regions(self) -> None:
        checks.require_same_values(self, "init", self.outputs, "loop result", self.results)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        counters = parser.delimited("(", parser.argument)
        fields: dict[str, object] = {"static_lower_bound": [0] * len(counters), "static_step": [1] * len(counters)}
        parts = (
            {"in": "upper_bound"} if parser.token == "in" else {"=": "lower_bound", "to": "upper_bound", "step": "step"}
        )
        for separator, name in parts.items():
            parser.expect(separator)
            fields[f"static_{name}"], fields[f"dynamic_{name}"] = parser.mixed_indices("(")
        shared, inits = parser.assignments() if parser.accept("shared_outs") else ([], [])
        types = parser.arrow_types() if shared else []
        fields["outputs"] = parser.resolve_all(inits, types, parser.offset)
        for argument, type in zip(shared, types):
            argument.type = type
        loop = make(cls, {**fields, "values": types, "region": parser.region([*counters, *shared], InParallel)})
        loop.attrs.update(parser.attributes())
        return loop

    def print(self, printer: OpPrinter) -> None:
        lower, upper, step = (printer.mixed_indices(static, dynamic, "(") for _, static, dynamic in self._control())
        printer.write(f" ({printer.values(self.induction_variables)}) ")
        printer.write(f"in {upper} " if self.is_normalized else f"= {lower} to {upper} step {step} ")
        if self.results:
            assignments = printer.assignments(self.carried, self.outputs)
            printer.write(f"shared_outs{assignments} -> ({printer.types_of(self.results)}) ")
        printer.region(self.region, arguments=False, terminators=bool(self.results))
        printer.write(printer.attributes(self, "staticLowerBound", "staticUpperBound", "staticStep"))


def _range_fields(ranges: Sequence[Range]) -> dict[str, Sequence[Value | int]]:
    fields: dict[str, Sequence[Value | int]] = {}
    for position, name in enumerate(("lower_bound", "upper_bound", "step")):
        entries = [dimension[position] for dimension in ranges]
        fields[f"static_{name}"] = [entry if isinstance(entry, int) else DYNAMIC for entry in entries]
        fields[f"dynamic_{name}"] = [entry for entry in entries if isinstance(entry, Value)]
    return fields
