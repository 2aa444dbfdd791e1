"""Which values may be the dimensions and symbols of an affine op's map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Bound, Loop
from loopwright.ir.traits import Traits
from loopwright.ir.types import DYNAMIC, INDEX

_INDEX_ARITHMETIC = ("affine.apply", "affine.linearize_index", "affine.delinearize_index")
_SIZE_OPERANDS = {"memref.alloc": "dynamic_sizes", "memref.view": "sizes", "memref.subview": "sizes"}


def is_top_level(value: Value) -> bool:
    """Whether the value is defined directly in a function or another affine scope."""
    parent = value.owner.parent_op
    return parent is not None and bool(parent.traits & Traits.AFFINE_SCOPE)


def loop_of(value: Value) -> Loop | None:
    """The loop, of any dialect, that has this induction variable."""
    loop = None if isinstance(value.owner, Op) else value.owner.parent_op
    return loop if isinstance(loop, Loop) and value in loop.induction_variables else None


def is_valid_symbol(value: Value) -> bool:
    """Whether the value stays the same throughout its affine scope."""
    return _holds_throughout(value, _symbol_inputs)


def is_valid_dim(value: Value) -> bool:
    """Whether the value is an affine function of symbols and the induction variables of affine loops."""
    return _holds_throughout(value, _dim_inputs)


def can_apply(bound: Bound) -> bool:
    """Whether `affine.apply` accepts these operands: any at all, except that no symbol may be a mere dimension."""
    return all(is_valid_symbol(value) or not is_valid_dim(value) for value in bound[1][bound[0].dims :])


def _holds_throughout(value: Value, inputs_of: Callable[[Value], Sequence[Value] | None]) -> bool:
    """Whether the value qualifies. `inputs_of` gives the values that have to qualify for one to do so, or None."""
    if value.type is INDEX and inputs_of(value) == ():
        return True  # by far the commonest case
    stack, seen = [value], {value}
    while stack:
        value = stack.pop()
        if value.type is not INDEX or (inputs := inputs_of(value)) is None:
            return False
        stack += [operand for operand in inputs if operand not in seen]
        seen.update(inputs)
    return True


def _dim_inputs(value: Value) -> Sequence[Value] | None:
    if is_top_level(value) or ((loop := loop_of(value)) is not None and loop.name.startswith("affine.")):
        return ()
    if (op := value.op) is not None and op.name in _INDEX_ARITHMETIC:
        return op.operands
    return () if is_valid_symbol(value) else None


def _symbol_inputs(value: Value) -> Sequence[Value] | None:
    op = value.op
    if is_top_level(value):
        return ()
    if op is None or op.regions:
        return None
    if op.name == "memref.dim":
        return _extent_inputs(*op.operands)
    is_arithmetic = op.name in (*_INDEX_ARITHMETIC, "affine.min", "affine.max")
    return op.operands if is_arithmetic or not op.own_effects() else None


def _extent_inputs(buffer: Value, dimension: Value) -> Sequence[Value] | None:
    """The values that decide one extent of a buffer."""
    if is_top_level(buffer):
        return ()
    origin: Any = buffer.op
    while origin is not None and origin.name == "memref.cast":
        origin = origin.operands[0].op
    position = dimension.constant
    if origin is None or origin.name not in _SIZE_OPERANDS or position is None:
        return None
    shape = origin.results[0].type.shape
    if not 0 <= position < len(shape):
        return None
    if shape[position] != DYNAMIC:
        return ()
    sizes: list[Value] = getattr(origin, _SIZE_OPERANDS[origin.name])
    return sizes[shape[:position].count(DYNAMIC) :][:1]


def verify_operands(op: Op, operands: Sequence[Value], dims: int) -> None:
    for position, value in enumerate(operands):
        if position >= dims:
            if not is_valid_symbol(value):
                raise op.error("operand cannot be used as a symbol")
        elif not is_valid_dim(value):
            raise op.error("operand cannot be used as a dimension id")
