"""Which buffer a memref may be, and what any op may do to which buffers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from loopwright.dialects import func
from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.interfaces import Branch, View
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import is_memref

Root = Value | str
"""Where a buffer comes from: an allocation, a function's argument, a global's name, or one of the three below."""

FOREIGN = "<foreign>"
"""Whatever unknown code can reach: globals, buffers that have escaped, arguments without `llvm.noalias`."""
OUTPUT = "<output>"
"""Not memory, but the order of prints and other visible effects."""
EVERYTHING = "<everything>"
"""What an op that may stop the program is ordered against."""

Touch = tuple[Value | str, bool]
"""A memref (or a root that no value names), and whether it may be written or freed."""


def is_argument(root: Root) -> bool:
    return (
        isinstance(root, Value)
        and isinstance(root.owner, Block)
        and isinstance(function := root.owner.parent_op, func.Func)
        and root.owner is function.body.entry
    )


def is_allocation(root: Root) -> bool:
    return isinstance(root, Value) and root.op is not None and (Effects.ALLOC, root) in root.op.touched()


def is_noalias(argument: Value) -> bool:
    function = argument.block.parent_op
    return isinstance(function, func.Func) and function.argument_attribute(argument.index, "llvm.noalias") is not None


def global_name(value: Value) -> str | None:
    op = value.op
    name = op.attrs.get("name") if op is not None and op.name == "memref.get_global" else None
    return name.name if isinstance(name, SymbolRefAttr) else None


def _forwards(op: Op) -> bool:
    """Whether memrefs that `op` yields or passes to its regions can only be those that it is given."""
    return not op.effects & Effects.OPAQUE and (bool(op.regions) or isinstance(op, View) or not op.effects)


def _sources(value: Value) -> list[Value] | None:
    """The memrefs that `value` may be a view or a copy of; None if they cannot be listed."""
    owner = value.owner
    if isinstance(owner, Block) and owner.parent is not None and owner is not owner.parent.entry:
        if not all(isinstance(branch, Branch) for branch in owner.branches):
            return None
        return [
            branch.successor_operands(position)[value.index]
            for branch in owner.branches
            if isinstance(branch, Branch)
            for position, successor in enumerate(branch.successors)
            if successor is owner
        ]
    op = owner if isinstance(owner, Op) else owner.parent_op
    if op is None or not _forwards(op):
        return None
    if isinstance(op, View) and value.index == 0:
        return [op.operands[0]]
    ends = [block.last for region in op.regions for block in region.blocks if block.last]
    return [operand for user in (op, *ends) for operand in user.operands if is_memref(operand.type)] or None


class Memory:
    """Aliasing and effects within one module.

    A function's memref arguments are separate buffers, except where a call in the module shows otherwise.
    Only facts about whole functions are cached, so an instance stays valid while their bodies are rewritten.
    """

    def __init__(self) -> None:
        self._functions: dict[Op | None, dict[str | None, func.Func]] = {}
        self._given: dict[Value, dict[Root, None]] = {}  # for each argument, the roots that calls pass directly
        self._passed: dict[Value, dict[Root, None]] = {}
        self._summaries: dict[func.Func, list[tuple[int | str, bool]] | None] = {}

    def roots(self, buffer: Value | str) -> list[Root]:
        """Every root that `buffer` may be part of."""
        if isinstance(buffer, str):
            return [buffer]
        roots: dict[Root, None] = {}
        seen, stack = {buffer}, [buffer]
        while stack:
            value = stack.pop()
            if is_argument(value) or is_allocation(value):
                roots[value] = None
                if value.op is not None and value.op.name == "memref.realloc":  # may grow in place
                    roots.update(dict.fromkeys(self.roots(value.op.operands[0])))
            elif name := global_name(value):
                roots[name] = None
            elif (sources := _sources(value)) is None:
                roots[FOREIGN] = None
            else:
                stack += [source for source in sources if source not in seen]
                seen.update(sources)
        return list(roots)

    def escapes(self, root: Value) -> bool:
        """Whether code that we cannot see may get hold of this buffer."""
        seen, stack = {root}, [root]
        while stack:
            value = stack.pop()
            for user in value.users:
                derived = self._derived(user, value)
                if derived is None:
                    return True
                stack += [alias for alias in derived if alias not in seen]
                seen.update(derived)
        return False

    def _derived(self, user: Op, value: Value) -> list[Value] | None:
        """The memrefs through which `user` passes `value` on; None if it may go anywhere."""
        if isinstance(user, func.Call):
            callee = self.callee(user)
            if callee is None or callee.is_declaration or any(is_memref(result.type) for result in user.results):
                return None
            return [inner for inner, given in zip(callee.body.entry.args, user.operands) if given is value]
        if isinstance(user, Branch):
            return [argument for block in user.successors for argument in block.args if is_memref(argument.type)]
        holder = user.parent_op if user.traits & Traits.TERMINATOR else user
        if isinstance(holder, func.Func):
            return []
        if holder is None or holder.effects & Effects.OPAQUE:
            return None
        if holder.name in ("memref.extract_aligned_pointer_as_index", "builtin.unrealized_conversion_cast"):
            return None
        if holder.effects & Effects.WRITE and all(touched is not value for _, touched in holder.touched()):
            return None  # the memref itself is stored
        inner = [argument for region in holder.regions for block in region.blocks[:1] for argument in block.args]
        return [alias for alias in (*holder.results, *inner) if is_memref(alias.type)]

    def may_alias(self, first: Value | str, second: Value | str) -> bool:
        """Whether two memrefs may share an element."""
        return any(self._may_coincide(a, b) for a in self.roots(first) for b in self.roots(second))

    def _may_coincide(self, first: Root, second: Root) -> bool:
        if first == second or EVERYTHING in (first, second):
            return True
        if OUTPUT in (first, second):
            return False
        if FOREIGN in (first, second):
            return self._is_exposed(second if first == FOREIGN else first)
        if is_allocation(first) or is_allocation(second):
            return False
        given, others = self._origins(first), self._origins(second)
        return any(
            a == b or (FOREIGN in (a, b) and self._is_exposed(b if a == FOREIGN else a))
            for a in given
            for b in others
            if a != first or b != second
        )

    def _is_exposed(self, root: Root) -> bool:
        if isinstance(root, str) or (is_argument(root) and not is_noalias(root)):
            return True
        return self.escapes(root)

    def _origins(self, root: Root) -> Iterable[Root]:
        """A root and, for an argument, all that the module's calls pass for it."""
        if isinstance(root, str):
            return [root]
        if root not in self._passed:
            found: dict[Root, None] = {root: None}
            stack = [root]
            while stack:
                argument = stack.pop()
                function = argument.block.parent_op
                assert isinstance(function, func.Func)
                self._index(function.parent_op)
                for given in self._given.get(argument, ()):
                    if given not in found and isinstance(given, Value) and is_argument(given):
                        stack.append(given)
                    found[given] = None
            self._passed[root] = found
        return self._passed[root]

    def _index(self, module: Op | None) -> dict[str | None, func.Func]:
        if module not in self._functions:
            members = module.children() if module else []
            functions = self._functions[module] = {op.symbol_name: op for op in members if isinstance(op, func.Func)}
            for call in module.find(func.Call) if module else ():
                callee = functions.get(_callee_name(call))
                for argument, operand in zip(
                    callee.body.entry.args if callee and callee.body.blocks else (), call.operands
                ):
                    if is_memref(operand.type):
                        self._given.setdefault(argument, {}).update(dict.fromkeys(self.roots(operand)))
        return self._functions[module]

    def callee(self, call: func.Call) -> func.Func | None:
        module = next((op for op in call.ancestors() if op.traits & Traits.SYMBOL_TABLE), None)
        return self._index(module).get(_callee_name(call))

    def own_touches(self, op: Op) -> list[Touch]:
        """What `op` itself may read and write, leaving out the ops in its regions."""
        effects = op.own_effects()
        if isinstance(op, func.Call) and (summary := self._summary(self.callee(op))) is not None:
            return [(op.operands[what] if isinstance(what, int) else what, writes) for what, writes in summary]
        if effects & Effects.OPAQUE:
            return [(FOREIGN, True), (OUTPUT, True), *((value, True) for value in op.operands if is_memref(value.type))]
        touches: list[Touch] = []
        if effects & (Effects.READ | Effects.WRITE | Effects.FREE):
            touched = [(effect, buffer) for effect, buffer in op.touched() if effect != Effects.ALLOC]
            touches += [(buffer, bool(effect & (Effects.WRITE | Effects.FREE))) for effect, buffer in touched]
            if not touched:
                touches.append((EVERYTHING, bool(effects & (Effects.WRITE | Effects.FREE))))
        if effects & Effects.VISIBLE:
            touches.append((EVERYTHING if op.name == "cf.assert" else OUTPUT, True))
        return touches

    def touches(self, op: Op) -> Iterator[tuple[Op, Value | str, bool]]:
        """Each touch of `op` and of the ops nested in it, with the op that makes it."""
        for inner in op.walk():
            if inner.effects:
                for buffer, writes in self.own_touches(inner):
                    yield inner, buffer, writes

    def _summary(self, function: func.Func | None) -> list[tuple[int | str, bool]] | None:
        """What a call touches, by argument position or root; None if the body is unknown or recursive."""
        if function is None or function.is_declaration:
            return None
        stack = [function]
        while stack and function not in self._summaries:  # callees first, without recursion
            top = stack[-1]
            callees = (self.callee(call) for call in top.find(func.Call))
            waiting = [f for f in callees if f and not f.is_declaration and f not in self._summaries]
            if waiting and waiting[0] not in stack:
                stack.append(waiting[0])
            else:
                self._summaries[stack.pop()] = None if waiting else self._summarize(top)
        return self._summaries[function]

    def _summarize(self, function: func.Func) -> list[tuple[int | str, bool]]:
        found: dict[tuple[int | str, bool], None] = {}
        for op in function.children():
            for _, buffer, writes in self.touches(op):
                for root in self.roots(buffer):
                    if isinstance(root, str) or is_argument(root):
                        found[root if isinstance(root, str) else root.index, writes] = None
        return list(found)


def _callee_name(call: func.Call) -> str | None:
    reference = call.attrs["callee"]
    return reference.name if isinstance(reference, SymbolRefAttr) else None
