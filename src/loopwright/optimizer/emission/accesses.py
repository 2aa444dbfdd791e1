"""Loads and stores of one copy of an update, in the cheapest form that its stride allows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from loopwright.analysis.linear import Linear, number, variable
from loopwright.dialects import arith, memref, vector
from loopwright.dialects.memref.common import ranked
from loopwright.ir.core import Value
from loopwright.ir.layouts import product
from loopwright.ir.types import I1, I32, MemRefType, VectorType, bit_width
from loopwright.optimizer.costs import WIDEST_SHUFFLED_STRIDE, Stride
from loopwright.optimizer.emission import lanes
from loopwright.optimizer.emission.buffers import Buffers
from loopwright.optimizer.emission.scopes import Scope
from loopwright.optimizer.expressions import Array


@dataclass(frozen=True)
class Address:
    """The elements of one copy. A linear subscript that uses the lanes' counter differs from lane to lane."""

    array: Array
    subscripts: tuple[Linear | Value, ...]
    stride: Stride

    def moved(self, name: str, distance: int) -> Address:
        shift = {name: variable(name) + distance}
        return replace(
            self, subscripts=tuple(s.substitute(shift) if isinstance(s, Linear) else s for s in self.subscripts)
        )

    def interleaved(self, lane: str) -> list[Address]:
        """For lanes a few elements apart: this address and those that fill the gaps after its elements."""
        if self.stride is not Stride.SHORT or not isinstance(last := self.subscripts[-1], Linear):
            return []
        return [replace(self, subscripts=(*self.subscripts[:-1], last + gap)) for gap in range(last[lane])]

    def is_apart(self, other: Address, scope: Scope) -> bool:
        for mine, theirs in zip(self.subscripts, other.subscripts):
            if isinstance(mine, Linear) and isinstance(theirs, Linear) and not mine.floors:
                gap, step = mine - theirs, abs(mine[scope.lane])
                if not gap.terms and (abs(gap.constant) > step * (scope.lanes - 1) or gap.constant % max(step, 1)):
                    return True
        return self.array is not other.array


class Accessor:
    """`doubtful` are the variables of constraints that may not hold: unmasked subscripts over them are clamped."""

    def __init__(self, scope: Scope, buffers: Buffers, doubtful: Collection[str] = ()) -> None:
        self.scope, self.buffers, self.doubtful = scope, buffers, doubtful

    def _relative(self, array: Array, position: int, subscript: Linear) -> Linear:
        origins = {
            nest.origin: variable(name) for name, (nest, _) in self.scope.blocks.items() if name != self.scope.lane
        }
        return subscript - self.buffers.start(array, position).substitute(origins)

    def linear_indices(self, address: Address, lane: int = 0) -> list[Linear]:
        scope, indices = self.scope, []
        first = {scope.blocks[scope.lane][0].origin: variable(scope.lane)} if scope.lane else {}
        for position, index in enumerate(address.subscripts):
            if isinstance(index, Linear):
                indices.append(
                    self._relative(address.array, position, lanes.in_lane(scope, index, lane)).substitute(first)
                )
            else:
                indices.append(scope.symbol(lanes.extract(scope, index, lane)))
        return indices

    def _indices(
        self, address: Address, lane: int = 0, clamp: Collection[str] | bool = (), reach: int = 1
    ) -> list[Value]:
        """With `clamp`, subscripts over those variables (or all) are kept in bounds, the last for `reach` elements."""
        scope, indices = self.scope, self.linear_indices(address, lane)
        for position, index in enumerate(indices if clamp else ()):
            given = address.subscripts[position]
            if clamp is True or not isinstance(given, Linear) or (clamp and given.uses(clamp)):
                last = self.buffers.size(scope, address.array, position) - (
                    reach if position == len(indices) - 1 else 1
                )
                indices[position] = scope.maximum(scope.minimum(index, last), number(0))
        return list(map(scope.index, indices))

    def _is_register_tile(self, address: Address) -> bool:
        """Whether the whole vector is within a small scratch array, where masks would only keep it in memory."""
        if address.stride is not Stride.UNIT or not self.buffers.is_register_sized(address.array):
            return False
        first, last = self.linear_indices(address), self.linear_indices(address, self.scope.lanes - 1)
        sizes = self.buffers.shape(address.array)
        return all(not a.terms and 0 <= a.constant <= b.constant < size for a, b, size in zip(first, last, sizes))

    def _scalar(self, address: Address, lane: int, clamp: Collection[str] | bool) -> Value:
        indices = self._indices(address, lane, clamp)
        return self.scope.build.value(memref.Load, self.buffers.memref(address.array), indices=indices)

    def _vector(self, address: Address, indices: Sequence[Value], mask: Value | None, width: int = 0) -> Value:
        build, buffer = self.scope.build, self.buffers.memref(address.array)
        type = VectorType([width or self.scope.lanes], address.array.element)
        if mask is None:
            return build.value(vector.Load, buffer, indices=indices, result=type)
        zero = self.scope.constant(0, type)
        return build.value(vector.MaskedLoad, buffer, indices=indices, mask=mask, pass_thru=zero, result=type)

    def load(self, address: Address, mask: Value | None, guard: Value | None) -> Value:
        """`mask` comes from the iteration's constraints, and `guard` from the program's own conditions."""
        scope, stride = self.scope, address.stride
        if guard is not None and not lanes.is_vector(guard) and stride not in (Stride.UNIT, Stride.REVERSED):
            return scope.when(
                guard, lambda inner: [Accessor(inner, self.buffers, self.doubtful).load(address, mask, None)]
            )[0]
        clamp = True if guard else self.doubtful
        if stride is Stride.UNIFORM:
            return self._scalar(address, 0, clamp)
        mask = lanes.both(scope, mask, guard)
        mask = mask and lanes.spread(scope, mask)
        if stride is Stride.UNIT:
            return self._vector(address, self._indices(address), None if self._is_register_tile(address) else mask)
        if stride is Stride.REVERSED:
            indices = self._indices(address, scope.lanes - 1)
            return lanes.reverse(scope, self._vector(address, indices, mask and lanes.reverse(scope, mask)))
        if stride is Stride.SHORT and mask is None and scope.lanes >= WIDEST_SHUFFLED_STRIDE:
            return self._across_gaps(address)
        if stride is Stride.SHORT:
            indices, places, wanted = self._row(address, mask)
            row = self._vector(address, indices, wanted, bit_width(wanted.type))
            return lanes.shuffle(scope, row, row, places)
        if parts := self._as_one_row(address, mask):
            type = lanes.vector_type(scope, address.array.element)
            return scope.build.value(vector.Gather, pass_thru=scope.constant(0, type), result=type, **parts)
        return lanes.gathered(scope, [self._scalar(address, lane, clamp) for lane in range(scope.lanes)])

    def _places(self, address: Address) -> list[int]:
        """For lanes a few elements apart: how far each is from the lowest of them."""
        step = (self.linear_indices(address, 1)[-1] - self.linear_indices(address)[-1]).constant
        return list(range(0, abs(step) * self.scope.lanes, abs(step)))[:: 1 if step > 0 else -1]

    def _across_gaps(self, address: Address) -> Value:
        """Such lanes, picked from whole vectors between the first and the last. Masked loads that miss are slow."""
        scope, count, places = self.scope, self.scope.lanes, self._places(address)
        *outer, first = self.linear_indices(address, places.index(0))
        starts = [min(start, max(places) + 1 - count) for start in range(0, max(places) + 1, count)]
        parts = [self._vector(address, list(map(scope.index, (*outer, first + start))), None) for start in starts]
        return lanes.pick(scope, parts, (place // count * count + place - starts[place // count] for place in places))

    def _row(self, address: Address, mask: Value | None) -> tuple[list[Value], list[int], Value]:
        """One vector over all such lanes: its indices, their places in it, and its mask."""
        scope, places = self.scope, self._places(address)
        width = scope.lanes << (abs(places[1] - places[0]) - 1).bit_length()
        everything, nothing = (scope.constant(bit, lanes.vector_type(scope, I1)) for bit in (1, 0))
        picks = (places.index(k) if k in places else scope.lanes for k in range(width))
        return self._indices(address, places.index(0)), places, lanes.shuffle(scope, mask or everything, nothing, picks)

    def _as_one_row(self, address: Address, mask: Value | None) -> dict[str, Any] | None:
        """The operands of a gather or scatter. None where single elements are quicker, or the layout has gaps."""
        scope, array, buffer = self.scope, address.array, self.buffers.memref(address.array)
        type, plain = ranked(buffer), all(isinstance(index, Linear) for index in address.subscripts)
        if type.layout or address.stride is Stride.UNIFORM or (plain and mask is None and not scope.at_edge):
            return None
        flat = MemRefType([product(type.shape)], array.element, None, type.space)
        if type.rank > 1:
            buffer = scope.op(memref.CollapseShape, buffer, reassociation=(tuple(range(type.rank)),), result=flat)
        offsets = None
        for position, given in enumerate(address.subscripts):
            index = (
                lanes.index_value(scope, self._relative(array, position, given)) if isinstance(given, Linear) else given
            )
            if offsets is not None:
                scaled = lanes.binary(
                    scope, arith.MulI, offsets, scope.index(self.buffers.size(scope, array, position))
                )
                index = lanes.binary(scope, arith.AddI, scaled, index)
            offsets = index
        assert offsets is not None
        offsets = lanes.spread(scope, offsets)
        if 0 <= flat.shape[0] < 2**31:  # narrow offsets fit one instruction
            offsets = scope.op(arith.IndexCast, offsets, out=lanes.vector_type(scope, I32))
        mask = mask or scope.constant(1, lanes.vector_type(scope, I1))
        return {"memref": buffer, "indices": [scope.constant(0)], "index_vec": offsets, "mask": mask}

    def load_block(self, address: Address, across: str) -> dict[Address, Value]:
        """The vectors of some copies, no more than there are lanes, from `address` along an unrolled loop."""
        scope, last = self.scope, address.subscripts[-1]
        assert isinstance(last, Linear)
        width = min(scope.lanes, scope.blocks[across][1])
        copies = [address.moved(across, step) for step in range(width)][:: last[across]]
        indices = (self._indices(copies[0], lane, self.doubtful, width) for lane in range(scope.lanes))
        return dict(zip(copies, lanes.transpose(scope, [self._vector(address, row, None, width) for row in indices])))

    def prefetch(self, address: Address) -> None:
        """The line of the first lane or, where the lanes are far apart, of each."""
        for lane in range(self.scope.lanes if address.stride is Stride.LONG else 1):
            buffer, indices = self.buffers.memref(address.array), self._indices(address, lane)
            self.scope.build.op(
                memref.Prefetch, memref=buffer, indices=indices, is_write=0, locality_hint=2, is_data_cache=1
            )

    def store(self, address: Address, value: Value, mask: Value | None) -> None:
        scope, buffer = self.scope, self.buffers.memref(address.array)
        if mask is not None and not lanes.is_vector(mask):
            scope.when(mask, lambda inner: Accessor(inner, self.buffers).store(address, value, None))
        elif address.stride in (Stride.UNIT, Stride.REVERSED):
            value, backwards = lanes.spread(scope, value), address.stride is Stride.REVERSED
            indices = self._indices(address, scope.lanes - 1 if backwards else 0)
            if backwards:
                value, mask = lanes.reverse(scope, value), mask and lanes.reverse(scope, mask)
            if mask is not None and self._is_register_tile(address):
                value, mask = scope.op(arith.Select, mask, value, self._vector(address, indices, None)), None
            if mask is None:
                scope.build.op(vector.Store, value=value, memref=buffer, indices=indices)
            else:
                scope.build.op(vector.MaskedStore, value=value, memref=buffer, indices=indices, mask=mask)
        elif address.stride is Stride.SHORT:
            (indices, places, wanted), value = self._row(address, mask), lanes.spread(scope, value)
            row = lanes.shuffle(
                scope, value, value, (places.index(k) if k in places else 0 for k in range(bit_width(wanted.type)))
            )
            scope.build.op(vector.MaskedStore, value=row, memref=buffer, indices=indices, mask=wanted)
        elif scope.lane and (parts := self._as_one_row(address, mask)):
            scope.build.op(vector.Scatter, value=lanes.spread(scope, value), **parts)
        else:
            for lane in range(scope.lanes):
                self._store_lane(address, value, mask, lane)

    def store_interleaved(self, address: Address, values: Sequence[Value]) -> None:
        scope, count = self.scope, self.scope.lanes
        parts = [lanes.spread(scope, value) for value in values]
        row = lanes.pick(scope, parts, (k % len(values) * count + k // len(values) for k in range(len(values) * count)))
        scope.build.op(
            vector.Store, value=row, memref=self.buffers.memref(address.array), indices=self._indices(address)
        )

    def _store_lane(self, address: Address, value: Value, mask: Value | None, lane: int) -> None:
        scope = self.scope
        if mask is not None:
            flag = lanes.extract(scope, mask, lane)
            scope.when(flag, lambda inner: Accessor(inner, self.buffers)._store_lane(address, value, None, lane))
            return
        buffer, indices = self.buffers.memref(address.array), self._indices(address, lane)
        scope.build.op(memref.Store, value=lanes.extract(scope, value, lane), memref=buffer, indices=indices)
