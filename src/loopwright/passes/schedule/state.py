"""What the handles of a running schedule stand for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from loopwright.dialects.transform.base import TransformOp, required_name
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.diagnostics import Error, PassError
from loopwright.passes.registry import Context

Item = Op | Value | Attribute
Payloads = Sequence[Sequence[Item]]
"""The items of each of some handles."""

Step = Callable[[Any, "State"], Payloads | None]
StepT = TypeVar("StepT", bound=Step)
_STEPS: dict[type[Op], Step] = {}


class Silenceable(PassError):
    """A step did not apply, and left the payload valid. An enclosing op may go on; else it is an error."""


def wrong_kind(op: Op, target: Op) -> Error:
    return Silenceable("transform applied to the wrong op kind", op.loc).note("when applied to this op", target.loc)


def step(*kinds: type[Op]) -> Callable[[StepT], StepT]:
    """Declare how to run these ops. The function returns the items of each result."""

    def add(function: StepT) -> StepT:
        _STEPS.update(dict.fromkeys(kinds, function))
        return function

    return add


def _holder(item: Item) -> Op | None:
    """The op with which an item lives and dies."""
    if isinstance(item, Value):
        return item.op or item.block.parent_op
    return item if isinstance(item, Op) else None


class State:
    def __init__(self, root: Op, cx: Context) -> None:
        self.root, self.cx = root, cx
        self.calls: list[Op] = []  # the named sequences that are running
        self._items: dict[Value, Sequence[Item]] = {}
        self._stale: dict[Value, list[tuple[str, Op]]] = {}  # the notes that explain why a handle is invalid

    def bind(self, handle: Value, items: Iterable[Item]) -> None:
        self._items[handle] = items = list(items)
        self._stale.pop(handle, None)
        name = required_name(handle.type)
        for item in items:
            if name is not None and isinstance(item, Op) and item.name != name:
                self._items[handle] = ()
                message = f"incompatible payload operation name expected {name} vs {item.name}"
                raise Silenceable(message, handle.loc).note("payload operation", item.loc)

    def items(self, handle: Value) -> list[Item]:
        """The handle's payload, less what rewrites have erased since."""
        return [item for item in self._items.get(handle, ()) if self._is_alive(_holder(item))]

    def _is_alive(self, op: Op | None) -> bool:
        return op is None or op.parent is not None or op is self.root

    def ops(self, handle: Value) -> list[Op]:
        return [item for item in self.items(handle) if isinstance(item, Op)]

    def run_block(self, block: Block, arguments: Payloads, *, suppress: bool = False) -> Payloads:
        """Run the ops of a block, and return what it yields. With `suppress`, go on after silenceable failures."""
        for argument, items in zip(block.args, arguments):
            self.bind(argument, items)
        for op in block.without_terminator():
            try:
                self._run(op)
            except Silenceable:
                if not suppress:
                    raise
        self._require_valid(block.terminator)
        return [self.items(handle) for handle in block.terminator.operands]

    def _run(self, op: Op) -> None:
        if not isinstance(op, TransformOp) or type(op) not in _STEPS:
            raise PassError(f"'{op.name}' is not a transform op that loopwright can run", op.loc)
        self._require_valid(op)
        for result in op.results:
            self.bind(result, ())
        self.consume(op, op.consumed())
        for result, items in zip(op.results, _STEPS[type(op)](op, self) or ()):
            self.bind(result, items)

    def _require_valid(self, op: Op) -> None:
        for handle in op.operands:
            if handle in self._stale:
                error = PassError("op uses a handle invalidated by a previously executed transform op", op.loc)
                error.note("handle to invalidated ops", handle.loc)
                for message, subject in self._stale[handle]:
                    error.note(message, subject.loc)
                raise error

    def consume(self, consumer: Op, handles: Sequence[Value]) -> None:
        """Invalidate these handles, and every other that points into their payload, for all later ops."""
        for handle in handles:
            position = consumer.operands.index(handle)
            cause = (
                f"invalidated by this transform op that consumes its operand #{position} and invalidates all handles "
                "to payload IR entities associated with this operand and entities nested in them"
            )
            payload = self.ops(handle)
            consumed = set(payload)
            if len(consumed) != len(payload):
                message = f"a handle passed as operand #{position} and consumed by this operation "
                raise Silenceable(message + "points to a payload entity more than once", consumer.loc)
            for other in self._items:
                if other not in self._stale and (pair := self._first_inside(other, consumed)):
                    self._stale[other] = [(cause, consumer), *zip(("ancestor payload op", "nested payload op"), pair)]
            self._stale.setdefault(handle, [(cause, consumer)])

    def _first_inside(self, handle: Value, consumed: set[Op]) -> tuple[Op, Op] | None:
        holders = filter(None, map(_holder, self.items(handle)))
        return next(((top, op) for op in holders for top in (op, *op.ancestors()) if top in consumed), None)

    def targets(self, op: Op) -> Iterator[Op]:
        """The ops of a rewriting step's first handle, less those that it erases on the way."""
        for target in self.ops(op.operands[0]):
            if target.contains(op):
                message = "cannot apply transform to itself (or one of its ancestors)"
                raise PassError(message, op.loc).note("target payload op", target.loc)
            if self._is_alive(target):
                yield target

    def failure(self, op: Op, what: str) -> Silenceable:
        """The failure of a transform that has just declined, with the reason that it gave."""
        return Silenceable(f"{what}: {self.cx.remarks[-1].message}", op.loc)
