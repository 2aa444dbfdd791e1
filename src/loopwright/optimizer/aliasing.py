"""The run-time test that arrays which might be the same memory are not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING

from loopwright.analysis.memory import EVERYTHING, FOREIGN, Memory, is_allocation, is_argument, is_noalias
from loopwright.dialects import arith, memref
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import I1, MemRefType, byte_size

if TYPE_CHECKING:
    from loopwright.optimizer.program import Update


def doubtful_pairs(updates: Sequence[Update], memory: Memory) -> list[tuple[Value, Value]]:
    """The pairs of buffers, one of them written, that nothing shows to be separate."""
    written = {target.array for update in updates for target in update.targets}
    arrays = dict.fromkeys(access.array for update in updates for access in update.accesses)
    return [
        (first.buffer, second.buffer)
        for first, second in combinations(arrays, 2)
        if first.buffer
        and second.buffer
        and written & {first, second}
        and not are_separate(first.buffer, second.buffer, memory)
    ]


def are_separate(first: Value | str, second: Value | str, memory: Memory) -> bool:
    def apart(a: Value | str, b: Value | str) -> bool:
        owned = (
            is_allocation(root) or (isinstance(root, Value) and is_argument(root) and is_noalias(root))
            for root in (a, b)
        )
        return (
            a != b
            and not {FOREIGN, EVERYTHING} & {a, b}
            and (any(owned) or (isinstance(a, str) and isinstance(b, str)))
        )

    return all(apart(a, b) for a in memory.roots(first) for b in memory.roots(second))


def no_overlap(build: Builder, pairs: Sequence[tuple[Value, Value]]) -> Value:
    spans = {buffer: _span(build, buffer) for buffer in dict.fromkeys(buffer for pair in pairs for buffer in pair)}

    def before(first: Value, second: Value) -> Value:
        return build.value(arith.CmpI, spans[first][1], spans[second][0], predicate="ule")

    tests = (build.value(arith.OrI, before(a, b), before(b, a)) for a, b in pairs)
    return reduce(lambda a, b: build.value(arith.AndI, a, b), tests, build.constant(1, I1))


def _span(build: Builder, buffer: Value) -> tuple[Value, Value]:
    """The addresses of a buffer's first byte and of the byte after its last."""
    assert isinstance(buffer.type, MemRefType)
    parts = memref.ExtractStridedMetadata.build(build, buffer)
    zero, one, size = map(build.constant, (0, 1, byte_size(buffer.type.element)))
    low, high = parts.offset, build.value(arith.AddI, parts.offset, one)
    for extent, stride in zip(parts.sizes, parts.strides):
        reach = build.value(arith.MulI, build.value(arith.SubI, extent, one), stride)
        low = build.value(arith.AddI, low, build.value(arith.MinSI, reach, zero))
        high = build.value(arith.AddI, high, build.value(arith.MaxSI, reach, zero))
    pointer = build.value(memref.ExtractAlignedPointerAsIndex, buffer)
    start, end = (build.value(arith.AddI, pointer, build.value(arith.MulI, edge, size)) for edge in (low, high))
    return start, end
