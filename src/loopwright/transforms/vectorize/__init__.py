"""Vectorization of chosen `affine.for` loops, with vector transfers for their accesses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain

from loopwright.analysis.legality import Oracle
from loopwright.dialects import affine
from loopwright.ir.remarks import Remarks
from loopwright.transforms.vectorize.emit import emit
from loopwright.transforms.vectorize.plan import Plan


def vectorize(
    axes: Mapping[affine.For, int], shape: Sequence[int], oracle: Oracle, remarks: Remarks, *, reassociate: bool = False
) -> affine.For | None:
    """Run `shape[axes[loop]]` iterations of each loop at once, or say why not. The first loop holds the others.

    A reduction across lanes changes the order of its terms, so it needs `reassociate`. Lanes past the end of a
    loop are masked wherever they could matter.
    """
    plan = Plan(axes, shape)
    verdicts = chain([plan.check(reassociate)], (oracle.parallel(loop, ignore=[loop.body.terminator]) for loop in axes))
    if (obstacle := next((verdict for verdict in verdicts if not verdict), None)) is not None:
        remarks.missed("vectorize", plan.root, obstacle)
        return None
    remarks.passed("vectorize", plan.root, "its lanes are independent", shape="x".join(map(str, shape)))
    return emit(plan)
