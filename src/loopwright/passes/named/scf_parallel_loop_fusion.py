from loopwright.analysis.memory import Memory, is_argument, is_noalias
from loopwright.analysis.verdicts import describe
from loopwright.dialects import scf
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.effects import total_effects
from loopwright.ir.traits import Effects
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.loops.siblings import merge_into


@any_pass("scf-parallel-loop-fusion")
def fuse_parallel_loops(root: Op, cx: Context) -> None:
    """Fuse neighbouring `scf.parallel` loops that have the same iterations."""
    for block in dict.fromkeys(loop.block for loop in root.find(scf.Parallel)):
        _fuse_neighbours(block, cx)


def _fuse_neighbours(block: Block, cx: Context) -> None:
    previous = None
    for op in block:
        if isinstance(op, scf.Parallel):
            if previous is not None and (reason := _reason_to_keep_apart(previous, op, cx.oracle.memory)):
                cx.remarks.missed("fuse", previous, reason)
            elif previous is not None:
                merge_into(previous, op, cx.oracle, cx.remarks)
            previous = op
        elif total_effects(op) & ~Effects.MAY_TRAP:
            previous = None


def _reason_to_keep_apart(first: scf.Parallel, second: scf.Parallel, memory: Memory) -> str | None:
    if nested := [*first.find(scf.Parallel)[1:], *second.find(scf.Parallel)[1:]]:
        return f"only innermost parallel loops are fused, and {describe(nested[0])} lies deeper"
    # mlir-opt's pass of this name, unlike its affine ones, lets arguments overlap; its users may rely on that.
    for writer, reader in (first, second), (second, first):
        written, read = _arguments(writer, memory, True), _arguments(reader, memory, False)
        if written and read and len(written | read) > 1:
            return f"{describe(writer)} writes an argument that may overlap one that {describe(reader)} reads"
    return None


def _arguments(loop: Op, memory: Memory, written: bool) -> set[Value]:
    """The function's arguments without `llvm.noalias` that the loop writes, or else reads."""
    roots = (root for _, buffer, writes in memory.touches(loop) if writes == written for root in memory.roots(buffer))
    return {root for root in roots if isinstance(root, Value) and is_argument(root) and not is_noalias(root)}
