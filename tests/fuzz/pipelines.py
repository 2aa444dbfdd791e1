"""Random pipelines of passes, and random machines to plan for."""

from dataclasses import replace

from loopwright.optimizer.machine import Machine

CLEANUP = ["canonicalize", "canonicalize{region-simplify=aggressive}", "cse", "sccp", "inline", "symbol-dce"]
ANYWHERE = [*CLEANUP, "loop-invariant-code-motion", "fold-memref-alias-ops", "affine-loop-coalescing"]
AFFINE = [
    "affine-data-copy-generate{{fast-mem-space={space} generate-dma={flag} fast-mem-capacity={size}}}",
    "affine-expand-index-ops",
    "affine-expand-index-ops-as-affine",
    "affine-fold-memref-alias-ops",
    "affine-loop-fusion",
    "affine-loop-fusion{{maximal={flag} compute-tolerance={size}}}",
    "affine-loop-invariant-code-motion",
    "affine-loop-normalize{{promote-single-iter={flag}}}",
    "affine-loop-tile{{tile-sizes={size},{other},2 separate={flag}}}",
    "affine-loop-unroll{{unroll-factor={size} cleanup-unroll={flag}}}",
    "affine-loop-unroll{{unroll-factor=-1}}",
    "affine-loop-unroll-jam{{unroll-jam-factor={size}}}",
    "affine-parallelize{{parallel-reductions={reorders}}}",
    "affine-pipeline-data-transfer",
    "affine-raise-from-memref",
    "affine-scalrep",
    "affine-simplify-min-max",
    "affine-simplify-structures",
    "affine-super-vectorize{{virtual-vector-size={size} vectorize-reductions={reorders}}}",
    "affine-super-vectorize{{virtual-vector-size={size},{other}}}",
]
SCF = [
    "convert-scf-to-cf",
    "loop-invariant-subset-hoisting",
    "raise-scf-to-affine",
    "scf-for-loop-canonicalization",
    "scf-for-loop-peeling{{peel-front={flag}}}",
    "scf-for-loop-peeling{{skip-partial=false}}",
    "scf-for-loop-range-folding",
    "scf-for-loop-specialization",
    "scf-for-to-while",
    "scf-forall-to-for",
    "scf-forall-to-parallel",
    "scf-parallel-for-to-nested-fors",
    "scf-parallel-loop-fusion",
    "scf-parallel-loop-specialization",
    "scf-parallel-loop-tiling{{parallel-loop-tile-sizes={size},{other} no-min-max-bounds={flag}}}",
]
ON_MODULES = ("inline", "symbol-dce", "optimize")


def random_pipeline(rng, program):
    """Affine passes, then perhaps scf passes on the lowered program. Float reductions are never reordered."""

    def some(templates, counts):
        for _ in range(rng.choice(counts)):
            flag = rng.choice(["true", "false"])
            options = {"size": rng.randint(2, 4), "other": rng.randint(1, 3), "flag": flag}
            options |= {"space": options["other"] - 1, "reorders": "false" if program.is_float else flag}
            filled = rng.choice(templates).format(**options)
            yield rng.choice(ANYWHERE) if rng.random() < 0.25 else filled

    if program.kind == "control flow" and rng.random() < 0.7:
        passes = [*some(SCF, [1, 2, 3])]
    else:
        passes = [*some(AFFINE, [1, 1, 2, 2, 3])]
        if rng.random() < 0.2:
            passes += [*["affine-parallelize"] * rng.randint(0, 1), "lower-affine", *some(SCF, [0, 1, 2])]
    if rng.random() < 0.01:
        passes.insert(rng.randint(0, len(passes)), f"optimize{{level={rng.randint(1, 3)} threads=2}}")
    return ",".join(name if name.startswith(ON_MODULES) else f"func.func({name})" for name in passes)


def random_machine(rng):
    """This machine, often with tiny caches and narrower vectors, so that small programs need every strategy."""
    host = Machine.host(rng.choice([1, 2, 2, 3]))
    l1, l2 = rng.choice([(host.l1, host.l2), (256, 1024), (512, 4096), (2048, 16384)])
    vector_bytes = min(host.vector_bytes, rng.choice([16, 32, 64]))
    return replace(host, l1=l1, l2=l2, vector_bytes=vector_bytes, registers=rng.choice([16, host.registers]))
