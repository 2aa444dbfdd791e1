"""The types of handles, and what all transform ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from loopwright.ir import codecs
from loopwright.ir.attributes import ArrayAttr, IntegerAttr, StringAttr
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import Codec, Constraint
from loopwright.ir.types import I64, OpaqueType, Type
from loopwright.syntax.dialect_syntax import declare_type

for _name in "any_op", "any_value", "any_param", "affine_map", "type":
    declare_type(f"transform.{_name}")
declare_type("transform.op", lambda parser: str(StringAttr(parser.string())))
declare_type("transform.param", lambda parser: str(parser.type()))


def _types(description: str, *names: str) -> Constraint:
    full = {f"transform.{name}" for name in names}
    return Constraint(description, lambda type: isinstance(type, OpaqueType) and type.text.partition("<")[0] in full)


_PARAMETERS = ("param", "any_param", "affine_map", "type")
OPS = _types("TransformHandleTypeInterface instance", "any_op", "op")
VALUES = _types("TransformValueHandleTypeInterface instance", "any_value")
PARAMETERS = _types("TransformParamTypeInterface instance", *_PARAMETERS)
HANDLE = _types("any transform handle", "any_op", "op", "any_value")
ANYTHING = _types("any transform handle or parameter", "any_op", "op", "any_value", *_PARAMETERS)
SCF_FORS = Constraint("Transform IR handle to scf.for operations", lambda type: required_name(type) == "scf.for")

FUNCTIONAL = "{attrs} : {signature}"


def required_name(type: Type) -> str | None:
    """`name`, for `!transform.op<"name">`."""
    return type.text[14:-2] if isinstance(type, OpaqueType) and type.text.startswith('transform.op<"') else None


NAMES: Codec[list[str]] = Codec(
    "string array attribute",
    lambda a: isinstance(a, ArrayAttr) and all(isinstance(item, StringAttr) for item in a.items),
    lambda a: [item.value for item in a.items],
    lambda names: ArrayAttr(map(StringAttr, names)),
)
POSITIVE: Codec[int] = Codec(
    "64-bit signless integer attribute whose value is positive",
    lambda a: isinstance(a, IntegerAttr) and a.type is I64 and a.value > 0,
    codecs.INT64.decode,
    IntegerAttr,
)


class TransformOp(Op):
    """A step of a schedule. Its operands and results are handles to the ops, values or attributes of a payload."""

    __slots__ = ()
    consumes: ClassVar[bool] = False  # whether its operands, and all handles into their payload, die with it

    def consumed(self) -> Sequence[Value]:
        return self.operands if self.consumes else ()
