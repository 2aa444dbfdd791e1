"""Running the ops that find, regroup, test and show the payload."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from loopwright.dialects.transform import handles
from loopwright.ir.attributes import UNIT, Attribute, IntegerAttr, TypeAttr
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import Diagnostic, PassError
from loopwright.ir.interfaces import Loop
from loopwright.ir.traits import Traits
from loopwright.ir.types import ShapedType, UnrankedMemRefType, UnrankedTensorType
from loopwright.ir.verifier import verify
from loopwright.passes.schedule.state import Item, Payloads, Silenceable, State, step
from loopwright.syntax.options import PrintOptions
from loopwright.syntax.printer import to_text

_SHAPED = (ShapedType, UnrankedMemRefType, UnrankedTensorType)
_RELATIONS = {
    "eq": "equal to",
    "ne": "not equal to",
    "lt": "less than",
    "le": "less than or equal to",
    "gt": "greater than",
    "ge": "greater than or equal to",
}


@step(handles.Match)
def match(op: handles.Match, state: State) -> Payloads:
    targets = state.ops(op.target)
    if len(targets) != 1:
        raise PassError("requires exactly one target handle", op.loc)
    return [[candidate for candidate in targets[0].walk_post() if _matches(op, candidate)]]


def _matches(op: handles.Match, candidate: Op) -> bool:
    result_types = [result.type for result in candidate.results]
    operand_types = tuple(TypeAttr(operand.type) for operand in candidate.operands)
    wanted = op.filter_operand_types.items if op.filter_operand_types else operand_types
    return (
        (op.ops is None or candidate.name in op.ops)
        and (op.interface is None or _implements(candidate, op.interface))
        and all(candidate.attrs.get(key) == value for key, value in (op.op_attrs.entries if op.op_attrs else ()))
        and (op.filter_result_type is None or result_types == [op.filter_result_type])
        and operand_types == (wanted * len(operand_types) if len(wanted) == 1 else wanted)
    )


def _implements(op: Op, interface: str) -> bool:
    if interface == "LoopLikeInterface":
        return isinstance(op, Loop) or op.name == "scf.while"
    return op.name.startswith("linalg.") and bool(op.regions)


@step(handles.GetParent)
def get_parent(op: handles.GetParent, state: State) -> Payloads:
    parents = []
    for target in state.ops(op.target):
        fitting = [
            parent
            for parent in target.ancestors()
            if op.op_name in (None, parent.name) and (parent.traits & Traits.ISOLATED or not op.isolated_from_above)
        ]
        if len(fitting) >= op.nth_parent:
            parents.append(fitting[op.nth_parent - 1])
        elif not op.allow_empty_results:
            message = "could not find a parent op that matches all requirements"
            raise Silenceable(message, op.loc).note("target op", target.loc)
    return [list(dict.fromkeys(parents)) if op.deduplicate else parents]


@step(handles.GetOperand, handles.GetResult)
def get_values(op: handles.GetOperand | handles.GetResult, state: State) -> Payloads:
    found = []
    for target in state.ops(op.target):
        values = target.operands if isinstance(op, handles.GetOperand) else target.results
        listed = [_at(values, position, op, target)[0] for position in op.raw_position_list]
        if op.is_all or op.is_inverted:
            listed = [position for position in range(len(values)) if position not in listed]
        found += [values[position] for position in listed]
    return [found]


def _at(values: Sequence[Value], position: int, op: Op, target: Op) -> tuple[int, Value]:
    if not -len(values) <= position < len(values):
        message = f"position overflow {position} for maximum {len(values)}"
        raise Silenceable(message, op.loc).note("while considering positions of this payload operation", target.loc)
    return position % len(values), values[position]


@step(handles.GetDefining)
def get_defining(op: handles.GetDefining, state: State) -> Payloads:
    values = [item for item in state.items(op.target) if isinstance(item, Value)]
    return [[_producer(value, op, "cannot get defining op of block argument") for value in values]]


@step(handles.GetProducerOfOperand)
def get_producer(op: handles.GetProducerOfOperand, state: State) -> Payloads:
    values = [_at(target.operands, op.operand_number, op, target)[1] for target in state.ops(op.target)]
    message = f"could not find a producer for operand number: {op.operand_number}"
    return [[_producer(value, op, message) for value in values]]


def _producer(value: Value, op: Op, message: str) -> Op:
    if value.op is None:
        raise Silenceable(message, op.loc).note("target value", value.loc)
    return value.op


@step(handles.GetConsumersOfResult)
def get_consumers(op: handles.GetConsumersOfResult, state: State) -> Payloads:
    targets = state.ops(op.target)
    if len(targets) > 1:
        raise PassError("handle must be mapped to exactly one payload op", op.loc)
    return [
        [user for target in targets for user in reversed(_at(target.results, op.result_number, op, target)[1].users)]
    ]


@step(handles.Cast, handles.MergeHandles)
def merge(op: handles.Cast | handles.MergeHandles, state: State) -> Payloads:
    items = [item for handle in op.operands for item in state.items(handle)]
    return [list(dict.fromkeys(items)) if "deduplicate" in op.attrs else items]


@step(handles.GetType)
def get_type(op: handles.GetType, state: State) -> Payloads:
    types = [item.type for item in state.items(op.value) if isinstance(item, Value)]
    return [[TypeAttr(type.element if op.elemental and isinstance(type, _SHAPED) else type) for type in types]]


@step(handles.Replicate)
def replicate(op: handles.Replicate, state: State) -> Payloads:
    return [state.items(handle) * len(state.ops(op.pattern)) for handle in op.handles]


@step(handles.Select)
def select(op: handles.Select, state: State) -> Payloads:
    return [[target for target in state.ops(op.target) if target.name == op.op_name]]


@step(handles.SplitHandle)
def split(op: handles.SplitHandle, state: State) -> Payloads:
    items, count = state.items(op.handle), len(op.results)
    too_many = len(items) > count and op.overflow_result is None
    too_few = len(items) < count and op.fail_on_payload_too_small and (items or not op.pass_through_empty_handle)
    if too_many or too_few:
        raise Silenceable(
            f"the handle expected to contain {count} payloads but it contains {len(items)} payloads", op.loc
        )
    parts: list[list[Item]] = [items[position : position + 1] for position in range(count)]
    if op.overflow_result is not None:
        parts[op.overflow_result] += items[count:]
    return parts


@step(handles.NumAssociations)
def count_items(op: handles.NumAssociations, state: State) -> Payloads:
    return [[IntegerAttr(len(state.items(op.handle)))]]


@step(handles.ParamConstant)
def constant(op: handles.ParamConstant, state: State) -> Payloads:
    return [[op.value]]


@step(handles.MatchOperationName)
def match_name(op: handles.MatchOperationName, state: State) -> None:
    targets = state.ops(op.operand_handle)
    if len(targets) != 1:
        raise PassError("SingleOpMatchOpTrait requires the operand handle to point to a single payload op", op.loc)
    if targets[0].name not in op.op_names:
        raise Silenceable("wrong operation name", op.loc)


@step(handles.MatchOperationEmpty)
def match_empty(op: handles.MatchOperationEmpty, state: State) -> None:
    if state.ops(op.operand_handle):
        raise Silenceable("operation is not empty", op.loc)


@step(handles.MatchParamCmpI)
def compare(op: handles.MatchParamCmpI, state: State) -> None:
    values, references = state.items(op.param), state.items(op.reference)
    if len(values) != len(references):
        raise Silenceable(f"parameters have different payload lengths ({len(values)} vs {len(references)})", op.loc)
    for position, (value, reference) in enumerate(zip(values, references)):
        if not isinstance(value, IntegerAttr) or not isinstance(reference, IntegerAttr):
            raise PassError("non-integer parameter value not expected", op.loc)
        if not getattr(operator, op.predicate)(value.value, reference.value):
            wanted = f"{_RELATIONS[op.predicate]} {reference.value}"
            error = Silenceable(f"expected parameter to be {wanted}, got {value.value}", op.loc)
            raise error.note(f"value # {position} associated with the parameter defined here", op.param.loc)


@step(handles.Annotate)
def annotate(op: handles.Annotate, state: State) -> None:
    targets = state.ops(op.target)
    values = [item for item in state.items(op.param) if isinstance(item, Attribute)] if op.param else [UNIT]
    if len(values) not in (1, len(targets)):
        lengths = f"({len(values)} vs {len(targets)})"
        raise Silenceable(f"parameter and target have different payload lengths {lengths}", op.loc)
    for target, value in zip(targets, values * len(targets)):
        target.attrs[op.key] = value


@step(handles.Print)
def show(op: handles.Print, state: State) -> None:
    title = f"{op.title} " if op.title else ""
    print(f"[[[ IR printer: {title}{'' if op.target else 'top-level '}]]]")
    for target in state.ops(op.target) if op.target else [state.root]:
        print(to_text(target, PrintOptions(local_scope=bool(op.use_local_scope), skip_regions=bool(op.skip_regions))))


@step(handles.Verify)
def verify_payload(op: handles.Verify, state: State) -> None:
    for target in state.ops(op.target):
        verify(target)


@step(handles.EmitRemarkAt)
def remark_at(op: handles.EmitRemarkAt, state: State) -> None:
    places = [item.loc for item in state.items(op.at) if not isinstance(item, Attribute)]
    state.cx.diagnostics += [Diagnostic("remark", op.message, loc) for loc in places]


@step(handles.EmitParamAsRemark)
def remark_parameter(op: handles.EmitParamAsRemark, state: State) -> None:
    text = (f"{op.message} " if op.message else "") + ", ".join(map(str, state.items(op.param)))
    anchors = state.ops(op.anchor) if op.anchor else [op]
    state.cx.diagnostics += [Diagnostic("remark", text, anchor.loc) for anchor in anchors]
