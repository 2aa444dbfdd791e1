"""The values that an update computes, as a graph in which equal expressions are one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakValueDictionary

from loopwright.analysis.linear import Linear, variables_of
from loopwright.ir.attributes import Attribute, FloatAttr, IntegerAttr
from loopwright.ir.core import Op, Value
from loopwright.ir.fields import fields_of
from loopwright.ir.floats import to_bits
from loopwright.ir.layouts import has_unit_stride
from loopwright.ir.registry import lookup
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, INDEX, FloatType, MemRefType, Type, bit_width, signed

Hazard = tuple[Linear, ...]
"""Constraints on the parameters. Where all of them hold, a plan is not valid and the original loops must run."""


@dataclass(eq=False)
class Array:
    """A memref of the program or, without `buffer`, scratch space whose size and place are worked out last."""

    element: Type
    origin: Op  # for remarks
    buffer: Value | None = None
    channels: int = 0  # if not 0, the size of the memref's last dimension, which is indexed as one with that before it
    sizes: tuple[Linear, ...] = ()  # if the memref is flat and is indexed by rows: their number, and their sizes
    hazards: tuple[Hazard, ...] = ()  # where a subscript would leave its row, or a speculated one the array
    sites: list[tuple[Op, bool]] = field(default_factory=list)  # its accesses and whether they store, for remarks
    shape: tuple[int, ...] = ()  # as the program declares it, if it does: a hint of how far subscripts go

    def site(self, writes: bool, nest: Op | None = None) -> Op:
        """The first store or load, within a loop nest if one is given."""
        found = (op for op, stores in self.sites if stores == writes and (nest is None or nest.contains(op)))
        return next(found, self.origin)

    @property
    def is_scratch(self) -> bool:
        return self.buffer is None

    @property
    def has_unit_stride(self) -> bool:
        return self.buffer is None or (isinstance(self.buffer.type, MemRefType) and has_unit_stride(self.buffer.type))


class Expr:
    """Immutable. `variables` are the loop counters and parameters that the value depends on."""

    type: Type
    operands: tuple[Expr, ...]
    variables: frozenset[str]
    depth: int
    _instances: WeakValueDictionary[object, Expr] = WeakValueDictionary()

    @classmethod
    def _intern(cls, type: Type, operands: Iterable[Expr], names: Iterable[str] = (), **fields: object) -> Self:
        operands = tuple(operands)
        key = (cls, type, operands, *fields.values())
        found = cls._instances.get(key)
        if not isinstance(found, cls):
            found = cls._instances[key] = object.__new__(cls)
            vars(found).update(fields, type=type, operands=operands)
            found.variables = frozenset(names).union(*(operand.variables for operand in operands))
            found.depth = 1 + max((operand.depth for operand in operands), default=0)
        return found

    def rebuilt(self, operands: Sequence[Expr], values: Mapping[str, Linear]) -> Expr:
        """This node over new operands, with variables substituted."""
        return self


class Invariant(Expr):
    """A value of the program that is defined before the loops."""

    value: Value

    def __new__(cls, value: Value) -> Self:
        return cls._intern(value.type, (), value=value)


class Index(Expr):
    linear: Linear

    def __new__(cls, linear: Linear) -> Self:
        return cls._intern(INDEX, (), linear.variables, linear=linear)

    def rebuilt(self, operands: Sequence[Expr], values: Mapping[str, Linear]) -> Expr:
        return Index(self.linear.substitute(values))


class Holds(Expr):
    """Whether all of some constraints hold."""

    constraints: tuple[Linear, ...]

    def __new__(cls, constraints: Iterable[Linear]) -> Self:
        constraints = tuple(constraints)
        return cls._intern(I1, (), variables_of(constraints), constraints=constraints)

    def rebuilt(self, operands: Sequence[Expr], values: Mapping[str, Linear]) -> Expr:
        return Holds(constraint.substitute(values) for constraint in self.constraints)


class Apply(Expr):
    """One result of an op that touches no memory."""

    kind: type[Op]
    attrs: tuple[tuple[str, Attribute], ...]
    types: tuple[Type, ...]
    position: int

    def __new__(
        cls,
        kind: type[Op],
        operands: Iterable[Expr],
        types: Iterable[Type],
        attrs: Iterable[tuple[str, Attribute]] = (),
        position: int = 0,
    ) -> Self:
        types = tuple(types)
        return cls._intern(types[position], operands, kind=kind, attrs=tuple(attrs), types=types, position=position)

    def rebuilt(self, operands: Sequence[Expr], values: Mapping[str, Linear]) -> Expr:
        return Apply(self.kind, operands, self.types, self.attrs, self.position)


class PairProducts(Op):
    """The kind of an `Apply` that no dialect has: the sum of the products of the 16-bit halves of two `i32`."""

    __slots__ = ()
    traits = Traits.ELEMENTWISE
    effects = Effects.NONE


class Element(Expr):
    """An element of an array, which is read or written only where `guard` is true."""

    array: Array
    subscripts: tuple[Expr, ...]
    guard: Expr | None

    def __new__(cls, array: Array, subscripts: Iterable[Expr | Linear], guard: Expr | None = None) -> Self:
        indices = tuple(Index(index) if isinstance(index, Linear) else index for index in subscripts)
        operands = (*indices, guard) if guard else indices
        return cls._intern(array.element, operands, array=array, subscripts=indices, guard=guard)

    @property
    def linear(self) -> tuple[Linear | None, ...]:
        """The subscripts, with None for those that depend on data."""
        return tuple(index.linear if isinstance(index, Index) else None for index in self.subscripts)

    @property
    def affine(self) -> tuple[Linear, ...] | None:
        """The subscripts, if all are linear."""
        known = tuple(index for index in self.linear if index)
        return known if len(known) == len(self.subscripts) else None

    @property
    def is_plain(self) -> bool:
        """Whether it is an element of one of the program's arrays, at linear subscripts and under no guard."""
        return self.affine is not None and not self.guard and not self.array.is_scratch

    def moved(self, values: Mapping[str, Linear]) -> Element:
        return self.rebuilt(rewrite(self.operands, values), {})

    def rebuilt(self, operands: Sequence[Expr], values: Mapping[str, Linear]) -> Element:
        return Element(self.array, operands[: len(self.subscripts)], operands[-1] if self.guard else None)


def apply(name: str, type: Type, *operands: Expr, **fields: object) -> Apply:
    kind, attrs = lookup(name), dict[str, Attribute]()
    assert kind is not None
    for property in fields_of(kind, "attrs"):
        property.store(attrs, fields.get(property.name))
    return Apply(kind, operands, [type], sorted(attrs.items()))


def constant(value: int | float, type: Type) -> Apply:
    """An integer wraps to its type."""
    attribute = (
        FloatAttr(to_bits(value, type), type)
        if isinstance(type, FloatType)
        else IntegerAttr(signed(int(value), bit_width(type)), type)
    )
    return apply("arith.constant", type, value=attribute)


def constant_of(expr: Expr) -> int | None:
    value = dict(expr.attrs).get("value") if isinstance(expr, Apply) and not expr.operands else None
    return value.value if isinstance(value, IntegerAttr) else None


def select(condition: Expr, chosen: Expr, otherwise: Expr) -> Expr:
    return chosen if chosen is otherwise else apply("arith.select", chosen.type, condition, chosen, otherwise)


def nodes(roots: Iterable[Expr], stop: Callable[[Expr], bool] | None = None) -> list[Expr]:
    """Each expression under `roots` once, operands first. The operands of those that `stop` accepts are left out."""
    done: dict[Expr, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        expr, expanded = stack.pop()
        if expanded or (stop and stop(expr)):
            done[expr] = None
        elif expr not in done:
            stack += [(expr, True), *((operand, False) for operand in reversed(expr.operands))]
    return list(done)


def elements_in(roots: Iterable[Expr]) -> list[Element]:
    return [expr for expr in nodes(roots) if isinstance(expr, Element)]


def rewrite(
    roots: Sequence[Expr], values: Mapping[str, Linear], change: Callable[[Expr], Expr | None] | None = None
) -> list[Expr]:
    """The roots with variables substituted, and with each node that `change` has an answer for replaced by it."""
    new: dict[Expr, Expr] = {}
    for expr in nodes(roots):
        new[expr] = (change and change(expr)) or expr.rebuilt([new[operand] for operand in expr.operands], values)
    return [new[root] for root in roots]
