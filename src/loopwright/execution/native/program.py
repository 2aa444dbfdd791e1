"""A compiled module as plain data: what the cache keeps, and all that loading it needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.execution.arguments import Signature
from loopwright.ir.locations import Location
from loopwright.ir.types import FunctionType, IntegerType, MemRefType, UnrankedMemRefType, VectorType, is_memref

ADDRESSES = "lw.addresses"
"""The table that loading fills in: the callback into Python, then the C function or null for each external."""


class Import(NamedTuple):
    """An external function that the code calls."""

    name: str
    type: FunctionType
    has_c_interface: bool
    loc: Location


class Program(NamedTuple):
    code: bytes
    functions: Sequence[Signature]
    imports: Sequence[Import]
    failures: Sequence[tuple[str, Location]]  # the message for each failure number, from 1


def entry_symbol(number: int) -> str:
    return f"lw.entry.{number}"


def quick_check_symbol(number: int) -> str:
    return f"lw.check.{number}"


def has_quick_check(signature: Signature) -> bool:
    """Whether native code checks the arrays of a call. It knows ranked memrefs of numbers."""
    buffers = [type for type in signature.inputs if is_memref(type)]
    is_plain = all(
        isinstance(type, MemRefType) and not isinstance(type.element, (VectorType, MemRefType, UnrankedMemRefType))
        for type in buffers
    )
    return is_plain and 0 < len(buffers) <= (32 if signature.noalias else 256)


def c_can_pass(type: FunctionType) -> bool:
    """Whether a C function can have this type."""
    values = (*type.inputs, *type.results)
    return not (
        any(
            isinstance(value, FunctionType) or (isinstance(value, IntegerType) and value.width > 128)
            for value in values
        )
        or any(isinstance(result, UnrankedMemRefType) for result in type.results)
    )
