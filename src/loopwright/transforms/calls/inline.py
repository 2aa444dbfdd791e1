"""Replacing a call by a copy of the function's body."""

from __future__ import annotations

from contextlib import suppress

from loopwright.dialects import affine, cf, func
from loopwright.dialects.affine.composition import canonical
from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Region, Value, replace_values
from loopwright.ir.diagnostics import PassError, VerifyError
from loopwright.ir.interfaces import Loop
from loopwright.ir.locations import CallSiteLoc, Location
from loopwright.ir.traits import Traits


def inline_call(call: func.Call, callee: func.Func, *, may_lower: bool = True) -> str | None:
    """Inline `callee` at `call`. Returns None, or why it cannot be done; the IR is then as it was.

    An argument is a valid affine symbol, but what is passed for it may not be. With `may_lower`, the callee's affine
    ops then become `scf` and `memref` ops.
    """
    if obstacle := _obstacle(call, callee):
        return obstacle
    obstacle = _splice(call, callee.clone())
    if obstacle and may_lower and _affine_ops([callee]):
        from loopwright.transforms.conversion.lower_affine import lower_affine

        with suppress(PassError):
            lower_affine(lowered := callee.clone())
            return _splice(call, lowered)
    return obstacle


def _splice(call: func.Call, copy: func.Func) -> str | None:
    """Move the body of a detached function to the call."""
    body = copy.body
    for op in copy.walk():
        op.loc = _called_from(op.loc, call.loc)
    replace_values(dict(zip(body.entry.args, call.operands)))
    if len(body.blocks) == 1 and isinstance(body.entry.last, func.Return):
        return _splice_ops(call, body)
    return _splice_blocks(call, body)


def _obstacle(call: func.Call, callee: func.Func) -> str | None:
    if callee.is_declaration:
        return "the function has no body"
    if "no_inline" in call.attrs or "no_inline" in callee.attrs:
        return "it is marked no_inline"
    if callee.contains(call):
        return "the function calls itself"
    for op in callee.walk():
        if op.traits & Traits.UNREGISTERED:
            return f"the function holds the unknown op '{op.name}'"
        if op.name == "memref.alloca" and _may_repeat(call):
            return "the function allocates on the stack, which would grow on each iteration of the caller"
    return None


def _may_repeat(op: Op) -> bool:
    """Whether `op` may run twice in one call of its function."""
    for inner in (op, *op.ancestors()):
        if isinstance(inner, func.Func):
            break
        if isinstance(inner, Loop) or inner.name == "scf.while" or (inner.parent and inner.parent.branches):
            return True
    return False


def _called_from(loc: Location, caller: Location) -> Location:
    """The stack of calls in `loc`, with `caller` added at its outer end."""
    frames = []
    while isinstance(loc, CallSiteLoc):
        frames.append(loc.callee)
        loc = loc.caller
    stack = CallSiteLoc(loc, caller)
    for frame in reversed(frames):
        stack = CallSiteLoc(frame, stack)
    return stack


def _splice_ops(call: func.Call, body: Region) -> str | None:
    ops, terminator = body.entry.without_terminator(), body.entry.terminator
    for op in ops:
        op.move_before(call)
    obstacle = None if _is_in_affine_scope(call) else _fit_affine_ops(ops)
    results: list[Value] = list(terminator.operands)
    terminator.erase()
    if obstacle:
        for op in ops:
            op.erase()
    else:
        Builder.before(call).replace(call, results)
    return obstacle


def _is_in_affine_scope(op: Op) -> bool:
    """Whether values defined beside `op` are affine symbols, as they are at the top of a function."""
    parent = op.parent_op
    return parent is not None and bool(parent.traits & Traits.AFFINE_SCOPE)


def _affine_ops(ops: list[Op]) -> list[Op]:
    return [inner for op in ops for inner in op.walk() if inner.name.startswith("affine.")]


def _fit_affine_ops(ops: list[Op]) -> str | None:
    """Make the affine ops valid in their new place, or say that one cannot be."""
    for op in _affine_ops(ops):
        if not _is_valid(op):
            _demote_symbols(op)
            if not _is_valid(op):
                return f"an index of its '{op.name}' would not be a valid affine dimension or symbol at the call"
    return None


def _is_valid(op: Op) -> bool:
    try:
        op.verify()
        op.verify_regions()
    except VerifyError:
        return False
    return True


def _demote_symbols(op: Op) -> None:
    """Pass as dimensions the symbols that are now induction variables."""
    if isinstance(op, (affine.AffineAccess, affine.Prefetch)):
        op.set_subscripts(canonical(op.subscripts()))
    elif isinstance(op, affine.For):
        op.lower, op.upper = canonical(op.lower), canonical(op.upper)
    elif isinstance(op, (affine.Apply, affine.Extreme)):
        op.attrs["map"], operands = canonical(op.bound)
        op.set_operands(operands)


def _splice_blocks(call: func.Call, body: Region) -> str | None:
    block, region, parent = call.block, call.block.parent, call.parent_op
    assert region is not None and parent is not None and body.parent is not None
    takes_blocks = isinstance(parent, func.Func) or (
        parent.name == "scf.execute_region" and not _affine_ops([body.parent])
    )
    if not takes_blocks:
        body.parent.erase()
        return f"the function has several blocks, which '{parent.name}' cannot hold"
    continuation = block.split_before(call.next)
    results = [continuation.add_arg(result.type, call.loc) for result in call.results]
    Builder.before(call).replace(call, results)
    for exit in [inner.last for inner in body.blocks if isinstance(inner.last, func.Return)]:
        Builder.before(exit).op(cf.Branch, dest=continuation, dest_operands=exit.operands)
        exit.erase()
    for op in body.entry:
        block.insert(op.detach())
    position = region.blocks.index(block) + 1
    region.set_blocks([*region.blocks[:position], *body.blocks[1:], continuation, *region.blocks[position:]])
    return None
