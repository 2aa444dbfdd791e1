"""Op classes by name. A dialect is imported when one of its ops is first asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.ir.core import Op

_BUNDLED = "affine arith builtin cf complex func index math memref scf transform ub vector"
DIALECTS: dict[str, str] = {name: f"loopwright.dialects.{name}" for name in _BUNDLED.split()}
"""The module that declares each dialect."""

_FOREIGN = """
    acc amdgpu amx arm_neon arm_sme arm_sve async bufferization dlti emitc gpu irdl linalg llvm ml_program mpi nvgpu
    nvvm omp pdl pdl_interp ptr quant rocdl shape shard smt sparse_tensor spirv tensor tosa wasmssa x86vector xegpu xevm
"""
FOREIGN_DIALECTS = frozenset(_FOREIGN.split())
"""The other dialects that mlir-opt knows. Their ops pass through in generic form, with no flag needed."""

PARTIAL_DIALECTS = frozenset(("transform", "vector"))
"""The bundled dialects of which we declare only a part. Their other ops are treated as foreign."""

OPS: dict[str, type[Op]] = {}


def register(kind: type[Op]) -> None:
    OPS[kind.name] = kind
    DIALECTS.setdefault(kind.name.partition(".")[0], kind.__module__)


def load_dialect(name: str) -> bool:
    """Import a dialect, if it is one that we have."""
    if name in DIALECTS:
        import_module(DIALECTS[name])
    return name in DIALECTS


def lookup(name: str) -> type[Op] | None:
    if name not in OPS:
        load_dialect(name.partition(".")[0])
    return OPS.get(name)
