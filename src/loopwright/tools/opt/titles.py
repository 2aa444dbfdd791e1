"""The names that mlir-opt gives passes in IR dumps and timing reports, which scripts search for."""

_IRREGULAR = {
    "affine-data-copy-generate": "AffineDataCopyGeneration",
    "affine-fold-memref-alias-ops": "AffineFoldMemRefAliasOps",
    "affine-loop-coalescing": "LoopCoalescing",
    "affine-loop-tile": "AffineLoopTiling",
    "affine-loop-unroll-jam": "AffineLoopUnrollAndJam",
    "affine-raise-from-memref": "RaiseMemrefDialect",
    "affine-scalrep": "AffineScalarReplacement",
    "affine-simplify-min-max": "SimplifyAffineMinMaxPass",
    "affine-simplify-structures": "SimplifyAffineStructures",
    "affine-super-vectorize": "AffineVectorize",
    "canonicalize": "Canonicalizer",
    "convert-scf-to-cf": "SCFToControlFlowPass",
    "fold-memref-alias-ops": "FoldMemRefAliasOpsPass",
    "inline": "Inliner",
    "lower-affine": "LowerAffinePass",
    "scf-for-to-while": "SCFForToWhileLoop",
    "scf-forall-to-for": "SCFForallToForLoop",
    "scf-forall-to-parallel": "SCFForallToParallelLoop",
    "transform-interpreter": "InterpreterPass",
}
_ACRONYMS = ("cse", "dce", "sccp", "scf")


def title(pass_name: str) -> str:
    words = (word.upper() if word in _ACRONYMS else word.capitalize() for word in pass_name.split("-"))
    return _IRREGULAR.get(pass_name) or "".join(words)
