"""The ways of making a program smaller. They keep no meaning, and what they give is yet to be verified."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from loopwright.dialects import cf, func
from loopwright.dialects.values import to_attribute
from loopwright.ir.attributes import ArrayAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.effects import is_dead
from loopwright.ir.fields import SEGMENTS, fields_of
from loopwright.ir.interfaces import Branch, Loop
from loopwright.ir.traits import Traits
from loopwright.ir.types import FunctionType
from loopwright.transforms.simplify.cse import eliminate_common

_NUMBER = re.compile(r"(?:(?<![\w%#^@.$+-])|(?<=[\d?]x)(?<!\W0x))\d+(?![\d.]|x[0-9A-F]{2,}\b)")
"""A whole number that is a literal or an extent, and not part of a name, a type or a float."""
_TABLE = re.compile(r'dense<[^>]*>|"[^"\n]*"')


class Edit(NamedTuple):
    """`sites` lists the places in a module where `apply` may work. Several may be edited at once."""

    name: str
    sites: Callable[[Op], Sequence[Any]]
    apply: Callable[[Any], object]


def _nested(module: Op) -> list[Op]:
    return [op for op in module.walk() if op is not module and not op.traits & (Traits.TERMINATOR | Traits.SYMBOL)]


def _substitute(value: Value, op: Op) -> Value:
    """Something to use for `value` once `op` is gone: an operand, a zero, or a new argument of the function."""
    twin = next((operand for operand in op.operands if operand.type is value.type), None)
    zero, function = to_attribute(0, value.type), op.enclosing(func.Func)
    if twin is not None or zero is not None or function is None:
        return twin or (value if zero is None else Builder.before(op).constant(zero, value.type))
    argument = function.body.entry.add_arg(value.type)
    _retype(function)
    return argument


def _retype(function: func.Func) -> None:
    """Take the function's type from its body."""
    returned = [op.operands for op in function.children() if isinstance(op, func.Return)]
    results = [value.type for value in returned[0]] if returned else function.function_type.results
    function.function_type = FunctionType([argument.type for argument in function.body.entry.args], results)
    for key, count in ("arg_attrs", len(function.body.entry.args)), ("res_attrs", len(results)):
        attributes = function.attrs.get(key)
        if isinstance(attributes, ArrayAttr) and len(attributes.items) != count:
            del function.attrs[key]


def _erase(op: Op) -> None:
    if op.parent is None:
        return
    substitutes = {result: _substitute(result, op) for result in op.results if result.users}
    if all(new is not old for old, new in substitutes.items()):
        Builder.before(op).replace_values(substitutes)
        op.erase()


def _erase_dead(op: Op) -> None:
    if op.parent is not None and is_dead(op):
        op.erase()


def _unused_symbols(module: Op) -> list[Op]:
    text = str(module)
    symbols = [op for op in module.walk() if op is not module and op.symbol_name]
    uses = Counter(re.findall(r'@"?([\w.$-]+)', text))
    return [op for op in symbols if uses[op.symbol_name or ""] <= 1]


def _regions(module: Op) -> list[tuple[Op, int]]:
    return [(op, k) for op in _nested(module) for k, region in enumerate(op.regions) if len(region.blocks) == 1]


def _unwrap(site: tuple[Op, int]) -> None:
    """Put one region in the place of its op: a loop's first iteration, or one arm of a conditional."""
    op, position = site
    block = op.regions[position].entry
    if op.parent is None or block.last is None or not block.last.traits & Traits.TERMINATOR:
        return
    initial = dict(zip(op.carried, op.initial_values)) if isinstance(op, Loop) else {}
    arguments = [initial.get(argument) or _substitute(argument, op) for argument in block.args]
    if any(new is old for new, old in zip(arguments, block.args)):
        return
    build = Builder.before(op)
    yielded = build.inline(block, arguments)
    build.replace_values({old: new for old, new in zip(op.results, yielded) if old.type is new.type})
    _erase(op)


def _branches(module: Op) -> list[tuple[Op, int]]:
    return [
        (op, k)
        for op in module.walk()
        if isinstance(op, Branch) and op.successors[1:]
        for k in range(len(op.successors))
    ]


def _take_branch(site: tuple[Any, int]) -> None:
    """Always go to one successor, and drop the blocks that nothing leads to any more."""
    op, position = site
    if op.parent is None:
        return
    region = op.block.parent
    Builder.before(op).op(cf.Branch, dest=op.successors[position], dest_operands=op.successor_operands(position))
    op.erase()
    for block in region.blocks[1:]:
        if not block.branches:
            for dead in block:
                dead.erase()
    region.set_blocks([block for block in region.blocks if block.first is not None])


def _sole_branches(module: Op) -> list[cf.Branch]:
    return [op for op in module.find(cf.Branch) if len(op.dest.branches) == 1 and op.dest is not op.block]


def _merge_blocks(branch: cf.Branch) -> None:
    block, build = branch.dest, Builder.before(branch)
    if block is branch.block or block.parent is None:
        return
    build.replace_values(dict(zip(block.args, branch.operands)))
    for op in block:
        build.insert(op)
    branch.erase()
    block.parent.set_blocks([other for other in block.parent.blocks if other is not block])


def _defined_functions(module: Op) -> list[func.Func]:
    return [function for function in module.find(func.Func) if not function.is_declaration]


def _unused_arguments(module: Op) -> list[Value]:
    return [arg for function in _defined_functions(module) for arg in function.body.entry.args if not arg.users]


def _calls(function: func.Func) -> list[func.Call]:
    return [call for call in (function.parent_op or function).find(func.Call) if call.callee == function.symbol_name]


def _drop_argument(argument: Value) -> None:
    function = argument.block.parent_op
    assert isinstance(function, func.Func)
    for call in _calls(function):
        call.set_operands(operand for k, operand in enumerate(call.operands) if k != argument.index)
    argument.block.erase_args([argument.index])
    _retype(function)


def _drop_last_result(function: func.Func) -> None:
    for op in function.children():
        if isinstance(op, func.Return):
            op.set_operands(op.operands[:-1])
    _retype(function)


def _optional_attributes(module: Op) -> list[tuple[Op, str]]:
    found = []
    for op in module.walk():
        required = {SEGMENTS, *(field.key for field in fields_of(type(op), "attrs") if not field.optional)}
        found += [(op, key) for key in op.attrs if key not in required and key != "sym_visibility"]
    return found


def _drop_attribute(site: tuple[Op, str]) -> None:
    del site[0].attrs[site[1]]


EDITS = (
    Edit("functions and globals", _unused_symbols, Op.erase),
    Edit("loops", lambda module: [op for op in _nested(module) if op.regions], _erase),
    Edit("unused ops", lambda module: [op for op in _nested(module)[::-1] if is_dead(op)], _erase_dead),
    Edit("ops", lambda module: [op for op in _nested(module)[::-1] if not op.traits & Traits.CONSTANT], _erase),
    Edit("branches", _branches, _take_branch),
    Edit("blocks", _sole_branches, _merge_blocks),
    Edit("repeated ops", lambda module: [module], eliminate_common),
    Edit("nesting", _regions, _unwrap),
    Edit("arguments", _unused_arguments, _drop_argument),
    Edit("results", _defined_functions, _drop_last_result),
    Edit("attributes", _optional_attributes, _drop_attribute),
)


def numbers_in(text: str) -> list[int]:
    """The bounds, extents and other whole numbers that could be smaller, largest first. Tables do not count."""
    found = map(int, _NUMBER.findall(_TABLE.sub("", text)))
    return sorted({number for number in found if number > 1}, reverse=True)


def with_number(text: str, old: int, new: int) -> str:
    """Change a number everywhere at once, so that a loop keeps matching the buffers that it runs over."""
    return _NUMBER.sub(lambda match: str(new) if int(match[0]) == old else match[0], text)
