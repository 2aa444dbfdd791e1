"""Calls of the C library's elementary functions, on whole vectors where glibc's libmvec has them."""

from __future__ import annotations

import ctypes
import os
from functools import cache

from loopwright.execution.native.codegen.code import Code, Kind, Reg
from loopwright.optimizer.machine import Machine

_SUFFIXES = {"float": "f", "double": "", "x86_fp80": "l", "fp128": "f128"}
_X86_VARIANTS = {16: "b", 32: "d", 64: "e"}
PURE = "memory(none) willreturn"
"""`errno` is no part of an op's meaning."""


@cache
def _has_vector_function(symbol: str) -> bool:
    try:
        return hasattr(ctypes.CDLL("libmvec.so.1", os.RTLD_LAZY), symbol)
    except OSError:
        return False


def _vector_function(machine: Machine, name: str, kind: Kind, arity: int) -> tuple[str, int] | None:
    """The narrowest variant that holds all lanes, or else the widest, and its number of lanes."""
    if kind.lanes < 2 or kind.width > 64 or machine.triple != Machine.host().triple:
        return None
    size = min(max(16, 1 << (kind.lanes * kind.width // 8 - 1).bit_length()), machine.vector_bytes)
    lanes = size * 8 // kind.width
    variant = _X86_VARIANTS[size] if machine.triple.startswith("x86") else "n"
    symbol = f"_ZGV{variant}N{lanes}{'v' * arity}_{name}"
    return (symbol, lanes) if _has_vector_function(symbol) else None


def call(code: Code, function: str, *operands: Reg) -> Reg:
    """`function`, by its name for doubles, of native floats."""
    kind = operands[0].kind
    name = function + _SUFFIXES[kind.scalar]
    if not kind.lanes:
        return code.call(kind, name, *operands, traits=PURE)
    found = _vector_function(code.assembly.machine, name, kind, len(operands))
    if found is None:
        lanes = ([code.extract(operand, lane) for operand in operands] for lane in range(kind.lanes))
        return code.gather_lanes([call(code, function, *scalars) for scalars in lanes])
    symbol, width = found
    pieces = []
    for start in range(0, kind.lanes, width):
        # Spare lanes repeat the last one: garbage would send the library down its slow path.
        chosen = [min(lane, kind.lanes - 1) for lane in range(start, start + width)]
        arguments = [code.shuffle(operand, chosen) for operand in operands]
        pieces.append(code.call(arguments[0].kind, symbol, *arguments, traits=PURE))
    return code.shuffle(code.concatenate(pieces), range(kind.lanes))
