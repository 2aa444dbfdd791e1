"""Families of ops that analyses treat alike, whatever their dialect. Test with `isinstance`."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.affine import AffineMap
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.types import MemRefType

Bound = tuple[AffineMap, Sequence[Value]]
"""A map with its operands, dimensions first."""


class Loop(Op):
    """A counted loop over one or more dimensions, whose body is one block."""

    __slots__ = ()
    is_parallel = False

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    @property
    def induction_variables(self) -> Sequence[Value]:
        return self.body.args[:1]

    @property
    def carried(self) -> Sequence[Value]:
        """The body's arguments that carry values between iterations; the terminator yields the next ones."""
        return self.body.args[len(self.induction_variables) :]

    @property
    def initial_values(self) -> Sequence[Value]:
        return ()

    def bounds(self, dimension: int = 0) -> tuple[Bound, Bound, int | Value]:
        """The lower bound (the maximum of its results), the exclusive upper bound (the minimum) and the step.

        A step that is a constant is given as an int.
        """
        raise NotImplementedError


class Access(Op):
    """A load or store of one element, or of a block of elements that starts at its subscripts.

    A subclass has a field `memref`, whose effect says whether it reads or writes.
    """

    __slots__ = ()
    is_exact = True  # False if it may skip elements of its block: a mask, or a transfer past the edge

    @property
    def buffer(self) -> Value:
        return self.operands[self.fields["memref"].span(self)[0]]

    @property
    def buffer_type(self) -> MemRefType:
        type = self.buffer.type
        assert isinstance(type, MemRefType)
        return type

    def subscripts(self) -> Bound:
        indices = self.fields["indices"].values(self)
        return AffineMap.identity(len(indices)), indices

    def extents(self) -> Sequence[int] | None:
        """How many elements it spans along each dimension of the buffer; None if that is unknown (a gather)."""
        return (1,) * self.buffer_type.rank


class View(Op):
    """An op whose first result is (part of) the buffer of its first operand."""

    __slots__ = ()

    def source_subscripts(self) -> Bound | None:
        """The source's subscripts as a map of the result's subscripts (dimensions) and the operands (symbols).

        The operands listed are the symbols alone. None if there is no such map.
        """
        return None


class Branch(Op):
    """A terminator that passes operands to the arguments of its successors."""

    __slots__ = ()

    def successor_operands(self, position: int) -> Sequence[Value]:
        raise NotImplementedError

    def set_edges(self, edges: Sequence[tuple[Block, Sequence[Value]]]) -> None:
        """Replace every successor and its operands at once."""
        raise NotImplementedError
