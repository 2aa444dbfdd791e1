"""Hashable summaries that are equal when two pieces of IR compute the same thing."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from loopwright.ir.core import Block, Op, Value
from loopwright.ir.traits import Traits


def header(op: Op) -> Hashable:
    """All of an op but its operands, regions, successors and location."""
    return op.name, frozenset(op.attrs.items()), *[result.type for result in op.results]


def fingerprint(op: Op) -> Hashable:
    """The op with all that it holds. Values from outside stand for themselves."""
    if not op.regions:
        return header(op), _operand_key(op, op.operands)
    ops = list(op.walk())
    blocks = [block for inner in ops for region in inner.regions for block in region.blocks]
    inside: list[Value | Block] = [*blocks, *(argument for block in blocks for argument in block.args)]
    inside += [result for inner in ops for result in inner.results]
    numbers = {item: number for number, item in enumerate(inside)}
    return tuple(
        (
            header(inner),
            _operand_key(inner, [numbers.get(operand, operand) for operand in inner.operands]),
            tuple(numbers.get(block, block) for block in inner.successors),
            tuple(len(region.blocks) for region in inner.regions),
            None if inner is op else numbers[inner.block],
        )
        for inner in ops
    ), tuple(tuple(argument.type for argument in block.args) for block in blocks)


def _operand_key(op: Op, operands: Iterable[Hashable]) -> Hashable:
    return frozenset(operands) if op.traits & Traits.COMMUTATIVE and len(op.operands) == 2 else tuple(operands)
