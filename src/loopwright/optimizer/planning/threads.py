"""Choosing the loops that are cut up for the threads."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from loopwright.ir.remarks import Remarks
from loopwright.optimizer import costs
from loopwright.optimizer.program import Nest, Node, origins, updates_in

LEAST_WORK = 4 * costs.SLOTS_PER_MICROSECOND  # in one thread's piece; a fork and join take about a microsecond
LEAST_TOTAL_WORK = 10 * costs.SLOTS_PER_MICROSECOND  # waking a sleeping thread takes longer
LONG_WORK = 300 * costs.SLOTS_PER_MICROSECOND  # from here on, balance matters more than who touched the data last


def work(node: Node) -> float:
    if isinstance(node, Nest):
        return node.trips / max(node.lanes, 1) * sum(map(work, node.body))
    return costs.scalar_cost(node)


def assign_threads(body: Sequence[Node], threads: int, remarks: Remarks) -> None:
    if threads > 1 and body and sum(map(work, body)) < LEAST_TOTAL_WORK:
        remarks.missed("parallelize", next(updates_in(body)).origin, "there is too little work to share among threads")
    elif threads > 1:
        for node in body:
            for nest in _choose(node, threads, True):
                for origin in origins(updates_in([nest])):
                    remarks.passed("parallelize", origin, threads=threads)


def _choose(node: Node, threads: int, once: bool) -> list[Nest]:
    """Mark the outermost loops under `node` that divide well among the threads and have enough work."""
    if not isinstance(node, Nest):
        return []
    total, blocks = work(node), max(ceil(node.trips / node.width), 1)
    usable = node.independent and blocks > 1 and total >= 2 * LEAST_WORK
    even = blocks / (ceil(blocks / threads) * threads) >= 0.8
    if not (usable and even) and node.width == 1:
        inner = [nest for child in node.body for nest in _choose(child, threads, once and node.trips == 1)]
        if inner or not usable:
            return inner
    if not usable:
        return []
    node.chunks = 16 * threads if once or blocks <= threads or (total > LONG_WORK and not node.guessed) else threads
    node.grain = ceil(node.trips * LEAST_WORK / total)
    if node.guessed:  # the other sizes may be small as well
        node.grain = max(node.grain, node.trips // 64)
    return [node]
