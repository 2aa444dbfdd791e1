"""Making ops and editing the IR, in a way that a worklist driver can follow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, Self

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Op, OpT, Region, Value, replace_values
from loopwright.ir.fields import as_list, fields_of, flatten_operands
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.registry import lookup
from loopwright.ir.traits import Traits
from loopwright.ir.types import INDEX, Type


class Listener:
    """Hears of every edit made through a builder."""

    def inserted(self, op: Op) -> None:
        """`op`, with all that it holds, is new or has moved."""

    def changed(self, op: Op) -> None:
        """`op` has new operands or attributes."""

    def erasing(self, op: Op) -> None:
        """`op`, with all that it holds, is about to go."""


def make(kind: type[OpT], given: Mapping[str, Any], loc: Location = UNKNOWN) -> OpT:
    """A detached op from its fields by name. A result field takes a type, unless that can be inferred."""
    assert given.keys() <= kind.fields.keys(), f"{kind.name} has no field {given.keys() - kind.fields.keys()}"
    attrs: dict[str, Attribute] = {}
    for field in fields_of(kind, "attrs"):
        field.store(attrs, given.get(field.name))
    groups = {field.name: as_list(given.get(field.name)) for field in fields_of(kind, "operands")}
    known = {name: group[0].type for name, group in groups.items() if group}
    types: list[Type] = []
    for field in fields_of(kind, "results"):
        if field.variadic:
            types += given.get(field.name, ())
            continue
        type = given.get(field.name) or field.infer(known)
        if type is None:  # an operand may be declared in terms of this result instead
            twins = (f for f in fields_of(kind, "operands") if f.like == field.name and not f.via)
            type = known[next(twins).name]
        known[field.name] = type
        types.append(type)
    regions, successors = (
        [item for field in fields_of(kind, role) for item in as_list(given.get(field.name))]
        for role in ("regions", "successors")
    )
    return kind(flatten_operands(kind, list(groups.values()), attrs), types, attrs, regions, successors, loc)


def ensure_terminator(region: Region, kind: type[Op], loc: Location = UNKNOWN) -> None:
    """End the region's last block, which is made if need be, with a terminator; a new one has no operands."""
    block = region.blocks[-1] if region.blocks else region.append(Block())
    if block.last is None or not block.last.traits & Traits.TERMINATOR:
        regions = [Region([Block()]) for _ in fields_of(kind, "regions")]
        block.insert(kind(regions=regions, loc=loc))


class Builder:
    """An insertion point: before `anchor` in `block`, or at the block's end if `anchor` is None."""

    __slots__ = ("block", "anchor", "loc", "listener")

    def __init__(
        self, block: Block, anchor: Op | None = None, loc: Location = UNKNOWN, listener: Listener | None = None
    ) -> None:
        self.block, self.anchor, self.loc, self.listener = block, anchor, loc, listener

    @classmethod
    def before(cls, op: Op, listener: Listener | None = None) -> Self:
        return cls(op.block, op, op.loc, listener)

    @classmethod
    def after(cls, op: Op, listener: Listener | None = None) -> Self:
        return cls(op.block, op.next, op.loc, listener)

    def at(self, block: Block, anchor: Op | None = None) -> Self:
        """A builder elsewhere, with the same location and listener."""
        return type(self)(block, anchor, self.loc, self.listener)

    def insert(self, op: OpT) -> OpT:
        """Put a new op here, or move an old one here."""
        if op is self.anchor:
            self.anchor = op.next
        self.block.insert(op.detach(), self.anchor)
        if self.listener:
            self.listener.inserted(op)
        return op

    def op(self, kind: type[OpT], /, **fields: Any) -> OpT:
        """`build.op(arith.AddI, lhs=a, rhs=b)`"""
        return self.insert(make(kind, fields, self.loc))

    def value(self, kind: type[Op] | str, /, *operands: Value, **fields: Any) -> Value:
        """The first result of a new op, given by class or name. Leading operands may be positional."""
        found = lookup(kind) if isinstance(kind, str) else kind
        assert found is not None, f"no op {kind}"
        fields.update((field.name, operand) for field, operand in zip(fields_of(found, "operands"), operands))
        return self.op(found, **fields).results[0]

    def constant(self, value: int | float | Attribute, type: Type = INDEX) -> Value:
        """A constant from an attribute or a number; a splat if `type` is a vector."""
        result: Value = import_module("loopwright.dialects.constants").materialize(self, value, type)
        return result

    def clone(self, op: OpT, mapping: dict[Value, Value] | None = None) -> OpT:
        return self.insert(op.clone(mapping))

    def inline(self, block: Block, arguments: Iterable[Value] = ()) -> list[Value]:
        """Move a block's ops here, with its arguments replaced. Erases its terminator and returns what that yielded."""
        self.replace_values(dict(zip(block.args, arguments)))
        yielded = list(block.terminator.operands)
        self.erase(block.terminator)
        for op in block:
            self.insert(op)
        return yielded

    def changed(self, op: Op) -> None:
        """Report an edit made in place."""
        if self.listener:
            self.listener.changed(op)

    def replace_values(self, mapping: Mapping[Value, Value]) -> None:
        users = [user for old in mapping for user in old.users] if self.listener else ()
        replace_values(mapping)
        for user in users:
            self.changed(user)

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        """Use `values` for the op's results, and erase it."""
        self.replace_values(dict(zip(op.results, values, strict=True)))
        self.erase(op)

    def erase(self, op: Op) -> None:
        if op is self.anchor:
            self.anchor = op.next
        if self.listener:
            self.listener.erasing(op)
        op.erase()
