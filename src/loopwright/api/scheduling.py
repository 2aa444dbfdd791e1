"""Scheduling by hand. Each step changes the IR in place, or raises `IllegalTransform` and changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import TypeVar

from loopwright.analysis.legality import Oracle
from loopwright.analysis.nests import band_of
from loopwright.analysis.verdicts import Obstacle, Unknown, Violated
from loopwright.api.queries import require_attached
from loopwright.dialects import affine, scf
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.ir.exclusion import exclusive
from loopwright.ir.remarks import Remarks
from loopwright.transforms import vectorize as vectorizing
from loopwright.transforms.loops import fuse as fusing
from loopwright.transforms.loops import interchange as interchanging
from loopwright.transforms.loops import parallelize as parallelizing
from loopwright.transforms.loops import tile as tiling
from loopwright.transforms.loops import unroll as unrolling
from loopwright.transforms.loops.common import Counted
from loopwright.transforms.loops.peel import peel_first, peel_last
from loopwright.transforms.loops.peel_affine import peel_affine

T = TypeVar("T")


class IllegalTransform(PassError):
    """A step was refused. `reason` is the cause; `witness` is that too if it is a broken dependence, or else None."""

    def __init__(self, step: str, loop: Op, reason: object) -> None:
        super().__init__(f"cannot {step} this loop: {reason}", loop.loc)
        self.reason = reason
        self.witness = reason if isinstance(reason, Violated) else None
        if isinstance(reason, Obstacle) and reason.suggestion:
            self.note(reason.suggestion, reason.op.loc)

    def __reduce__(self) -> tuple[object, ...]:
        """For a pool of processes. The ops stay behind, so the reason arrives as text."""
        return type(self).__new__, (type(self), *self.args), vars(self) | {"reason": str(self.reason), "witness": None}


@exclusive
def fuse(first: Op, second: Op, depth: int = 1, *, delays: Sequence[int] = ()) -> affine.For:
    """Merge the outer `depth` loops of two nests of one block, and return the fused loop.

    Iteration `i` of the second nest then runs right after iteration `i + delay` of the first.
    """
    loops = _affine("fuse", first), _affine("fuse", second)
    return _accepted("fuse", second, fusing.fuse(*loops, Oracle(), _count(depth), [index(delay) for delay in delays]))


@exclusive
def tile(loop: Op, sizes: Sequence[int]) -> list[affine.For]:
    """Tile a loop and those perfectly nested in it, one for each size. Returns the new loops over the tiles.

    The old loops stay valid, and run over one tile.
    """
    band = _band("tile", loop, len(sizes))
    tiled = _accepted("tile", loop, tiling.tile(band, [_count(size) for size in sizes], Oracle()))
    assert isinstance(tiled, tiling.Tiled)
    return list(tiled.loops)


@exclusive
def interchange(loop: Op, order: Sequence[int] = (1, 0)) -> list[affine.For]:
    """Permute perfectly nested loops, so that the one at depth `order[0]` is outermost. Returns them in the new order.

    The ops keep their places and trade roles: `loop` is still the outermost.
    """
    require_attached(loop)
    if sorted(order) != list(range(len(order))):
        raise IllegalTransform("interchange", loop, f"{list(order)} is not a permutation of the depths from 0")
    band = _band("interchange", loop, len(order))
    _accepted("interchange", loop, interchanging.interchange(band, order, Oracle()))
    return band


@exclusive
def peel(loop: Op, *, front: bool = False) -> Counted:
    """Cut a loop before its last, partial iteration, or with `front` after its first. Returns the second part."""
    counted = _counted("peel", loop)
    if isinstance(counted, affine.For):
        return _accepted("peel", loop, peel_affine(counted, front=front))
    remarks = Remarks()
    if (rest := (peel_first if front else peel_last)(counted, remarks)) is None:
        raise IllegalTransform("peel", loop, remarks[-1].reason)
    return rest


@exclusive
def unroll(loop: Op, factor: int | None = None) -> None:
    """Run `factor` iterations in each, and those left over after the loop. Without a factor, unroll it in full."""
    counted, remarks = _counted("unroll", loop), Remarks()
    if factor is None:
        is_done = unrolling.unroll_fully(counted, remarks)
    else:
        is_done = unrolling.unroll(counted, _count(factor), remarks)
    if not is_done:
        raise IllegalTransform("unroll", loop, remarks[-1].reason)


@exclusive
def vectorize(loop: Op, lanes: int, *, reassociate: bool = False) -> affine.For:
    """Run `lanes` iterations at once, and return the loop that replaces this one.

    A carried reduction needs `reassociate`, as its terms are then added in another order.
    """
    axes, remarks = {_affine("vectorize", loop): 0}, Remarks()
    if (made := vectorizing.vectorize(axes, [_count(lanes)], Oracle(), remarks, reassociate=reassociate)) is None:
        raise IllegalTransform("vectorize", loop, remarks[-1].reason)
    return made


@exclusive
def parallelize(loop: Op, *, reductions: bool = False) -> affine.Parallel:
    """Replace a loop by an `affine.parallel`. With `reductions`, carried values may be combined in any order."""
    verdict = parallelizing.parallelize(_affine("parallelize", loop), Oracle(), reductions=reductions)
    made = _accepted("parallelize", loop, verdict)
    assert isinstance(made, parallelizing.Parallelized)
    return made.loop


def _accepted(step: str, loop: Op, outcome: T | Obstacle) -> T:
    if isinstance(outcome, Obstacle):
        raise IllegalTransform(step, loop, outcome)
    return outcome


def _count(number: int) -> int:
    if index(number) < 1:
        raise ValueError(f"expected a positive number, not {number}")
    return index(number)


def _counted(step: str, loop: Op) -> Counted:
    require_attached(loop)
    if not isinstance(loop, Counted):
        raise IllegalTransform(step, loop, Unknown(loop, "is not an affine.for or an scf.for"))
    return loop


def _affine(step: str, loop: Op) -> affine.For:
    require_attached(loop)
    if not isinstance(loop, affine.For):
        advice = "first call module.run('raise-scf-to-affine')" if isinstance(loop, scf.For) else ""
        raise IllegalTransform(step, loop, Unknown(loop, "is not an affine.for", advice))
    return loop


def _band(step: str, loop: Op, depth: int) -> list[affine.For]:
    band = band_of(_affine(step, loop))
    if not 0 < depth <= len(band):
        raise IllegalTransform(step, loop, Unknown(loop, f"does not start {depth} perfectly nested loops"))
    return band[:depth]
