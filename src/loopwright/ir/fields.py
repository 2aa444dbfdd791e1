"""The named parts of an op declaration: operands, results, properties, regions and successors.

One declaration serves attribute access, `Builder.op`, the verifier and the declarative syntax.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar, cast

from loopwright.ir.attributes import Attribute, DenseArrayAttr
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.types import I32, Type

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
SEGMENTS = "operandSegmentSizes"


def per_kind(function: F) -> F:
    """`functools.cache` for functions of an op class, which type checkers do not take to be hashable."""
    return cast(F, cache(function))


class Constraint:
    """A set of types, with the words that the verifier uses for it.

    If all of them are of one class, `kind`, a declarative format refuses any other class as it reads the type.
    """

    __slots__ = ("description", "accepts", "kind")

    def __init__(self, description: str, accepts: Callable[[Type], bool], kind: type[Type] = Type) -> None:
        self.description, self.accepts, self.kind = description, accepts, kind


class Field:
    role: ClassVar[str]  # the attribute of Op that holds it
    variadic: ClassVar[bool] = False
    optional: ClassVar[bool] = False
    effect = 0

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self._fixed_spans: dict[type[Op], tuple[int, int]] = {}

    def span(self, op: Op) -> tuple[int, int]:
        """Where this field lies in the op's operands, results, regions or successors."""
        if fixed := self._fixed_spans.get(type(op)):
            return fixed
        position, fields, flexible = _layout(type(op), self.role, self.name)
        if not flexible or position < flexible[0]:
            return self._fixed_spans.setdefault(type(op), (position, position + 1))
        if len(flexible) > 1:
            segments = op.attrs[SEGMENTS]
            assert isinstance(segments, DenseArrayAttr)
            start = sum(segments.values[:position])
            return start, start + segments.values[position]
        extra = len(getattr(op, self.role)) - fields
        return position + extra * (position > flexible[0]), position + 1 + extra * (position >= flexible[0])

    def values(self, op: Op) -> list[Any]:
        if not (items := getattr(op, self.role)):
            return []  # as for the operands of most affine loops
        start, end = self.span(op)
        return [*items[start:end]]


@per_kind
def fields_of(kind: type[Op], role: str) -> list[Any]:
    """The fields of one role, in the order of declaration."""
    return [field for field in kind.fields.values() if field.role == role]


@per_kind
def _layout(kind: type[Op], role: str, name: str) -> tuple[int, int, list[int]]:
    fields = fields_of(kind, role)
    flexible = [position for position, field in enumerate(fields) if field.variadic or field.optional]
    return [field.name for field in fields].index(name), len(fields), flexible


@per_kind
def has_segments(kind: type[Op]) -> bool:
    return sum(field.variadic or field.optional for field in fields_of(kind, "operands")) > 1


@per_kind
def defaults_of(kind: type[Op]) -> dict[str, Attribute]:
    """The default of each property that has one, by key."""
    return {field.key: field.default for field in fields_of(kind, "attrs") if field.default is not None}


def shape_of(op: Op) -> Hashable:
    """All that an op's declaration looks at, besides regions and successors. Most ops repeat an earlier one's."""
    shape = [type(op), len(op.results), *op.attrs.items()]
    for value in op.operands + op.results:  # twice as fast as `map` or a comprehension, for the usual three
        shape.append(value.type)
    return tuple(shape)


def flatten_operands(kind: type[Op], groups: Sequence[Sequence[Value]], attrs: dict[str, Attribute]) -> list[Value]:
    """The operand list for one group of values per field. Records the group sizes in `attrs` if they are needed."""
    if has_segments(kind):
        attrs[SEGMENTS] = DenseArrayAttr(map(len, groups), I32)
    return [value for group in groups for value in group]


def as_list(given: Any) -> list[Any]:
    """None, one item or several, as a list."""
    return [] if given is None else [given] if isinstance(given, (Value, Type, Region, Block)) else list(given)


class Typed(Field):
    """An operand or result.

    `type` is the one type it has, or a constraint. With `like`, its type follows from that of another
    field, through `via` if given; it then need not be written or passed, and `mismatch` is the verifier's
    message for another type. `effect` is what the op does to this buffer.
    """

    def __init__(
        self,
        type: Type | Constraint | None = None,
        *,
        like: str | None = None,
        via: Callable[[Any], Type] | None = None,
        mismatch: str = "",
        effect: int = 0,
    ) -> None:
        self.type, self.like, self.via, self.mismatch, self.effect = type, like, via, mismatch, effect

    def infer(self, known: Mapping[str, Type]) -> Type | None:
        """This field's type, given those of other fields by name."""
        if isinstance(self.type, Type):
            return self.type
        if self.like is None or self.like not in known:
            return None
        return self.via(known[self.like]) if self.via else known[self.like]


class _OperandField(Typed):
    role = "operands"

    def __set__(self, op: Op, given: Value | Iterable[Value] | None) -> None:
        fields = fields_of(type(op), "operands")
        groups = [as_list(given) if field.name == self.name else field.values(op) for field in fields]
        op.set_operands(flatten_operands(type(op), groups, op.attrs))


class Operand(_OperandField):
    def __get__(self, op: Op, owner: type | None = None) -> Value:
        return op.operands[self.span(op)[0]]


class OptionalOperand(_OperandField):
    optional = True

    def __get__(self, op: Op, owner: type | None = None) -> Value | None:
        start, end = self.span(op)
        return op.operands[start] if start < end else None


class Operands(_OperandField):
    variadic = True

    def __get__(self, op: Op, owner: type | None = None) -> list[Value]:
        return self.values(op)


class Result(Typed):
    role = "results"

    def __get__(self, op: Op, owner: type | None = None) -> Value:
        return op.results[self.span(op)[0]]


class Results(Typed):
    role = "results"
    variadic = True

    def __get__(self, op: Op, owner: type | None = None) -> list[Value]:
        return self.values(op)


class Body(Field):
    role = "regions"

    def __get__(self, op: Op, owner: type | None = None) -> Region:
        return op.regions[self.span(op)[0]]


class Bodies(Field):
    role = "regions"
    variadic = True

    def __get__(self, op: Op, owner: type | None = None) -> list[Region]:
        return self.values(op)


class Successor(Field):
    role = "successors"

    def __get__(self, op: Op, owner: type | None = None) -> Block:
        return op.successors[self.span(op)[0]]


class Successors(Field):
    role = "successors"
    variadic = True

    def __get__(self, op: Op, owner: type | None = None) -> list[Block]:
        return self.values(op)


class Codec(Generic[T]):
    """How a property is stored as an attribute, and the Python value that it reads as."""

    def __init__(
        self,
        description: str,
        accepts: Callable[[Attribute], bool],
        decode: Callable[[Any], T],
        encode: Callable[[Any], Attribute | None],
    ) -> None:
        self.description, self.accepts, self.decode, self.encode = description, accepts, decode, encode


class _PropertyField(Field, Generic[T]):
    """An inherent attribute. `key` is MLIR's name for it, where that differs from the field's."""

    role = "attrs"

    def __init__(self, codec: Codec[T], key: str = "", *, default: Attribute | None = None) -> None:
        self.codec, self.key, self.default = codec, key, default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    def store(self, attrs: dict[str, Attribute], given: T | Attribute | None) -> None:
        encoded = given if given is None or isinstance(given, Attribute) else self.codec.encode(given)
        if attribute := encoded or self.default:
            attrs[self.key] = attribute
        else:
            attrs.pop(self.key, None)

    def __set__(self, op: Op, given: T | Attribute | None) -> None:
        self.store(op.attrs, given)


class Property(_PropertyField[T]):
    """Always present: the parser and the builder fill in `default`."""

    def __get__(self, op: Op, owner: type | None = None) -> T:
        return self.codec.decode(op.attrs[self.key])


class OptionalProperty(_PropertyField[T]):
    optional = True

    def __get__(self, op: Op, owner: type | None = None) -> T | None:
        attribute = op.attrs.get(self.key)
        return None if attribute is None else self.codec.decode(attribute)
