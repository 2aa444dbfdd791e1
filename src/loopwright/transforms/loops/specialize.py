"""Versioning a loop for the common case in which its `affine.min` bounds take their constant."""

from __future__ import annotations

from functools import reduce

from loopwright.dialects import affine, arith, scf
from loopwright.dialects.scf.bodies import types_of
from loopwright.ir.affine import Const
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.remarks import Remarks
from loopwright.transforms.loops.common import require_room


def _cap(bound: Value) -> int | None:
    results = bound.op.map.results if isinstance(bound.op, affine.Min) else ()
    return min((result.value for result in results if isinstance(result, Const)), default=None)


def specialize(loop: scf.For | scf.Parallel, remarks: Remarks) -> bool:
    """`for ... to min(c, x)` -> `if min(c, x) == c { for ... to c } else { for ... to min(c, x) }`"""
    uppers = [loop.upper_bound] if isinstance(loop, scf.For) else loop.upper_bound
    caps = [cap for upper in uppers if (cap := _cap(upper)) is not None]
    if len(caps) != len(uppers):
        remarks.missed("specialize", loop, "an upper bound is not an affine.min with a constant")
        return False
    require_room(loop, 2)
    remarks.passed("specialize", loop, "its upper bounds are minima with a constant", bounds=caps)
    build = Builder.before(loop)
    constants, tests = {}, []
    for upper, cap in zip(uppers, caps):
        constants[upper] = build.constant(cap)
        tests.append(build.value(arith.CmpI, upper, constants[upper], predicate="eq"))
    condition = reduce(lambda lhs, rhs: build.value(arith.AndI, lhs, rhs), tests)
    choice = scf.If.build(build, condition, types_of(loop.results), with_else=True)
    build.replace_values(dict(zip(loop.results, choice.results)))
    for region, version in zip(choice.regions, (loop.clone(constants), loop)):
        build.at(region.entry, region.entry.last).insert(version)
        region.entry.terminator.set_operands(version.results)
    return True
