"""Checks that IR is well formed, in the order in which MLIR does, so that the same fault is reported first."""

from __future__ import annotations

from collections.abc import Hashable

from loopwright.ir import declared_checks, limits
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.diagnostics import Diagnostic, VerifyError
from loopwright.ir.dominance import Dominance
from loopwright.ir.fields import SEGMENTS, shape_of
from loopwright.ir.symbols import SymbolTables
from loopwright.ir.text import describe
from loopwright.ir.traits import Traits

_MAY_END_BLOCK = Traits.TERMINATOR | Traits.UNREGISTERED
_PLACED = Traits.TERMINATOR | Traits.SYMBOL


def verify(op: Op, valid_shapes: set[Hashable] | None = None) -> None:
    """Raise a `VerifyError` unless `op` and all in it are valid. It has a diagnostic for each faulty function.

    Calls that share `valid_shapes` check ops of the same kind, types and attributes against their declaration once.
    """
    _Verifier(set() if valid_shapes is None else valid_shapes).isolated(op, 0)


class _Scope:
    """What is gathered on the way through one isolated op."""

    def __init__(self) -> None:
        self.available: set[Value] = set()  # defined earlier in the blocks that are being walked
        self.doubtful: list[Op] = []  # the ops with some other operand
        self.symbol_users: list[Op] = []


class _Verifier:
    def __init__(self, valid_shapes: set[Hashable]) -> None:
        self.valid_shapes = valid_shapes
        self.symbols = SymbolTables()

    def isolated(self, op: Op, depth: int) -> list[Op]:
        """Verify an op that uses nothing from outside. Returns the ops whose symbols are in an outer table."""
        scope = _Scope()
        try:
            self._enter(op, scope)
            self._regions(op, scope, depth)
            _check_dominance(scope.doubtful)
        except VerifyError as error:
            if error.op is not None:
                note = Diagnostic("note", f"see current operation: {describe(error.op)}", error.op.loc)
                error.diagnostic.notes.insert(0, note)
                error.op = None
            raise
        return scope.symbol_users

    def _enter(self, op: Op, scope: _Scope) -> None:
        """All that can be checked before the op's regions."""
        traits = op.traits
        if traits & Traits.UNREGISTERED:
            _check_entries(op)
            return
        shape = shape_of(op)
        if op.regions or op.successors:
            shape = shape, len(op.regions), len(op.successors)
        is_new = shape not in self.valid_shapes
        if is_new:
            declared_checks.check_counts(op)
        if op.parents or op.regions:
            declared_checks.check_placement(op)
        if is_new:
            declared_checks.check_properties(op)
            self._check_types(op)
        if traits & _PLACED:
            if traits & Traits.TERMINATOR and op.next is not None:
                raise op.error("must be the last operation in the parent block")
            if traits & Traits.SYMBOL:
                declared_checks.check_symbol(op)
        op.verify()
        if is_new:
            if traits & Traits.ELEMENTWISE:
                declared_checks.check_elementwise(op)
            self.valid_shapes.add(shape)
        if op.regions:
            _check_entries(op)
        if type(op).verify_symbol_uses is not Op.verify_symbol_uses:
            scope.symbol_users.append(op)

    def _check_types(self, op: Op) -> None:
        """Ops that differ only in their attributes, as constants and unrolled subscripts do, are checked once."""
        types = [value.type for value in op.operands + op.results]
        signature: tuple[object, ...] = "types", type(op), len(op.results), op.attrs.get(SEGMENTS), *types
        if signature not in self.valid_shapes:
            declared_checks.check_types(op)
            self.valid_shapes.add(signature)

    def _regions(self, op: Op, scope: _Scope, depth: int) -> None:
        if depth > limits.SHALLOW:
            limits.check_depth(depth, limits.MAX_NESTING, "regions", op.loc)
        first_user, first_doubtful = len(scope.symbol_users), len(scope.doubtful)
        postponed: list[Op] = []
        for region in op.regions:
            for block in region.blocks:
                self._block(block, scope, depth, postponed)
                _check_exit(block, region, op)
        self._each_isolated(postponed, scope, depth + 1)
        if op.traits & Traits.ISOLATED:
            _check_isolation(op, scope.doubtful[first_doubtful:])
        if op.implicit_terminator:
            _check_implicit_terminators(op)
        if op.traits & Traits.SYMBOL_TABLE:
            _check_symbol_table(op)
            for user in scope.symbol_users[first_user:]:
                user.verify_symbol_uses(self.symbols)
            del scope.symbol_users[first_user:]
        op.verify_regions()

    def _block(self, block: Block, scope: _Scope, depth: int, postponed: list[Op]) -> None:
        available, enter = scope.available, self._enter
        defined = list(block.args)
        available.update(defined)
        op = block.first
        while op is not None:
            if op.successors and op.next is not None:
                raise op.plain_error("operation with block successors must terminate its parent block")
            if not available.issuperset(op.operands):
                scope.doubtful.append(op)
            if not op.regions:
                enter(op, scope)
            elif op.traits & Traits.ISOLATED:
                postponed.append(op)
            else:
                enter(op, scope)
                self._regions(op, scope, depth + 1)
            available.update(op.results)
            defined += op.results
            op = op.next
        available.difference_update(defined)

    def _each_isolated(self, ops: list[Op], scope: _Scope, depth: int) -> None:
        errors = []
        for op in ops:
            try:
                scope.symbol_users += self.isolated(op, depth)
            except VerifyError as error:
                errors.append(error)
        if errors:
            raise errors[0].also(*errors[1:])


def _may_lack_terminator(region: Region, owner: Op) -> bool:
    return len(region.blocks) == 1 and bool(owner.traits & (Traits.NO_TERMINATOR | Traits.UNREGISTERED))


def _check_entries(op: Op) -> None:
    for position, region in enumerate(op.regions):
        if op.traits & Traits.GRAPH_REGIONS and len(region.blocks) > 1:
            raise op.error(f"expects graph region #{position} to have 0 or 1 blocks")
        if region.blocks and region.entry.branches:
            raise VerifyError("entry block of region may not have predecessors", op.loc)


def _check_exit(block: Block, region: Region, owner: Op) -> None:
    last = block.last
    if last is not None and any(successor.parent is not region for successor in last.successors):
        raise last.error("branching to block of a different region")
    if (last is not None and last.traits & _MAY_END_BLOCK) or _may_lack_terminator(region, owner):
        return
    if last is None:
        raise VerifyError("empty block: expect at least a terminator", owner.loc)
    raise last.plain_error(f"block with no terminator, has {describe(last)}")


def _check_implicit_terminators(op: Op) -> None:
    expected = op.implicit_terminator
    for region in op.regions:
        if region.blocks and (found := region.entry.terminator.name) != expected:
            error = op.error(f"expects regions to end with '{expected}', found '{found}'")
            raise error.note(f"in custom textual format, the absence of terminator implies '{expected}'")


def _check_symbol_table(op: Op) -> None:
    if len(op.regions[0].blocks) != 1:
        raise op.error("Operations with a 'SymbolTable' must have exactly one block")
    seen: dict[str, Op] = {}
    for child in op.children():
        name = child.symbol_name
        if name is not None and seen.setdefault(name, child) is not child:
            error = child.plain_error(f"redefinition of symbol named '{name}'")
            raise error.note("see existing symbol definition here", seen[name].loc)


def _check_isolation(op: Op, doubtful: list[Op]) -> None:
    inside: set[Block] = set()
    for user in doubtful:
        for position, operand in enumerate(user.operands):
            if operand.owner.parent is None:
                raise user.plain_error(f"operand #{position} is defined by an operation or block that was erased")
            if operand.block not in inside and not operand.is_inside(op):
                error = user.error("using value defined outside the region")
                raise error.note("required by region isolation constraints", op.loc)
            inside.add(operand.block)


def _check_dominance(doubtful: list[Op]) -> None:
    dominance = Dominance()
    for op in doubtful:
        for position, operand in enumerate(op.operands if dominance.is_reachable(op.block) else ()):
            if operand.owner.parent is None or not dominance.is_available(operand, op):
                raise _note_definition(op.plain_error(f"operand #{position} does not dominate this use"), op, operand)


def _note_definition(error: VerifyError, user: Op, value: Value) -> VerifyError:
    region = value.block.parent if value.owner.parent else None
    if region is None or region.parent is None:
        return error
    if region is user.block.parent:
        place = "in the same block" if value.block is user.block else "in the same region"
    elif any(ancestor.parent and ancestor.parent.parent is region for ancestor in user.ancestors()):
        place = "in a parent region"
    elif any(op.parent and op.parent.parent is user.block.parent for op in (region.parent, *region.parent.ancestors())):
        place = "in a child region"
    else:
        place = f"{'is ' if value.op else ''}neither in a parent nor in a child region"
    if value.op:
        return error.note(f"operand defined here (op {place})", value.loc)
    number = region.blocks.index(value.block)
    return error.note(f"operand defined as a block argument (block #{number} {place})", region.parent.loc)
