"""Making the regions of new ops, and reading their bounds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.dialects.scf.terminators import Yield
from loopwright.ir.affine import AffineMap, Sym
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.locations import Location
from loopwright.ir.types import Type, signed, unsigned

_OPERAND = AffineMap(0, 1, [Sym(0)])


def new_region(arg_types: Sequence[Type], loc: Location, terminator: Op | None = None) -> Region:
    """A region of one block, which holds only the terminator."""
    block = Block(arg_types, [loc] * len(arg_types))
    block.insert(terminator or Yield(loc=loc))
    return Region([block])


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def as_bound(value: Value | int) -> Bound:
    return (AffineMap.constant(value), ()) if isinstance(value, int) else (_OPERAND, [value])


def as_step(value: Value | int) -> Value | int:
    return value if isinstance(value, int) or value.constant is None else value.constant


def read_constant(value: Value | int, is_unsigned: bool = False) -> int | None:
    """A constant bound or step, as the loop compares it."""
    if isinstance(value, int):
        return value
    if (constant := value.constant) is None:
        return None
    return (unsigned if is_unsigned else signed)(constant, getattr(value.type, "width"))  # noqa: B009


def count_trips(lower: Value | int, upper: Value | int, step: Value | int, is_unsigned: bool = False) -> int | None:
    """The number of iterations, if it is a constant. It is counted over unbounded integers."""
    extent = _extent(lower, upper, is_unsigned)
    if extent is not None and extent <= 0:
        return 0
    stride = read_constant(step, is_unsigned)
    return None if extent is None or stride is None or stride <= 0 else -(-extent // stride)


def _extent(lower: Value | int, upper: Value | int, is_unsigned: bool) -> int | None:
    if lower is upper:
        return 0
    start, end = read_constant(lower, is_unsigned), read_constant(upper, is_unsigned)
    if start is not None and end is not None:
        return end - start
    addition = None if isinstance(upper, int) else upper.op
    if addition is None or addition.name != "arith.addi" or lower not in addition.operands:
        return None
    if ("nuw" if is_unsigned else "nsw") not in getattr(addition.attrs.get("overflowFlags"), "body", ""):
        return None
    return read_constant(addition.operands[addition.operands[0] is lower], is_unsigned)
