"""Whether the ops of a nest have a vector form, and which of its lanes need masks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from loopwright.analysis.indexing import Indexing
from loopwright.analysis.linear import Linear, number, variable, within
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine, memref
from loopwright.dialects.arith.reductions import REDUCTIONS
from loopwright.dialects.memref.metadata import known_size
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Access
from loopwright.ir.traits import Effects
from loopwright.ir.types import INDEX
from loopwright.transforms.vectorize.widen import can_widen, is_lane_type

ACCESSES = (affine.Load, affine.Store)


class Subscripts:
    """How the subscripts in a nest depend on its induction variables."""

    def __init__(self, root: affine.For) -> None:
        self.indexing = Indexing(lambda value: value.is_inside(root))
        self.names = {loop: f"i{position}" for position, loop in enumerate(root.find(affine.For))}
        for loop, name in self.names.items():
            self.indexing.define(loop.induction_variable, variable(name))

    def of(self, access: Access) -> list[Linear | None]:
        return self.indexing.results(access.subscripts())

    def varying(self, access: Access, loop: affine.For) -> list[int]:
        """The dimensions of the buffer along which the access may move as the loop runs."""
        name = [self.names[loop]]
        return [position for position, subscript in enumerate(self.of(access)) if not subscript or subscript.uses(name)]


class Plan(Subscripts):
    """A nest whose loops in `axes` are each to run along that axis of the vectors."""

    def __init__(self, axes: Mapping[affine.For, int], shape: Sequence[int]) -> None:
        self.root = next(iter(axes))
        super().__init__(self.root)
        self.axes, self.shape = axes, shape
        self.wide: set[Value] = set()  # the values that become vectors
        self._counters = {loop.induction_variable for loop in axes}  # scalars that are right for the first lane only

    def around(self, op: Op) -> list[affine.For]:
        """The vectorized loops around `op`, outermost first."""
        return [loop for loop in op.ancestors() if isinstance(loop, affine.For) and loop in self.axes][::-1]

    def directions(self, access: Access) -> dict[affine.For, int]:
        """The dimension of the buffer along which each vectorized loop moves the access, if it does."""
        return {loop: dimension for loop in self.around(access) for dimension in self.varying(access, loop)}

    def check(self, reassociate: bool) -> Verdict:
        """Whether each op has a vector form. Dependences are not looked at."""
        for op in self.root.walk():
            if why := next(self._faults(op), None):
                return Unknown(op, why)
            if op.results and op in self.axes and not reassociate:
                return Unknown(op, "carries values across its iterations", "allow it with vectorize-reductions")
        return Legal()

    def _faults(self, op: Op) -> Iterator[str]:
        """Why `op` has no vector form. Sorts its results into vectors, counters and uniform values."""
        scalars: Sequence[Value] = ()
        lanes: Sequence[Value] = op.operands
        if isinstance(op, affine.For):
            yield from self._loop_faults(op)
            lanes = op.initial_values
            self.wide.update(op.carried, op.results)
        elif isinstance(op, ACCESSES):
            yield from self._access_faults(op)
            scalars, lanes = [op.buffer, *op.subscripts()[1]], [op.value] if isinstance(op, affine.Store) else ()
            self.wide.update(op.results)
        elif isinstance(op, affine.Apply):
            scalars, lanes = op.operands, ()
            self._counters.update(op.results if self._counters.intersection(op.operands) else ())
        elif can_widen(op) and (op.results[0].type is not INDEX or not self._is_uniform(op.operands)):
            self.wide.update(op.results)
        elif not isinstance(op, affine.Yield) and not self._can_stay_scalar(op):
            yield "has no vector form"
        if self._counters.intersection(lanes):
            yield "uses the induction variable of a vectorized loop as data"
        if self.wide.intersection(scalars):
            yield "has an index that differs between lanes"

    def _can_stay_scalar(self, op: Op) -> bool:
        return not op.regions and not op.own_effects() & ~Effects.MAY_TRAP and self._is_uniform(op.operands)

    def _is_uniform(self, values: Sequence[Value]) -> bool:
        return not any(value in self.wide or value in self._counters for value in values)

    def _loop_faults(self, loop: affine.For) -> Iterator[str]:
        lower, upper, _ = loop.bounds()
        if not self._is_uniform([*lower[1], *upper[1]]):
            yield "has bounds that differ between lanes"
        if not all(is_lane_type(result.type) for result in loop.results):
            yield "carries a value that cannot be a lane of a vector"
        if loop in self.axes and loop.results and (len(self.shape) > 1 or None in reduction_kinds(loop)):
            yield "carries a value that is not a plain reduction along a one-dimensional vector"
        if loop in self.axes and loop.step * self.shape[self.axes[loop]] >= 1 << 63:
            yield "has a step that is too large to multiply"

    def _access_faults(self, access: Access) -> Iterator[str]:
        if not is_lane_type(access.buffer_type.element):
            yield "moves elements that cannot be lanes of a vector"
        subscripts, directions = self.of(access), self.directions(access)
        if None in subscripts:
            yield "has subscripts that are not affine"
        for loop, dimension in directions.items():
            if len(self.varying(access, loop)) > 1 or not self._is_contiguous(subscripts[dimension], loop):
                yield "does not move by one element, along one dimension, in each iteration"
        if len(set(directions.values())) < len(directions):
            yield "moves along one dimension with two of the loops"
        if not access.results and len(directions) < len(self.shape):
            yield "would write one element from several lanes"

    def _is_contiguous(self, subscript: Linear | None, loop: affine.For) -> bool:
        """Whether the subscript of each lane is that of the first plus the lane's number."""
        assert subscript is not None
        name = self.names[loop]
        if not any(floor.numerator.uses([name]) for floor in subscript.floors):
            return subscript[name] * loop.step == 1
        from loopwright.analysis.polyhedra import OutOfBudget, budget, value_range

        lowers, width, lane = self.indexing.bounds(loop)[0], self.shape[self.axes[loop]], variable("lane")
        first = ((lowers[0] if len(lowers) == 1 else None) or variable("start")) + variable("trip") * width * loop.step
        drift = subscript.substitute({name: first + lane * loop.step}) - subscript.substitute({name: first}) - lane
        try:
            with budget():
                return value_range(within(lane, number(0), width), drift) == (0, 0)
        except OutOfBudget:
            return False

    def has_idle_lanes(self, loop: affine.For) -> bool:
        """Whether the last vector may reach past the end of the loop."""
        lowers, uppers, _ = self.indexing.bounds(loop)
        stride = loop.step * self.shape[self.axes[loop]]
        return not all(
            lower and upper and (upper - lower) % stride == number(0) for lower in lowers for upper in uppers
        )

    def needs_mask(self, access: Access) -> bool:
        """Whether an idle lane may fall inside the buffer, where the transfer would not skip it."""
        if access.results and access.is_unused:
            return False
        return any(
            self.has_idle_lanes(loop) and not self._ends_with_buffer(access, loop, dimension)
            for loop, dimension in self.directions(access).items()
        )

    def _ends_with_buffer(self, access: Access, loop: affine.For, dimension: int) -> bool:
        subscript, size = self.of(access)[dimension], self._size(access.buffer, dimension)
        if subscript is None or subscript.floors or size is None:
            return False
        ends = [upper and subscript.substitute({self.names[loop]: upper}) for upper in self.indexing.bounds(loop)[1]]
        return all(end and not (end - size).terms and (end - size).constant >= 0 for end in ends)

    def _size(self, buffer: Value, dimension: int) -> Linear | None:
        size = known_size(buffer, dimension)
        if size is None:
            asked = (user for user in buffer.users if isinstance(user, memref.Dim) and user.dimension == dimension)
            size = next((user.result for user in asked if not self.root.contains(user)), None)
        return self.indexing.value(size) if isinstance(size, Value) else None if size is None else number(size)


def reduction_kinds(loop: affine.For) -> list[str | None]:
    """For each carried value, its kind if one op combines it with a term and nothing else reads it."""
    kinds = {op: kind for kind, op in REDUCTIONS.items()}
    end = loop.body.terminator
    return [
        kinds.get(type(new.op)) if new.op and old.users == {new.op: 1} and new.users == {end: 1} else None
        for old, new in zip(loop.carried, end.operands)
    ]
