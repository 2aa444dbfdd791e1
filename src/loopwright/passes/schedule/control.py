"""Running sequences, calls, repetitions and alternatives."""

from __future__ import annotations

from contextlib import suppress

from loopwright.dialects.transform import control
from loopwright.ir import symbols
from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.traits import Traits
from loopwright.passes.schedule.state import Item, Payloads, Silenceable, State, step

DEEPEST_CALL = 64


def call(state: State, sequence: control.NamedSequence, arguments: Payloads, *, suppressing: bool = False) -> Payloads:
    if sequence.is_declaration:
        raise PassError("unresolved external named sequence", sequence.loc)
    if sequence in state.calls:
        raise PassError("recursion not allowed in named sequences", sequence.loc)
    if len(state.calls) == DEEPEST_CALL:
        raise PassError(f"named sequences are nested more than {DEEPEST_CALL} deep, which is the limit", sequence.loc)
    state.calls.append(sequence)
    try:
        return state.run_block(sequence.body.entry, arguments, suppress=suppressing)
    finally:
        state.calls.pop()


def _callee(op: Op, name: str | SymbolRefAttr) -> control.NamedSequence:
    sequence = symbols.lookup(op, name)
    assert isinstance(sequence, control.NamedSequence)
    return sequence


def _join(runs: list[Payloads]) -> list[list[Item]]:
    return [[item for items in handle for item in items] for handle in zip(*runs)]


@step(control.Sequence)
def run_sequence(op: control.Sequence, state: State) -> Payloads:
    arguments = [state.items(handle) for handle in op.operands] or [[state.root]]
    return state.run_block(op.body.entry, arguments, suppress=op.failure_propagation_mode == "suppress")


@step(control.Include)
def include(op: control.Include, state: State) -> Payloads:
    sequence, arguments = _callee(op, op.callee), [state.items(handle) for handle in op.operands]
    state.consume(op, [handle for position, handle in enumerate(op.operands) if sequence.is_consumed(position)])
    return call(state, sequence, arguments, suppressing=op.failure_propagation_mode == "suppress")


@step(control.CollectMatching)
def collect_matching(op: control.CollectMatching, state: State) -> Payloads:
    matcher, runs = _callee(op, op.callee), []
    for candidate in (inner for root in state.ops(op.root) for inner in root.walk_post()):
        with suppress(Silenceable):
            runs.append(call(state, matcher, [[candidate]]))
    return _join(runs)


@step(control.ForeachMatch)
def foreach_match(op: control.ForeachMatch, state: State) -> Payloads:
    pairs = [(_callee(op, matcher), _callee(op, action)) for matcher, action in zip(op.matchers, op.actions)]
    roots, inputs = state.ops(op.root), [state.items(handle) for handle in op.forwarded_inputs]
    runs: list[Payloads] = []
    for root in roots:
        for candidate in root.walk_post() if op.restrict_root else root.walk_post()[:-1]:
            if candidate is root or candidate.parent is not None:
                runs += _act_on_first_match(state, pairs, [[candidate], *inputs])
    if not op.flatten_results and any(len(items) != 1 for run in runs for items in run):
        raise PassError("an action must yield one item for each result, unless flatten_results is set", op.loc)
    return [roots, *_join(runs)]


def _act_on_first_match(
    state: State, pairs: list[tuple[control.NamedSequence, control.NamedSequence]], arguments: Payloads
) -> list[Payloads]:
    """What the action yields, as a list of one run or none."""
    for matcher, action in pairs:
        try:
            matched = call(state, matcher, arguments)
        except Silenceable:
            continue
        return [call(state, action, matched)]
    return []


@step(control.Foreach)
def foreach(op: control.Foreach, state: State) -> Payloads:
    payloads = [state.items(handle) for handle in op.targets]
    for position, items in enumerate(payloads):
        if len(items) != len(payloads[0]) and not op.with_zip_shortest:
            sizes = f"({len(payloads[0])}) differs from payload size ({len(items)})"
            raise Silenceable(f"prior targets' payload size {sizes} of target #{position}", op.loc)
    return _join([state.run_block(op.body.entry, [[item] for item in row]) for row in zip(*payloads)])


@step(control.Alternatives)
def try_alternatives(op: control.Alternatives, state: State) -> Payloads:
    originals = state.ops(op.scope) if op.scope else [state.root]
    for original in originals:
        if original.contains(op):
            raise PassError("scope must not contain the transforms being applied", op.loc).note("scope", original.loc)
        if not original.traits & Traits.ISOLATED or original.parent is None:
            message = "only isolated-from-above ops can be alternative scopes"
            raise PassError(message, op.loc).note("scope", original.loc)
    for region in op.regions:
        copies = [_swap(original, original.clone()) for original in originals]
        try:
            return state.run_block(region.entry, [copies])
        except Silenceable:
            for copy, original in zip(copies, originals):
                _swap(copy, original)
    raise Silenceable("all alternatives failed", op.loc)


def _swap(old: Op, new: Op) -> Op:
    old.block.insert(new, old)
    for before, after in zip(old.results, new.results):
        before.replace_uses(after)
    old.detach()
    return new
