"""The pass `affine-loop-tile`."""

from __future__ import annotations

from collections.abc import Sequence
from math import floor, prod
from typing import Annotated

from loopwright.analysis.nests import band_of
from loopwright.analysis.ranges import Ranges
from loopwright.analysis.trips import trip_count
from loopwright.dialects import affine
from loopwright.dialects.func import Func
from loopwright.ir.core import Op, Value
from loopwright.ir.types import DYNAMIC, byte_size
from loopwright.passes.registry import Context, Option, function_pass
from loopwright.transforms.loops.tile import tile

DEFAULT_SIZE = 4
MAX_MODEL_SIZE = 1 << 16


@function_pass("affine-loop-tile")
def tile_loops(
    func: Func,
    cx: Context,
    *,
    cache_size: Annotated[int, Option("The cache to choose sizes for, in KiB.")] = 512,
    separate: Annotated[bool, Option("Give full tiles their own loops, without minima.")] = False,
    tile_size: Annotated[int, Option("The size for every loop.")] = 0,
    tile_sizes: Annotated[tuple[int, ...], Option("The size for each loop of a nest, outermost first.")] = (),
) -> None:
    """Tile the outermost perfectly nested affine loops, where that keeps every dependence."""
    for band in filter(None, map(band_of, func.children())):
        if tile_size or tile_sizes:
            sizes = [tile_size] * len(band) if tile_size else [*tile_sizes, *[DEFAULT_SIZE] * len(band)][: len(band)]
        else:
            sizes = _sizes_for_cache(band, cache_size * 1024)
        verdict, shape = tile(band, sizes, cx.oracle, separate=separate), "x".join(map(str, sizes))
        if verdict:
            cx.remarks.passed("tile", band[0], "its loops may be permuted", sizes=shape)
        else:
            cx.remarks.missed("tile", band[0], verdict, sizes=shape)


def _sizes_for_cache(band: Sequence[affine.For], capacity: int) -> list[int]:
    """mlir-opt's model: sizes whose product is the factor by which the nest's data exceeds the cache."""
    if capacity <= 0:
        return [1] * len(band)
    if (footprint := _footprint(band[0])) is None:
        sizes = [DEFAULT_SIZE] * len(band)
    else:
        excess = max(1, -(-footprint // capacity))
        sizes = [floor(min(excess, 2**63) ** (1 / len(band)))] * (len(band) - 1)
        sizes.append(max(1, excess // prod(sizes)))
    return [_dividing(min(size, MAX_MODEL_SIZE), trip_count(loop)) for size, loop in zip(sizes, band)]


def _dividing(size: int, count: int | None) -> int:
    """The nearest size below that leaves no partial tile."""
    if not count:
        return size
    return next(smaller for smaller in range(min(size, max(1, count // 2)), 0, -1) if count % smaller == 0)


def _footprint(nest: Op) -> int | None:
    """The bytes in a box around each buffer's accessed elements; None if some box is unbounded."""
    boxes: dict[Value, list[tuple[int, int]]] = {}
    element_bytes: dict[Value, int] = {}
    for access in nest.find(affine.AffineAccess):
        ranges, box = Ranges(access), []
        for subscript, size in zip(ranges.results(access.subscripts()), access.buffer_type.shape):
            low, high = ranges.bounds(subscript)
            limits = [limit for limit in (high, None if size == DYNAMIC else size - 1) if limit is not None]
            if not limits:
                return None
            box.append((max(low or 0, 0), min(limits)))
        known = boxes.get(access.buffer, box)
        boxes[access.buffer] = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(known, box)]
        try:
            element_bytes[access.buffer] = byte_size(access.buffer_type.element)
        except TypeError:
            return None
    return sum(element_bytes[b] * prod(max(0, high - low + 1) for low, high in box) for b, box in boxes.items())
