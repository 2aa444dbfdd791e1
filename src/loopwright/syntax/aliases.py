"""The older spellings that files and scripts still carry. They are read, and today's are printed."""

from __future__ import annotations

from loopwright.ir.attributes import StringAttr

_MOVED_FROM_STD = {
    "arith": """
        addf addi bitcast cmpf cmpi constant divf index_cast mulf muli negf remf select sitofp subf subi uitofp
        fptosi fptoui maxsi maxui minsi minui
    """,
    "memref": """
        alloc alloca assume_alignment atomic_rmw atomic_yield dealloc dim dma_start dma_wait generic_atomic_rmw load
        prefetch rank store subview transpose view
    """,
    "math": "atan atan2 copysign cos exp exp2 log log10 log1p log2 powf rsqrt sin sqrt tanh",
    "cf": "assert br cond_br switch",
    "func": "call call_indirect func return",
}
_RENAMED_FROM_STD = {
    "absf": "math.absf",
    "and": "arith.andi",
    "ceildivi_signed": "arith.ceildivsi",
    "ceilf": "math.ceil",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "floordivi_signed": "arith.floordivsi",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "get_global_memref": "memref.get_global",
    "global_memref": "memref.global",
    "maxf": "arith.maximumf",
    "memref_cast": "memref.cast",
    "memref_reinterpret_cast": "memref.reinterpret_cast",
    "memref_reshape": "memref.reshape",
    "minf": "arith.minimumf",
    "or": "arith.ori",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "sexti": "arith.extsi",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "trunci": "arith.trunci",
    "xor": "arith.xori",
    "zexti": "arith.extui",
}
_STD = {name: f"{dialect}.{name}" for dialect, names in _MOVED_FROM_STD.items() for name in names.split()}
_STD |= _RENAMED_FROM_STD

OPS = {
    **_STD,
    **{f"std.{old}": new for old, new in _STD.items()},
    "builtin.func": "func.func",
    "module": "builtin.module",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "math.abs": "math.absf",
    "loop.for": "scf.for",
    "loop.if": "scf.if",
    "loop.parallel": "scf.parallel",
    "loop.yield": "scf.yield",
    "affine.terminator": "affine.yield",
}

CONSTANTS = ("constant", "std.constant")
"""These were `func.constant` when a symbol followed."""

DECLARATION_VISIBILITY = StringAttr("private")
"""Declarations could be public while `func` had no prefix. Now they must have this visibility."""

ATTRIBUTE_KEYS = {"operand_segment_sizes": "operandSegmentSizes"}

PASSES = {
    "simplify-affine-structures": "affine-simplify-structures",
    "memref-dataflow-opt": "affine-scalrep",
    "for-loop-peeling": "scf-for-loop-peeling",
    "for-loop-specialization": "scf-for-loop-specialization",
    "for-loop-range-folding": "scf-for-loop-range-folding",
    "for-loop-canonicalization": "scf-for-loop-canonicalization",
    "parallel-loop-fusion": "scf-parallel-loop-fusion",
    "parallel-loop-specialization": "scf-parallel-loop-specialization",
    "parallel-loop-tiling": "scf-parallel-loop-tiling",
    "loop-coalescing": "affine-loop-coalescing",
    "convert-scf-to-std": "convert-scf-to-cf",
    "test-transform-dialect-interpreter": "transform-interpreter",
}

OPTIONS = {
    "fusion-compute-tolerance": "compute-tolerance",
    "fusion-fast-mem-space": "fast-mem-space",
    "fusion-local-buf-threshold": "local-buf-threshold",
    "fusion-maximal": "maximal",
    "unroll-full": "unroll-factor=-1",
}
"""Options of passes. One with a value stands for that setting."""

OPTION_VALUES = {("region-simplify", "false"): "disabled", ("region-simplify", "true"): "normal"}

FLAGS = {
    f"print-ir-{when}": f"mlir-print-ir-{when}"
    for when in ("before", "before-all", "after", "after-all", "after-change", "after-failure", "module-scope")
}
