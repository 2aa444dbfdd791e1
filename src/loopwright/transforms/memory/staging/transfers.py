"""Builds the fast buffer of a window, and the loops or transfers that fill and empty it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from math import prod

from loopwright.analysis.linear import Linear
from loopwright.dialects import affine, memref
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.affine import AffineExpr, AffineMap, Const
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.interfaces import Bound
from loopwright.ir.traits import Traits
from loopwright.ir.types import DYNAMIC, I32, INDEX, MemRefType, Type
from loopwright.transforms.memory.staging.windows import Window


@dataclass(frozen=True)
class Spaces:
    slow: int
    fast: int
    tag: int


def striding(window: Window) -> tuple[int, ...] | None:
    """The stride and the elements per stride of a transfer; `()` if it is contiguous, None if it needs more."""
    shape, sizes = window.type.shape, window.shape
    gaps = [d for d in range(1, len(shape)) if sizes[d] != shape[d] and sizes[d - 1] > 1]
    if not gaps:
        return ()
    if len(gaps) > 1 or DYNAMIC in shape[gaps[0] :]:
        return None
    return prod(shape[gaps[0] :]), prod(sizes[gaps[0] :])


def top_constant(op: Op, number: int) -> Value:
    """An index constant at the start of the affine scope around `op`."""
    scope = next(outer for outer in op.ancestors() if outer.traits & Traits.AFFINE_SCOPE)
    block = scope.regions[0].entry
    leading = (first.results[0] for first in takewhile(lambda first: first.traits & Traits.CONSTANT, block))
    found = next((value for value in leading if value.attribute is IntegerAttr(number, INDEX)), None)
    return found or Builder(block, block.first, op.loc).constant(number)


@dataclass
class Stage:
    """A window that is to be kept in fast memory while the consecutive `ops` run."""

    ops: Sequence[Op]
    accesses: Sequence[affine.AffineAccess]
    window: Window
    spaces: Spaces
    by_dma: bool
    is_read: bool
    is_written: bool

    @cached_property
    def fast(self) -> Value:
        return self._allocate(self.window.shape, self.window.type.element, self.spaces.fast)

    def _allocate(self, shape: Sequence[int], element: Type, space: int) -> Value:
        type = MemRefType(shape, element, None, IntegerAttr(space) if space else None)
        buffer = Builder.before(self.ops[0]).value(memref.Alloc, memref=type)
        Builder.after(self.ops[-1]).op(memref.Dealloc, memref=buffer)
        return buffer

    def copy_in(self) -> None:
        self._copy(is_inward=True)

    def copy_out(self) -> None:
        self._copy(is_inward=False)

    def redirect(self) -> None:
        """Make the accesses use the fast buffer."""
        for access in self.accesses:
            inputs = Inputs()
            offsets = self._offsets(inputs)
            subscripts = inputs.results(access.subscripts())
            access.set_operand(0 if access.results else 1, self.fast)
            access.set_subscripts(simplified(inputs.bound(map(AffineExpr.__sub__, subscripts, offsets))))

    def _copy(self, is_inward: bool) -> None:
        slow, fast = self._slow, self.fast
        tag = self._allocate([1], I32, self.spaces.tag) if self.by_dma else None
        build = Builder.before(self.ops[0]) if is_inward else Builder.after(self.ops[-1])
        places = self._starts() if tag else self._enter_loops(build)
        source, target = [(slow, places[0]), (fast, places[1])][:: 1 if is_inward else -1]
        if tag is None:
            affine.Store.build(build, affine.Load.build(build, *source).results[0], *target)
            return
        tag_place = tag, self._constants([0])
        counts = self._constants([prod(self.window.shape), *(striding(self.window) or ())])[1]
        affine.DmaStart.build(build, [source, target, tag_place], counts)
        affine.DmaWait.build(build, [tag_place], counts[:1])

    @property
    def _slow(self) -> Value:
        return self.accesses[0].buffer

    def _constants(self, numbers: Sequence[int]) -> Bound:
        return AffineMap.identity(len(numbers)), [top_constant(self.ops[0], number) for number in numbers]

    def _starts(self) -> tuple[Bound, Bound]:
        """The subscripts of the window's first element, in the slow buffer and in the fast one."""
        inputs = Inputs()
        start = inputs.bound(self._offsets(inputs))
        return start if start[1] else self._constants(start[0].evaluate([])), self._constants(
            [0] * self.window.type.rank
        )

    def _enter_loops(self, build: Builder) -> tuple[Bound, Bound]:
        """Point `build` into a new nest over the window. Returns the subscripts in the slow and the fast buffer."""
        inputs, counters = Inputs(), []
        for extent in self.window.extents or ():
            if extent.size == len(extent.lowers) == len(extent.uppers) == 1:
                counters.append(self._expression(extent.offset, inputs))
                continue
            loop = affine.For.build(build, self._bound(extent.lowers), self._bound(extent.uppers))
            counters.append(inputs.dim(loop.induction_variable))
            build.block, build.anchor = loop.body, loop.body.terminator
        within = map(AffineExpr.__sub__, counters, self._offsets(inputs))
        return simplified(inputs.bound(counters)), simplified(inputs.bound(within))

    def _offsets(self, inputs: Inputs) -> list[AffineExpr]:
        return [self._expression(extent.offset, inputs) for extent in self.window.extents or ()]

    def _bound(self, results: Sequence[Linear]) -> Bound:
        inputs = Inputs()
        return inputs.bound(self._expression(result, inputs) for result in results)

    def _expression(self, linear: Linear, inputs: Inputs) -> AffineExpr:
        total: AffineExpr = Const(0)
        for atom, factor in linear.terms.items():
            if isinstance(atom, str):
                value = self.window.values[atom]
                total += (inputs.symbol(value) if affine.is_valid_symbol(value) else inputs.dim(value)) * factor
            else:
                total += self._expression(atom.numerator, inputs) // atom.divisor * factor
        return total + linear.constant
