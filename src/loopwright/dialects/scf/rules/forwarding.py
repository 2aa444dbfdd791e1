"""Rules about the values that an op passes into, between and out of its regions."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from loopwright.dialects.scf import ExecuteRegion, For, If, IndexSwitch, While
from loopwright.dialects.scf.branches import yields
from loopwright.dialects.scf.edits import set_results
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.rules import canonical

_FORWARDING = (For, While, If, IndexSwitch, ExecuteRegion)


class Slot:
    """One passed value: what each sender gives, and the arguments and results that receive it."""

    __slots__ = ("sent", "receivers")

    def __init__(self, sent: tuple[Value, ...], receivers: tuple[Value, ...]) -> None:
        self.sent, self.receivers = sent, receivers


class Channel:
    """Senders that pass their last operands to the last results of an op, or arguments of a block."""

    def __init__(self, width: int, senders: Sequence[Op], receivers: Sequence[Op | Block]) -> None:
        self.senders, self.receivers = senders, receivers
        received = [_received(receiver) for receiver in receivers]
        self.slots = [
            Slot(tuple(sender.operands[back] for sender in senders), tuple(values[back] for values in received))
            for back in range(-width, 0)
        ]

    def remove(self, dead: Collection[int], build: Builder) -> None:
        """Drop the slots at these positions, whose receivers are unused."""
        for sender in self.senders:
            start = len(sender.operands) - len(self.slots)
            sender.set_operands(value for at, value in enumerate(sender.operands, -start) if at not in dead)
        for receiver in self.receivers:
            start = len(_received(receiver)) - len(self.slots)
            if isinstance(receiver, Block):
                receiver.erase_args(start + position for position in dead)
            else:
                set_results(receiver, [result for result in receiver.results if result.index not in dead])
        for position in dead:
            for value in self.slots[position].sent:
                if value.op is not None:
                    build.changed(value.op)


def _received(receiver: Op | Block) -> list[Value]:
    return receiver.args if isinstance(receiver, Block) else receiver.results


def _channels(op: Op) -> list[Channel]:
    if isinstance(op, For):
        return [Channel(len(op.results), [op, op.body.terminator], [op.body, op])]
    if isinstance(op, While):
        return [
            Channel(len(op.operands), [op, op.after_block.terminator], [op.before_block]),
            Channel(len(op.results), [op.condition_op], [op.after_block, op]),
        ]
    return [Channel(len(op.results), yields(op), [op])]


def _origins(slots: Sequence[Slot]) -> dict[Slot, Value | None]:
    """The one value that reaches each slot, through any number of others; None if several do."""
    slot_of = {receiver: slot for slot in slots for receiver in slot.receivers}
    followers: dict[Slot, list[Slot]] = {slot: [] for slot in slots}
    arrivals: list[tuple[Slot, Value | None]] = []
    for slot in slots:
        for value in slot.sent:
            if value in slot_of:
                followers[slot_of[value]].append(slot)
            else:
                arrivals.append((slot, value))
    origins: dict[Slot, Value | None] = {}
    while arrivals:
        slot, origin = arrivals.pop()
        if slot not in origins or origins[slot] not in (origin, None):
            origins[slot] = None if slot in origins else origin
            arrivals += [(follower, origins[slot]) for follower in followers[slot]]
    return origins


@canonical.rule(*_FORWARDING)
def use_only_origin(op: Op, build: Builder) -> bool:
    """A result or argument that can only be one value from outside is that value."""
    origins = _origins([slot for channel in _channels(op) for slot in channel.slots])
    replaced = {
        receiver: origin
        for slot, origin in origins.items()
        for receiver in slot.receivers
        if origin is not None and receiver.users and not origin.is_inside(op)
    }
    build.replace_values(replaced)
    return bool(replaced)


@canonical.rule(*_FORWARDING)
def remove_unused_slots(op: Op, build: Builder) -> bool:
    """Stop passing values that nothing receives."""
    for channel in _channels(op):
        slots = enumerate(channel.slots)
        dead = {at: None for at, slot in slots if not any(receiver.users for receiver in slot.receivers)}
        if dead:
            channel.remove(dead, build)
            return True
    return False


@canonical.rule(*_FORWARDING)
def merge_equal_slots(op: Op, build: Builder) -> bool:
    """Two slots that are sent the same values are one."""
    replaced: dict[Value, Value] = {}
    for channel in _channels(op):
        first: dict[tuple[Value, ...], Slot] = {}
        for slot in channel.slots:
            if (twin := first.setdefault(slot.sent, slot)) is not slot and slot.sent:
                replaced.update((old, new) for old, new in zip(slot.receivers, twin.receivers) if old.users)
    build.replace_values(replaced)
    return bool(replaced)
