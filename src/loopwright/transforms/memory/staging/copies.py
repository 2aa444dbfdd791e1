"""Makes affine accesses use a copy, in fast memory, of the window that they stay in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.analysis.indexing import is_injective
from loopwright.analysis.legality import Oracle
from loopwright.analysis.model import Model
from loopwright.analysis.polyhedra import OutOfBudget, budget
from loopwright.analysis.verdicts import Unknown
from loopwright.dialects import affine
from loopwright.dialects.memref.common import ranked, space_number
from loopwright.ir.core import Op, Value
from loopwright.ir.layouts import has_identity_layout
from loopwright.ir.remarks import Remarks
from loopwright.ir.types import ComplexType, FloatType, IndexType, IntegerType, Type
from loopwright.transforms.memory.staging.conflicts import find_conflict
from loopwright.transforms.memory.staging.transfers import Spaces, Stage, striding
from loopwright.transforms.memory.staging.windows import Window

ScalarAccess = affine.Load | affine.Store


@dataclass
class Stager:
    """With `dma`, a window moves in one transfer where it is known to lie wholly inside its buffer."""

    spaces: Spaces
    dma: bool
    oracle: Oracle
    remarks: Remarks
    least_transfer: int = 0  # bytes; a smaller window is copied by loops

    def footprint(self, ops: Sequence[Op]) -> int | None:
        """The bytes of slow memory in the windows of `ops`; None if some window has no constant size."""
        try:
            with budget():
                windows = [self._window(ops, accesses) for accesses in self._accesses(ops).values()]
        except OutOfBudget:
            return None
        sizes = [window.bytes for window in windows if window and window.extents is not None]
        return sum(sizes) if len(sizes) == len(windows) else None

    def stage(self, ops: Sequence[Op]) -> int:
        """Copy around some consecutive ops what they use of slow memory. Returns the bytes of fast memory taken."""
        stages = []
        for accesses in self._accesses(ops).values():
            try:
                with budget():
                    found = self._outermost_plan(ops, accesses)
            except OutOfBudget as error:
                found = Unknown(accesses[0], f"is in a nest that {error}")
            if isinstance(found, Stage):
                stages.append(found)
                how, shape = "dma" if found.by_dma else "loops", "x".join(map(str, found.window.shape))
                self.remarks.passed("copy", accesses[0], "it stays in a window of constant size", shape=shape, by=how)
            else:
                self.remarks.missed("copy", accesses[0], found)
        for stage in stages:
            if stage.is_read:
                stage.copy_in()
        for stage in stages:
            if stage.is_written:
                stage.copy_out()
            stage.redirect()
        return sum(stage.window.bytes for stage in stages)

    def _accesses(self, ops: Sequence[Op]) -> dict[Value, list[ScalarAccess]]:
        """By buffer, the accesses to the arrays in slow memory that exist before `ops`."""
        found: dict[Value, list[ScalarAccess]] = {}
        inside = {inner: None for op in ops for inner in op.walk()}
        for op in inside:
            if isinstance(op, ScalarAccess) and (op.buffer.op or op.buffer.block.parent_op) not in inside:
                type = op.buffer_type
                if type.rank and _is_sized(type.element) and space_number(type) == self.spaces.slow:
                    found.setdefault(op.buffer, []).append(op)
        return found

    def _window(self, ops: Sequence[Op], accesses: Sequence[ScalarAccess]) -> Window | None:
        model = Model(ops, self.oracle.memory)
        return Window(model, accesses, affine.is_valid_dim) if all(op in model.places for op in accesses) else None

    def _outermost_plan(self, ops: Sequence[Op], accesses: Sequence[ScalarAccess]) -> Stage | Unknown:
        """Move the copies out of the enclosing loops in which the window stays the same."""
        plan = self._plan(ops, accesses)
        while isinstance(plan, Stage) and isinstance(loop := plan.ops[0].parent_op, affine.For):
            if any(value.is_inside(loop) for value in (accesses[0].buffer, *plan.window.inputs)):
                break
            outer = self._plan([loop], accesses)
            if not isinstance(outer, Stage) or (outer.window.shape, outer.by_dma) != (plan.window.shape, plan.by_dma):
                break
            plan = outer
        return plan

    def _plan(self, ops: Sequence[Op], accesses: Sequence[ScalarAccess]) -> Stage | Unknown:
        first, is_written = accesses[0], not all(access.results for access in accesses)
        type = ranked(first.buffer)
        if not is_injective(first.buffer) or (self.dma and not has_identity_layout(type)):
            return Unknown(first, "is to a buffer whose layout cannot be copied")
        if any(access.enclosing(affine.Parallel) for access in accesses):
            return Unknown(first, "is to a buffer that a parallel loop uses, whose threads need not share fast memory")
        if other := find_conflict(ops, first.buffer, self.oracle.memory, reads_too=is_written, ignore=set(accesses)):
            return Unknown(other, "may use the buffer while its copy is in use")
        window = self._window(ops, accesses)
        if window is None or window.extents is None:
            return Unknown(first, "is to a part of its buffer that has no constant size")
        if window.is_empty:
            return Unknown(first, "never runs")
        by_dma = self.dma and window.is_inside and window.bytes >= self.least_transfer
        if by_dma and striding(window) and self.spaces.fast <= self.spaces.slow:
            by_dma = False  # a transfer's stride applies to its end in the lower space, which has to be the slow one
        if by_dma and striding(window) is None:
            return Unknown(first, "is to a window that one transfer with one constant stride cannot describe")
        if not by_dma and not window.trim():
            return Unknown(first, "is to a window that may reach past the end of a buffer of unknown size")
        is_read = any(access.results for access in accesses) or not window.is_overwritten
        return Stage(ops, accesses, window, self.spaces, by_dma, is_read, is_written)


def _is_sized(element: Type) -> bool:
    return isinstance(element.scalar, (IntegerType, IndexType, FloatType, ComplexType))
