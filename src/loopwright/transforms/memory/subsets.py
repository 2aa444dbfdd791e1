"""Carrying a vector through an `scf.for` in place of the part of a tensor that each iteration reads and writes back."""

from __future__ import annotations

from loopwright.dialects import scf, vector
from loopwright.dialects.scf.edits import set_results
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks


def hoist_subsets(loop: scf.For, remarks: Remarks) -> None:
    """Move each matching `transfer_read` before the loop, and its `transfer_write` after it."""
    for position, tensor in enumerate(loop.carried):
        read = next((user for user in tensor.users if isinstance(user, vector.TransferRead)), None)
        write = loop.body.terminator.operands[position].op
        if read is None or not isinstance(write, vector.TransferWrite):
            continue
        if set(tensor.users) != {read, write} or sum(write.results[0].users.values()) != 1:
            remarks.missed("hoist", read, "the tensor has other uses in the loop")
        elif not _is_fixed_subset(read, write, loop):
            remarks.missed("hoist", read, "the read and the write do not cover one invariant part, in bounds")
        else:
            remarks.passed("hoist", read, "with the write of the same elements")
            _carry_vector(loop, position, read, write)


def _is_fixed_subset(read: vector.TransferRead, write: vector.TransferWrite, loop: scf.For) -> bool:
    return (
        read.parent is loop.body
        and read.indices == write.indices
        and read.results[0].type is write.operands[0].type
        and read.attrs["permutation_map"] is write.attrs["permutation_map"]
        and all(transfer.stays_inside and not transfer.is_masked for transfer in (read, write))
        and not any(operand.is_inside(loop) for operand in read.operands[1:])
    )


def _carry_vector(loop: scf.For, position: int, read: Op, write: Op) -> None:
    build, end, loaded = Builder.before(loop), loop.body.terminator, read.results[0]
    build.replace_values({loaded: loop.body.add_arg(loaded.type, read.loc)})
    read.set_operand(0, loop.initial_values[position])
    read.move_before(loop)
    loop.init_args = [*loop.init_args, loaded]
    end.set_operands([*end.operands, write.operands[0]])
    end.set_operand(position, loop.carried[position])
    set_results(loop, [*loop.results, Value(loaded.type, loop, 0)])
    build.replace_values({loop.results[position]: write.results[0]})
    write.set_operands([loop.results[-1], loop.results[position], *write.operands[2:]])
    write.move_after(loop)
