"""Turning an `affine.for` into an `affine.parallel`."""

from __future__ import annotations

from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Legal, Unknown, Verdict
from loopwright.dialects import affine
from loopwright.dialects.affine.parallel import can_reduce
from loopwright.dialects.arith.flags import NO_OVERFLOW
from loopwright.ir.builder import Builder
from loopwright.transforms.vectorize.plan import reduction_kinds


class Parallelized(Legal):
    def __init__(self, loop: affine.Parallel) -> None:
        self.loop = loop


def parallelize(loop: affine.For, oracle: Oracle, *, reductions: bool = False) -> Verdict:
    """Replace the loop by a parallel one, or say why not and change nothing.

    With `reductions`, carried values that are plain reductions may be combined in any order, floats too.
    """
    if loop.results and not reductions:
        return Unknown(loop, "carries values between iterations", "allow parallel reductions")
    kinds = []
    for position, (kind, result) in enumerate(zip(reduction_kinds(loop), loop.results)):
        if kind is None:
            return Unknown(loop, f"carries a value (#{position}) that is not a plain reduction")
        if not can_reduce(kind, result.type):
            return Unknown(loop, f"reduces {result.type} by '{kind}', which affine.parallel cannot express")
        kinds.append(kind)
    verdict = oracle.parallel(loop, ignore=[loop.body.terminator])
    return Parallelized(_replace(loop, kinds)) if verdict else verdict


def _replace(loop: affine.For, kinds: list[str]) -> affine.Parallel:
    """Each iteration yields its term. The op that combined it now combines the initial value with the total."""
    build, end = Builder.before(loop), loop.body.terminator
    types = [result.type for result in loop.results]
    parallel = affine.Parallel.build(build, [loop.lower], [loop.upper], [loop.step], kinds, types)
    parallel.set_bounds(loop.lower, loop.upper)
    results = list(end.operands)
    for position, (carried, init, total) in enumerate(zip(loop.carried, loop.inits, parallel.results)):
        combiner = results[position].op
        assert combiner is not None
        end.set_operand(position, combiner.operands[combiner.operands[0] is carried])
        combiner.set_operands([init, total])
        if "overflowFlags" in combiner.attrs:  # partial sums may overflow where the running sum did not
            combiner.attrs["overflowFlags"] = NO_OVERFLOW
        build.insert(combiner)
    loop.body.erase_args(range(1, len(loop.body.args)))
    parallel.region.set_blocks(loop.region.take().blocks)
    build.replace(loop, results)
    return parallel
