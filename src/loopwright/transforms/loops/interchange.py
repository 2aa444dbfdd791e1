"""Permuting perfectly nested affine loops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.legality import Oracle
from loopwright.analysis.nests import band_of
from loopwright.analysis.verdicts import Unknown, Verdict
from loopwright.dialects import affine
from loopwright.ir.core import replace_values


def interchange(band: Sequence[affine.For], order: Sequence[int], oracle: Oracle) -> Verdict:
    """Make the loop at `band[order[0]]` outermost, and so on, or say why not and change nothing.

    The ops stay where they are, and trade their bounds, attributes, locations and counters.
    """
    if list(band) != band_of(band[0])[: len(band)] or sorted(order) != list(range(len(band))):
        return Unknown(band[0], f"does not start {len(order)} perfectly nested loops to permute as {list(order)}")
    for position, old in enumerate(order):
        inner = [band[other].induction_variable for other in order[position:]]
        if any(operand in inner for operand in band[old].operands):
            return Unknown(band[old], "has bounds that depend on a loop which would be inside it")
    if verdict := oracle.interchange(band, order):
        headers = [(loop.operands, loop.attrs, loop.loc) for loop in band]
        for loop, old in zip(band, order):
            operands, loop.attrs, loop.loc = headers[old]
            loop.set_operands(operands)
        replace_values({band[old].induction_variable: loop.induction_variable for loop, old in zip(band, order)})
    return verdict
