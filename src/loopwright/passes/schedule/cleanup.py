"""Running the transform ops that apply rules, simplifications and whole passes."""

from __future__ import annotations

from loopwright.dialects import affine
from loopwright.dialects.affine.operands import Inputs
from loopwright.dialects.transform import rewrites
from loopwright.ir.attributes import ArrayAttr, Attribute, IntegerAttr, StringAttr, UnitAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.effects import is_dead
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.rules import RuleSet
from loopwright.ir.types import I1, INDEX
from loopwright.passes.manager import PassManager
from loopwright.passes.pipeline import parse_passes
from loopwright.passes.schedule.state import Payloads, State, step, wrong_kind
from loopwright.transforms.loops.hoist import hoist_invariants
from loopwright.transforms.simplify.cse import eliminate_common
from loopwright.transforms.simplify.extremes import in_loops, simplify_extreme
from loopwright.transforms.simplify.greedy import apply_rules, canonicalize


@step(rewrites.ApplyCSE)
def apply_cse(op: rewrites.ApplyCSE, state: State) -> None:
    for target in state.targets(op):
        eliminate_common(target)


@step(rewrites.ApplyDCE)
def apply_dce(op: rewrites.ApplyDCE, state: State) -> None:
    for target in state.targets(op):
        for inner in reversed(list(target.walk())[1:]):
            if is_dead(inner):
                inner.erase()


@step(rewrites.ApplyLICM)
def apply_licm(op: rewrites.ApplyLICM, state: State) -> None:
    for target in state.targets(op):
        if not isinstance(target, Loop) and target.name != "scf.while":
            raise wrong_kind(op, target)
        hoist_invariants(target, state.cx.oracle, state.cx.remarks)


@step(rewrites.ApplyPatterns)
def apply_patterns(op: rewrites.ApplyPatterns, state: State) -> None:
    kinds = {type(patterns) for patterns in op.children()}
    for target in state.targets(op):
        if kinds != {rewrites.CanonicalizationPatterns}:
            wants_loops = rewrites.ForLoopCanonicalizationPatterns in kinds
            apply_rules(target, in_loops(state.cx.remarks) if wants_loops else RuleSet())
        if rewrites.CanonicalizationPatterns in kinds:
            canonicalize(target, top_down=False, max_iterations=op.max_iterations, max_rewrites=op.max_num_rewrites)
        if op.apply_cse:
            eliminate_common(target)


@step(rewrites.ApplyRegisteredPass)
def apply_pass(op: rewrites.ApplyRegisteredPass, state: State) -> Payloads:
    options = " ".join(f"{key}={_option_text(value)}" for key, value in (op.options.entries if op.options else ()))
    category = state.cx.remarks.category
    for target in state.targets(op):
        try:
            pipeline = parse_passes(f"{op.pass_name}{{{options}}}", target.name)
        except PassError as error:
            raise PassError(f"unknown pass or options: {error.diagnostic.message}", op.loc) from None
        PassManager(state.cx).run(pipeline, target)
    state.cx.remarks.category = category
    return [state.ops(op.target)]


def _option_text(value: Attribute) -> str:
    if isinstance(value, ArrayAttr):
        return ",".join(map(_option_text, value.items))
    if isinstance(value, UnitAttr):
        return "true"
    if isinstance(value, StringAttr) or (isinstance(value, IntegerAttr) and value.type is not I1):
        return str(value.value)
    return str(value).partition(" : ")[0]


@step(rewrites.SimplifyBoundedAffineOps)
def simplify_bounded(op: rewrites.SimplifyBoundedAffineOps, state: State) -> None:
    inputs, facts = Inputs(), []
    for handle, lower, upper in zip(op.bounded_values, op.lower_bounds, op.upper_bounds):
        for bounded in state.ops(handle):
            if [result.type for result in bounded.results] != [INDEX]:
                message = "expected bounded value handle to point to one or multiple single-result index-typed ops"
                raise PassError(message, op.loc).note("multiple/non-index result", bounded.loc)
            value = inputs.symbol(bounded.results[0])
            facts += [value - lower, -value + upper - 1]
    _simplify_extremes(op, state, inputs.bound(facts))


@step(rewrites.SimplifyMinMaxAffineOps)
def simplify_min_max(op: rewrites.SimplifyMinMaxAffineOps, state: State) -> None:
    _simplify_extremes(op, state, None)


def _simplify_extremes(op: Op, state: State, facts: Bound | None) -> None:
    for target in state.targets(op):
        if not isinstance(target, affine.Extreme):
            raise PassError("target must be affine.min or affine.max", op.loc).note("target op", target.loc)
        simplify_extreme(target, Builder.before(target), facts)
