"""Counted loops of any dialect, in order or on the thread pool."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from loopwright.execution.native.codegen.code import LONG, POINTER, VOID, Code, CountedLoop, Reg, long
from loopwright.execution.native.codegen.division import prepare_divisors
from loopwright.execution.native.codegen.emitter import CONTEXT, Emitter, Parts, Steps
from loopwright.execution.native.codegen.indexing import combine, extreme
from loopwright.execution.native.codegen.unit import may_fail
from loopwright.execution.native.codegen.values import kind_of
from loopwright.execution.storage import WORD
from loopwright.ir.affine import CEILDIV
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import IndexType, IntegerType

Iteration = Callable[[Parts, Parts], Steps]
"""Writes a body for the given induction variables and carried values, and gives the next carried values."""

MOST_INLINE_NESTS = 64
"""Further nests of a function become functions of their own, as LLVM takes quadratic time in the loops of one."""


class Range(NamedTuple):
    lower: Reg
    upper: Reg
    step: Reg

    def trips(self, code: Code) -> Reg:
        count = combine(code, CEILDIV, code.add(self.upper, code.multiply(self.lower, -1)), self.step)
        return code.intrinsic("smax", count, long(0)) if count.known is None else long(max(count.known, 0))

    def at(self, code: Code, trip: Reg) -> Reg:
        return code.add(self.lower, code.multiply(trip, self.step))


def ranges_of(emitter: Emitter, loop: Loop) -> list[Range]:
    return [
        Range(extreme(emitter, "smax", lower), extreme(emitter, "smin", upper), *emitter.indices([step]))
        for lower, upper, step in map(loop.bounds, range(len(loop.induction_variables)))
    ]


def nest(
    emitter: Emitter, op: Loop | None, ranges: Sequence[Range], initial: Parts, body: Iteration, is_signed: bool = True
) -> Steps:
    """Loops in one another, which carry values through all their iterations in order. `op` has the body."""
    if op is not None:
        prepare_divisors(emitter, op)
    loops, carried, accesses = [], initial, emitter.vector_accesses
    for bounds in ranges:
        loops.append(CountedLoop(emitter.code, *bounds, carried, is_signed))
        carried = loops[-1].carried
    carried = yield from body([loop.index for loop in loops], carried)
    for loop in reversed(loops):
        carried = loop.end(carried, _keep_as_written(emitter) if emitter.vector_accesses > accesses else "")
    return carried


def _keep_as_written(emitter: Emitter) -> str:
    assembly = emitter.unit.assembly
    name = f"!{next(assembly.numbers)}"
    hints = '!{!"llvm.loop.unroll.disable"}, !{!"llvm.loop.isvectorized", i32 1}'
    assembly.definitions.append(f"{name} = distinct !{{{name}, {hints}}}")
    return f", !llvm.loop {name}"


def sequential(emitter: Emitter, loop: Loop, ranges: Sequence[Range], is_signed: bool = True) -> Steps:
    """The ranges may be wider than the induction variables."""
    if not loop.results and not any(isinstance(outer, Loop) for outer in loop.ancestors()):
        emitter.nests += 1
        if emitter.nests > MOST_INLINE_NESTS:
            return _set_apart(emitter, loop, ranges, is_signed)
    return _in_place(emitter, loop, ranges, is_signed)


def _in_place(emitter: Emitter, loop: Loop, ranges: Sequence[Range], is_signed: bool) -> Steps:
    def body(indices: Parts, carried: Parts) -> Steps:
        widths = (kind_of(variable.type).width for variable in loop.induction_variables)
        return emitter.block(loop.body, [*map(emitter.code.resize, indices, widths), *carried])

    return nest(emitter, loop, ranges, emitter.each(loop.initial_values), body, is_signed)


def _set_apart(emitter: Emitter, loop: Loop, ranges: Sequence[Range], is_signed: bool) -> Steps:
    inner, apart = list(loop.walk())[1:], Emitter(emitter.unit, outer=emitter)
    captured = _captured(emitter, inner, [part for bounds in ranges for part in bounds])
    yield from _in_place(apart, loop, ranges, is_signed)
    name = _finish(apart, "nest", [], _unaliased(emitter, inner, captured), captured)
    emitter.code.invoke(VOID, f"@{name}", [CONTEXT, *captured])
    if may_fail(loop):
        emitter.leave_if_failed()
    return ()


def _captured(emitter: Emitter, inner: Sequence[Op], bounds: Parts) -> list[Reg]:
    """The registers that a function needs in order to run these ops."""
    outside = [operand for op in inner for operand in op.operands if operand in emitter.values]
    return [part for part in dict.fromkeys([*emitter.each(outside), *bounds]) if part.name[0] == "%"]


def _finish(outlined: Emitter, stem: str, own: Parts, unaliased: set[Reg], captured: Parts) -> str:
    """Ends the function that holds a loop, and gives its name."""
    outlined.code.do("ret void")
    name = outlined.unit.private_name(stem)
    parameters = [f"ptr noalias {part.name}" if part in unaliased else part for part in captured]
    outlined.define(name, [*own, *parameters], "noinline")
    return name


def parallel(emitter: Emitter, loop: Loop) -> Steps:
    """A parallel loop without results. Only the outermost one is shared among threads."""
    ranges, inner = ranges_of(emitter, loop), list(loop.walk())[1:]
    if emitter.is_worker or emitter.unit.assembly.machine.threads == 1 or not ranges or any(map(_needs_order, inner)):
        return (yield from sequential(emitter, loop, ranges))
    code = emitter.code
    trips = [bounds.trips(code) for bounds in ranges]
    captured = _captured(emitter, inner, [*trips, *(part for bounds in ranges for part in bounds)])

    worker = Emitter(emitter.unit, outer=emitter, is_worker=True)
    begin, end = worker.code.fresh(LONG), worker.code.fresh(LONG)
    yield from _chunk(worker, loop, ranges, trips, begin, end)
    name = _finish(worker, "parallel", [begin, end], _unaliased(emitter, inner, captured), captured)

    count = reduce(code.multiply, trips)
    with code.when(code.compare("sgt", count, 0)):
        environment = code.stack_slot(sum(map(_room, captured)), 64)
        for part, offset in _placed(captured):
            code.store(part, code.advance(environment, offset))
        code.call(VOID, "lw.parallel", CONTEXT, _unpacker(emitter, name, captured), environment, count)
    if may_fail(loop):
        emitter.leave_if_failed()
    return ()


def _needs_order(op: Op) -> bool:
    """Whether running this op from several threads would make the result depend on their timing."""
    if op.name == "memref.atomic_rmw":
        type = op.results[0].type
        return not isinstance(type, (IntegerType, IndexType)) or type.width > 64
    return op.name in ("vector.print", "memref.generic_atomic_rmw")


def _chunk(worker: Emitter, loop: Loop, ranges: Sequence[Range], trips: Parts, begin: Reg, end: Reg) -> Steps:
    """The iterations from `begin` to `end` in row-major order, with the last dimension as a loop of its own."""
    code, last, width = worker.code, ranges[-1], trips[-1]

    def run_row(outer: Parts, first: Reg, limit: Reg) -> Steps:
        part = Range(last.at(code, first), last.at(code, limit), last.step)
        return nest(worker, loop, [part], (), lambda inner, _: worker.block(loop.body, [*outer, *inner]))

    def clip_row(row: Parts, _: Parts) -> Steps:
        outer, rest, start = [], row[0], code.multiply(row[0], width)
        for bounds, count in zip(ranges[-2::-1], trips[-2::-1]):
            outer.append(bounds.at(code, code.binary("urem", rest, count)))
            rest = code.binary("udiv", rest, count)
        first = code.intrinsic("smax", code.binary("sub nsw", begin, start), long(0))
        return run_row(outer[::-1], first, code.intrinsic("smin", code.binary("sub nsw", end, start), width))

    if len(ranges) == 1:
        return run_row((), begin, end)
    rows = Range(code.binary("udiv", begin, width), code.add(code.binary("udiv", code.add(end, -1), width), 1), long(1))
    return nest(worker, None, [rows], (), clip_row)


def _unaliased(emitter: Emitter, inner: Sequence[Op], captured: Parts) -> set[Reg]:
    """The captured buffers that the body cannot reach in any other way."""
    buffers = {
        parts[1] if parts[0].kind == POINTER else parts[2]
        for op in inner
        for operand in op.operands
        if len(parts := emitter.values.get(operand, ())) > 2 and parts[1].kind == POINTER
    }.intersection(captured)
    if emitter.unit.stores_memrefs or any(op.name == "memref.atomic_rmw" for op in inner):
        return set()
    return {buffer for buffer in buffers if emitter.roots[buffer]} if buffers <= emitter.roots.keys() else set()


def _room(part: Reg) -> int:
    size = WORD if part.kind.scalar == "ptr" else -(-part.kind.width * (part.kind.lanes or 1) // 8)
    return -(-size // WORD) * WORD


def _placed(captured: Parts) -> list[tuple[Reg, int]]:
    return list(zip(captured, accumulate(map(_room, captured), initial=0)))


def _unpacker(emitter: Emitter, body: str, captured: Parts) -> Reg:
    """The function that the pool calls. It is apart from the body because only parameters can be `noalias`."""
    code = Code(emitter.unit.assembly)
    environment, begin, end = code.fresh(POINTER), code.fresh(LONG), code.fresh(LONG)
    values = [code.load(part.kind, code.advance(environment, offset)) for part, offset in _placed(captured)]
    code.invoke(VOID, f"@{body}", [CONTEXT, begin, end, *values])
    code.do("ret void")
    code.define(f"{body}.start", VOID, [CONTEXT, environment, begin, end], "internal")
    return Reg(POINTER, f"@{body}.start")
