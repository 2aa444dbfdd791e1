"""Ops that rewrite the payload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from loopwright.dialects.transform.base import FUNCTIONAL, OPS, POSITIVE, SCF_FORS, TransformOp
from loopwright.ir import codecs
from loopwright.ir.attributes import FALSE, DenseArrayAttr, DictionaryAttr, IntegerAttr
from loopwright.ir.core import Value
from loopwright.ir.fields import Body, Operand, Operands, OptionalProperty, Property, Result, Results, fields_of
from loopwright.ir.traits import Traits

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter


class _InPlace(TransformOp):
    """Has one handle and no results."""

    __slots__ = ()
    syntax = "{target} {attrs} : {target.type}"
    target = Operand(OPS)


class _Functional(TransformOp):
    """Consumes one handle, and gives handles to what it made."""

    __slots__ = ()
    syntax = "{target} " + FUNCTIONAL
    consumes = True
    target = Operand(OPS)

    def result_names(self) -> Sequence[str | None]:
        names = [field.name for field in fields_of(type(self), "results")]
        return names if len(names) > 1 else ()


class LoopUnroll(_InPlace):
    __slots__ = ()
    name = "transform.loop.unroll"
    consumes = True
    factor = Property(POSITIVE)


class LoopUnrollAndJam(_InPlace):
    __slots__ = ()
    name = "transform.loop.unroll_and_jam"
    consumes = True
    factor = Property(POSITIVE)


class LoopPromoteIfOneIteration(_InPlace):
    __slots__ = ()
    name = "transform.loop.promote_if_one_iteration"
    consumes = True


class HoistLoopInvariantSubsets(_InPlace):
    __slots__ = ()
    name = "transform.loop.hoist_loop_invariant_subsets"


class LoopPeel(_Functional):
    """Splits off the last, partial iteration, or the first one."""

    __slots__ = ()
    name = "transform.loop.peel"
    target = Operand(SCF_FORS)
    peeled_loop, remainder_loop = Result(OPS), Result(OPS)
    peel_front = Property(codecs.BOOL, default=FALSE)
    fail_if_already_divisible = Property(codecs.BOOL, default=FALSE)


class LoopPipeline(_Functional):
    __slots__ = ()
    name = "transform.loop.pipeline"
    target, transformed = Operand(SCF_FORS), Result(OPS)
    iteration_interval = Property(POSITIVE, default=IntegerAttr(1))
    read_latency = Property(codecs.INT64, default=IntegerAttr(10))


class LoopCoalesce(_Functional):
    __slots__ = ()
    name = "transform.loop.coalesce"
    transformed = Result(OPS)


class LoopOutline(_Functional):
    __slots__ = ()
    name = "transform.loop.outline"
    function, call = Result(OPS), Result(OPS)
    func_name = Property(codecs.STRING)


class LoopFuseSibling(_Functional):
    """Merges `target` into `source`."""

    __slots__ = ()
    name = "transform.loop.fuse_sibling"
    syntax = "{target} into {source} " + FUNCTIONAL
    source, fused_loop = Operand(OPS), Result(OPS)


class ForallToFor(_Functional):
    __slots__ = ()
    name = "transform.loop.forall_to_for"
    transformed = Results(OPS)


class ForallToParallel(_Functional):
    __slots__ = ()
    name = "transform.loop.forall_to_parallel"
    transformed = Results(OPS)


class ParallelForToNestedFors(_Functional):
    __slots__ = ()
    name = "transform.loop.parallel_for_to_nested_fors"
    transformed = Results(OPS)


class TakeAssumedBranch(_InPlace):
    """Replaces an `scf.if` by one of its branches, on the word of the schedule's author."""

    __slots__ = ()
    name = "transform.scf.take_assumed_branch"
    syntax = "{target} (?take_else_branch{take_else_branch}?) " + FUNCTIONAL
    take_else_branch = OptionalProperty(codecs.FLAG)


class SimplifyMinMaxAffineOps(_InPlace):
    __slots__ = ()
    name = "transform.affine.simplify_min_max_affine_ops"
    consumes = True


class SimplifyBoundedAffineOps(TransformOp):
    """Simplifies `affine.min` and `affine.max`, given half-open ranges for the results of some ops."""

    __slots__ = ()
    name = "transform.affine.simplify_bounded_affine_ops"
    target, bounded_values = Operand(OPS), Operands(OPS)
    lower_bounds, upper_bounds = Property(codecs.INT64S), Property(codecs.INT64S)

    def consumed(self) -> Sequence[Value]:
        return [self.target]

    def verify(self) -> None:
        for side, bounds in ("lower", self.lower_bounds), ("upper", self.upper_bounds):
            if len(bounds) != len(self.bounded_values):
                counts = f"expected {len(self.bounded_values)} but found {len(bounds)}"
                raise self.error(f"incorrect number of {side} bounds, {counts}")

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        target = parser.operand()
        parser.expect("with")
        parser.expect("[")
        bounded = parser.typed_operands()
        parser.expect("]")
        bounds = {}
        for keyword, key in ("within", "lower_bounds"), ("and", "upper_bounds"):
            parser.expect(keyword)
            bounds[key] = DenseArrayAttr(parser.delimited("[", parser.integer))
        attrs = parser.attributes()
        return cls([parser.resolve(target, parser.colon_type()), *bounded], (), {**attrs, **bounds})

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" {printer.value(self.target)} with[{printer.typed_values(self.bounded_values)}]")
        printer.write(f" within {list(self.lower_bounds)} and {list(self.upper_bounds)}")
        printer.write(f"{printer.attributes(self, 'lower_bounds', 'upper_bounds')} : {printer.type(self.target.type)}")


class _Apply(_InPlace):
    __slots__ = ()
    syntax = "to {target} {attrs} : {target.type}"


class ApplyCSE(_Apply):
    __slots__ = ()
    name = "transform.apply_cse"


class ApplyDCE(_Apply):
    __slots__ = ()
    name = "transform.apply_dce"


class ApplyLICM(_Apply):
    __slots__ = ()
    name = "transform.apply_licm"


class ApplyPatterns(_Apply):
    """Applies the sets of rules that its region names to the ops inside each target."""

    __slots__ = ()
    name = "transform.apply_patterns"
    syntax = "to {target} {patterns} {attrs} : {target.type}"
    traits = Traits.NO_TERMINATOR | Traits.SINGLE_BLOCK | Traits.GRAPH_REGIONS
    apply_cse = OptionalProperty(codecs.FLAG)
    max_iterations = Property(codecs.INT64, default=IntegerAttr(-1))
    max_num_rewrites = Property(codecs.INT64, default=IntegerAttr(-1))
    patterns = Body()

    def verify(self) -> None:
        for op in self.children():
            if not isinstance(op, Patterns):
                message = "expected children ops to implement PatternDescriptorOpInterface"
                raise self.error(message).note("op without interface", op.loc)


class Patterns(TransformOp):
    """Names a set of rules."""

    __slots__ = ()
    syntax = "{attrs}"


class CanonicalizationPatterns(Patterns):
    __slots__ = ()
    name = "transform.apply_patterns.canonicalization"


class ForLoopCanonicalizationPatterns(Patterns):
    __slots__ = ()
    name = "transform.apply_patterns.scf.for_loop_canonicalization"


class ApplyRegisteredPass(_Functional):
    """Runs a pass on each target."""

    __slots__ = ()
    name = "transform.apply_registered_pass"
    syntax = "{pass_name} (?with options = {options}?) to {target} " + FUNCTIONAL
    result = Result(OPS)
    pass_name = Property(codecs.STRING)
    options = OptionalProperty(codecs.raw(DictionaryAttr, "dictionary of named attribute values"))
