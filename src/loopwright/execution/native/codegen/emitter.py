"""Turning the ops of one function into code, by the rules in `ops`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import GeneratorType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from loopwright.execution.native.codegen.code import LONG, POINTER, VOID, Code, Join, Kind, Reg, long
from loopwright.execution.native.codegen.values import Descriptor, all_kinds, grouped, settled
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.diagnostics import Error, ExecutionError
from loopwright.ir.dominance import reverse_postorder
from loopwright.ir.fields import per_kind
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.types import MemRefType

if TYPE_CHECKING:
    from loopwright.execution.native.codegen.division import Divisor
    from loopwright.execution.native.codegen.unit import Unit

Parts = Sequence[Reg]
Steps = Generator[Any, Any, Parts]
"""The code of an op with regions, as a generator, so that no depth of nesting exhausts Python's stack."""

Rule = Callable[["Emitter", Any], Reg | Parts | Steps | None]
"""Writes the code of an op, and gives the parts of all its results."""

RuleT = TypeVar("RuleT", bound=Rule)
CONTEXT = Reg(POINTER, "%cx")
"""The first parameter of every function: the state of the call from outside."""

_RULES: dict[type[Op] | str, Rule] = {}


def emits(*kinds: type[Op] | str) -> Callable[[RuleT], RuleT]:
    """Register the rule for ops of these names, or of these classes and their subclasses."""

    def register(rule: RuleT) -> RuleT:
        _RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


@per_kind
def _rule_for(kind: type[Op], name: str) -> Rule:
    dialect = name.partition(".")[0]
    module = f"{__package__}.ops.{dialect}"
    if dialect.isidentifier() and find_spec(module):
        import_module(module)
    keys: tuple[type[Op] | str, ...] = (name, *kind.__mro__)
    for key in keys:
        if key in _RULES:
            return _RULES[key]
    raise ExecutionError(f"'{name}' cannot be compiled to native code")


class Emitter:
    """One LLVM function in the making: that of a `func.func`, of a loop nest, or of a worker's share of a loop."""

    def __init__(self, unit: Unit, result: Kind = VOID, outer: Emitter | None = None, is_worker: bool = False) -> None:
        self.unit, self.result, self.is_worker = unit, result, is_worker
        self.code = Code(unit.assembly)
        self.values: dict[Value, Parts] = outer.values if outer else {}
        self.roots: dict[Reg, bool] = outer.roots if outer else {}  # whole buffers, and whether each is unaliased
        self.joins: dict[Block, Join] = {}
        self.divisors: dict[Op, Divisor] = {}
        self.vector_accesses = self.nests = 0
        self._scope_tokens: dict[Op, Reg] = {}
        self._unwind = self.code.new_label()

    def define(self, name: str, parameters: Iterable[object], traits: str = "") -> None:
        self.code.start(self._unwind)
        self.code.do("ret void" if self.result == VOID else f"ret {self.result.poison}")
        if self.vector_accesses:  # or LLVM would turn tuned loops into calls
            traits += ' "no-builtin-memset" "no-builtin-memcpy" "no-builtin-memmove"'
        self.code.define(name, self.result, [CONTEXT, *parameters], "internal", traits)

    # Values

    def one(self, value: Value) -> Reg:
        return self.values[value][0]

    def each(self, values: Iterable[Value]) -> list[Reg]:
        """The parts of several values, one after another."""
        return [part for value in values for part in self.values[value]]

    def indices(self, entries: Iterable[int | Value]) -> list[Reg]:
        return [long(entry) if isinstance(entry, int) else self.one(entry) for entry in entries]

    def buffer(self, value: Value) -> Descriptor:
        return Descriptor.of(self.values[value])

    def bind(self, values: Sequence[Value], parts: Parts) -> None:
        for value, group in zip(values, grouped(parts, [value.type for value in values])):
            type = value.type
            self.values[value] = settled(self.code, group, type) if isinstance(type, MemRefType) else group

    # Blocks

    def run(self, steps: Steps) -> Parts:
        stack, answer = [steps], None
        while stack:
            try:
                stack.append(stack[-1].send(answer))
                answer = None
            except StopIteration as finished:
                stack.pop()
                answer = finished.value
        return answer or ()

    def block(self, block: Block, arguments: Parts = ()) -> Steps:
        """Write all but the terminator, and give the parts of that one's operands."""
        self.bind(block.args, arguments)
        terminator = block.terminator
        for op in block:
            if op is not terminator:
                yield from self.op(op)
        if block.parent_op in self.unit.heap_scopes and not terminator.successors:
            self.code.call(VOID, "lw.leave_scope", CONTEXT, self.scope_token(block.parent_op))
        return self.each(terminator.operands)

    def op(self, op: Op) -> Steps:
        try:
            outcome = _rule_for(type(op), op.name)(self, op)
            if isinstance(outcome, GeneratorType):
                outcome = yield outcome
        except Error as error:
            if error.diagnostic.loc is UNKNOWN:
                error.diagnostic.loc = op.loc
            raise
        if isinstance(outcome, Reg):
            self.values[op.results[0]] = (outcome,)
        elif op.results:
            self.bind(op.results, cast(Parts, outcome))
        return ()

    def region(self, region: Region, arguments: Parts, results: Sequence[Kind]) -> Steps:
        """Write a region of any number of blocks. Gives what it yields or returns."""
        blocks = reverse_postorder(region)
        exit, is_left = Join(self.code, results), False
        self.joins.update((block, Join(self.code, all_kinds(a.type for a in block.args))) for block in blocks[1:])
        for block in blocks:
            given = arguments if block is region.entry else self.joins[block].start()
            leaving = yield from self.block(block, given)
            if block.terminator.successors or block.terminator.name == "ub.unreachable":
                yield from self.op(block.terminator)
            else:
                exit.jump(leaving)
                is_left = True
        if is_left:
            return exit.start()
        self.code.start(exit.label)
        return [kind.poison for kind in results]

    def scope_token(self, scope: Op) -> Reg:
        """An address that stands for this activation of an allocation scope."""
        if scope not in self._scope_tokens:
            self._scope_tokens[scope] = self.code.stack_slot(1)
        return self._scope_tokens[scope]

    # Failure

    def fail_if(self, condition: Reg, message: str, op: Op) -> None:
        """End the whole call with an error."""
        with self.code.when(self.code.intrinsic("expect", condition, condition.kind.zero)):
            self.code.do(f"store atomic i64 {self.unit.failure(message, op)}, {CONTEXT} monotonic, align 8")
            self.code.jump(self._unwind)
            self.code.start(self.code.new_label())

    def leave_if_failed(self) -> None:
        failure = self.code.value(LONG, f"load atomic i64, {CONTEXT} monotonic, align 8")
        self.code.leave_if(self.code.compare("ne", failure, 0), self._unwind)

    def call(self, callee: str, arguments: Parts, results: Sequence[Kind], may_fail: bool = True) -> list[Reg]:
        returned = self.code.call_own(callee, [CONTEXT, *arguments], results)
        if may_fail:
            self.leave_if_failed()
        return returned
