"""Rectangular tiling of perfectly nested affine loops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.legality import Oracle
from loopwright.analysis.nests import band_of
from loopwright.analysis.trips import trip_count, trip_multiple
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine
from loopwright.dialects.affine.composition import simplified
from loopwright.dialects.affine.operands import Inputs
from loopwright.ir.affine import AffineMap, Dim, IntegerSet, fits
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.interfaces import Bound


class Tiled(Legal):
    """The loops over the tiles, outermost first."""

    def __init__(self, loops: Sequence[affine.For]) -> None:
        self.loops = loops


def tile(band: Sequence[affine.For], sizes: Sequence[int], oracle: Oracle, *, separate: bool = False) -> Verdict:
    """Put loops over tiles around the band, which then runs over one tile; or say why not and change nothing.

    With `separate`, full tiles get a copy of the band whose trip counts are constants.
    """
    verdict = _check_shape(band, sizes)
    if verdict and len(reordered := _reordered_loops(band, sizes)) > 1:
        verdict = oracle.tile(reordered)
    if not verdict:
        return verdict
    build, outer = Builder.before(band[0]), []
    for loop, size in zip(band, sizes):
        build.loc = loop.loc
        outer.append(affine.For.build(build, loop.lower, loop.upper, loop.step * size))
        build = build.at(outer[-1].body, outer[-1].body.terminator)
    build.insert(band[0])
    for loop, size, tiles in zip(band, sizes, outer):
        loop.upper = _tile_end(loop, size, tiles.induction_variable)
        loop.lower = AffineMap.identity(1), [tiles.induction_variable]
    if separate:
        _separate_full_tiles(band)
    return Tiled(outer)


def _check_shape(band: Sequence[affine.For], sizes: Sequence[int]) -> Verdict:
    if list(band) != band_of(band[0])[: len(band)] or len(sizes) != len(band):
        return Unknown(band[0], f"does not start {len(sizes)} perfectly nested loops")
    counters = {loop.induction_variable for loop in band}
    for loop, size in zip(band, sizes):
        if size < 1 or not fits(2 * size * loop.step):
            return Unknown(loop, f"cannot have tiles of size {size}")
        if loop.results:
            return Unknown(loop, "carries values between iterations", "keep them in memory")
        if not counters.isdisjoint(loop.operands):
            return Unknown(loop, "has bounds that depend on an outer loop, so the nest is not rectangular")
    return Legal()


def _reordered_loops(band: Sequence[affine.For], sizes: Sequence[int]) -> Sequence[affine.For]:
    """The band less its outer loops with one iteration a tile, and its inner loops that fit in one tile."""
    counts = [trip_count(loop) for loop in band]
    start = next((k for k, size in enumerate(sizes) if size > 1 and counts[k] != 1), len(band))
    end = max((k + 1 for k, (count, size) in enumerate(zip(counts, sizes)) if count is None or count > size), default=0)
    return band[start:end]


def _tile_end(loop: affine.For, size: int, start: Value) -> Bound:
    """The upper bound within the tile at `start`. The tile's own end is the first result."""
    count, (map, operands) = trip_count(loop), loop.upper
    if count is not None and count < size:
        return AffineMap(1, 0, [Dim(0) + count * loop.step]), [start]
    if trip_multiple(loop) % size == 0:
        return AffineMap(1, 0, [Dim(0) + size * loop.step]), [start]
    results = [Dim(map.dims) + size * loop.step, *map.results]
    return AffineMap(map.dims + 1, map.symbols, results), [*operands[: map.dims], start, *operands[map.dims :]]


def _separate_full_tiles(band: Sequence[affine.For]) -> None:
    inputs = Inputs()
    ends = [inputs.results(loop.upper) for loop in band]
    room, operands = simplified(inputs.bound([limit - end for end, *limits in ends for limit in limits]))
    if not room.results:
        return
    condition = IntegerSet(room.dims, room.symbols, room.results, [False] * len(room.results))
    build = Builder.before(band[0])
    branch = affine.If.build(build, condition, operands, with_else=True)
    full = build.at(branch.then_block, branch.then_block.terminator).clone(band[0])
    for loop in band_of(full)[: len(band)]:
        loop.upper = simplified((loop.upper_bound_map.with_results(loop.upper_bound_map.results[:1]), loop.upper[1]))
    band[0].move_before(branch.else_region.entry.terminator)
