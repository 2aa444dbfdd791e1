"""What the verifiers of ops with regions have in common."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.core import Block, Op, Value


def require_one_block(op: Op, position: int, name: str) -> None:
    if len(op.regions[position].blocks) != 1:
        raise op.error(f"region #{position} ('{name}') failed to verify constraint: region with 1 blocks")


def require_terminator(op: Op, block: Block, name: str, message: str) -> None:
    if block.last is None:
        raise op.error(message)
    if block.last.name != name:
        raise op.error(message).note("terminator here", block.last.loc)


def require_edge(op: Op, source: Op, passed: Sequence[Value], region: int | None = None) -> None:
    """Check what `source` (a terminator, or `op` on entry) passes to a region's arguments, or to the results."""
    inputs = op.results if region is None else op.regions[region].entry.args
    start = "parent" if source is op else f"Operation {source.name}"
    edge = f"along control flow edge from {start} to {'parent' if region is None else f'Region #{region}'}"
    if len(passed) != len(inputs):
        raise op.error(
            f"{edge}: region branch point has {len(passed)} operands, but region successor needs {len(inputs)} inputs"
        ).note("region branch point", source.loc)
    for position, (value, receiver) in enumerate(zip(passed, inputs)):
        if value.type is not receiver.type:
            raise op.error(
                f"{edge}: successor operand type #{position} '{value.type}' "
                f"should match successor input type #{position} '{receiver.type}'"
            ).note("region branch point", source.loc)


def require_same_values(op: Op, first: str, these: Sequence[Value], second: str, those: Sequence[Value]) -> None:
    """Check that two lists of loop-carried values, named in the singular, agree in length and types."""
    if len(these) != len(those):
        raise op.error(f"different number of {first}s and {second}s: {len(these)} != {len(those)}")
    for position, (one, other) in enumerate(zip(these, those)):
        if one.type is not other.type:
            raise op.error(
                f"{position}-th {first} and {position}-th {second} have different type: '{one.type}' != '{other.type}'"
            )
