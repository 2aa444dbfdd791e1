"""Which blocks, ops and values come before others on every path."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.traits import Traits


def successors(block: Block) -> Sequence[Block]:
    return block.last.successors if block.last else ()


def reverse_postorder(region: Region) -> list[Block]:
    """The blocks that can be reached, each before its successors except along back edges."""
    order, seen = [], set(region.blocks[:1])
    stack = [(block, iter(successors(block))) for block in seen]
    while stack:
        block, remaining = stack[-1]
        following = next((successor for successor in remaining if successor not in seen), None)
        if following is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(successors(following))))
    return order[::-1]


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """For each block that can be reached, the blocks that it immediately dominates."""
    order = reverse_postorder(region)
    number = {block: position for position, block in enumerate(order)}
    sources: list[list[int]] = [[] for _ in order]
    for position, block in enumerate(order):
        for successor in successors(block):
            sources[number[successor]].append(position)
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block, parent in zip(order[1:], _immediate_dominators(sources)[1:]):
        children[order[parent]].append(block)
    return children


def _immediate_dominators(sources: Sequence[Sequence[int]]) -> list[int]:
    """The iteration of Cooper, Harvey and Kennedy, given the sorted predecessors of blocks in reverse postorder."""
    parents = [0] + [-1] * (len(sources) - 1)
    changed = True
    while changed:
        changed = False
        for block in range(1, len(sources)):
            # Deepest first, so that a join of many blocks in one chain climbs that chain only once.
            common, *others = (source for source in reversed(sources[block]) if parents[source] >= 0)
            for other in others:
                while common != other:
                    common, other = (parents[common], other) if common > other else (common, parents[other])
            changed |= parents[block] != common
            parents[block] = common
    return parents


def is_graph(region: Region) -> bool:
    """Whether the order of a region's ops has no meaning, or may have none."""
    traits = region.parent.traits if region.parent else 0
    return len(region.blocks) == 1 and bool(traits & (Traits.GRAPH_REGIONS | Traits.UNREGISTERED))


class Dominance:
    """Answers that stay right for as long as no branch or block changes. Ops may come, go and move."""

    def __init__(self) -> None:
        self._intervals: dict[Region, dict[Block, tuple[int, int]]] = {}

    def _intervals_of(self, region: Region) -> dict[Block, tuple[int, int]]:
        """The span of each block's subtree in a preorder of the dominator tree."""
        if region not in self._intervals:
            children, preorder, stack = dominator_tree(region), [], [region.entry]
            while stack:
                preorder.append(stack.pop())
                stack += children[preorder[-1]]
            intervals = self._intervals[region] = {}
            for start, block in reversed(list(enumerate(preorder))):
                intervals[block] = start, intervals[children[block][0]][1] if children[block] else start + 1
        return self._intervals[region]

    def is_reachable(self, block: Block) -> bool:
        region = block.parent
        return region is None or block is region.entry or block in self._intervals_of(region)

    def block_dominates(self, first: Block, second: Block) -> bool:
        """For two blocks of one region. Every block dominates itself and those that cannot be reached."""
        if first is second or not self.is_reachable(second):
            return True
        assert first.parent is not None
        intervals = self._intervals_of(first.parent)
        return first in intervals and intervals[first][0] <= intervals[second][0] < intervals[first][1]

    def is_available(self, value: Value, op: Op) -> bool:
        """Whether `op` may use `value`."""
        block = value.block
        peer = _ancestor_in(block.parent, op)
        if peer is None:
            return False
        if peer.block is not block:
            return self.block_dominates(block, peer.block)
        return value.op is None or (block.parent is not None and is_graph(block.parent)) or value.op.is_before(peer)


def _ancestor_in(region: Region | None, op: Op) -> Op | None:
    found: Op | None = op
    while found is not None and (found.parent is None or found.parent.parent is not region):
        found = found.parent_op
    return found
