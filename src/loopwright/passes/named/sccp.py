from __future__ import annotations

from collections.abc import Iterable

from loopwright.analysis.constant_flow import constant_values
from loopwright.dialects.constants import constant_op
from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.effects import is_dead
from loopwright.ir.traits import Traits
from loopwright.passes.registry import Context, any_pass
from loopwright.transforms.simplify.constant_pool import ConstantPool


@any_pass("sccp")
def propagate_constants(root: Op, cx: Context) -> None:
    """Replace the values that are constant on every path that can run.

    Constants are followed through branches, loops, conditionals and calls. No branch is removed.
    """
    known = {
        value: attribute for value, attribute in constant_values(root).items() if type(attribute) is not SymbolRefAttr
    }
    pool = ConstantPool()

    def replace(values: Iterable[Value], block: Block) -> None:
        for value in values:
            if value in known:
                if (owner := value.op or block.parent_op) and not owner.traits & Traits.CONSTANT:
                    cx.remarks.passed("propagate", owner, f"every path gives the value {known[value]}")
                constant = constant_op(known[value], value.type, value.op)
                value.replace_uses(block.insert(constant, block.first).results[0])
                pool.add([constant])

    blocks = _blocks_of(root)
    while blocks:
        block = blocks.pop()
        for op in list(block):
            replace(op.results, block)
            if op.results and all(result in known for result in op.results) and is_dead(op):
                op.erase()
            else:
                blocks += _blocks_of(op)
        replace(block.args, block)


def _blocks_of(op: Op) -> list[Block]:
    return [block for region in op.regions for block in reversed(region.blocks)]
